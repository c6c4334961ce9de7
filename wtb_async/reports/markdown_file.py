"""`report.md`, for a pull request."""

from collections.abc import Iterator, Sequence

from wtb_async.reports import sections
from wtb_async.reports.blocks import Alert, Block, Bullets, Heading, Paragraph, Table
from wtb_async.reports.markup import markdown_text
from wtb_async.reports.report import Report


def markdown_report(report: Report) -> str:
    return "\n\n".join(["# Web reading cost", *map(block_markdown, _blocks(report))]) + "\n"


def _blocks(report: Report) -> Iterator[Block]:
    yield from sections.run_alerts(report)
    yield from sections.leaderboard(report)
    yield from sections.kept_alerts(report)
    for each in report.tools:
        yield from sections.tool_section(report, each)
    yield from sections.deviation_section(report)
    yield from sections.method_section(report)


def block_markdown(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {markdown_text(text)}"
        case Paragraph(text):
            return markdown_text(text)
        case Alert(text):
            return f"> **{markdown_text(text)}**"
        case Bullets(items):
            return "\n".join(f"- {markdown_text(item)}" for item in items)
        case Table(columns, rows):
            rule = "|---|" + "--:|" * (len(columns) - 1)
            return "\n".join([_row(columns), rule, *map(_row, rows)])


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"
