"""What is measured of each output. The journal, the CSV and every report go through this list.

The main process imports it, so it names the code that workers run without importing it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

if TYPE_CHECKING:
    from wtb_async.page.content.page import Page
    from wtb_async.page.measures.kept import Kept
    from wtb_async.records.session import Loss

MEASURES_VERSION = 3  # goes up with any change that moves a score


class Inspected(msgspec.Struct, kw_only=True):
    """What a worker says of a page."""

    charset: str
    utf8: bytes | None  # the text to count; None when the body is that already
    title: str | None
    text_digest: str | None = None
    label_gaps: tuple[str, ...] | None = None
    page_lacks: tuple[str, ...] = ()
    reference: bytes  # all that `inspect_output` needs to know of the page


class Measured(NamedTuple):
    """What a worker says of an output."""

    scores: dict[str, float | None]
    lost: tuple["Loss", ...]  # a few short ones


class Measure(msgspec.Struct, frozen=True):
    name: str  # in the journal and the CSV
    label: str  # in reports
    score: Callable[["Kept"], float | None]  # None when the page has nothing of the kind
    meaning: str  # ends the sentence "LABEL is ..." in a report's method
    subject: str  # fills the sentence "B keeps more of ... than A" in `compare`
    # What it needs of the page beyond the main content, as plain data: `Kept.taken[name]`.
    take: Callable[["Page"], Any] | None = None
    lower_is_better: bool = False


def _demanded_actions(page: "Page") -> object:
    from wtb_async.page.measures.actions import demanded_of

    return demanded_of(page)


MEASURES = (
    Measure(
        "content_kept",
        "Content kept",
        lambda kept: kept.text.share,
        meaning="the share of a page's main text that is in the output, in its word order",
        subject="the main content",
    ),
    Measure(
        "links_kept",
        "Links kept",
        lambda kept: kept.reach.links,
        meaning="the share of the whole page's links whose name is joined to their target, or to a "
        "handle",
        subject="the links",
    ),
    Measure(
        "numbers_kept",
        "Numbers kept",
        lambda kept: kept.numbers.share,
        meaning="the share of its figures that keep their sign, their unit and their words",
        subject="the numbers",
    ),
    Measure(
        "tables_kept",
        "Tables kept",
        lambda kept: kept.cells.share,
        meaning="the share of its tables' cells that are still in their row and column",
        subject="the tables",
    ),
    Measure(
        "code_kept",
        "Code kept",
        lambda kept: kept.code.share,
        meaning="the share of its lines of code that keep their breaks and indentation",
        subject="the code",
    ),
    Measure(
        "headings_kept",
        "Headings kept",
        lambda kept: kept.headings.share,
        meaning="the share of its headings that still stand apart from the text",
        subject="the headings",
    ),
    Measure(
        "controls_kept",
        "Controls kept",
        lambda kept: kept.reach.controls,
        meaning="the share of the whole page's buttons and fields that keep their role, their name "
        "and their value or state",
        subject="the controls",
    ),
    Measure(
        "actions_kept",
        "Actions kept",
        lambda kept: kept.reach.actions,
        meaning="how much of a page an agent could operate: the mean of the links and the controls "
        "kept",
        subject="the links and controls",
        take=_demanded_actions,
    ),
    Measure(
        "content_links_kept",
        "Content links kept",
        lambda kept: kept.reach.content_links,
        meaning="the share of the main content's own links to other pages",
        subject="the main content's links",
    ),
    Measure(
        "facts_kept",
        "Facts kept",
        lambda kept: kept.facts,
        meaning="the share of the facts that the page declares for search engines, and also shows",
        subject="the facts",
        take=lambda page: page.facts,
    ),
    Measure(
        "markup_kept",
        "Markup kept",
        lambda kept: kept.markup.share,
        meaning="the share of the main content's headings, list items and listings that the "
        "output marks as such",
        subject="the markup",
    ),
    Measure(
        "invented",
        "Invented",
        lambda kept: kept.invented,
        meaning="the share of the output's words that are nowhere on the page",
        subject="the invented text",
        take=lambda page: page.all_words(),
        lower_is_better=True,
    ),
    Measure(
        "hidden_shown",
        "Hidden shown",
        lambda kept: kept.hidden_shown,
        meaning="the share of the page's hidden words that the output shows",
        subject="the hidden text",
        lower_is_better=True,
    ),
    Measure(
        "meaning_kept",
        "Meaning kept",
        lambda kept: kept.meaning.share,
        meaning="the share of its formulas, powers, struck text, ticks, list numbers, telling "
        "icons, quotations and operators that still say the same",
        subject="the meaning outside the words",
    ),
    Measure(
        "noise",
        "Noise",
        lambda kept: kept.noise,
        meaning="the share of the output's words that are not main content",
        subject="the noise",
        lower_is_better=True,
    ),
    # Only a user's label gives these two a value: see labels.py.
    Measure(
        "word_f1",
        "Word F1",
        lambda _: None,
        meaning="the F1 of the output's words against those of the page's label, as bags of words",
        subject="the labelled words",
    ),
    Measure(
        "without_shown",
        "Unwanted shown",
        lambda _: None,
        meaning="the share of a label's `without` passages that the output has",
        subject="the unwanted text",
        lower_is_better=True,
    ),
    Measure(
        "fidelity",
        "Fidelity",
        lambda kept: kept.fidelity,
        meaning="the share of the main content's words, headings, numbers, cells, lines of "
        "code and signs, such as formulas and ticks, that survived",
        subject="the information",
    ),
)
