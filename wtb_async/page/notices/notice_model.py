"""The fitted weights that tell a notice from a page. benchmarks/fit_notices.py fits them."""

import sys
import zlib
from array import array
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wtb_async.page.content.page import Page
from wtb_async.page.notices.ngrams import BUCKETS, Wording

if TYPE_CHECKING:
    from wtb_async.page.notices.clues import Clues

MODEL_FILE = Path(__file__).with_name("notices.model")
_OPENING_BYTES = 500


class NoticeModel(NamedTuple):
    """Its file is these four, as 16-bit little-endian numbers, compressed with zlib."""

    gate: int  # a longer page whose opening scores less is content, with no closer look
    threshold: int
    weights: "array[int]"  # of the runs of letters, by bucket
    factors: "array[int]"  # of what `Clues.measured` gives, in its order

    @classmethod
    def read(cls, path: Path) -> "NoticeModel":
        numbers = array("h", zlib.decompress(path.read_bytes()))
        if sys.byteorder == "big":
            numbers.byteswap()
        return cls(numbers[0], numbers[1], numbers[2 : 2 + BUCKETS], numbers[2 + BUCKETS :])

    def suspects(self, page: Page) -> bool:
        return any(Wording(text).score(self.weights) >= self.gate for text in openings_of(page))

    def is_notice(self, clues: "Clues") -> bool:
        measured = zip(clues.measured(self.weights).values(), self.factors, strict=True)
        score = sum(value * factor for value, factor in measured)
        return score > 1000 * self.threshold and not clues.is_excused()


@cache
def shipped_model() -> NoticeModel:
    return NoticeModel.read(MODEL_FILE)


def openings_of(page: Page) -> tuple[str, str]:
    main = page.main.text[:_OPENING_BYTES].decode(errors="ignore")
    return f"{page.title} {page.heading}", main
