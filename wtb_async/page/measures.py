"""What is measured of each output. The journal, the CSV and every report go through this list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wtb_async.page import content
from wtb_async.page.content import Page, Rendering


@dataclass(frozen=True)
class Measure:
    name: str  # in the journal and the CSV
    label: str  # in reports
    take: Callable[[Page], Any]  # what it needs of the page, as plain data
    score: Callable[[Any, Rendering], float | None]  # None when the page has nothing of the kind
    meaning: str  # ends the sentence "LABEL is ..." in a report's method
    subject: str  # fills the sentence "B keeps more of ... than A" in `compare`
    lower_is_better: bool = False
    compared: bool = True  # whether `compare` shows it, and fails on its regression


MEASURES_VERSION = 1
MEASURES = (
    Measure(
        "content_kept",
        "Content kept",
        content.take_content,
        content.share_of_content,
        meaning="the share of a page's main content that is found in the output",
        subject="the main content",
    ),
    Measure(
        "links_kept",
        "Links kept",
        content.take_links,
        content.share_of_links,
        meaning="the share of its links",
        subject="the links",
        compared=False,
    ),
)
