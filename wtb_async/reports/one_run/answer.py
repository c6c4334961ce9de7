"""What a report says first, in words: which tool to pick, and what to beware of."""

from collections.abc import Iterator

from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Side
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.document import Alert, Block, Bullets, Heading
from wtb_async.reports.method import is_replayed
from wtb_async.reports.one_run.figures import (
    HIGH_RATIO,
    LITTLE_KEPT,
    Figures,
    Report,
    ToolReport,
    cost_of_1000_pages,
    main_measure,
)
from wtb_async.reports.ranking import FIRST_VERSION_WITH_FIDELITY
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
    equals = [each.tool.key for each in others if each.rank == 1]
    rival = others[0].tool.key if best.lead else None
    yield Heading(_headline(best, best.net_ratio, rival, equals))
    sentences = [
        f"Its net ratio is {_with_interval(best.net_ratio)}: raw HTML costs "
        f"{fine_times(best.net_ratio.value)} as much, after paying for what was lost."
    ]
    failed = report.ranked_sites - (best.ranked.sites if best.ranked else 0)
    if failed:
        sentences.append(f"It fails on {failed:,} of {counted(report.ranked_sites, 'site')}.")
    if best.ranked:
        subject = "On the others it" if failed else "It"
        sentences += [f"{subject} {_saving(best.ranked, report.price)}", _loss(best.ranked)]
    if best.lead and not equals:
        lead = _with_interval(best.lead)
        sentences.append(f"Its lead over {rival}, {lead}, {noise_verdict(best.lead)}.")
    yield Bullets(sentences)


def _headline(best: ToolReport, net_ratio: Estimate, rival: str | None, equals: list[str]) -> str:
    key = best.tool.key
    if net_ratio.value < _WORTH_USING:
        return f"{key} {'ranks first, but ' if rival else ''}does no better than raw HTML."
    if best.lead is None:
        return f"{key} makes reading {times(net_ratio.value)} cheaper."
    if equals:
        return f"{key} ties for first place with {listed(equals)}."
    if best.lead.differs_from(1):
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
    if 0 < report.measures_version < FIRST_VERSION_WITH_FIDELITY:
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
        each.tool.key
        for each in report.tools
        if each.own and journal.done(each.tool.key) == journal.planned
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
    rivals = [(each.tool.key, each.ranked) for each in report.tools if each.ranked]
    for key, figures in rivals:
        mean = figures.mean.value
        if figures.drops_content and figures.kept:
            highest = len(rivals) > 1 and all(mean >= other.mean.value for _, other in rivals)
            yield Alert(
                f"Warning: {key} has {'the highest ratio,' if highest else 'a ratio of'} "
                f"{times(mean)}, but keeps only {percent(figures.kept.value)} of the main content."
            )
        elif (sound := figures.mean_without_gutted) and mean > sound * _NOTABLE_LIFT:
            yield Alert(
                f"Warning: on {counted(figures.gutted_sites, 'site')}, {key} has a ratio of "
                f"{HIGH_RATIO}x or more but keeps under {percent(LITTLE_KEPT)} of the main "
                f"content. On the others its mean ratio is {times(sound)}, not {times(mean)}."
            )


def failure_notes(report: Report) -> Iterator[str]:
    journal = report.journal
    for each in report.tools:
        key = each.tool.key
        if error := each.failures.commonest_error():
            quote, sites = error
            failed = each.failures.by_side[Side.TOOL]
            share = "" if sites == failed else f"{sites:,} of them "
            yield f'{key} failed on {counted(failed, "site")}, {share}with "{quote}"'
        if retried := journal.retried(key):
            yield f"{key} was retried on {counted(retried, 'site')} after a failure."
    # Every tool shares a site's baseline, so the tool that went furthest has seen them all.
    furthest = max(report.tools, key=lambda each: each.failures.by_side[Side.BASELINE]).failures
    if unusable := furthest.by_side[Side.BASELINE]:
        causes = [each for each in furthest.commonest() if each.side is Side.BASELINE]
        named = [
            f"{c.reason.removeprefix('Baseline: ')} on {c.sites:,}" for c in causes[:_CAUSES_NAMED]
        ]
        others = ["other causes"] if causes[_CAUSES_NAMED:] else []
        yield f"{counted(unusable, 'site')} had no usable baseline: {listed(named + others)}."
    if ours := sum(each.failures.by_side[Side.HARNESS] for each in report.tools):
        yield f"wtb-async itself failed in {counted(ours, 'session')}. No tool gains by it."
    shells, reached = furthest.script_shells, max(journal.done(t.key) for t in journal.run.tools)
    many = shells >= min(_MANY_SHELLS, reached / 2) and shells > reached * _MANY_SHELLS_SHARE
    if many and not journal.run.settings.rendered:
        yield (
            f"Scripts build {counted(shells, 'site')} from an empty shell. Run with --rendered to "
            "judge the tools on what Chromium shows there."
        )


def main_label(report: Report) -> str:
    name = main_measure(report.measures_version)
    return next((each.label for each in MEASURES if each.name == name), name.title())
