"""The tables and notes of `report.md` and `report.html`, some of which the summary shares."""

from collections.abc import Iterator

from wtb_async.page.measures import MEASURES, Measure
from wtb_async.records.purposes import READ, concerns
from wtb_async.records.session import Session
from wtb_async.reports.bootstrap import MIN_SITES, RESAMPLES, Estimate
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, Table, or_none
from wtb_async.reports.method import deviations, method_notes
from wtb_async.reports.one_run.alerts import (
    conditions,
    failure_notes,
    gutting_alert,
    ratio_warning,
    run_alerts,
)
from wtb_async.reports.one_run.answer import (
    answer,
    main_label,
    need_lines,
    pages,
    purpose_lines,
    verdict,
)
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.table.figures import WINDOWS_TOKENS, Figures, Sizes, cost_of_1000_pages
from wtb_async.reports.table.ranking import Standing
from wtb_async.reports.wording import (
    NOT_KNOWN,
    counted,
    duration,
    fine_times,
    interval,
    listed,
    loss_title,
    money,
    percent,
    percent_if_known,
    times,
    value,
)

TITLE = "Web reading cost"
HTML_FILE = "report.html"
MARKDOWN_FILE = "report.md"
CSV_FILE = "sessions.csv"
MAX_GROUPS_SHOWN = 50

_FEW_PAGES = 20


def whole_report(report: Report) -> Iterator[Block]:
    yield from opening(report)
    yield from ranking_section(report)
    yield from group_section(report)
    yield from kept_section(report)
    yield from size_section(report)
    yield from failure_section(report)
    for each in report.tools:
        yield from tool_section(report, each)
        yield from map(Paragraph, ratio_warning(report, each))
        if each.own and each.own.worst:
            yield Paragraph("Its worst pages:")
            yield Bullets([worst_line(report, session) for session in each.own.worst])
    yield from deviation_section(report)
    yield from method_section(report)


def opening(report: Report) -> Iterator[Block]:
    yield from run_alerts(report)
    yield from map(Alert, conditions(report))
    yield from answer(report)
    if lines := list(purpose_lines(report)):
        yield from (Paragraph("The best tool for each purpose:"), Bullets(lines))


def failure_section(report: Report) -> Iterator[Block]:
    if notes := list(failure_notes(report)):
        yield from (Heading("Failures"), Bullets(notes))


def ranking_section(report: Report) -> Iterator[Block]:
    yield Heading("Ranking")
    note = " A tool's failure counts as 1x. The other figures cover its successes among them."
    is_net = report.ranking.has_net_ratio and report.ranking.rows
    yield Paragraph(ranking_scope(report) + (note if is_net else ""))
    yield from ranking_table(report, with_leads=True)
    if lines := list(need_lines(report.ranking)):
        yield Bullets(lines)
    yield from gutting_alert(report)


def group_section(report: Report) -> Iterator[Block]:
    if report.ranking.group is not None or len(report.table.groups) < 2:
        return
    for name, about in list(report.groups.items())[:MAX_GROUPS_SHOWN]:
        yield Heading(f"Group: {name}")
        yield Paragraph(
            verdict(about.ranking) if about.tools[0].net_ratio else ranking_scope(about)
        )
        yield from ranking_table(about, with_leads=True)
    if (rest := len(report.groups) - MAX_GROUPS_SHOWN) > 0:
        yield Paragraph(f"For {counted(rest, 'smaller group')}, use --group NAME or --json.")


def ranking_scope(report: Report) -> str:
    ranking = report.ranking
    sites = pages(len(ranking.rows)) + (f" of the group {ranking.group}" if ranking.group else "")
    if not ranking.rows and not any(each.own for each in report.tools):
        return "No session succeeded, so there is no ratio."
    if not ranking.rows:
        which = ranking.purpose.pages if ranking.has_net_ratio else "on which every tool succeeded"
        return f"There is no page {which}, so the tools cannot be ranked."
    if ranking.has_net_ratio:
        order = (
            "cost where the needs are met, then by net ratio"
            if ranking.goes_by_cost
            else "net ratio"
        )
        scope = (
            f"Ranked for {ranking.purpose.activity} by {order}, on {sites} {ranking.purpose.pages}"
        )
        scope += " and the newer measures" if report.left_out else ""
    else:
        scope = f"Ranked by geometric mean ratio, on {sites} where every tool succeeded"
    absent = [each.name for each in report.tools if not ranking.figure(each)]
    return scope + (f", leaving out {listed(absent)} for lack of sessions." if absent else ".")


def ranking_table(report: Report, *, with_leads: bool) -> Iterator[Table]:
    if report.ranking.rows:
        with_leads &= report.ranking.has_net_ratio and len(report.tools) > 1
        measures = _measures_that_matter(report)
        rows = [_ranking_row(report, each, measures, with_leads) for each in report.tools]
        notes = {
            each.name: f"Guts pages: keeps {percent(each.ranked.points.kept or 0)}"
            for each in report.tools
            if each.ranked and each.ranked.guts_pages
        }
        yield Table(list(rows[0]), [list(row.values()) for row in rows], notes=notes)


def _measures_that_matter(report: Report) -> list[Measure]:
    ranking = report.ranking
    parts = () if ranking.purpose is READ else ranking.purpose.parts
    names = [ranking.measure, *parts, *(need.measure.name for need in ranking.needs)]
    names += ["word_f1", "noise"] if ranking.purpose is READ else ["noise"]
    taken = {each.name: each for each in measures_taken(report)}
    return [taken[name] for name in dict.fromkeys(names) if name in taken]


def _ranking_row(
    report: Report, each: Standing, measures: list[Measure], with_lead: bool
) -> dict[str, str]:
    ranking, figures = report.ranking, each.ranked
    ratio, net = ranking.figure(each), ranking.has_net_ratio
    if net:
        succeeded, sites = figures.sites if figures else 0, len(each.net_rows)
    else:
        succeeded, sites = each.own.sites if each.own else 0, len(each.column.measured(report.rows))
    row = {
        "Tool": each.name,
        ranking_label(report): value(ratio, times),
        "95% interval": interval(ratio, times),
        "Lead over next": _lead(report, each) if with_lead else "",
        **{at.label.removesuffix(" kept"): _score(figures, at) for at in measures},
        "Success" if net else "Success (all sites)": percent_if_known(
            succeeded / sites if sites else None
        ),
        "Mean ratio": times(figures.points.ratio) if figures else NOT_KNOWN,
    }
    # A need is met at a cost, which includes the HTML of the pages on which a tool failed.
    tokens = (
        each.tokens_a_page if ranking.goes_by_cost else figures and figures.points.charged_tokens
    )
    cost = cost_of_1000_pages(Estimate(tokens), report.price) if tokens else None
    row["1,000 pages"] = value(cost, money)
    unwanted = {
        "95% interval": len(ranking.rows) < MIN_SITES,
        "Lead over next": not with_lead or ranking.goes_by_cost,
        "Mean ratio": ranking.purpose is not READ or ranking.goes_by_cost,
    }
    return {column: cell for column, cell in row.items() if not unwanted.get(column)}


def ranking_label(report: Report) -> str:
    return "Net ratio" if report.ranking.has_net_ratio else "Geo. mean"


def _lead(report: Report, each: Standing) -> str:
    lead, rival = report.ranking.lead(each), report.ranking.behind(each)
    if lead is None or rival is None:
        return NOT_KNOWN
    if lead.value == 1:
        return "tie"
    return fine_times(lead.value) + ("" if each.is_ahead_of(rival) else " (may be chance)")


def _score(figures: Figures | None, measure: Measure) -> str:
    """With the pages that it rests on, if they are few, and fewer than the table's."""
    if figures is None or (share := figures.scores[measure.name]) is None:
        return NOT_KNOWN
    count = figures.pages[measure.name]
    few = count < min(_FEW_PAGES, figures.sites)
    return percent(share) + (f" ({counted(count, 'page')})" if few else "")


def measures_taken(report: Report) -> list[Measure]:
    owns = [each.own for each in report.tools if each.own]
    return [each for each in MEASURES if any(own.scores[each.name] is not None for own in owns)]


def kept_section(report: Report) -> Iterator[Block]:
    measures = measures_taken(report)
    rows = [
        [each.name, *(_score(each.ranked, measure) for measure in measures)]
        for each in report.tools
        if each.ranked
    ]
    if measures and rows:
        yield Heading("What was kept")
        yield Paragraph("Each is a mean over the ranked pages that have such a thing.")
        yield Table(["Tool", *(measure.label for measure in measures)], rows)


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
    attempted = counted(len(each.column.measured(report.rows)), "site")
    yield Heading(f"{name}: {each.own.sites if each.own else 0:,} of {attempted} succeeded")
    if each.own:
        yield Table(["Figure", "Value", "95% interval"], list(_figure_rows(report, each.own)))
    if summary.peak_ratio is not None and report.ranking.group is None:
        yield Paragraph(f"Peak ratio: {times(summary.peak_ratio)}, at {summary.peak_url}")
    if causes := report.failures[each.name].commonest():
        yield Table(["Failure", "Sites"], [[cause.reason, f"{cause.sites:,}"] for cause in causes])


def _figure_rows(report: Report, figures: Figures) -> Iterator[list[str]]:
    cost, html_cost = (
        cost_of_1000_pages(tokens, report.price)
        for tokens in (figures.charged_tokens, figures.html_tokens)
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
    return f"{main_label(report).lower()} {percent_if_known(kept)}"


def worst_loss(report: Report, session: Session) -> tuple[str, str]:
    """Its kind and its text. A passage says more than a heading or a number does."""
    losses = (each for each in session.lost if concerns(report.ranking.purpose, each.kind))
    loss = min(losses, key=lambda each: each.kind != "passage", default=None)
    return (loss.kind, " ".join(loss.text.split())) if loss else ("", "")


def worst_line(report: Report, session: Session) -> str:
    kind, text = worst_loss(report, session)
    # The text of a link or a control names its own role, and quotes its own name.
    loss = f" Lost: {text}" if kind in ("link", "control") else f' {loss_title(kind)}: "{text}"'
    return f"{session.url}, {worst_score(report, session)}.{text and loss}"


def deviation_section(report: Report) -> Iterator[Block]:
    found = _merged(report, [deviations(report.journal, report.tool(at)) for at in report.tools])
    yield Heading("Deviations from the protocol")
    yield or_none(Bullets(found))


def method_section(report: Report) -> Iterator[Block]:
    sessions = counted(sum(each.sites_attempted for each in report.summaries.values()), "session")
    purpose = report.ranking.purpose
    others = (
        "for every tool on a page with no main content"
        if purpose is READ
        else f"only pages {purpose.pages} count"
    )
    net = (
        f"A page's net ratio is html_tokens / (tool_tokens + (1 - {purpose.measure}) × "
        f"html_tokens), and at least 1. It is 1 where the tool failed, and {others}. A tool's net "
        "ratio is the geometric mean, and a lead is paired site by site."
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
