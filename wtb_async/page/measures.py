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


MEASURES = (
    Measure("content_kept", "Content kept", content.take_content, content.share_of_content),
    Measure("links_kept", "Links kept", content.take_links, content.share_of_links),
)
