"""The parts of a page as the reader finds them: boxes, blocks of text and tables' cells."""

from __future__ import annotations

from wtb_async.errors import TooLargeToScoreError
from wtb_async.page.html.tag_scan import Tag
from wtb_async.page.html.tags import landmark

_MAX_COLUMNS = 1000  # in which a cell may span rows
_IN_ITEM, _IN_PRE = landmark("li"), landmark("pre")


class Table:
    """Gives each cell its column, as spans push it to the right."""

    def __init__(self) -> None:
        self.rows = self.column = self.columns = self.cells = 0
        self.is_layout = False
        self.free_from: dict[int, int] = {}  # by column, the first row that no span covers

    def add_row(self) -> None:
        self.rows, self.column = self.rows + 1, 0

    def place(self, colspan: int, rowspan: int) -> Cell:
        while self.free_from and self.free_from.get(self.column, 0) > self.rows:
            self.column += 1
        cell = Cell(self, self.rows, self.column)
        if rowspan > 1:
            if self.column >= _MAX_COLUMNS:
                raise TooLargeToScoreError(_MAX_COLUMNS, "columns in a table with spanning cells")
            for column in range(self.column, min(self.column + colspan, _MAX_COLUMNS)):
                self.free_from[column] = self.rows + rowspan
        self.column += colspan
        self.columns = max(self.columns, cell.column + 1)
        self.cells += 1
        return cell


class Cell:
    def __init__(self, table: Table, row: int, column: int) -> None:
        self.table = table
        self.row = row
        self.column = column


class Box:
    """An element, with totals over all the text that it holds."""

    def __init__(self, tag: Tag, parent: Box | None) -> None:
        self.tag = tag
        self.parent: Box = parent  # type: ignore[assignment]  # None for the root alone
        self.index = self.last = 0  # its place in the page's order, and its last descendant's
        self.depth = self.within = self.text_start = self.text_end = 0
        self.tag_at = self.source_start = self.source_end = 0  # in the HTML: its name, its content
        self.effects = self.hiding = 0  # bits of `hiding`: its own, and how its text is hidden
        self.is_inert = self.is_folded = False  # it cannot be operated; it is a closed `details`
        self.classes = self.identifier = self.role = self.itemprop = 0  # spans of the HTML
        self.is_unseen = self.is_hidden = self.in_heading = False
        self.table: Table | None = None
        self.cell: Cell | None = None
        self.words = self.linked = self.prose = self.blocks = self.images = self.fields = 0
        self.children = self.signature = self.path_score = self.own_score = self.near_score = 0
        self.mass = self.prices = self.worst_score = 0
        self.repeats = self.last_signature = 0  # children that are like the one before


class Block:
    """Text that a browser sets apart: a paragraph, a heading, a cell, a listing of code."""

    def __init__(self, box: Box, start: int) -> None:
        self.box = box  # the smallest that holds all of it
        self.start = self.end = start  # in the page's text
        self.letters = self.linked_letters = self.bold_letters = 0  # in bytes
        self.words = self.linked = self.first_word = self.end_word = self.digest = 0
        self.chance = 0  # of being main content, in thousandths


def item_starts(blocks: list[Block]) -> list[int]:
    """Which of the blocks open an item of a list."""
    starts, seen = [], set()
    for index in range(len(blocks)):
        block = blocks[index]
        box = block.box
        if box.within & _IN_ITEM and not box.within & _IN_PRE:
            while box.depth and box.tag.landmark != _IN_ITEM:
                box = box.parent
            if box.index not in seen:
                seen.add(box.index)
                starts.append(index)
    return starts
