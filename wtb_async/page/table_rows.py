"""Which column of a table a place in an output's line is in."""

import re
from bisect import bisect_right

_MAX_MARGIN_BYTES = 2000
_PIPE = re.compile(rb"\|(?<!\\\|)")
_TAB = re.compile(rb"\t")
_TABS = re.compile(rb"\t++")
_GAP = re.compile(rb" (?<=\S ) ++(?=\S)")
_SPACE = re.compile(rb" (?<=\S )(?=\S)")


class PrintedRow:
    """The line around `at`. `margins` has where each column last began, for rows in plain text."""

    def __init__(self, text: bytes, at: int, columns: int, margins: dict[int, int]) -> None:
        self._start, end = text.rfind(b"\n", 0, at) + 1, text.find(b"\n", at)
        self._line = text[self._start : len(text) if end < 0 else end]
        self._borders = _borders(self._line, columns)
        self._margins = margins

    def has(self, at: int, column: int) -> bool:
        """Whether `at` is after so many borders, or else lined up under that column."""
        at -= self._start
        if self._borders is None or not 0 <= at < len(self._line):
            return False
        margin = len(self._line[:at].decode(errors="replace")) if at < _MAX_MARGIN_BYTES else -1
        if bisect_right(self._borders, at) == column:
            self._margins[column] = margin
            return True
        return self._line[at - 2 : at] == b"  " and 0 <= margin == self._margins.get(column)


def _borders(line: bytes, columns: int) -> list[int] | None:
    """By pipes or tabs, else by gaps, else by spaces. None if nothing tells the cells apart."""
    end = len(line.rstrip())
    pipes, tabs = ([found.start() for found in each.finditer(line)] for each in (_PIPE, _TAB))
    if len(pipes) > len(tabs):
        is_framed = not line[: pipes[0]].strip(b" \t>-*") and line.rstrip().endswith(b"|")
        return pipes[is_framed:]
    tabs = [at for at in tabs if at < end]
    if len(tabs) >= columns:  # more tabs than borders: they are doubled, or line the cells up
        runs = [found.start() for found in _TABS.finditer(line, 0, end)]
        return runs if len(runs) + 1 == columns else tabs[:: len(tabs) // max(columns - 1, 1)]
    if borders := tabs or [found.start() for found in _GAP.finditer(line)]:
        return borders
    # Spaces tell the columns only where each cell is one word.
    spaces = [found.start() for found in _SPACE.finditer(line)]
    return spaces if len(spaces) + 1 == columns else None
