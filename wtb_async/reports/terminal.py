"""Reports as lines for the terminal."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wtb_async.reports import sections
from wtb_async.reports.blocks import Alert, Block, Bullets, Heading, Paragraph, Table
from wtb_async.reports.escaping import one_line
from wtb_async.reports.method import deviations
from wtb_async.reports.report import CSV_FILE, HTML_FILE, MARKDOWN_FILE, Report
from wtb_async.reports.time_spent import time_section
from wtb_async.store.files import SESSIONS_FILE

# A longer first cell, such as a URL, sticks out of its column rather than widen the table.
_MAX_COLUMN_CHARS = 64


class Line(NamedTuple):
    text: str = ""
    bold: bool = False
    loud: bool = False


def summary_blocks(report: Report) -> Iterator[Block]:
    """What matters most comes last, where it stays on the screen."""
    journal, folder = report.journal, report.journal.folder
    for each in report.tools:
        yield from sections.tool_section(report, each)
    yield from time_section(journal)
    if len(report.tools) > 1:
        yield from sections.leaderboard(report)
    yield from sections.kept_alerts(report)
    if not journal.run.demo and any(deviations(journal, each.tool) for each in report.tools):
        yield from sections.deviation_section(report)
    yield from sections.run_alerts(report)
    yield Heading("Files")
    yield Bullets(
        [
            *(str(folder / name) for name in (HTML_FILE, MARKDOWN_FILE, CSV_FILE, SESSIONS_FILE)),
            *(str(each.result_file) for each in report.tools),
        ]
    )


def terminal_lines(blocks: Iterable[Block]) -> Iterator[Line]:
    previous: Block | None = None
    for block in blocks:
        if previous is not None and not isinstance(previous, Heading):
            yield Line()
        match block:
            case Heading(text):
                yield Line(one_line(text), bold=True)
            case Paragraph(text):
                yield Line(one_line(text))
            case Alert(text):
                yield Line(one_line(text), bold=True, loud=True)
            case Bullets(items):
                yield from (Line(f"  {one_line(item)}") for item in items)
            case Table():
                yield from map(Line, _aligned(block))
        previous = block


def _aligned(table: Table) -> Iterator[str]:
    header, *rows = [[one_line(cell) for cell in row] for row in (table.columns, *table.rows)]
    columns = zip(header, *rows, strict=True)
    widths = [min(max(map(len, column)), _MAX_COLUMN_CHARS) for column in columns]
    for name, *cells in (header, ["-" * width for width in widths], *rows):
        yield "  ".join(["", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
