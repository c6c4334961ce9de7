"""The parts of `report.html` that follow the purpose and the group chosen on the page."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urlencode

from wtb_async.records.evidence import MarkedPage
from wtb_async.records.failure import Side
from wtb_async.reports import charts
from wtb_async.reports.charts import Bar, Chart, Point, Series
from wtb_async.reports.document import Alert, Block, Heading, Paragraph, html_fragment
from wtb_async.reports.escaping import html_text, one_line
from wtb_async.reports.failures import WHOSE_FAULT, Cause
from wtb_async.reports.html_page import section, side_by_side
from wtb_async.reports.one_run import sections, to_fix
from wtb_async.reports.one_run.answer import main_label
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.table.ranking import Standing
from wtb_async.reports.wording import counted, percent, shortened, times

_MAX_NAME_CHARS = 40


def verdict_cards(report: Report) -> Iterator[str]:
    """They depend on both."""
    yield section(html_fragment(sections.opening(report)), anchor="answer")
    yield section(html_fragment(_ranking(report)), anchor="ranking")
    yield side_by_side([*_ranking_chart(report), *_tradeoff_chart(report)])
    yield section(html_fragment(sections.group_section(report)))
    yield section(html_fragment(sections.kept_section(report)), anchor="lost")
    yield side_by_side(_worst_card(report, each) for each in report.tools)


def fault_cards(report: Report, marked: Sequence[MarkedPage]) -> Iterator[str]:
    """They depend on the group alone."""
    tools = sorted(report.tools, key=report.colour)
    yield side_by_side((_fix_card(report, each, marked) for each in tools), anchor="fix")
    yield section(*_failures(report, tools), anchor="failures")


def _ranking(report: Report) -> Iterator[Block]:
    """A tool that guts pages is marked in its row, in place of a warning."""
    return (block for block in sections.ranking_section(report) if not isinstance(block, Alert))


def _titled(chart: Chart, caption: str) -> str:
    return section(html_fragment([Heading(chart.title), Paragraph(caption)]), chart.inline())


def _ranking_chart(report: Report) -> Iterator[str]:
    bars = [
        Bar(each.name, ratio, times(ratio.value), report.colour(each))
        for each in report.tools
        if report.ranking.rows and (ratio := report.ranking.figure(each))
    ]
    if bars:
        chart = charts.bar_chart(sections.ranking_label(report), bars)
        yield _titled(chart, "Longer is better. The whiskers are 95% intervals.")


def _tradeoff_chart(report: Report) -> Iterator[str]:
    series = []
    for each in report.tools if report.ranking.group is None else ():  # its intervals take time
        if each.ranked and (kept := each.ranked.kept):
            key, ratio = each.name, each.ranked.geometric_mean
            hint = f"{key}: {times(ratio.value)}, {percent(kept.value)}"
            series.append(Series(key, [Point(ratio, kept, hint)], report.colour(each)))
    if series:
        label = main_label(report)
        across = charts.ratio_axis("Geometric mean ratio", (each.points[0].x for each in series))
        up = charts.share_axis(label, (each.points[0].y for each in series))
        chart = charts.point_chart(f"Compression against {label.lower()}", series, across, up)
        yield _titled(chart, "Up and to the right is better. The lines are 95% intervals.")


def _worst_card(report: Report, each: Standing) -> str:
    if not (each.own and each.own.worst):
        return ""
    items = []
    for session in each.own.worst:
        kind, text = sections.worst_loss(report, session)
        note = sections.worst_score(report, session) + (kind and f", lost {kind}:")
        items.append(
            f"<li>{_site(session.url, each, session.url)} <small>{html_text(note)}</small>"
            f'<blockquote dir="auto">{html_text(text)}</blockquote></li>'
        )
    heading = html_fragment([Heading(f"Worst pages of {each.name}")])
    return section(heading, '<ol class="worst">', *items, "</ol>")


def _fix_card(report: Report, each: Standing, marked: Sequence[MarkedPage]) -> str:
    losses = [
        (
            html_text(to_fix.KINDS[fault.measure.name]),
            html_text(percent(fault.share)),
            _link(f"{fault.pages:,} of {fault.of_pages:,}", each, f"lost:{fault.measure.name}"),
            _sites(fault.urls, each),
        )
        for fault in to_fix.faults(each, marked, report.ranking.purpose)
    ]
    clutter = [
        (html_text(kind.label), html_text(percent(kind.share)), _sites(kind.urls, each))
        for kind in to_fix.clutter(report, each, marked)
    ]
    if not (losses or clutter):
        return ""
    parts = [html_fragment([Heading(f"What to fix in {each.name}")])]
    if losses:
        activity = report.ranking.purpose.activity
        parts.append(f"<p>Its faults by kind and size, first those that matter for {activity}.</p>")
        parts.append(_table(["Kind", "Mean share", "Pages", "Open"], losses))
    if clutter:
        parts.append("<p>Where its clutter's tokens go, as estimated over the whole run.</p>")
        parts.append(_table(["Clutter", "Share", "Open"], clutter))
    return section(*parts)


def _failures(report: Report, tools: list[Standing]) -> Iterator[str]:
    by_side: dict[Side, list[list[str]]] = {Side.TOOL: []}
    shared: dict[str, Cause] = {}  # the tools share a site's failure, so it has one row
    for each in tools:
        for cause in report.failures[each.name].commonest():
            if cause.side is not Side.BASELINE:
                by_side.setdefault(cause.side, []).append(_cause_row(cause, each))
            elif cause.sites > shared.setdefault(cause.reason, cause).sites:
                shared[cause.reason] = cause
    by_side[Side.BASELINE] = [_cause_row(cause, None) for cause in shared.values()]
    if not any(by_side.values()):
        yield html_fragment([Heading("Failures"), Paragraph("No session failed.")])
    yield html_fragment(sections.failure_section(report))
    for side, rows in by_side.items():
        if rows:
            heading, meaning = map(html_text, WHOSE_FAULT[side])
            yield f"<h3>{heading}</h3><p>{meaning}</p>{_table(['Cause', 'Sites'], rows)}"


def _cause_row(cause: Cause, each: Standing | None) -> list[str]:
    reason = cause.reason.removeprefix(f"{cause.side.title()}: ")
    status = "failure" if cause.is_sum else f"cause:{one_line(cause.reason)}"
    label = f"{each.name}: {reason}" if each else reason
    return [html_text(label), _link(counted(cause.sites, "site"), each, status)]


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Its cells are markup."""
    head = "".join(f"<th>{column}</th>" for column in columns)
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    return f'<table class="leads"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _link(label: str, each: Standing | None, status: str) -> str:
    """To the table of sessions, filtered."""
    query = urlencode({"tool": each.name if each else "", "status": status}, errors="replace")
    return f'<a class="filter" href="?{html_text(query)}#sessions">{html_text(label)}</a>'


def _sites(urls: Sequence[str], each: Standing) -> str:
    names = (
        url.partition("://")[2].removeprefix("www.").removeprefix("saved.invalid/") for url in urls
    )
    labels = (shortened(name, _MAX_NAME_CHARS) for name in names)
    return " ".join(_site(url, each, label) for url, label in zip(urls, labels, strict=True))


def _site(url: str, each: Standing, label: str) -> str:
    return (
        f'<button class="site" value="{html_text(url)}" name="{html_text(each.name)}">'
        f"{html_text(label)}</button>"
    )
