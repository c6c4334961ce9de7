"""What the terminal, `report.md` and `report.html` say about a run."""

from collections.abc import Callable, Iterator

from wtb_async.page.measures import MEASURES
from wtb_async.reports.bootstrap import RESAMPLES
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, Table, or_none
from wtb_async.reports.figures import (
    CONTENT,
    HIGH_RATIO,
    LITTLE_KEPT,
    Figures,
    Report,
    ToolReport,
    cost_of_1000_pages,
)
from wtb_async.reports.method import deviations, is_replayed, method_notes
from wtb_async.reports.time_spent import time_section
from wtb_async.reports.wording import (
    NOT_KNOWN,
    counted,
    interval,
    money,
    percent,
    sentence_start,
    times,
    value,
)
from wtb_async.store.files import SESSIONS_FILE

HTML_FILE = "report.html"
MARKDOWN_FILE = "report.md"
CSV_FILE = "sessions.csv"

_MAX_FAILURE_ROWS = 12
# Gutted sites are worth a warning once they lift the mean by this factor.
_NOTABLE_LIFT = 1.1
_LEADERBOARD_COLUMNS = (
    *("Tool", "Success", "Geo. mean", "95% interval"),
    *(measure.label for measure in MEASURES),
    *("Mean", "Median", "1,000 pages"),
)


def whole_report(report: Report) -> Iterator[Block]:
    yield from run_alerts(report)
    yield from leaderboard(report)
    yield from kept_alerts(report)
    for each in report.tools:
        yield from tool_section(report, each)
    yield from deviation_section(report)
    yield from method_section(report)


def terminal_summary(report: Report) -> Iterator[Block]:
    """What matters most comes last, where it stays on the screen."""
    journal, folder = report.journal, report.journal.folder
    for each in report.tools:
        yield from tool_section(report, each)
    yield from time_section(journal)
    if len(report.tools) > 1:
        yield from leaderboard(report)
    yield from kept_alerts(report)
    if not journal.run.demo and any(deviations(journal, each.tool) for each in report.tools):
        yield from deviation_section(report)
    yield from run_alerts(report)
    yield Heading("Files")
    yield Bullets(
        [
            *(str(folder / name) for name in (HTML_FILE, MARKDOWN_FILE, CSV_FILE, SESSIONS_FILE)),
            *(str(each.result_file) for each in report.tools),
        ]
    )


def run_alerts(report: Report) -> Iterator[Alert]:
    """What makes this something other than a whole, live run."""
    journal, run = report.journal, report.journal.run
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
    if run.sittings and not journal.finished:
        for key, reason in run.sittings[-1].stopped.items():
            yield Alert(f"STOPPED: {key or 'the run'}: {reason}")
    for tool in run.tools:
        if (done := journal.done(tool.key)) < journal.planned:
            yield Alert(
                f"UNFINISHED: {tool.key} has {done:,} of {counted(journal.planned, 'site')}. "
                "Go on with --resume."
            )


def kept_alerts(report: Report) -> Iterator[Alert]:
    """A warning for each tool whose ratio owes much to dropping the page."""
    for place, each in enumerate(report.ranked):
        # The leaderboard's figures, so that a warning agrees with the table beside it.
        figures, key = each.shared or each.own, each.tool.key
        if not figures or not each.own:
            continue
        if figures.drops_content:
            ratio, kept = figures.geometric_mean.value, value(figures.scores[CONTENT], percent)
            leads = place == 0 and len(report.tools) > 1 and each.shared
            yield Alert(
                f"Warning: {key} has {'the highest ratio,' if leads else 'a ratio of'} "
                f"{times(ratio)}, but keeps only {kept} of the main content. "
                "It saves tokens by dropping the page."
            )
        elif (sound := each.own.mean_without_gutted) and (
            each.own.mean.value > sound * _NOTABLE_LIFT
        ):
            yield Alert(
                f"Warning: on {counted(each.own.gutted_sites, 'site')}, {key} has a ratio of "
                f"{HIGH_RATIO}x or more but keeps under {percent(LITTLE_KEPT)} of the main "
                f"content. On the others its mean ratio is {times(sound)}, "
                f"not {times(each.own.mean.value)}."
            )


def leaderboard(report: Report) -> Iterator[Block]:
    yield Heading("Leaderboard")
    yield Paragraph(_leaderboard_scope(report))
    rows = [
        [_marked_name(each), _success_rate(each), *_leaderboard_figures(each.shared, report.price)]
        for each in report.ranked
    ]
    yield Table(_LEADERBOARD_COLUMNS, rows)


def tool_section(report: Report, each: ToolReport) -> Iterator[Block]:
    summary, key = each.summary, each.tool.key
    name = f"{key} {each.tool.identity.version}".strip()
    attempted = counted(summary.sites_attempted, "site")
    yield Heading(f"{name}: {summary.sites_succeeded:,} of {attempted} succeeded")
    if each.own and summary.peak_ratio is not None:
        yield Table(["Figure", "Value", "95% interval"], list(_figure_rows(each.own, report.price)))
        yield Paragraph(f"Peak ratio: {times(summary.peak_ratio)}, at {summary.peak_url}")
        categories = summary.by_category.items()
        rows = [[name, f"{found.n:,}", times(found.avg_ratio)] for name, found in categories]
        yield Table(["Category", "Sites", "Mean ratio"], rows)
    if each.failures:
        rows = [[reason, f"{count:,}"] for reason, count in commonest_failures(each)]
        yield Table(["Failure", "Sites"], rows)
    if retried := report.journal.retried(key):
        yield Paragraph(f"The run retried {counted(retried, 'failed session')}.")


def commonest_failures(each: ToolReport) -> list[tuple[str, int]]:
    causes = each.failures.most_common(_MAX_FAILURE_ROWS)
    rest = each.summary.sites_failed - sum(count for _, count in causes)
    return [*causes, ("All other causes", rest)] if rest else causes


def deviation_section(report: Report) -> Iterator[Block]:
    found = _merged(report, lambda each: deviations(report.journal, each.tool))
    yield Heading("Deviations from the protocol")
    yield or_none(Bullets(found))


def method_section(report: Report) -> Iterator[Block]:
    notes = _merged(report, lambda each: method_notes(report.journal, each.tool, each.provenance))
    meanings = ", and ".join(f"{each.label.lower()} is {each.meaning}" for each in MEASURES)
    yield Heading("Method")
    yield Bullets(
        [
            "A ratio is the tokens of the raw HTML over the tokens of the tool's output.",
            f"{sentence_start(meanings)}. {'Both' if len(MEASURES) == 2 else 'All'} are estimates, "
            "outside the protocol.",
            f"Intervals come from a seeded bootstrap over the sites ({RESAMPLES:,} resamples).",
            f"Costs are for input at {money(report.price)} a million tokens.",
            *notes,
        ]
    )


def _merged(report: Report, sentences_of: Callable[[ToolReport], list[str]]) -> list[str]:
    """Each sentence once, after the names of its tools unless it holds for all."""
    holders: dict[str, list[str]] = {}
    for each in report.tools:
        for sentence in dict.fromkeys(sentences_of(each)):
            holders.setdefault(sentence, []).append(each.tool.key)
    return [
        sentence if len(keys) == len(report.tools) else f"{', '.join(keys)}: {sentence}"
        for sentence, keys in holders.items()
    ]


def _leaderboard_scope(report: Report) -> str:
    contenders = [each for each in report.tools if each.own]
    if not contenders:
        return "No session succeeded, so there is no ratio."
    if not (shared := contenders[0].shared):
        return "There is no site on which every tool succeeded, so the tools cannot be ranked."
    sites = counted(shared.sites, "site")
    if len(report.tools) == 1:
        return f"Figures cover the {sites} that succeeded."
    whole = len(contenders) == len(report.tools)
    return (
        f"Ranked by geometric mean ratio. Apart from success, the figures cover the {sites} on "
        f"which every tool succeeded{'' if whole else ', leaving out tools with no success'}."
    )


def _marked_name(each: ToolReport) -> str:
    return each.tool.key + (" (drops content)" if each.shared and each.shared.drops_content else "")


def _success_rate(each: ToolReport) -> str:
    succeeded, attempted = each.summary.sites_succeeded, each.summary.sites_attempted
    return percent(succeeded / attempted) if attempted else NOT_KNOWN


def _leaderboard_figures(figures: Figures | None, price: float) -> list[str]:
    if figures is None:
        return [NOT_KNOWN] * (len(_LEADERBOARD_COLUMNS) - 2)
    return [
        value(figures.geometric_mean, times),
        interval(figures.geometric_mean, times),
        *(value(figures.scores[measure.name], percent) for measure in MEASURES),
        value(figures.mean, times),
        value(figures.median, times),
        value(cost_of_1000_pages(figures.tool_tokens, price), money),
    ]


def _figure_rows(figures: Figures, price: float) -> Iterator[list[str]]:
    cost, html_cost = (
        cost_of_1000_pages(tokens, price) for tokens in (figures.tool_tokens, figures.html_tokens)
    )
    for name, estimate, show in (
        ("Mean ratio", figures.mean, times),
        ("Median ratio", figures.median, times),
        ("Geometric mean", figures.geometric_mean, times),
        ("Total over total", figures.total_over_total, times),
        *((measure.label, figures.scores[measure.name], percent) for measure in MEASURES),
        (f"Cost of 1,000 pages at {money(price)}/M", cost, money),
        ("The same as raw HTML", html_cost, money),
    ):
        if estimate:
            yield [name, value(estimate, show), interval(estimate, show)]
