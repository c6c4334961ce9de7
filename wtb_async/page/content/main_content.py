"""Which blocks of a page are its main content, by a model fitted on labelled pages.

A linear model scores each block's tags, class names and first words. Small trees then weigh that
with its size, its links, its place and the scores of the blocks around it.
benchmarks/fit_main_content.py fits them, on the data that NOTICE credits.
"""

from array import array
from functools import cache
from math import isqrt
from pathlib import Path
from typing import NamedTuple

from wtb_async.page.content.block_features import Features
from wtb_async.page.content.boosting import apply_trees, level_lists
from wtb_async.page.content.class_names import BUCKETS
from wtb_async.page.content.feature_names import header
from wtb_async.page.html.boxes import Block
from wtb_async.page.html.reader import Reader
from wtb_async.page.model_files import read_numbers

MODEL_FILE = Path(__file__).with_name("main_content.model")
THRESHOLD = 550  # in thousandths: in doubt, a block is not demanded of a tool
_LOWEST_THRESHOLD = 200
_TELLING_WORDS = 10
_PLAIN_NAMES = 60  # distinct tags and words of classes
_MAX_WEIGHT = 60  # at a chance of 0.94. The trees stop soon after, so all sure blocks count alike


class Fit(NamedTuple):
    weights: "array[int]"
    trees: "array[int]"


class Model(NamedTuple):
    """Its file holds two fits of one size."""

    usual: Fit
    plain: Fit  # for pages with little markup, where the habits of large sites would mislead

    @classmethod
    def read(cls, path: Path) -> "Model":
        numbers = read_numbers(path, header())
        halves = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        return cls(*(Fit(half[: 4 * BUCKETS], half[4 * BUCKETS :]) for half in halves))


@cache
def shipped_model() -> Model:
    return Model.read(MODEL_FILE)


def judge_blocks(html: bytes, page: Reader, model: Model) -> None:
    """Sets each block's `chance`."""
    if not page.blocks:
        return
    features = Features(html, page)
    fit = model.plain if features.names.are_fewer(page.boxes, _PLAIN_NAMES) else model.usual
    features.describe(fit.weights)
    apply_trees(fit.trees, features.table, page.blocks)
    level_lists(page.blocks)


@cache
def weight_of(chance: int) -> int:
    """The odds that a block is main content, to the power 1.5. No main block is free to drop."""
    return min(isqrt(chance**3 // (1000 - chance) ** 3), _MAX_WEIGHT) or 1


def threshold_for(blocks: list[Block]) -> int:
    """Lower where the model is sure of nothing, so that a page's best part is still demanded."""
    best = max((block.chance for block in blocks if block.words >= _TELLING_WORDS), default=1000)
    return max(min(THRESHOLD, best * 3 // 4), _LOWEST_THRESHOLD)
