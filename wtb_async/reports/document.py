"""The pieces that a report is made of, and their Markdown, HTML and terminal forms.

A piece's text is raw: each form escapes it.
"""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from wtb_async.reports.escaping import html_text, markdown_text, one_line

# A longer first cell, such as a URL, sticks out of its column rather than widen the table.
_MAX_COLUMN_CHARS = 64
_MAX_PHONE_COLUMNS = 3


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Alert(NamedTuple):
    """Something that changes how the figures should be read."""

    text: str


class Bullets(NamedTuple):
    items: Sequence[str]


class Table(NamedTuple):
    """The first column names the row, and the others hold figures."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Mapping[str, str] = {}  # by a row's name; a page shows them under it


Block = Heading | Paragraph | Alert | Bullets | Table


def or_none(block: Bullets | Table) -> Block:
    """The word "None." in place of a list or table with nothing in it."""
    entries = block.items if isinstance(block, Bullets) else block.rows
    return block if entries else Paragraph("None.")


def markdown_document(title: str, blocks: Iterable[Block]) -> str:
    return "\n\n".join([f"# {markdown_text(title)}", *map(_markdown, blocks)]) + "\n"


def _markdown(block: Block) -> str:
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
            return "\n".join([_markdown_row(columns), rule, *map(_markdown_row, rows)])


def _markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def html_fragment(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_html, blocks))


def _html(block: Block) -> str:
    match block:
        case Heading(text):
            return _tagged("h2", [text])
        case Paragraph(text):
            return _tagged("p", [text])
        case Alert(text):
            return f'<div class="alert">{_tagged("p", [text])}</div>'
        case Bullets(items):
            return f"<ul>{_tagged('li', items)}</ul>"
        case Table(columns, rows, notes):
            body = "".join(_html_row(columns, row, notes.get(row[0])) for row in rows)
            classes = "scroll wide" if len(columns) > _MAX_PHONE_COLUMNS else "scroll"
            return (
                f'<div class="{classes}"><table><thead><tr>{_tagged("th", columns)}</tr></thead>'
                f"<tbody>{body}</tbody></table></div>"
            )


def _html_row(columns: Sequence[str], row: Sequence[str], note: str | None) -> str:
    texts = list(map(html_text, row))
    texts[0] += f' <small class="note">{html_text(note)}</small>' if note else ""
    cells = map('<td data-label="{}">{}</td>'.format, map(html_text, columns), texts)
    return f"<tr>{''.join(cells)}</tr>"


def _tagged(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{html_text(text)}</{tag}>" for text in texts)


class Line(NamedTuple):
    text: str = ""
    bold: bool = False
    loud: bool = False


def terminal_lines(blocks: Iterable[Block], width: int | None = None) -> Iterator[Line]:
    """With a `width`, sentences are wrapped between their words."""

    def lines(text: str, indent: str = "", **look: bool) -> list[Line]:
        parts = [indent + one_line(text)]
        if width and len(parts[0]) > width:
            whole: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
            parts = textwrap.wrap(parts[0], width, subsequent_indent=f"{indent}  ", **whole)
        return [Line(part, **look) for part in parts]

    previous: Block | None = None
    for block in blocks:
        if previous is not None and not _introduces(previous):
            yield Line()
        match block:
            case Heading(text):
                yield from lines(text, bold=True)
            case Paragraph(text):
                yield from lines(text)
            case Alert(text):
                yield from lines(text, bold=True, loud=True)
            case Bullets(items):
                yield from (line for item in items for line in lines(item, "  "))
            case Table():
                yield from map(Line, _aligned(block))
        previous = block


def _introduces(block: Block) -> bool:
    """Whether what comes next belongs right under it."""
    is_text = isinstance(block, Paragraph | Alert)
    return isinstance(block, Heading) or (is_text and str(block[0]).endswith(":"))


def _aligned(table: Table) -> Iterator[str]:
    header, *rows = [[one_line(cell) for cell in row] for row in (table.columns, *table.rows)]
    columns = zip(header, *rows, strict=True)
    widths = [min(max(map(len, column)), _MAX_COLUMN_CHARS) for column in columns]
    for name, *cells in (header, ["-" * width for width in widths], *rows):
        yield "  ".join(["", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
