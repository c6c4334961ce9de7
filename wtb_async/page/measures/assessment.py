"""An output's scores and losses, for a sweep and for anyone who has a page and an output."""

import re
from bisect import bisect_left
from heapq import nlargest
from typing import Any, NamedTuple

from wtb_async.page.content.page import MainContent, Page, main_of, read_page
from wtb_async.page.measures import MEASURES
from wtb_async.page.measures.actions import described
from wtb_async.page.measures.kept import Kept, Span
from wtb_async.page.measures.labels import label_losses, label_scores, labelled
from wtb_async.page.measures.quotes import Quoter
from wtb_async.page.outputs.rendering import Rendering
from wtb_async.records.session import Label, Loss

LABEL = "label"  # its key in `Reference.taken`
_DIGITS = 4
_MOST_PASSAGES = 4
# A session keeps the longest few of each kind, cut short.
_MOST_LOSSES = {"passage": 3, "heading": 1, "number": 1, "cell": 1, "code": 1, "meaning": 1}
_MAX_LOSS_CHARS = 120
_SYMBOLS = re.compile(rb"(?:[^\w\x80-\xff]|\xe2..|\xc2.|\xc3[\x97\xb7]){1,6}")


class Reference(NamedTuple):
    """All that the measures need of a page."""

    main: MainContent
    taken: dict[str, Any]  # by measure


class Assessment:
    """Each measure is an attribute: a share from 0 to 1, or None if the page has none of the kind.

    `lost` is the passages of main content that the output lacks or has changed, in page order,
    and then any lost fact that they do not quote.
    """

    def __init__(self, scores: dict[str, float | None], lost: tuple[str, ...]) -> None:
        self.lost = lost
        self.__dict__.update(scores)

    def __getattr__(self, name: str) -> float | None:
        raise AttributeError(f"No measure is named {name!r}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Assessment) and vars(self) == vars(other)

    def __repr__(self) -> str:
        scores = "".join(f"{each.name}={getattr(self, each.name)}, " for each in MEASURES)
        return f"Assessment({scores}lost=<{len(self.lost)} passages>)"


def assess(
    html: str | bytes,
    output: str | bytes,
    url: str = "",
    label: Label | None = None,
    content_type: str | None = None,
) -> Assessment:
    """What a tool's output kept of a page, as a sweep records it. Bytes are read as UTF-8.

    With the page's `url`, a relative link also counts when the output writes it in full. With
    the `content_type` that it was served as, it is not guessed whether the page is HTML.
    """
    kept = _compare(html, output, url, label, content_type)
    lost = _lost_text(kept)
    quoted = " ".join(lost)
    facts = [each for each in _lost_facts(kept) + _wrong_passages(kept) if each.kind == "fact"]
    lost += [fact.text for fact in facts if fact.text.partition(" (this copy")[0] not in quoted]
    return Assessment(scores_of(kept), tuple(lost))


def content_kept(html: str | bytes, output: str | bytes) -> float | None:
    """The share of a page's main text that is in a tool's output, from 0 to 1.

    None when the page has no main content to speak of. Bytes are read as UTF-8.
    """
    return scores_of(_compare(html, output, ""))["content_kept"]


def all_losses(
    html: str | bytes,
    output: str | bytes,
    url: str = "",
    label: Label | None = None,
    content_type: str | None = None,
) -> list[Loss]:
    """Whole, kind by kind, and within a kind in page order."""
    return losses_of(_compare(html, output, url, label, content_type))


def losses_of(kept: Kept, most: int | None = None) -> list[Loss]:
    """`most` limits each of the kinds that a page may have thousands of."""
    quote, lost = Quoter(kept).quote, list[Loss]()
    for kind, spans in lost_spans(kept).items():
        lost += (Loss(kind, quote(kind, span)) for span in spans[:most])
    quoted = sorted(kept.text.lost + kept.headings.lost)
    unmarked = [span for span in sorted(kept.markup.lost) if not _overlaps(span, quoted)]
    lost += (Loss("markup", quote("markup", span, _MAX_LOSS_CHARS)) for span in unmarked[:most])
    lost += _lost_facts(kept) + _wrong_passages(kept)
    for kind, actions in kept.reach.lost.items():
        lost += (Loss(kind, described(action)) for action in actions[:most])
    return lost


def reference_of(page: Page, label: Label | None = None) -> Reference:
    taken = {each.name: each.take(page) for each in MEASURES if each.take}
    if not (label and label.scores):
        return Reference(page.main, taken)
    taken[LABEL] = truth = labelled(page, label)
    if label.wanted and page.facts:  # they no longer make a block main content
        return Reference(truth.main or main_of(page, page.modelled), taken)
    return Reference(truth.main or page.main, taken)


def scores_of(kept: Kept) -> dict[str, float | None]:
    shares = {each.name: each.score(kept) for each in MEASURES}
    if truth := kept.taken.get(LABEL):
        shares |= label_scores(truth, kept, shares["fidelity"])
    return {name: None if at is None else _rounded(at) for name, at in shares.items()}


def _rounded(share: float) -> float:
    """Never up to 1, which on a long page would hide a lost passage."""
    return min(round(share, _DIGITS), 1 - 10**-_DIGITS) if share < 1 else share


def some_losses(kept: Kept) -> tuple[Loss, ...]:
    losses, quote = list[Loss](), Quoter(kept).quote
    for kind, spans in lost_spans(kept).items():
        for span in sorted(nlargest(_MOST_LOSSES[kind], spans, key=lambda at: at[1] - at[0])):
            losses.append(Loss(kind, quote(kind, span, _MAX_LOSS_CHARS)))
    for loss in (_lost_facts(kept) + _wrong_passages(kept))[:_MOST_PASSAGES]:
        losses.append(Loss(loss.kind, _shortened(loss.text)))
    for kind, actions in kept.reach.lost.items():
        if actions:  # the first in the main content, or else the first with a name
            first = max(actions, key=lambda each: (each.is_main, bool(each.names[0])))
            losses.append(Loss(kind, _shortened(described(first))))
    return tuple(losses)


def _shortened(text: str) -> str:
    return f"{text[: _MAX_LOSS_CHARS - 1]}…" if len(text) > _MAX_LOSS_CHARS else text


def _lost_facts(kept: Kept) -> list[Loss]:
    """A label's passages replace those that the page declares."""
    if (truth := kept.taken.get(LABEL)) and truth.label.wanted:
        return []
    quoter = Quoter(kept)
    return [Loss("fact", quoter.quote_fact(fact.quote)) for fact in kept.lost_facts]


def _wrong_passages(kept: Kept) -> list[Loss]:
    return label_losses(truth, kept) if (truth := kept.taken.get(LABEL)) else []


def _compare(
    html: str | bytes,
    output: str | bytes,
    url: str,
    label: Label | None = None,
    content_type: str | None = None,
) -> Kept:
    page, text = (
        each.encode(errors="replace") if isinstance(each, str) else bytes(each)
        for each in (html, output)
    )
    return Kept(
        *reference_of(read_page(page, url, content_type=content_type), label), Rendering(text)
    )


def lost_spans(kept: Kept) -> dict[str, list[Span]]:
    tallies = kept.text, kept.headings, kept.numbers, kept.cells, kept.code, kept.meaning
    return {kind: tally.lost for kind, tally in zip(_MOST_LOSSES, tallies, strict=True)}


def _lost_text(kept: Kept) -> list[str]:
    """The passages, and the signs, numbers, code and cells that are lost where no word is."""
    quoter, lost = Quoter(kept), lost_spans(kept)
    # A lone symbol, such as a minus, says more together with its number.
    numbers, text = sorted(lost["number"]), kept.main.text
    spans = [
        (span, "passage")
        for span in lost["passage"]
        if not (_SYMBOLS.fullmatch(text, *span) and _overlaps(span, numbers))
    ]
    for kind in ("meaning", "number", "code", "cell"):
        quoted = sorted(span for span, _ in spans)
        spans += [(span, kind) for span in lost[kind] if not _overlaps(span, quoted)]
    return [quoter.quote(kind, span) for span, kind in sorted(spans)]


def _overlaps(span: Span, ordered: list[Span]) -> bool:
    before = bisect_left(ordered, (span[1], 0))
    return before > 0 and ordered[before - 1][1] > span[0]
