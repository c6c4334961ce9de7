"""The fitted weights that tell a notice from a page. benchmarks/fit_notices.py fits them."""

from array import array
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wtb_async.page.content.page import Page
from wtb_async.page.model_files import Header, digest_of, read_numbers
from wtb_async.page.notices.ngrams import BUCKETS, Wording

MODEL_FILE = Path(__file__).with_name("notices.model")
# The keys of `Clues.measured`. The first four score wordings.
FEATURES = [
    *("headline's wording", "own text's wording", "worst wording", "usual wording", "headline"),
    *("waiting", "phrases", "rare kind's phrases", "specific phrase", "statement"),
    *("statement in a lead", "courtesy", "hints", "404", "address or id", "error in the markup"),
    *("host for a title", "own heading", "own title", "goes on", "form", "explains", "code"),
    "words",
]
_OPENING_BYTES = 500


class NoticeModel(NamedTuple):
    """Its file holds these four."""

    gate: int  # a longer page whose opening scores less is content, with no closer look
    threshold: int
    weights: "array[int]"  # of the runs of letters, by bucket
    factors: "array[int]"  # of the `FEATURES`

    @classmethod
    def read(cls, path: Path) -> "NoticeModel":
        numbers = read_numbers(path, header())
        return cls(numbers[0], numbers[1], numbers[2 : 2 + BUCKETS], numbers[2 + BUCKETS :])

    def suspects(self, page: Page) -> bool:
        return any(Wording(text).score(self.weights) >= self.gate for text in openings_of(page))

    def margin(self, measured: dict[str, int]) -> int:
        """Above 0 for a notice."""
        score = sum(measured[name] * by for name, by in zip(FEATURES, self.factors, strict=True))
        return score // 1000 - self.threshold


def header() -> Header:
    probe = Wording("Sorry, page 404 wasn't found. Страницы нет. 找不到页面。")
    return Header(FEATURES, digest_of(probe.found[: probe.count]))


@cache
def shipped_model() -> NoticeModel:
    return NoticeModel.read(MODEL_FILE)


def openings_of(page: Page) -> tuple[str, str]:
    main = page.main.text[:_OPENING_BYTES].decode(errors="ignore")
    return f"{page.title} {page.heading}", main
