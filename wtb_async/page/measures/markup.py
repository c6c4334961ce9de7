"""Whether an output marks a heading, a list's item or a listing as such, as Markdown does."""

import re
from bisect import bisect_right
from functools import cached_property

from wtb_async.page.text.word_scan import Words

_MAX_PREFIX_BYTES = 4000
_LINES_TO_BULLET = 8  # an item may open with pictures, each on a line of its own
_BULLET = rb"(?:[-*+]|\xe2\x80[\xa2\xa3]|\xe2\x97\xa6|(?:\d{1,9}|[a-zA-Z]|[ivxIVX]{2,6})\\?[.)])"
_ITEM = re.compile(rb"[ \t>#]*+%b(?:[ \t]|$)" % _BULLET, re.MULTILINE)
_HEADING = re.compile(rb"(?:[ \t>\[]|%b )*+#{1,6}[ \t]|.*?<h[1-6][ >]|.*?\[[^\]]*#{1,6} " % _BULLET)
_UNDERLINE = re.compile(rb"[^\n]*+\n[ \t>]*+(?:={2,}|-{2,})[ \t\r]*+$", re.MULTILINE)
_FENCE = re.compile(rb"```[^`\n]*+$|~~~[^~\n]*+$|\[/?code\]|</?pre\b", re.MULTILINE)
_INDENTED = re.compile(rb"(?:> ?)*(?: {4}|\t)")


class Marks:
    """Each mark stands for one part of the page at most. Places are words of the output."""

    def __init__(self, output: Words) -> None:
        self._words, self._text = output, output.text
        self._headings: set[int] = set()
        self._items: set[int] = set()

    def claim_heading(self, first: int, end: int) -> bool:
        line, start = self._line_of(first)
        is_marked = _HEADING.match(self._text, line, start) or (
            self._words.line(first - 1) != self._words.line(first)
            and _UNDERLINE.match(self._text, self._words.start(end - 1))
        )
        return bool(is_marked) and _claim(self._headings, line)

    def claim_item(self, first: int, _end: int) -> bool:
        line = self._line_of(first)[0]
        for _ in range(_LINES_TO_BULLET):
            if _ITEM.match(self._text, line):
                return _claim(self._items, line)
            if not line or self._text[line : line + 1] not in b" \t\n":
                break
            line = self._text.rfind(b"\n", 0, line - 1) + 1
        return False

    def is_listing(self, first: int, end: int) -> bool:
        """Fenced, between backticks, or with every line indented."""
        line, start = self._line_of(first)
        before = self._text[line:start]
        if bisect_right(self._fences, start) % 2 or b"`" in before:
            return True
        lines = self._text[line : self._words.start(end - 1) + 1].split(b"\n")
        return all(_INDENTED.match(each) for each in lines if each.strip(b" >\r"))

    @cached_property
    def _fences(self) -> list[int]:
        return [fence.start() for fence in _FENCE.finditer(self._text)]

    def _line_of(self, word: int) -> tuple[int, int]:
        """Where its line starts, and where it does."""
        start = self._words.start(word)
        least = max(start - _MAX_PREFIX_BYTES, 0)
        return self._text.rfind(b"\n", least, start) + 1 or least, start


def _claim(claimed: set[int], line: int) -> bool:
    is_free = line not in claimed
    claimed.add(line)
    return is_free
