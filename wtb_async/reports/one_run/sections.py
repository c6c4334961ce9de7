"""The tables and notes of the terminal summary, `report.md` and `report.html`."""

from collections.abc import Iterator

from wtb_async.page.measures import MEASURES, Measure
from wtb_async.records.session import Session
from wtb_async.reports.bootstrap import RESAMPLES, Estimate
from wtb_async.reports.document import Block, Bullets, Heading, Paragraph, Table, or_none
from wtb_async.reports.method import deviations, method_notes
from wtb_async.reports.one_run.answer import (
    answer,
    failure_notes,
    kept_alerts,
    main_label,
    run_alerts,
)
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.one_run.time_spent import time_section
from wtb_async.reports.result_file import result_path
from wtb_async.reports.table.figures import WINDOWS_TOKENS, Figures, Sizes, cost_of_1000_pages
from wtb_async.reports.table.ranking import Standing
from wtb_async.reports.wording import (
    NOT_KNOWN,
    counted,
    duration,
    fine_times,
    interval,
    listed,
    money,
    percent,
    times,
    value,
)

TITLE = "Web reading cost"
HTML_FILE = "report.html"
MARKDOWN_FILE = "report.md"
CSV_FILE = "sessions.csv"


def whole_report(report: Report) -> Iterator[Block]:
    yield from run_alerts(report)
    yield from answer(report)
    yield from ranking_section(report)
    yield from kept_section(report)
    yield from size_section(report)
    yield from failure_section(report)
    for each in report.tools:
        yield from tool_section(report, each)
        if each.own and each.own.worst:
            yield Paragraph("Its worst pages:")
            yield Bullets([_worst_line(report, session) for session in each.own.worst])
    yield from deviation_section(report)
    yield from method_section(report)


def terminal_summary(report: Report) -> Iterator[Block]:
    journal = report.journal
    yield from run_alerts(report)
    yield from answer(report)
    yield Heading(_ranking_scope(report))
    yield from _ranking_table(report, with_leads=False)
    yield from kept_alerts(report)
    worst = [(each, at) for each in report.tools if each.own for at in each.own.worst[:1]]
    if lines := [f"{each.name}: {_worst_line(report, at)}" for each, at in worst]:
        yield from (Heading("Worst pages"), Bullets(lines))
    yield from size_section(report)
    yield from failure_section(report)
    if not journal.run.demo and any(deviations(journal, tool) for tool in journal.run.tools):
        yield from deviation_section(report)
    if lines := [block.text for block in time_section(journal) if isinstance(block, Paragraph)]:
        yield from (Heading("Where the time went"), Bullets(lines))
    finished = (tool for tool in journal.run.tools if journal.has_finished(tool.key))
    others = [MARKDOWN_FILE, CSV_FILE, *(result_path(journal.folder, t).name for t in finished)]
    yield Heading(f"Open {journal.folder / HTML_FILE}")
    yield Bullets([f"Beside it are {listed(others)}."])


def failure_section(report: Report) -> Iterator[Block]:
    if notes := list(failure_notes(report)):
        yield from (Heading("Failures"), Bullets(notes))


def ranking_section(report: Report) -> Iterator[Block]:
    yield Heading("Ranking")
    note = " A tool's failure counts as 1x. The other figures cover its successes among them."
    yield Paragraph(_ranking_scope(report) + (note if report.ranking.has_net_ratio else ""))
    yield from _ranking_table(report, with_leads=len(report.tools) > 1)
    yield from kept_alerts(report)


def _ranking_scope(report: Report) -> str:
    sites = counted(len(report.ranking.rows), "site")
    if report.ranking.has_net_ratio and report.ranking.rows:
        absent = [each.name for each in report.tools if not each.net_ratio]
        scope = f"Ranked by net ratio, on {sites} with a usable baseline"
        scope += " and the newer measures" if report.left_out else ""
    elif not any(each.own for each in report.tools):
        return "No session succeeded, so there is no ratio."
    elif not report.ranking.rows:
        return "There is no site on which every tool succeeded, so the tools cannot be ranked."
    else:
        absent = [each.name for each in report.tools if not each.ranked]
        scope = f"Ranked by geometric mean ratio, on {sites} where every tool succeeded"
    return scope + (f", leaving out {listed(absent)} for lack of sessions." if absent else ".")


def _ranking_table(report: Report, *, with_leads: bool) -> Iterator[Table]:
    if report.ranking.rows:
        rows = [_ranking_row(report, each, with_leads) for each in report.tools]
        yield Table(list(rows[0]), [list(row.values()) for row in rows])


def _ranking_row(report: Report, each: Standing, with_lead: bool) -> dict[str, str]:
    figures, net = each.ranked, report.ranking.has_net_ratio
    ratio, summary = report.ranking.figure(each), report.summaries[each.name]
    if net:
        succeeded, sites = figures.sites if figures else 0, len(each.net_rows)
    else:
        succeeded, sites = summary.sites_succeeded, summary.sites_attempted
    cost = cost_of_1000_pages(figures.tool_tokens, report.price) if figures else None
    return {
        "Tool": each.name,
        ranking_label(report): value(ratio, times),
        "95% interval": interval(ratio, times),
        **({"Lead over next": _lead(report.ranking.lead(each))} if net and with_lead else {}),
        "Mean ratio": value(figures.mean if figures else None, times),
        main_label(report): value(figures.kept if figures else None, percent),
        "Success" if net else "Success (all sites)": _share(succeeded / sites if sites else None),
        "1,000 pages": value(cost, money),
    }


def ranking_label(report: Report) -> str:
    return "Net ratio" if report.ranking.has_net_ratio else "Geo. mean"


def _lead(lead: Estimate | None) -> str:
    if lead is None:
        return NOT_KNOWN
    if lead.value == 1:
        return "tie"
    return fine_times(lead.value) + ("" if lead.differs_from(1) else " (may be noise)")


def measures_taken(report: Report) -> list[Measure]:
    owns = [each.own for each in report.tools if each.own]
    return [each for each in MEASURES if any(own.scores[each.name] is not None for own in owns)]


def kept_section(report: Report) -> Iterator[Block]:
    measures = measures_taken(report)
    rows = [
        [each.name, *(_share(each.ranked.scores[measure.name]) for measure in measures)]
        for each in report.tools
        if each.ranked
    ]
    if measures and rows:
        yield Heading("What was kept")
        yield Paragraph("Each is a mean over the ranked sites whose page has such a thing.")
        yield Table(["Tool", *(measure.label for measure in measures)], rows)


def _share(share: float | None) -> str:
    return NOT_KNOWN if share is None else percent(share)


_SIZE_COLUMNS = ("p95 tokens", *(f"Fit {window // 1000}k" for window in WINDOWS_TOKENS))


def _size_cells(sizes: Sizes) -> list[str]:
    return [f"{sizes.p95_tokens:,}", *map(percent, sizes.fits)]


def size_section(report: Report) -> Iterator[Block]:
    if report.html_sizes is None:
        return
    rows = [
        [each.name, duration(each.own.median_tool_ms), *_size_cells(each.own.sizes)]
        for each in report.tools
        if each.own
    ]
    rows.append(["Raw HTML", NOT_KNOWN, *_size_cells(report.html_sizes)])
    yield Heading("Time and size")
    yield Paragraph(
        "Over each tool's own successes: its median time, the tokens that 95% of its outputs "
        "stay within, and the share that fit in a context window."
    )
    yield Table(["Tool", "Time a page", *_SIZE_COLUMNS], rows)


def tool_section(report: Report, each: Standing) -> Iterator[Block]:
    summary, name = report.summaries[each.name], each.column.results.title
    attempted = counted(summary.sites_attempted, "site")
    yield Heading(f"{name}: {summary.sites_succeeded:,} of {attempted} succeeded")
    if each.own and summary.peak_ratio is not None:
        yield Table(["Figure", "Value", "95% interval"], list(_figure_rows(report, each.own)))
        yield Paragraph(f"Peak ratio: {times(summary.peak_ratio)}, at {summary.peak_url}")
        categories = summary.by_category.items()
        rows = [[name, f"{found.n:,}", times(found.avg_ratio)] for name, found in categories]
        if len(rows) > 1:
            yield Table(["Category", "Sites", "Mean ratio"], rows)
    if causes := each.column.failures.commonest():
        yield Table(["Failure", "Sites"], [[cause.reason, f"{cause.sites:,}"] for cause in causes])


def _figure_rows(report: Report, figures: Figures) -> Iterator[list[str]]:
    cost, html_cost = (
        cost_of_1000_pages(tokens, report.price)
        for tokens in (figures.tool_tokens, figures.html_tokens)
    )
    for name, estimate, show in (
        ("Mean ratio", figures.mean, times),
        ("Median ratio", figures.median, times),
        ("Geometric mean", figures.geometric_mean, times),
        ("Total over total", figures.total_over_total, times),
        (main_label(report), figures.kept, percent),
        (f"Cost of 1,000 pages at {money(report.price)}/M", cost, money),
        ("The same pages as raw HTML", html_cost, money),
    ):
        if estimate:
            yield [name, value(estimate, show), interval(estimate, show)]


def worst_score(report: Report, session: Session) -> str:
    kept = session.scores[report.ranking.measure]
    return f"{main_label(report).lower()} {_share(kept)}"


def worst_loss(session: Session) -> tuple[str, str]:
    """Its kind and its text. A passage says more than a heading or a number does."""
    loss = min(session.lost, key=lambda each: each.kind != "passage", default=None)
    return (loss.kind, " ".join(loss.text.split())) if loss else ("", "")


def _worst_line(report: Report, session: Session) -> str:
    kind, text = worst_loss(session)
    return f"{session.url}, {worst_score(report, session)}." + (text and f' Lost {kind}: "{text}"')


def deviation_section(report: Report) -> Iterator[Block]:
    found = _merged(report, [deviations(report.journal, report.tool(at)) for at in report.tools])
    yield Heading("Deviations from the protocol")
    yield or_none(Bullets(found))


def method_section(report: Report) -> Iterator[Block]:
    sessions = counted(sum(each.sites_attempted for each in report.summaries.values()), "session")
    net = (
        "A page's net ratio is html_tokens / (tool_tokens + (1 - fidelity) × html_tokens), and at "
        "least 1. It is 1 where the tool failed, and for every tool on a page with no main "
        "content. A tool's net ratio is the geometric mean, and a lead is paired site by site."
    )
    defined = measures_taken(report) if report.ranking.has_net_ratio else []
    notes = [
        method_notes(report.journal, report.tool(each), each.column.provenance)
        for each in report.tools
    ]
    yield Heading("Method")
    yield Bullets(
        [
            f"The run has {sessions}, each of one site with one tool.",
            "A ratio is the tokens of the raw HTML over the tokens of the tool's output. The mean "
            "ratio is the protocol's figure; the net ratio and the measures are outside it.",
            *([net] if report.ranking.has_net_ratio else []),
            *(f"{each.label} is {each.meaning}." for each in defined),
            f"Intervals come from a seeded bootstrap over the sites ({RESAMPLES:,} resamples).",
            f"Costs are for input at {money(report.price)} a million tokens.",
            *_merged(report, notes),
        ]
    )


def _merged(report: Report, sentences: list[list[str]]) -> list[str]:
    """Each sentence once, after the names of its tools unless it holds for all."""
    holders: dict[str, list[str]] = {}
    for each, own in zip(report.tools, sentences, strict=True):
        for sentence in dict.fromkeys(own):
            holders.setdefault(sentence, []).append(each.name)
    return [
        sentence if len(keys) == len(report.tools) else f"{', '.join(keys)}: {sentence}"
        for sentence, keys in holders.items()
    ]
