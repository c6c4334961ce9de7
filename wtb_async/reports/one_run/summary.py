"""The summary that ends a run. It fits a screen: the answers, one table and a few notes."""

from collections.abc import Iterable, Iterator

from wtb_async.reports.document import Block, Bullets, Heading, Paragraph
from wtb_async.reports.one_run import alerts, answer, sections
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.one_run.time_spent import time_in_brief
from wtb_async.reports.wording import shortened

_MAX_GROUPS, _MAX_FAILURE_NOTES = 7, 4
_MAX_TOOLS_QUOTED = 3  # with more, only the first tool's worst page is
_MAX_QUOTE_LINE_CHARS = 120


def terminal_summary(report: Report) -> Iterator[Block]:
    ranking, best, journal = report.ranking, report.tools[0], report.journal
    yield from alerts.run_alerts(report)
    yield from map(Heading, answer.purpose_lines(report))
    if best.net_ratio and not best.shortfalls:
        subject = f"For {ranking.purpose.activity}, {best.name}"
        first, *others = answer.particulars(report)
        yield Bullets([f"{subject}{first.removeprefix('It')}", *others])
    if lines := _at_most(_MAX_GROUPS, answer.group_lines(report), "groups"):
        yield from (Heading(f"By group, for {ranking.purpose.activity}"), Bullets(lines))
    yield Heading(sections.ranking_scope(report))
    yield from sections.ranking_table(report, with_leads=False)
    notes = [
        *answer.need_lines(ranking),
        *(alert.text for alert in alerts.gutting_alert(report)),
        *_worst_pages(report),
        *_at_most(_MAX_FAILURE_NOTES, alerts.failure_notes(report), "notes on failures"),
        *alerts.conditions(report),
        *alerts.departures(report),
        *time_in_brief(journal),
    ]
    if notes:
        yield Bullets(notes)
    yield Paragraph(f"Open {journal.folder / sections.HTML_FILE} for the evidence.")


def _at_most(count: int, lines: Iterable[str], what: str) -> list[str]:
    every = list(lines)
    if len(every) <= count + 1:
        return every
    return [*every[:count], f"{len(every) - count:,} more {what} are in the report."]


def _worst_pages(report: Report) -> Iterator[str]:
    tools = report.tools if len(report.tools) <= _MAX_TOOLS_QUOTED else report.tools[:1]
    for each in tools:
        for session in each.own.worst[:1] if each.own else ():
            line = f"Worst page of {each.name}: {sections.worst_line(report, session)}"
            yield shortened(line, _MAX_QUOTE_LINE_CHARS + len(session.url))
