"""Quoting a loss truly: the quote is absent from the output, or says what became of this copy."""

import re
from bisect import bisect_left
from functools import cached_property
from operator import attrgetter

from wtb_async.page.content.page import readable
from wtb_async.page.html.signs import Sign
from wtb_async.page.measures.code_lines import bare_code
from wtb_async.page.measures.kept import Kept, Span
from wtb_async.page.text.word_scan import Words

_MAX_SEARCHED_BYTES = 500_000_000  # past which a quote is not claimed to be absent
_COPIES = {
    "passage": "is missing",
    "heading": "is not set apart as a heading",
    "number": "is not in its place",
    "cell": "is not in its row and column",
    "code": "is not a line with its indentation",
    "markup": "is not marked as a heading, an item or a listing",
}
_SIGNS = {
    "sup": "has lost its superscript",
    "sub": "has lost its subscript",
    "formula": "is missing or changed",
    "struck": "is not struck out",
    "picture": "is missing: it is a picture's text",
    "quotation": "is not in quotation marks",
    "operator": "is missing or changed",
    "joiner": "has lost its joiner",
}
_FIGURE = rb"(?:[-+$%.,:/\d\f]|\xc2[\xa3\xa5]|\xe2\x82.)"
_FIGURE_BEFORE, _FIGURE_AFTER = re.compile(_FIGURE + rb"+\Z"), re.compile(_FIGURE + rb"*\d%?")
_FIGURE_PART = re.compile("[\\d%]|°|€|£".encode())
_FIGURE_BYTES = 24


class Quoter:
    def __init__(self, kept: Kept) -> None:
        self._kept, self._searched_bytes = kept, 0

    def quote(self, kind: str, span: Span, most_chars: int | None = None) -> str:
        start, end = self._with_digits(*span) if kind in ("passage", "number") else span
        marked = self._kept.main.text[
            start : min(end, start + 8 * most_chars) if most_chars else end
        ]
        sign = self._signs.get(span) if kind == "meaning" else None
        marked = self._with_scripts(marked, start)
        text = readable(marked)
        is_cut = most_chars is not None and len(text) > most_chars
        text = text[: (most_chars or 0) - 1] if is_cut else text
        fate = _fate(sign) if sign else _COPIES[kind] if self._is_printed(text) else ""
        fate = "is changed" if fate and kind == "code" and self._is_rewritten(span) else fate
        return text + "…" * is_cut + (f" (this copy {fate})" if fate else "")

    def quote_fact(self, marked: bytes) -> str:
        text = readable(marked)
        return f"{text} (this copy {_COPIES['number']})" if self._is_printed(text) else text

    def _is_rewritten(self, span: Span) -> bool:
        """Of a line of code: whether more is lost than its breaks and its indentation."""
        self._searched_bytes += len(self._code)
        line = bare_code(self._kept.main.text[slice(*span)], with_backslashes=True)
        return self._searched_bytes <= _MAX_SEARCHED_BYTES and line not in self._code

    @cached_property
    def _code(self) -> bytes:
        return bare_code(self._kept.output.words.text, with_backslashes=True).replace(b"\n", b"")

    @cached_property
    def _signs(self) -> dict[Span, Sign]:
        return self._kept.lost_signs()

    @cached_property
    def _printed(self) -> tuple[bytes, bytes]:
        """The output's words as numbers, and its text without spaces."""
        words = self._kept.output.words
        return words.hash_bytes(), words.text.translate(None, b" \t\r\n\f")

    def _is_printed(self, text: str) -> bool:
        hashes, letters = self._printed
        self._searched_bytes += len(letters)
        if self._searched_bytes > _MAX_SEARCHED_BYTES or "".join(text.split()).encode() in letters:
            return True
        wanted = Words(text.encode()).hash_bytes()
        return bool(wanted) and wanted in hashes

    def _with_digits(self, start: int, end: int) -> Span:
        """A part of a figure says little."""
        text = self._kept.main.text
        if _FIGURE_PART.match(text, start):
            before = _FIGURE_BEFORE.search(text, max(start - _FIGURE_BYTES, 0), start)
            start = before.start() if before else start
        if _FIGURE_BEFORE.search(text, max(end - 3, start), end):
            after = _FIGURE_AFTER.match(text, end, end + _FIGURE_BYTES)
            end = after.end() if after else end
        return start, end

    def _with_scripts(self, marked: bytes, start: int) -> bytes:
        """Or 10 to the 6th would be quoted as 106."""
        signs, changed = self._kept.main.signs, bytearray(marked)
        first, end = (
            bisect_left(signs, at, key=attrgetter("start"))
            for at in (start + 1, start + len(marked))
        )
        for sign in signs[first:end]:
            if sign.kind in ("sup", "sub") and marked[sign.start - start - 1] == ord("\f"):
                changed[sign.start - start - 1] = ord("^" if sign.kind == "sup" else "_")
        return bytes(changed)


def _fate(sign: Sign) -> str:
    if sign.kind == "tick":
        state = "ticked" if sign.value == "x" else "unticked"
        return f"lacks the {state} box beside it" if sign.group else f"is not shown as {state}"
    if sign.kind == "item":
        return f"is not numbered {sign.value.split()[-1]}"
    return _SIGNS[sign.kind]
