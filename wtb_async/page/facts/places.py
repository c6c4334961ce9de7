"""Where a page shows each fact that it declares. One that it does not show is no fact."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import msgspec

from wtb_async.page.facts import notation
from wtb_async.page.facts.declared import Declared
from wtb_async.page.html.boxes import Block
from wtb_async.page.html.tags import landmark
from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.text.phrases import PhraseFinder, Setting
from wtb_async.page.text.word_scan import CURRENCY, GLUED, Words

SHORT_WORDS = 12  # a fact of no more words may stand elsewhere by chance
_LINE_WORDS = 25  # a block with no more words than these beside a fact is there to show it
_SHOWN_SHARE = 0.7  # of a declared text's words, as a site may cut it short or word it anew
_IN_H1, _IN_QUOTE = landmark("h1"), landmark("blockquote")
_AROUND = landmark("nav") | landmark("footer") | landmark("aside")
_UNIT = re.compile(rb"(?<=\d)(?=[a-zA-Z])")  # the page may have `200 g` for `200g`
_QUANTITY = re.compile(r"\A[\d\s.,/¼-¾⅐-⅞⁄-]+")
_QUANTITY_WORDS = 3
_BYLINE_BYTES = 500
_MAX_BLOCKS = 500  # in which a number is looked for
# In UTF-8: Arabic, Persian, Indian, Thai and full-width.
_OTHER_DIGIT = re.compile(
    rb"\xd9[\xa0-\xa9]|\xdb[\xb0-\xb9]|\xe0[\xa5\xa7][\xa6-\xaf]|\xe0\xb9[\x90-\x99]|\xef\xbc[\x90-\x99]"
)


class Fact(msgspec.Struct):
    text: bytes  # as the page shows it, with the reader's marks
    quote: bytes  # with the rest of its line, if that is short
    start: int  # in the page's text
    variants: list[bytes] = []  # run into the words beside it, or with its currency moved
    settings: list[Setting] = []  # of a short fact: the words around each place that shows it
    rivals: list[Setting] = []  # and around the other places that have the same words


class _Place(NamedTuple):
    first: int  # word
    end: int


class Places:
    """`facts` are in page order, and `blocks` are those that are there to show them."""

    def __init__(self, text: bytes, blocks: list[Block], declared: list[Declared]) -> None:
        self._text, self._all_blocks = text, blocks
        self._words = Words(text)
        self._phrases = PhraseFinder(self._words)
        self._starts = [block.start for block in blocks]
        self._anchor = next((each.start for each in blocks if each.box.within & _IN_H1), 0)
        self._taken: dict[_Place, str] = {}  # with the kind of fact
        self._names: list[bytes] = []
        self._numbers_in: dict[int, list[tuple[Decimal, notation.Span]]] = {}  # by block
        missing = []
        for each in sorted(_distinct(declared), key=lambda fact: fact.kind != "name"):
            if place := self._place(each):
                self._taken[place] = each.kind
            elif each.kind in ("ingredient", "text"):
                missing.append(each)
        self._place_roughly(missing)
        places = sorted(self._taken)
        self.facts = [self._fact(place) for place in places]
        self.blocks = [block for place in places for block in self._showing(place)]

    def _place(self, fact: Declared) -> _Place | None:
        if fact.box:
            own = _Place(self._word_at(fact.box.text_start), self._word_at(fact.box.text_end))
            if own.first == own.end or self._is_teaser(own):
                return None
            return next(self._numbers(fact, own), own) if fact.kind == "price" else own
        if fact.kind in ("price", "rating"):
            found = list(self._numbers(fact))
        elif fact.kind == "date":
            found = next(filter(None, map(self._dates, notation.days_of(fact.value))), [])
            if not found and (day := notation.day_elsewhere(fact.value)):
                found = list(filter(self._is_by_title, self._dates(day)))
        else:
            value = fact.value.encode(errors="replace")
            spans = self._phrases.find(value) or self._phrases.find(_UNIT.sub(b"\f", value))
            found = [_Place(*at) for at in spans]
        found = [at for at in found if self._is_own(at, fact.kind)]
        if fact.kind == "ingredient":
            found = [at for at in found if at not in self._taken]
        place = min(found, key=self._doubt, default=None)
        if place and fact.kind == "name":
            self._names.append(self._phrases.key(*place))
        return place

    def _is_by_title(self, place: _Place) -> bool:
        """Further off, a date that is nearly the page's is likely to be another post's."""
        return abs(self._words.start(place.first) - self._anchor) < _BYLINE_BYTES

    def _is_teaser(self, place: _Place) -> bool:
        """Whether it is in a menu or a side bar, where other pages' facts stand."""
        block = self._block(place.first)
        return bool(block.box.within & _AROUND) and not block.box.within & _IN_H1

    def _is_own(self, place: _Place, kind: str) -> bool:
        """A few words in passing are not, unless a currency or the calendar tells them apart."""
        count, block = place.end - place.first, self._block(place.first)
        if kind == "date" and self._is_teaser(place):
            return False
        return count > 3 or kind in ("price", "date") or block.words - count <= _LINE_WORDS

    def _doubt(self, place: _Place) -> tuple[bool, ...] | tuple[int, ...]:
        """Least for the title, then for a line of its own, then for the first after the title."""
        block, start = self._block(place.first), self._words.start(place.first)
        within, others = block.box.within, block.words - (place.end - place.first)
        return (
            not within & _IN_H1,
            within & _AROUND != 0,
            others > _LINE_WORDS,
            2 * block.linked_letters > block.letters,
            others > 2,
            start - self._anchor if start >= self._anchor else 4 * (self._anchor - start),
        )

    def _numbers(self, fact: Declared, within: _Place | None = None) -> Iterator[_Place]:
        amount = notation.amount_of(fact.value or self._shown(within).decode(errors="replace"))
        if not amount:
            return
        amounts = notation.roundings(amount) if fact.kind == "rating" else [amount]
        for block, text, span in chain.from_iterable(map(self._amounts, amounts)):
            if fact.kind == "price":
                marked = notation.with_currency(text, span)
            else:
                marked = span if notation.is_rating(text, span) else None
            place = self._place_of(block, text, marked or span)
            # Bare, it needs a fraction and a line that says little else.
            is_apart = not text[slice(*span)].isdecimal() and block.words <= SHORT_WORDS
            if within:
                if place.first < within.end and within.first < place.end:
                    yield place
            elif marked or is_apart or (fact.kind == "price" and self._is_by_currency(place)):
                yield place

    def _is_by_currency(self, place: _Place) -> bool:
        """Its sign may have a block of its own."""
        beside = (at for at in (place.first - 1, place.end) if 0 <= at < self._words.count)
        return any(self._words.has(at, CURRENCY) and self._block(at).words <= 1 for at in beside)

    def _amounts(self, amount: Decimal) -> Iterator[tuple[Block, str, notation.Span]]:
        """Looks in the blocks that have its last digits, or another script's."""
        digits = re.finditer(rb"%d(?!\d)" % (int(amount) % 1000), self._text)
        indexes = {bisect_right(self._starts, at.start()) - 1 for at in digits}
        for index in sorted(indexes | self._other_digits)[:_MAX_BLOCKS]:
            block = self._all_blocks[index]
            if index not in self._numbers_in:
                self._numbers_in[index] = list(notation.numbers_in(self._text_of(block)))
            for number, span in self._numbers_in[index]:
                if number == amount:
                    yield block, self._text_of(block), span

    @cached_property
    def _other_digits(self) -> set[int]:
        found = _OTHER_DIGIT.finditer(self._text)
        return {bisect_right(self._starts, at.start()) - 1 for at in found}

    def _dates(self, day: date) -> list[_Place]:
        years = self._phrases.find(b"%d" % day.year)
        blocks = dict.fromkeys(self._block(first) for first, _ in years)
        if (at := self._text.find(f"{day.year}年".encode())) >= 0:
            blocks[self._block(self._word_at(at))] = None
        texts = {each: self._text_of(each) for each in blocks if each.words <= 2 * _LINE_WORDS}
        return [
            self._place_of(block, text, span)
            for block, text in texts.items()
            for shown, span in notation.dates_in(text)
            if shown == day
        ]

    def _place_roughly(self, facts: list[Declared]) -> None:
        """Takes the stretch of the page that has most of a text's words."""
        if not facts:
            return
        lines = [" ".join(_wording(fact).split()).encode(errors="replace") for fact in facts]
        values = Words(b"\n".join(lines))
        found, firsts = Alignment(values, self._words), values.line_starts(len(lines))
        for fact, first, end in zip(facts, firsts, firsts[1:], strict=False):
            count = end - first
            if found.count_kept(first, end) < max(_SHOWN_SHARE * count, 2):
                continue
            places = sorted(
                at for word in range(first, end) if (at := found.place(word, word + 1)) >= 0
            )
            middle = places[len(places) // 2]
            places = [at for at in places if abs(at - middle) <= count]
            if len(places) < _SHOWN_SHARE * count:
                continue
            place, block = _Place(places[0], places[-1] + 1), self._block(middle)
            if fact.kind == "ingredient" and block.words <= 2 * count + _QUANTITY_WORDS:
                place = _Place(self._word_at(block.start), self._word_at(block.end))
            self._taken[place] = fact.kind

    def _fact(self, place: _Place) -> Fact:
        text, block = self._shown(place), self._block(place.first)
        count = place.end - place.first
        is_in_line = self._block(place.end - 1) is block and block.words - count <= _LINE_WORDS
        quote = self._text[block.start : block.end] if is_in_line else text
        fact = Fact(text, quote, self._words.start(place.first))
        first, end = place
        while first > max(place.first - SHORT_WORDS, 0) and self._words.has(first, GLUED):
            first -= 1
        while end < min(place.end + SHORT_WORDS, self._words.count) and self._words.has(end, GLUED):
            end += 1
        if (first, end) != place:
            fact.variants.append(self._shown(_Place(first, end)))
        if self._taken[place] == "price" and self._words.has(place.end - 1, CURRENCY):
            sign = self._shown(_Place(place.end - 1, place.end))
            moved = b"%b %b" % (sign, text.removesuffix(sign))
            fact.variants += [] if self._phrases.find(moved) else [moved]
        if count <= SHORT_WORDS:
            for other in map(_Place._make, self._phrases.find(text)):
                setting = self._phrases.setting(*other)
                is_same = other == place or self._is_copy(other, place, setting)
                (fact.settings if is_same else fact.rivals).append(setting)
            fact.settings = fact.settings or [self._phrases.setting(*place)]
        return fact

    def _is_copy(self, place: _Place, original: _Place, setting: Setting) -> bool:
        """Whether the page says it again, as for a screen reader or in a bar that stays in view."""
        kind, block = self._taken[original], self._block(place.first)
        if kind == "price" and block is self._block(original.first) and block.words <= _LINE_WORDS:
            return True
        if block.words - (place.end - place.first) > 2:
            return False
        is_after_name = any(
            setting.before.endswith(name[-len(setting.before) :]) for name in self._names
        )
        return kind == "name" or (is_after_name and place not in self._taken)

    def _showing(self, place: _Place) -> list[Block]:
        first, last = (self._index(word) for word in (place.first, place.end - 1))
        blocks = self._all_blocks[first : last + 1]
        count = place.end - place.first
        others = sum(block.words for block in blocks) - count
        if others > max(_LINE_WORDS, 4 * count):
            return []
        # A post that quotes another does not make that one main content twice.
        return [block for block in blocks if not block.box.within & _IN_QUOTE] or blocks

    def _shown(self, place: _Place | None) -> bytes:
        if not place:
            return b""
        end = min(self._words.start(place.end), self._block(place.end - 1).end)
        return self._text[self._words.start(place.first) : end]

    def _place_of(self, block: Block, text: str, span: notation.Span) -> _Place:
        offsets = (len(text[:at].encode(errors="surrogateescape")) for at in span)
        return _Place(*(self._word_at(block.start + offset) for offset in offsets))

    def _text_of(self, block: Block) -> str:
        return self._text[block.start : block.end].decode(errors="surrogateescape")

    def _word_at(self, offset: int) -> int:
        return bisect_left(range(self._words.count), offset, key=self._words.start)

    def _index(self, word: int) -> int:
        return bisect_right(self._starts, self._words.start(word)) - 1

    def _block(self, word: int) -> Block:
        return self._all_blocks[self._index(word)]


def _wording(fact: Declared) -> str:
    """Without an ingredient's quantity, which the page may show as `½` for `0.5`."""
    return _QUANTITY.sub("", fact.value) if fact.kind == "ingredient" else fact.value


def _distinct(declared: list[Declared]) -> list[Declared]:
    """A recipe may call for the same thing twice. A value counts once in two syntaxes."""
    shown = {(fact.kind, fact.value) for fact in declared if fact.box}
    facts = [fact for fact in declared if fact.box or (fact.kind, fact.value) not in shown]
    ingredients = [fact for fact in facts if fact.kind == "ingredient"]
    return [*dict.fromkeys(fact for fact in facts if fact.kind != "ingredient"), *ingredients]
