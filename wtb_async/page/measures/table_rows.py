"""Which cells of a table an output still has in their row and column."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

_MAX_MARGIN_BYTES = 2000
_PIPE = re.compile(rb"\|(?<!\\\|)|\xe2\x94[\x82\x83]|\xe2\x95\x91")  # or a box's upright
_FRAME = b" \t>-*"  # what may come before a row's first pipe
_TAB = re.compile(rb"\t")
_TABS = re.compile(rb"\t++")
_GAP = re.compile(rb" (?<=\S ) ++(?=\S)")
_SPACE = re.compile(rb" (?<=\S )(?=\S)")
# Each has a group for the border, which is tried outside quotation marks.
_JOINTS = tuple(rb'"[^"]*+"|(%b)' % joint for joint in (b";", b", ", b",", b": "))
_FIGURE = re.compile(rb"[^A-Za-z\s]\S*+\s*+")
_DASHES = ("–".encode(), "—".encode())


class Cell(NamedTuple):
    column: int
    text: bytes  # as the page has it
    at: int | None  # where the output has its words, or -1. None if it is a bare mark, as a dot.


def cells_in_place(output: bytes, rows: list[list[Cell]]) -> list[bool]:
    """For each cell of a table. Columns that a format puts before every row make no difference."""
    claimed: set[int] = set()
    margins: dict[int, int] = {}  # where each column last began, for rows in plain text
    shifts: list[list[int | None]] = []
    start = end = 0  # of the last line that was looked at, which may be the whole output
    for cells in rows:
        shifts.append([None] * len(cells))
        for cell in cells:
            if cell.at is None or cell.at < 0:
                continue
            if not start <= cell.at < end:
                start, end = output.rfind(b"\n", 0, cell.at) + 1, output.find(b"\n", cell.at)
                end = len(output) if end < 0 else end
            if start not in claimed:
                claimed.add(start)
                row = _PrintedRow(output[start:end], start, cells, margins)
                shifts[-1] = list(map(row.shift, cells))
            break
    offset = max(min((row[0] for row in shifts if row and row[0] is not None), default=0), 0)
    return [shift == offset for row in shifts for shift in row]


class _PrintedRow:
    def __init__(self, line: bytes, start: int, cells: list[Cell], margins: dict[int, int]) -> None:
        self._start, self._line = start, line
        self._borders = _borders(self._line, cells)
        self._margins = margins

    def shift(self, cell: Cell) -> int | None:
        """By how many columns it has moved. None if it is not in this row."""
        if self._borders is None:
            return None
        if cell.at is not None:
            return self._shift_at(cell.at - self._start, cell.column)
        marks = (cell.text, b"-") if cell.text in _DASHES else (cell.text,)
        border = self._borders[cell.column - 1] if 0 < cell.column <= len(self._borders) else 0
        for start in (border, self._margins.get(cell.column, border)):
            for mark in marks:
                at = self._line.find(mark, start, start + _MAX_MARGIN_BYTES)
                if self._shift_at(at, cell.column) == 0:
                    return 0
        return None

    def _shift_at(self, at: int, column: int) -> int | None:
        """By the borders before it, unless it is lined up under its column."""
        if not 0 <= at < len(self._line):
            return None
        margin = len(self._line[:at].decode(errors="replace")) if at < _MAX_MARGIN_BYTES else -1
        shift = bisect_right(self._borders or (), at) - column
        if not shift:
            self._margins[column] = margin
        is_lined_up = self._line[at - 2 : at] == b"  " and 0 <= margin == self._margins.get(column)
        return 0 if is_lined_up else shift


def _borders(line: bytes, cells: list[Cell]) -> list[int] | None:
    """By the clearest divider that the line has. None if nothing tells the cells apart."""
    end, columns = len(line.rstrip()), cells[-1].column + 1
    pipes, tabs = (list(each.finditer(line)) for each in (_PIPE, _TAB))
    if len(pipes) > len(tabs):
        is_closed = pipes[-1].end() == end or len(pipes) >= columns
        is_framed = is_closed and not line[: pipes[0].start()].strip(_FRAME)
        return [found.start() for found in pipes[is_framed:]]
    borders = [found.start() for found in tabs if found.start() < end]
    if len(borders) >= columns:  # more tabs than borders: they are doubled, or line the cells up
        runs = [found.start() for found in _TABS.finditer(line, 0, end)]
        return runs if len(runs) + 1 == columns else borders[:: len(borders) // max(columns - 1, 1)]
    if borders := borders or [found.start() for found in _GAP.finditer(line)]:
        return borders
    for joint in _JOINTS:
        found = re.finditer(joint, line.rstrip(b",; \r"))
        if len(borders := [each.start() for each in found if each[1]]) + 1 == columns:
            return borders
    return _spaces_between(line, cells) if len(cells) == columns else None


def _spaces_between(line: bytes, cells: list[Cell]) -> list[int] | None:
    """Single spaces tell the columns only where each cell is one word, or figures follow a name."""
    sizes = [max(len(cell.text.split()), 1) for cell in cells]
    spaces = [found.start() for found in _SPACE.finditer(line)]
    is_plain = max(sizes) == 1 or all(_FIGURE.fullmatch(cell.text) for cell in cells[1:])
    if len(spaces) + 1 != sum(sizes) or not is_plain:
        return None
    return [spaces[count - 1] for count in accumulate(sizes[:-1])]
