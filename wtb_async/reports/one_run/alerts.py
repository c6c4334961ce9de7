"""What to beware of in a run: what is missing from it, what flatters a tool, and what failed."""

from collections.abc import Iterator

from wtb_async.records.failure import Side
from wtb_async.records.purposes import READ
from wtb_async.reports.document import Alert
from wtb_async.reports.method import deviations, is_replayed
from wtb_async.reports.one_run.report import RESCORE, Report
from wtb_async.reports.table.figures import HIGH_RATIO, LITTLE_KEPT
from wtb_async.reports.table.ranking import Standing
from wtb_async.reports.wording import counted, listed, percent, times
from wtb_async.sources.urls import saved_path
from wtb_async.store.journal import Journal

# Gutted sites are worth a warning once they lift the mean by this factor.
_NOTABLE_LIFT = 1.1
_CAUSES_NAMED, _LABELS_NAMED = 2, 3
_MANY_SHELLS, _MANY_SHELLS_SHARE = 3, 0.05


def run_alerts(report: Report) -> Iterator[Alert]:
    """What makes this something other than a whole run with today's measures."""
    run = report.journal.run
    yield from _unfinished(report)
    if run.counter_fault:
        yield Alert(
            f"COUNTER FAULT: {run.counter_fault.rstrip('.')}. No count of the native counter is "
            "published; --resume measures those sessions again with tiktoken."
        )
    yield from map(Alert, _label_warnings(report.journal))
    if run.shard:
        yield Alert(f"Shard {run.shard.number} of {run.shard.count}: join them all with merge.")
    if 0 < report.measures_version < READ.since:
        yield Alert(
            "No net ratio: this run has the measures of wtb-async 1.0.0, which lack fidelity. "
            + RESCORE
        )
    if report.left_out:
        yield Alert(
            f"Two versions of the measures scored this run. Version {report.measures_version} is "
            f"shown, and the scores of {counted(report.left_out, 'session')} are left out. "
            + RESCORE
        )


def conditions(report: Report) -> Iterator[str]:
    """What the run was made under, where that is not the live web and our own judgement."""
    run = report.journal.run
    if run.demo:
        yield "Demonstration: these figures come from generated pages, not from the web."
    if is_replayed(run):
        yield "Replayed: these pages come from an archive, not from the live web."
    if budget := run.settings.budget:
        yield f"Budget: only the first {budget:,} tokens of each output are scored and charged."
    if run.truth_sha256:
        yield f"Truth: pages are scored against your labels (SHA-256 {run.truth_sha256[:12]})."


def departures(report: Report) -> Iterator[str]:
    """The deviations from the protocol of a live run, which might be published."""
    journal, run = report.journal, report.journal.run
    found = dict.fromkeys(
        f"{each.removesuffix('.')} ({tool.key})."
        if run.tools[1:] and each in tool.deviations
        else each
        for tool in run.tools
        for each in deviations(journal, tool)
    )
    if found and not run.demo and not is_replayed(run):
        first, *rest = found
        more = f" The report lists {len(rest):,} more." if rest else ""
        yield f"Deviation from the protocol: {first}{more}"


def _unfinished(report: Report) -> Iterator[Alert]:
    journal, run = report.journal, report.journal.run
    if journal.finished:
        return
    finished = [
        each.name
        for each in report.tools
        if each.own and journal.done(each.name) == journal.planned
    ]
    others = f", while {listed(finished)} finished" if finished else ""
    for key, reason in run.sittings[-1].stopped.items() if run.sittings else ():
        yield Alert(f"STOPPED: {key or 'the run'}{others}: {reason}")
        others = ""
    for tool in run.tools:
        if (done := journal.done(tool.key)) < journal.planned:
            yield Alert(
                f"UNFINISHED: {tool.key} has {done:,} of {counted(journal.planned, 'site')}"
                f"{others}. Go on with --resume."
            )
            others = ""


def _label_warnings(journal: Journal) -> Iterator[str]:
    """How well the user's labels fitted the pages."""
    if not journal.run.truth_sha256:
        return
    if unused := journal.run.unused_labels:
        yield (
            f"Labels not used, as they fit no one page: {len(unused):,}, such as "
            f"{listed(unused[:_LABELS_NAMED])}. run.json names them all."
        )
    plain = sum(1 for _, site in journal.sites() if not (site.label and site.label.scores))
    if plain:
        yield (
            f"Pages with no label to score against: {plain:,} of "
            f"{counted(journal.planned, 'page')}. Our own model judges those."
        )
    gaps = {s.index: (s.url, s.label_gaps[0]) for s in journal.attempts() if s.label_gaps}
    if gaps:
        named = [
            f"{saved_path(url) or url} ({gap})"
            for _, (url, gap) in sorted(gaps.items())[:_LABELS_NAMED]
        ]
        yield (
            f"Labels not found in their page, wholly or in part: {len(gaps):,}, such as "
            f"{listed(named)}. They count as they are; see `label_gaps` in the journal."
        )


def ratio_warning(report: Report, each: Standing) -> Iterator[str]:
    """Whether a tool's mean ratio on the ranking's sites comes of dropping the page."""
    if (figures := each.ranked) is None or each.column.results.budget:
        return
    mean, subject = figures.points.ratio, report.ranking.purpose.subject
    gutted, others_mean = figures.gutted
    if figures.guts_pages:
        rivals = [at.ranked.points.ratio for at in report.tools if at.ranked and at is not each]
        ratio = "the highest ratio," if rivals and mean >= max(rivals) else "a ratio of"
        yield (
            f"Warning: {each.name} has {ratio} {times(mean)}, but keeps only "
            f"{percent(figures.points.kept or 0)} of {subject}."
        )
    elif others_mean and mean > others_mean * _NOTABLE_LIFT:
        yield (
            f"Warning: on {counted(gutted, 'site')}, {each.name} has a ratio of {HIGH_RATIO}x or "
            f"more but keeps under {percent(LITTLE_KEPT)} of {subject}. On the others its mean "
            f"ratio is {times(others_mean)}, not {times(mean)}."
        )


def gutting_alert(report: Report) -> Iterator[Alert]:
    """One line, however many tools owe their mean ratio to dropping most of the page."""
    gutters = [each for each in report.tools if each.ranked and each.ranked.guts_pages]
    if report.ranking.purpose is not READ:
        return
    if len(gutters) == 1:
        yield from map(Alert, ratio_warning(report, gutters[0]))
    elif gutters:
        yield Alert(
            f"Warning: {listed([each.name for each in gutters])} keep under "
            f"{percent(LITTLE_KEPT)} of the main content, so their mean ratios mislead."
        )


def failure_notes(report: Report) -> Iterator[str]:
    journal = report.journal
    for each in report.tools:
        key = each.name
        if error := report.failures[key].commonest_error():
            quote, sites = error
            failed = report.failures[key].by_side[Side.TOOL]
            share = "" if sites == failed else f"{sites:,} of them "
            like = "" if report.failures[key].is_commonest_exact() else "errors like "
            yield f'{key} failed on {counted(failed, "site")}, {share}with {like}"{quote}"'
        if retried := journal.retried(key):
            yield f"{key} was retried on {counted(retried, 'site')} after a failure."
    # Every tool shares a site's baseline, so the tool that went furthest has seen them all.
    failures = report.failures.values()
    furthest = max(failures, key=lambda each: each.by_side[Side.BASELINE])
    if unusable := furthest.by_side[Side.BASELINE]:
        causes = [each for each in furthest.commonest() if each.side is Side.BASELINE]
        named = [
            f"{c.reason.removeprefix('Baseline: ')} on {c.sites:,}" for c in causes[:_CAUSES_NAMED]
        ]
        others = ["other causes"] if causes[_CAUSES_NAMED:] else []
        yield f"{counted(unusable, 'site')} had no usable baseline: {listed(named + others)}."
    if ours := sum(each.by_side[Side.HARNESS] for each in failures):
        yield f"wtb-async itself failed in {counted(ours, 'session')}. No tool gains by it."
    shells, reached = furthest.script_shells, max(journal.done(t.key) for t in journal.run.tools)
    many = shells >= min(_MANY_SHELLS, reached / 2) and shells > reached * _MANY_SHELLS_SHARE
    if many and not journal.run.settings.rendered:
        yield (
            f"Scripts build {counted(shells, 'site')} from an empty shell. Run with --rendered to "
            "judge the tools on what Chromium shows there."
        )
