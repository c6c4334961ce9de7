"""Reports as Markdown."""

from collections.abc import Iterable, Sequence

from wtb_async.reports.blocks import Alert, Block, Bullets, Heading, Paragraph, Table
from wtb_async.reports.escaping import markdown_text


def markdown_document(title: str, blocks: Iterable[Block]) -> str:
    return "\n\n".join([f"# {markdown_text(title)}", *map(_element, blocks)]) + "\n"


def _element(block: Block) -> str:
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
