"""`report.html`: the figures as markup, and the sessions as data for its script."""

from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Side
from wtb_async.records.session import Session
from wtb_async.reports import charts
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.charts import Bar, Chart, Point, Series
from wtb_async.reports.document import Alert, Block, Heading, Paragraph, html_fragment
from wtb_async.reports.escaping import html_text, one_line
from wtb_async.reports.html_page import PageShell, asset, script_json, section, side_by_side
from wtb_async.reports.one_run import sections
from wtb_async.reports.one_run.answer import main_label
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.one_run.time_spent import time_section
from wtb_async.reports.table.columns import net_ratio
from wtb_async.reports.table.figures import LITTLE_KEPT
from wtb_async.reports.table.ranking import Standing
from wtb_async.reports.wording import counted, percent, times

MAX_ROWS = 200_000
MAX_LOST_BYTES = 8 * 2**20

_MAX_NOTE_CHARS = 300
_LINKS = {
    "ranking": "Ranking",
    "lost": "Lost",
    "failures": "Failures",
    "tools": "Tools",
    "sessions": "Sessions",
    "method": "Method",
}


class HtmlWriter:
    """The rows go into the page's head as they are read, and the figures follow at the end."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._rows = self._lost_bytes = 0
        scripts = [asset("sessions.js")]
        self._shell = PageShell(sections.TITLE, scripts=scripts, style=asset("report.css"))
        stream.write(self._shell.head().encode() + b'<script type="application/json" id="rows">[')

    def add(self, session: Session) -> None:
        if self._rows == MAX_ROWS:
            return
        with_lost = self._lost_bytes < MAX_LOST_BYTES
        row = script_json(_row(session, with_lost=with_lost))
        if session.lost and with_lost:
            self._lost_bytes += len(row)
        self._stream.write(b",\n" + row if self._rows else row)
        self._rows += 1

    def finish(self, report: Report) -> None:
        facts = {
            "tools": [each.name for each in report.tools],
            "measures": [[each.name, each.label] for each in MEASURES],
            "mainMeasure": report.ranking.measure,
            "version": report.measures_version,
            "hasNetRatio": report.ranking.has_net_ratio,
            "littleKept": LITTLE_KEPT,
            "worstRows": [_row(at) for each in report.tools if each.own for at in each.own.worst],
        }
        self._stream.write(b']</script>\n<script type="application/json" id="facts">')
        self._stream.write(script_json(facts) + b"</script>\n")
        content = "".join(self._cards(report))
        self._stream.write(self._shell.body(_subtitle(report), content, _LINKS).encode())

    def _cards(self, report: Report) -> Iterator[str]:
        yield section(html_fragment(sections.opening(report)), anchor="answer")
        yield section(html_fragment(sections.ranking_section(report)), anchor="ranking")
        yield side_by_side(_ranking_cards(report))
        yield side_by_side(_tradeoff_card(report))
        if groups := html_fragment(sections.group_section(report)):
            yield section(groups)
        yield section(html_fragment(sections.kept_section(report)), anchor="lost")
        yield side_by_side(_worst_card(report, each) for each in report.tools)
        yield section(html_fragment(sections.size_section(report)))
        yield section(_failures(report), anchor="failures")
        cards = (html_fragment(sections.tool_section(report, each)) for each in report.tools)
        yield side_by_side(map(section, cards), anchor="tools")
        head = html_fragment([Heading("Sessions"), *self._row_limit(report)])
        yield section(head, asset("sessions.html"), anchor="sessions")
        method = [*sections.deviation_section(report), *sections.method_section(report)]
        yield section(html_fragment(method), anchor="method")
        yield section(html_fragment(time_section(report.journal)))

    def _row_limit(self, report: Report) -> Iterator[Block]:
        total = sum(each.sites_attempted for each in report.summaries.values())
        if total > self._rows:
            yield Alert(
                f"This table holds the first {self._rows:,} of {total:,} sessions. The figures "
                f"above and {sections.CSV_FILE} cover them all."
            )


def _row(session: Session, *, with_lost: bool = True) -> Sequence[object]:
    """In the order of FIELDS in sessions.js. Losses that are left out are null."""
    failure, ratio, net = session.failure, session.ratio, net_ratio(session)
    note = (failure.detail if failure else session.title) or ""
    lost = [(each.kind, each.text) for each in session.lost] if with_lost else None
    return (
        one_line(session.url),
        session.tool,
        session.category,
        session.html_tokens,
        session.tool_tokens,
        ratio and round(ratio, 1),
        net and round(net, 1),
        session.timings.tool_ms,
        failure and one_line(failure.published_reason),
        one_line(note[:_MAX_NOTE_CHARS]),
        session.measures_version,
        lost if session.lost else (),
        *session.scores.values(),
    )


def _subtitle(report: Report) -> str:
    run = report.journal.run
    return (
        f"{counted(report.journal.planned, 'site')}, {counted(len(run.tools), 'tool')}, "
        f"{run.encoding_name} tokens. Run begun on {run.created_at:%Y-%m-%d}."
    )


def _titled(chart: Chart, caption: str) -> str:
    return html_fragment([Heading(chart.title), Paragraph(caption)]) + chart.inline()


def _ranking_cards(report: Report) -> Iterator[str]:
    def chart(title: str, ratio_of: Callable[[Standing], Estimate | None]) -> Chart:
        bars = [
            Bar(each.name, ratio, times(ratio.value), report.colour(each))
            for each in report.tools
            if (ratio := ratio_of(each))
        ]
        return charts.bar_chart(title, bars)

    if report.ranking.rows:
        ranking = chart(sections.ranking_label(report), report.ranking.figure)
        means = chart("Mean ratio", lambda each: each.ranked.mean if each.ranked else None)
        yield section(_titled(ranking, "Longer is better. The whiskers are 95% intervals."))
        yield section(_titled(means, "The protocol's figure, which takes no account of loss."))


def _tradeoff_card(report: Report) -> Iterator[str]:
    series = []
    for each in report.tools:
        if each.ranked and (kept := each.ranked.kept):
            key, ratio = each.name, each.ranked.geometric_mean
            hint = f"{key}: {times(ratio.value)}, {percent(kept.value)}"
            series.append(Series(key, [Point(ratio, kept, hint)], report.colour(each)))
    if series:
        label = main_label(report)
        across = charts.ratio_axis("Geometric mean ratio", (each.points[0].x for each in series))
        title = f"Compression against {label.lower()}"
        up = charts.share_axis(label, (each.points[0].y for each in series))
        chart = charts.point_chart(title, series, across, up)
        yield section(_titled(chart, "Up and to the right is better. The lines are 95% intervals."))


def _failures(report: Report) -> str:
    bars = [
        Bar(each.name, Estimate(failed), f"{failed:,}", report.colour(each))
        for each in report.tools
        if (failed := report.failures[each.name].by_side[Side.TOOL])
    ]
    # The tools share a site's failure, so it has one bar, and no tool's colour.
    shared: dict[str, int] = {}
    for each in report.tools:
        for side, reason, sites in report.failures[each.name].commonest():
            if side is not Side.TOOL:
                shared[reason] = max(sites, shared.get(reason, 0))
    bars += [Bar(reason, Estimate(sites), f"{sites:,}") for reason, sites in shared.items()]
    if not bars:
        return html_fragment([Heading("Failures"), Paragraph("No session failed.")])
    notes = html_fragment(sections.failure_section(report))
    failed_in_all = sum(bar.size.value for bar in bars)
    chart = charts.bar_chart("Failed sites, by tool or by cause", bars, failed_in_all)
    return notes + chart.inline()


def _worst_card(report: Report, each: Standing) -> str:
    if not (each.own and each.own.worst):
        return ""
    heading = Heading(f"Worst pages of {each.name}")
    items = []
    for session in each.own.worst:
        kind, text = sections.worst_loss(report, session)
        note = sections.worst_score(report, session) + (kind and f", lost {kind}:")
        items.append(
            f'<li><button class="site">{html_text(session.url)}</button> '
            f"<small>{html_text(note)}</small>"
            f'<blockquote dir="auto">{html_text(text)}</blockquote></li>'
        )
    return section(html_fragment([heading]), '<ol class="worst">', *items, "</ol>")
