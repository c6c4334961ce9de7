"""One line of `evidence.ndjson`: a page beside a tool's output, both marked."""

from datetime import datetime

import msgspec

from wtb_async.records.session import Loss

GAP = "gap"  # marks a note of how much text is left out there
CLUTTER = {
    "menus": "Menus and lists of links",
    "text": "Other text outside the main content",
    "addresses": "Link addresses in the main content",
    "images": "Inline images",
    "metadata": "Front matter",
    "syntax": "The format's own syntax",
}


class Piece(msgspec.Struct, array_like=True, frozen=True):
    text: str
    mark: str = ""  # of a page, a kind of loss; of an output, a kind of clutter


class MarkedPage(msgspec.Struct, kw_only=True):
    index: int  # these three name its session
    tool: str
    started_at: datetime
    standing: dict[str, float] = {}  # by each reason to keep it; the lowest are kept
    page: list[Piece] = []  # the main content
    output: list[Piece] = []
    lost: list[Loss] = []  # also what is not in the main content's text, such as links
    clutter: dict[str, int] = {}  # tokens of the whole output, by kind
