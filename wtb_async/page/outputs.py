"""A tool's output as lines of text, whatever its format.

Markdown and plain text stay as they are. HTML, JSON and accessibility trees lose their syntax,
and keep what Markdown would: `#` before a heading, a table's row on a line, and lines of code.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeGuard

import msgspec
import orjson

from wtb_async.page.links import written_targets
from wtb_async.page.markup import is_html
from wtb_async.page.reader import Reader
from wtb_async.page.tags import landmark
from wtb_async.page.word_scan import Words
from wtb_async.page.words import unescape, without_entities

_MAX_READ_BYTES = 64_000_000
_MAX_COLUMNS = 1000
_MAX_NESTING = 200
_JSON_START = re.compile(rb'\s*+(?:\{\s*+["}]|\[\s*+["{\[]|")')
_ARIA_START = re.compile(
    rb'^ *- \'?(?:[a-z]+ \[(?:ref|level|active)|(?:heading|link|button|img) "|'
    rb"(?:paragraph|text|banner|main|navigation|list|table|article|document|generic):)",
    re.MULTILINE,
)
# The indent, the role, the name and the text.
_ARIA_LINE = re.compile(
    rb"""( *)- '?(/?[a-z]+)(?: "((?:[^"\\]|\\.)*+)")?(?: \[[^\]]*+\])*+'?(?::(?: (.*))?)?$"""
)
_ARIA_ESCAPE = re.compile(rb'\\(["\\n])')
_CELL_ROLES = ("cell", "gridcell", "columnheader", "rowheader", "td", "th")
_ROLES_NAMED_BY_CONTENT = (*_CELL_ROLES, "row", "listitem", "heading")
_ROW_KEYS = ("headers", "header", "columns", "cells")
_IN_PRE = landmark("pre")
_ROLE_KEYS = ("role", "type", "tag", "kind")
_TARGET_KEYS = frozenset({"href", "url", "link", "uri"})
_FORMAT_KEY = re.compile(
    r"\w*(?:_id|version)|id|ref|role|type|tag|kind|lang|level|actions|meta|src"
)
_FORMAT_NAME = re.compile(r"[a-z_]\w*")
_HEADING_ROLE = re.compile(r"heading|h[1-6]")
_HTML_BLOCK = re.compile(rb"\A[^`]{0,4000}?<(?:!doctype|html|head|body|main|p|li|h\d)[\s>]", re.I)
_MARKDOWN = re.compile(rb"\n(?:#+ |\||```)")
_TABLE = re.compile(rb"<table[\s>](?:[^<`]++|<(?!/?table))*+</table>")


class Rendering(msgspec.Struct):
    words: Words
    targets: list[bytes]
    names: bytes = b""  # of controls, where they are not in the text


def read_output(output: bytes) -> Rendering:
    output = output[:_MAX_READ_BYTES]
    lines = _Lines()
    text = None
    if _JSON_START.match(output):
        with suppress(orjson.JSONDecodeError):
            text = b"\n".join(lines.of_json(orjson.loads(output), 0))
        if text is None and not output.lstrip().startswith(b'"'):  # cut short, or one to a line
            text = unescape(output)
    words = Words(without_entities(lines.of_text(output) if text is None else text))
    targets = [*lines.targets, *words.targets, *written_targets(words.text)]
    return Rendering(words, targets, b"\n".join(lines.names))


class _Lines:
    def __init__(self) -> None:
        self.targets: list[bytes] = []
        self.names: list[bytes] = []

    def of_text(self, text: bytes) -> bytes:
        # Markdown may begin with a tag too.
        if is_html(text) and (_HTML_BLOCK.search(text) or not _MARKDOWN.search(text)):
            return self.of_html(text)
        if len(_ARIA_START.findall(text, 0, 2000)) > (not text.startswith(b"- ")):
            return b"\n".join(self.of_aria(text))
        if b"</table>" in text:  # Markdown's way with a table that pipes cannot hold
            return _TABLE.sub(lambda table: b"\n%b\n" % self.of_html(table[0]), text)
        return text

    def of_html(self, html: bytes) -> bytes:
        page, last = Reader(html), None
        self.targets += page.targets
        self.names += (name for names in page.controls for name in names)
        parts = [page.title]
        for block in page.blocks:
            text, cell = page.text[block.start : block.end], block.box.cell
            is_code = block.box.within & _IN_PRE
            if not cell or cell.table.is_layout or cell.table.columns < 2 or is_code:
                mark, last = b"\n# " if block.box.in_heading else b"\n", None
                parts += mark, text.replace(b"\r", b"\n" if is_code else b" ")
                continue
            if last and last.table is cell.table and last.row == cell.row:
                mark = b"\t" * min(cell.column - last.column, _MAX_COLUMNS) or b" "
            else:
                mark = b"\n" + b"\t" * min(cell.column, _MAX_COLUMNS)
            parts += mark, text.replace(b"\r", b" ")
            last = cell
        return b"".join(parts)

    def of_aria(self, snapshot: bytes) -> Iterator[bytes]:
        """A name that only repeats the text under it is left out."""
        nodes = [_ARIA_LINE.match(line) or line for line in snapshot.splitlines()]
        row: list[bytes] = []
        row_indent = heading_indent = -1
        for node, after in zip(nodes, [*nodes[1:], b""], strict=True):
            if isinstance(node, bytes):
                yield node
                continue
            indent, role = len(node[1]), node[2].decode()
            name, text = node[3] or b"", node[4] or b""
            if indent <= row_indent or (row and role == "row"):
                yield b"\t".join(row)
                row, row_indent = [], -1
            if role == "/url":
                self.targets.append(text.strip(b'"'))
                continue
            has_text = (
                not isinstance(after, bytes) and len(after[1]) > indent and after[2] != b"/url"
            )
            if indent <= heading_indent or role == "heading":
                heading_indent = indent if role == "heading" else -1
            if has_text and role in _ROLES_NAMED_BY_CONTENT:
                name = b""
            text = _unquoted(text[1:-1]) if text.startswith(b'"') else text
            said = b"%b %b" % (_unquoted(name), text) if name else text
            if role == "row":
                row_indent = indent
            if row_indent < 0 or (role == "row" and said):
                yield b"# " + said if heading_indent >= 0 else said
            elif role in _CELL_ROLES:
                row.append(said)
            elif row:
                row[-1] += b" " + said
        yield b"\t".join(row)

    def of_json(self, value: object, depth: int) -> Iterator[bytes]:
        if depth > _MAX_NESTING:
            return
        if isinstance(value, dict):
            yield from self._of_object(value, depth + 1)
        elif isinstance(value, list):
            first = value[0] if value else None
            if _is_record(first) and len(value) > 1:
                yield "\t".join(first).encode()
            for member in value:
                if _is_record(member) and len(value) > 1:
                    yield self._of_row(list(member.values()), depth)
                elif isinstance(member, list) and not any(isinstance(m, list) for m in member):
                    yield self._of_row(member, depth)
                else:
                    yield from self.of_json(member, depth + 1)
        elif isinstance(value, str):
            yield self.of_text(value.encode())
        elif value is not None and not isinstance(value, bool):
            yield str(value).encode()

    def _of_object(self, members: dict[str, object], depth: int) -> Iterator[bytes]:
        role = next((str(members[key]).lower() for key in _ROLE_KEYS if key in members), "")
        for key, value in members.items():
            if key in _TARGET_KEYS and isinstance(value, str):
                self.targets.append(value.encode())
            elif _FORMAT_KEY.fullmatch(key):
                continue
            elif isinstance(value, list) and (role in ("row", "tr") or key in _ROW_KEYS):
                yield self._of_row(value, depth)
            elif isinstance(value, str) and _HEADING_ROLE.fullmatch(role):
                yield b"# " + value.encode()
            else:
                if not _FORMAT_NAME.fullmatch(key):
                    yield key.encode()
                yield from self.of_json(value, depth)

    def _of_row(self, cells: list[object], depth: int) -> bytes:
        texts = (b" ".join(self.of_json(cell, depth + 1)) for cell in cells)
        return b"\t".join(b" ".join(text.split()) for text in texts)


def _unquoted(text: bytes) -> bytes:
    return _ARIA_ESCAPE.sub(lambda escape: escape[1].replace(b"n", b"\n"), text)


def _is_record(value: object) -> TypeGuard[dict[str, object]]:
    """Whether it is a table's row, with the columns' headings for keys."""
    return (
        isinstance(value, dict)
        and len(value) > 1
        and not all(map(_FORMAT_NAME.fullmatch, value))
        and not any(isinstance(member, dict | list) for member in value.values())
    )
