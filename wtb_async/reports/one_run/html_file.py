"""`report.html`: the figures as markup, and the sessions as data for its script."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from wtb_async.page.measures import MEASURES
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.purposes import PURPOSES
from wtb_async.records.session import Session
from wtb_async.reports.document import Alert, Block, Heading, html_fragment
from wtb_async.reports.escaping import html_text, one_line
from wtb_async.reports.html_page import PageShell, asset, script_json, section, side_by_side
from wtb_async.reports.marked import as_html
from wtb_async.reports.one_run import sections, to_fix
from wtb_async.reports.one_run.html_views import fault_cards, verdict_cards
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.one_run.time_spent import time_section
from wtb_async.reports.table.columns import net_ratio
from wtb_async.reports.table.figures import LITTLE_KEPT
from wtb_async.reports.wording import counted
from wtb_async.store.evidence import REFUSED, read_marked

MAX_ROWS = 200_000
MAX_LOST_BYTES = 8 * 2**20
MAX_MARKED_CHARS = 12 * 2**20

_MAX_NOTE_CHARS = 300
_LINKS = {
    "ranking": "Ranking",
    "lost": "Lost",
    "fix": "Fix",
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
        self._shell = PageShell(
            sections.TITLE, scripts=scripts, style=asset("marked.css") + asset("report.css")
        )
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
        marked, views = read_marked(report.journal), _views(report)
        proofs = list(_within_bounds(report, marked))
        worst = [at for view in views for each in view.tools if each.own for at in each.own.worst]
        named = {(at.tool, at.index): at for at in [*worst, *(at for at, _ in proofs)]}
        facts = {
            "tools": [each.name for each in report.tools],
            "measures": [[each.name, each.label] for each in MEASURES],
            "kinds": to_fix.KINDS,
            "purposes": {name: each.measure for name, each in PURPOSES.items()},
            "mainMeasure": report.ranking.measure,
            "version": report.measures_version,
            "hasNetRatio": report.ranking.has_net_ratio,
            "hasArchive": report.journal.run.settings.archive,
            "littleKept": LITTLE_KEPT,
            "slightLoss": to_fix.SLIGHT_LOSS,
            "worstRows": [_row(each) for each in named.values()],
        }
        self._stream.write(b']</script>\n<script type="application/json" id="facts">')
        self._stream.write(script_json(facts) + b"</script>\n")
        content = [*_chosen_parts(report, views, marked), *self._cards(report), asset("site.html")]
        content += (_template(text, url=at.url, tool=at.tool) for at, text in proofs)
        self._stream.write(self._shell.body(_subtitle(report), "".join(content), _LINKS).encode())

    def _cards(self, report: Report) -> Iterator[str]:
        yield section(html_fragment(sections.size_section(report)))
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


def _views(report: Report) -> list[Report]:
    """One for each purpose and group that the page offers, and this one first."""
    if not report.ranking.has_net_ratio:
        return [report]
    views = {(report.ranking.purpose.name, report.ranking.group): report}
    for whole in report.about(report.ranking.purpose, None).purposes:
        purpose = whole.ranking.purpose
        if report.measures_version >= purpose.since:
            names = list(whole.groups)[: sections.MAX_GROUPS_SHOWN] if len(whole.groups) > 1 else []
            names += filter(None, [report.ranking.group])
            for view in (whole, *(whole.groups[name] for name in names)):
                views.setdefault((purpose.name, view.ranking.group), view)
    return list(views.values())


def _chosen_parts(report: Report, views: list[Report], marked: list[MarkedPage]) -> Iterator[str]:
    """The report's own view is in place, and the script swaps the others in."""
    chosen = report.ranking
    offered = {view.ranking.purpose for view in views}
    purposes = [(name, each.activity.title()) for name, each in PURPOSES.items() if each in offered]
    by_group = [view for view in views if view.ranking.purpose is chosen.purpose]
    groups = [
        (view.ranking.group or "", f"{view.ranking.group or 'All'} ({len(view.rows):,})")
        for view in sorted(by_group, key=lambda view: -len(view.rows))
    ]
    yield '<div class="controls" id="choice">'
    yield _menu("for", "Purpose", purposes, chosen.purpose.name)
    yield _menu("group", "Pages", groups, chosen.group or "")
    yield f'</div><div class="slot" id="verdict">{"".join(verdict_cards(report))}</div>'
    yield f'<div class="slot" id="faults">{"".join(fault_cards(report, marked))}</div>'
    for view in views[1:]:
        purpose, group = view.ranking.purpose, view.ranking.group or ""
        yield _template("".join(verdict_cards(view)), slot="verdict", key=f"{purpose.name} {group}")
        if purpose is chosen.purpose:
            yield _template("".join(fault_cards(view, marked)), slot="faults", key=group)


def _menu(name: str, label: str, options: Iterable[tuple[str, str]], chosen: str) -> str:
    listed = [
        f'<option value="{html_text(key)}"{" selected" * (key == chosen)}>'
        f"{html_text(text)}</option>"
        for key, text in options
    ]
    return (
        f"<label{' hidden' * (len(listed) < 2)}>{label} "
        f'<select id="{name}" autocomplete="off">{"".join(listed)}</select></label>'
    )


def _template(markup: str, **data: str) -> str:
    attributes = "".join(f' data-{name}="{html_text(value)}"' for name, value in data.items())
    return f"<template{attributes}>{markup}</template>\n"


def _within_bounds(report: Report, marked: list[MarkedPage]) -> Iterator[tuple[Session, str]]:
    """Each tool has an equal share of the room, and the worst for the purpose come first."""
    room = {each.name: MAX_MARKED_CHARS // len(report.tools) for each in report.tools}
    reasons = report.ranking.measure, REFUSED
    for page in sorted(marked, key=lambda page: [page.standing.get(at, 1) for at in reasons]):
        if len(text := as_html(page)) <= room[page.tool]:
            room[page.tool] -= len(text)
            yield next(report.journal.sessions(page.tool, [page.index])), text


def _row(session: Session, *, with_lost: bool = True) -> Sequence[object]:
    """In the order of FIELDS in sessions.js. Losses that are left out are null."""
    failure, ratio = session.failure, session.ratio
    nets = (net_ratio(session, purpose) for purpose in PURPOSES.values())
    note = (failure.detail if failure else session.title) or ""
    lost = [(each.kind, each.text) for each in session.lost] if with_lost else None
    return (
        one_line(session.url),
        session.tool,
        session.category,
        session.group and one_line(session.group),
        session.html_tokens,
        session.tool_tokens,
        ratio and round(ratio, 1),
        [net and round(net, 1) for net in nets],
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
