"""Which of a page's facts an output has: a long one anywhere, and a short one in its own place."""

import re

from wtb_async.page.facts.places import Fact
from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.text.passages import LINK_END
from wtb_async.page.text.phrases import PhraseFinder
from wtb_async.page.text.word_scan import NUMBER, Words
from wtb_async.page.text.words import without_entities

_KEPT_SHARE = 0.9  # of a fact's words, with all its numbers
_TELLING_WORDS = 4
_INLINE_TAG = re.compile(rb"</?(?:su[bp]|span|[biu]|em|strong|small|ins|mark)>")
_LINK_END = re.compile(LINK_END.encode())
_DIGITS_RUN_ON = re.compile(rb"\d[.,]\d")


def lost_facts(facts: list[Fact], output: Words) -> list[Fact]:
    if not facts:
        return []
    if b"</" in output.text:  # Markdown keeps the tags that it has no mark for
        output = Words(_INLINE_TAG.sub(b"\f", output.text))
    lost = _lost(facts, output)
    # `Words` reads `[a][1]` and `[a](b)` as code, but they may be links.
    if lost and (text := _LINK_END.sub(b"]", output.text)) != output.text:
        still_lost = {fact.start for fact in _lost(facts, Words(text))}
        return [fact for fact in lost if fact.start in still_lost]
    return lost


def _lost(facts: list[Fact], output: Words) -> list[Fact]:
    phrases = PhraseFinder(output)
    claimed: set[tuple[int, int]] = set()
    lost, not_whole = [], []
    for fact in facts:
        places = phrases.find(without_entities(fact.text))
        if any(map(phrases.find, fact.variants)):
            continue
        if not places:
            not_whole.append(fact)
        elif fact.settings and not _claim(fact, places, phrases, output, claimed):
            lost.append(fact)
    return sorted(lost + _not_in_parts(not_whole, output), key=lambda fact: fact.start)


def _claim(
    fact: Fact,
    places: list[tuple[int, int]],
    phrases: PhraseFinder,
    output: Words,
    claimed: set[tuple[int, int]],
) -> bool:
    """Takes the place that is most like the fact's own, and no more like another on the page."""
    settings = {place: phrases.setting(*place) for place in places if place not in claimed}
    likeness = {at: max(map(each.likeness, fact.settings)) for at, each in settings.items()}
    for place in sorted(likeness, key=likeness.__getitem__, reverse=True):
        first, end = place
        is_bare = end == first + 1 and output.has(first, NUMBER)  # a format writes such numbers too
        if not likeness[place] and is_bare:
            continue
        if _runs_on(output, end) and not any(_follows(settings[place].after, fact)):
            continue
        if all(settings[place].likeness(rival) <= likeness[place] for rival in fact.rivals):
            claimed.add(place)
            return True
    return False


def _follows(after: bytes, fact: Fact) -> list[bool]:
    return [after[:4] == setting.after[:4] for setting in fact.settings]


def _runs_on(output: Words, word: int) -> bool:
    """Whether the word goes on with a number, as the 99 of 20.99 does."""
    return word < output.count and bool(_DIGITS_RUN_ON.match(output.text, output.start(word) - 2))


def _not_in_parts(facts: list[Fact], output: Words) -> list[Fact]:
    """A format may put its own words inside a fact, wherever the page has a tag."""
    if not facts:
        return []
    words = Words(without_entities(b"\n".join([fact.text for fact in facts])))
    found = Alignment(words, output)
    firsts = words.line_starts(words.text.count(b"\n") + 1)
    lost, line = [], 0
    for fact in facts:
        first = firsts[line]
        line += fact.text.count(b"\n") + 1
        end = firsts[line]
        is_kept = found.count_kept(first, end) >= max(_KEPT_SHARE * (end - first), _TELLING_WORDS)
        if not is_kept or any(
            words.has(word, NUMBER) and not found.count_kept(word, word + 1)
            for word in range(first, end)
        ):
            lost.append(fact)
    return lost
