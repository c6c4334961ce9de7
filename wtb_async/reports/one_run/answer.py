"""What a report says first, in words: which tool to pick, and what to beware of."""

from array import array
from collections.abc import Iterator
from statistics import fmean

from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Side
from wtb_async.records.purposes import READ
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.document import Alert, Block, Bullets, Heading
from wtb_async.reports.method import is_replayed
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.table.figures import Figures, cost_of_1000_pages
from wtb_async.reports.wording import (
    counted,
    fine_times,
    interval,
    listed,
    money,
    noise_verdict,
    percent,
    times,
)

HIGH_RATIO = 10
LITTLE_KEPT = 0.5

# Below this net ratio, a tool saves next to nothing.
_WORTH_USING = 1.05
# Gutted sites are worth a warning once they lift the mean by this factor.
_NOTABLE_LIFT = 1.1
_WEAK_SHARE = 0.9
_CAUSES_NAMED = 2
_PARTS_OF_FIDELITY = ("content_kept", "numbers_kept", "tables_kept", "code_kept", "headings_kept")
_MANY_SHELLS, _MANY_SHELLS_SHARE = 3, 0.05
_RESCORE = "`wtb-async rescore` measures a run again, if it was made with --archive."


def answer(report: Report) -> Iterator[Block]:
    best, *others = report.tools
    if best.net_ratio is None:
        return
    equals = [each.name for each in others if report.ranking.place(each) == 1]
    lead, sites = report.ranking.lead(best), len(best.net_rows)
    rival = others[0].name if lead else None
    yield Heading(_headline(best.name, best.net_ratio, lead, rival, equals))
    sentences = [
        f"Its net ratio is {_with_interval(best.net_ratio)}: raw HTML costs "
        f"{fine_times(best.net_ratio.value)} as much, after paying for what was lost."
    ]
    failed = sites - (best.ranked.sites if best.ranked else 0)
    if failed:
        sentences.append(f"It fails on {failed:,} of {counted(sites, 'site')}.")
    if best.ranked:
        subject = "On the others it" if failed else "It"
        sentences += [f"{subject} {_saving(best.ranked, report.price)}", _loss(best.ranked)]
    if lead and not equals:
        sentences.append(f"Its lead over {rival}, {_with_interval(lead)}, {noise_verdict(lead)}.")
    yield Bullets(sentences)


def _headline(
    key: str, net_ratio: Estimate, lead: Estimate | None, rival: str | None, equals: list[str]
) -> str:
    if net_ratio.value < _WORTH_USING:
        return f"{key} {'ranks first, but ' if rival else ''}does no better than raw HTML."
    if lead is None:
        return f"{key} makes reading {times(net_ratio.value)} cheaper."
    if equals:
        return f"{key} ties for first place with {listed(equals)}."
    if lead.differs_from(1):
        return f"Pick {key}."
    return f"{key} ranks first, but {rival} may be as good."


def _with_interval(ratio: Estimate) -> str:
    bounds = f" ({interval(ratio, fine_times)})" if ratio.low is not None else ""
    return fine_times(ratio.value) + bounds


def _saving(figures: Figures, price: float) -> str:
    tool, html = figures.tool_tokens, figures.html_tokens
    cost, html_cost = (cost_of_1000_pages(tokens, price).value for tokens in (tool, html))
    share = 1 - tool.value / html.value
    change = f"saves {percent(share)} of" if share >= 0 else f"adds {percent(-share)} to"
    return (
        f"{change} the tokens ({tool.value:,.0f} a page, not {html.value:,.0f}), so 1,000 pages "
        f"cost {money(cost)}, not {money(html_cost)}."
    )


def _loss(figures: Figures) -> str:
    if figures.kept is None:
        return "No page that it read has main content to judge it by."
    weak = sorted(
        (share, each.subject)
        for each in MEASURES
        if each.name in _PARTS_OF_FIDELITY and (share := figures.scores[each.name]) is not None
        if share < _WEAK_SHARE
    )
    kept = listed([f"{_amount(share)} of {subject}" for share, subject in weak])
    text = f"It loses {_amount(1 - figures.kept.value)} of the main content's information."
    return f"{text} It keeps {kept}." if weak else text


def _amount(share: float) -> str:
    return percent(share) if share else "none"


def run_alerts(report: Report) -> Iterator[Alert]:
    """What makes this something other than a whole, live run with today's measures."""
    run = report.journal.run
    yield from _unfinished(report)
    if run.counter_fault:
        yield Alert(
            f"COUNTER FAULT: {run.counter_fault.rstrip('.')}. No count of the native counter is "
            "published; --resume measures those sessions again with tiktoken."
        )
    if run.demo:
        yield Alert("Demonstration: these figures come from generated pages, not from the web.")
    if is_replayed(run):
        yield Alert("Replayed: these pages come from an archive, not from the live web.")
    if run.shard:
        yield Alert(f"Shard {run.shard.number} of {run.shard.count}: join them all with merge.")
    if 0 < report.measures_version < READ.since:
        yield Alert(
            "No net ratio: this run has the measures of wtb-async 1.0.0, which lack fidelity. "
            + _RESCORE
        )
    if report.left_out:
        yield Alert(
            f"Two versions of the measures scored this run. Version {report.measures_version} is "
            f"shown, and the scores of {counted(report.left_out, 'session')} are left out. "
            + _RESCORE
        )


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


def kept_alerts(report: Report) -> Iterator[Alert]:
    """A warning for each tool whose ratio on the ranking's sites comes of dropping the page."""
    rivals = [(each.name, each.ranked) for each in report.tools if each.ranked]
    for key, figures in rivals:
        mean = figures.mean.value
        kept = figures.column.scores(figures.measure, figures.rows)
        pages = zip(figures.column.ratios(figures.rows), kept, strict=True)
        sound = array("d", (r for r, k in pages if not (r >= HIGH_RATIO and k < LITTLE_KEPT)))
        if figures.kept and figures.kept.value < LITTLE_KEPT and figures.geometric_mean.value > 1:
            highest = len(rivals) > 1 and all(mean >= other.mean.value for _, other in rivals)
            yield Alert(
                f"Warning: {key} has {'the highest ratio,' if highest else 'a ratio of'} "
                f"{times(mean)}, but keeps only {percent(figures.kept.value)} of the main content."
            )
        elif sound and mean > fmean(sound) * _NOTABLE_LIFT:
            yield Alert(
                f"Warning: on {counted(figures.sites - len(sound), 'site')}, {key} has a ratio of "
                f"{HIGH_RATIO}x or more but keeps under {percent(LITTLE_KEPT)} of the main content."
                f" On the others its mean ratio is {times(fmean(sound))}, not {times(mean)}."
            )


def failure_notes(report: Report) -> Iterator[str]:
    journal = report.journal
    for each in report.tools:
        key = each.name
        if error := each.column.failures.commonest_error():
            quote, sites = error
            failed = each.column.failures.by_side[Side.TOOL]
            share = "" if sites == failed else f"{sites:,} of them "
            yield f'{key} failed on {counted(failed, "site")}, {share}with "{quote}"'
        if retried := journal.retried(key):
            yield f"{key} was retried on {counted(retried, 'site')} after a failure."
    # Every tool shares a site's baseline, so the tool that went furthest has seen them all.
    failures = [column.failures for column in report.table.columns]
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


def main_label(report: Report) -> str:
    return next((each.label for each in MEASURES if each.name == report.ranking.measure), "Kept")
