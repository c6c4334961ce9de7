"""Scoring against the user's label for a page, in place of our model of its main content.

A label is plain text, so it states words and numbers, and fidelity counts those. Headings, tables
and code are measured on the blocks of the page that the label holds.
"""

import re
from collections import Counter
from collections.abc import Iterable

import msgspec

from wtb_async.page.content.page import MainContent, Page, main_of
from wtb_async.page.measures import MEASURES
from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.measures.kept import Kept
from wtb_async.page.text.passages import Passages, tokens_of
from wtb_async.page.text.word_scan import AFTER_TAG, Words
from wtb_async.page.text.words import without_entities
from wtb_async.records.session import Label, Loss

_FOUND_SHARE = 0.9  # of a label's words; with fewer in its page, it is reported
_BLOCK_SHARE = 0.5  # of a block's words, for the label to hold it
_OF_BLOCKS = ("headings_kept", "tables_kept", "code_kept", "markup_kept")
_MAX_QUOTE_CHARS = 80


class Labelled(msgspec.Struct):
    """A label as it stands to its page."""

    label: Label
    main: MainContent | None  # the label's text
    blocks: MainContent | None  # the page's own form of it
    gaps: tuple[str, ...]  # what of the label is not in the page


def labelled(page: Page, label: Label) -> Labelled:
    main = blocks = None
    gaps = []
    if label.main_content:
        text = without_entities(label.main_content.encode().replace(b"\f", b" "))
        found = Alignment(Words(text), Words(page.text))
        main, blocks = MainContent(_with_tags(found)), _blocks_in(page, found)
        share = found.count_kept(0, found.page.count) / (found.page.count or 1)
        if share < _FOUND_SHARE:
            gaps.append(f"{1 - share:.0%} of its main content")
    if passages := label.wanted + label.unwanted:
        shown = Passages(page.text.decode(errors="replace"))
        gaps += [repr(each[:_MAX_QUOTE_CHARS]) for each in passages if not shown.count(each)]
    return Labelled(label, main, blocks, tuple(gaps))


def _with_tags(found: Alignment) -> bytes:
    """The label, marked where a format may put words of its own, as the page's text is."""
    label, page, previous = found.page, found.output, -1
    cuts = [0]
    for word in range(label.count):
        place = found.place(word, word + 1)
        is_joined = place == previous + 1 and not page.has(place, AFTER_TAG)
        if not is_joined and max(place, previous) >= 0:
            cuts.append(label.start(word))
        previous = place
    ends = [*cuts[1:], len(label.text)]
    return b"\f".join([label.text[start:end] for start, end in zip(cuts, ends, strict=True)])


def _blocks_in(page: Page, found: Alignment) -> MainContent:
    words, word, chosen = found.output, 0, []
    for block in page.blocks:
        count = taken = 0
        while word < words.count and words.start(word) < block.end:
            if words.start(word) >= block.start:
                count, taken = count + 1, taken + found.is_taken(word)
            word += 1
        if count and taken >= _BLOCK_SHARE * count:
            chosen.append(block)
    return main_of(page, chosen)


def label_scores(truth: Labelled, kept: Kept, fidelity: float | None) -> dict[str, float | None]:
    """The scores that a label adds or changes. `fidelity` is as yet without its passages."""
    label, changed = truth.label, dict[str, float | None]()
    words, output = kept.words.count, kept.output.source
    if label.main_content:
        wanted, printed = _bag(label.main_content), _bag(output.decode(errors="replace"))
        common = (wanted & printed).total()
        changed["word_f1"] = 2 * common / (wanted.total() + printed.total()) if common else 0.0
        if fidelity is None and wanted:  # too short to be aligned
            fidelity, words = common / wanted.total(), wanted.total()
    if (blocks := truth.blocks) and blocks.text:
        of_blocks = Kept(blocks, kept.taken, kept.output)
        changed |= {
            each.name: each.score(of_blocks) for each in MEASURES if each.name in _OF_BLOCKS
        }
    missing, shown = _wrong_passages(label, kept)
    if label.wanted:
        changed["facts_kept"] = 1 - len(missing) / len(label.wanted)
    if label.unwanted:
        changed["without_shown"] = len(shown) / len(label.unwanted)
    # A passage that is wrongly there, or wrongly gone, costs as much as losing one of its length.
    if fidelity is None and (label.wanted or label.unwanted):
        fidelity, words = 1.0, _words(each for each in label.wanted if each not in missing)
    if fidelity is not None and (wrong := _words(missing + shown)):
        fidelity *= words / (words + wrong)
    changed["fidelity"] = fidelity
    return changed


def label_losses(truth: Labelled, kept: Kept) -> list[Loss]:
    missing, shown = _wrong_passages(truth.label, kept)
    return [*(Loss("fact", each) for each in missing), *(Loss("unwanted", each) for each in shown)]


def _wrong_passages(label: Label, kept: Kept) -> tuple[list[str], list[str]]:
    if not (label.wanted or label.unwanted):
        return [], []
    output = Passages(kept.output.words.text.decode(errors="replace"))
    own = Passages(label.main_content or "")  # a word such as "Reply" may be in the content too
    return (
        [each for each in label.wanted if not output.count(each)],
        [each for each in label.unwanted if output.count(each) > own.count(each)],
    )


def _words(passages: Iterable[str]) -> int:
    return sum(len(tokens_of(each)) or 1 for each in passages)


def _bag(text: str) -> Counter[str]:
    """As WCXB counts words, so that the figure can stand beside its published ones."""
    return Counter(re.findall(r"\w+", text.lower()))
