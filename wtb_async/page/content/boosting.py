# cython: boundscheck=False
"""Applies the model's trees to rows of features. Compiled where it can be.

Only the model steers its indexing, never a page, so this module alone goes without bounds checks.
"""

from array import array
from itertools import groupby

from wtb_async.page.html import tags
from wtb_async.page.html.boxes import Block
from wtb_async.page.text.word_scan import zeros

DEPTH = 6  # of every tree

_DEPTH, _LIST = DEPTH, tags.LIST
_DECIDED = 800  # further trees are skipped for a block with such a score
_BATCH = 64  # so many rows stay in the processor's nearest cache


def apply_trees(trees: "array[int]", rows: "array[int]", blocks: list[Block]) -> None:
    """Sets each block's chance. A tree is its nodes' columns and limits, then its leaves."""
    total, leaves = len(blocks), 1 << _DEPTH
    columns = len(rows) // total
    scores, nodes, undecided = zeros(total), zeros(_BATCH), zeros(_BATCH)
    for batch in range((total + _BATCH - 1) // _BATCH):
        count, first = min(_BATCH, total - batch * _BATCH), 0
        for at in range(count):
            undecided[at] = batch * _BATCH + at
        while count and first < len(trees):
            # Level by level, as one block's steps would each wait for the last.
            for at in range(count):
                nodes[at] = 1
            for _ in range(_DEPTH):
                for at in range(count):
                    node = nodes[at]
                    value = rows[undecided[at] * columns + trees[first + node]]
                    nodes[at] = 2 * node + (value > trees[first + leaves + node])
            left = 0
            for at in range(count):
                row = undecided[left] = undecided[at]
                scores[row] += trees[first + leaves + nodes[at]]
                left += abs(scores[row]) < _DECIDED
            count, first = left, first + 3 * leaves
    for index in range(total):
        block = blocks[index]
        block.chance = chance_of(scores[index])


def chance_of(score: int) -> int:
    """In thousandths, from log-odds times 256. It is close to the logistic curve."""
    size = min(abs(score), 4096)
    odds = 65536 + 256 * size + size * size // 2 + size * size * size // 1100
    chance = odds * 1000 // (odds + 65536)
    return chance if score >= 0 else 1000 - chance


def level(blocks: list[Block]) -> None:
    """Half a list or a table is of no use, so its blocks share the mean of their chances."""
    mass = size = 0
    for block in blocks:
        mass, size = mass + (block.words + 1) * block.chance, size + block.words + 1
    for block in blocks:
        block.chance = mass // size


def level_lists(blocks: list[Block]) -> None:
    for holder, items in groupby(blocks, _list_of):
        if holder:
            level(list(items))


def _list_of(block: Block) -> int:
    """The number of the list that it is an item of, or 0."""
    box = block.box
    while box.depth and box.parent.blocks == 1:
        box = box.parent
    return box.parent.index if box.depth and box.blocks == 1 and box.parent.tag.kinds & _LIST else 0
