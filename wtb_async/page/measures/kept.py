"""What an output kept of a page's main content, kind by kind."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple
from unicodedata import category

from msgspec.structs import replace

from wtb_async.page.content.page import MainContent
from wtb_async.page.content.text_signs import blanked
from wtb_async.page.facts.places import Fact
from wtb_async.page.html.signs import Sign
from wtb_async.page.measures import unseen
from wtb_async.page.measures.actions import Reach
from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.measures.code_lines import PrintedCode, is_code
from wtb_async.page.measures.fact_check import lost_facts
from wtb_async.page.measures.markup import Marks
from wtb_async.page.measures.meaning import Meaning, worth_of
from wtb_async.page.measures.number_check import check_numbers
from wtb_async.page.measures.table_rows import Cell, cells_in_place
from wtb_async.page.outputs.rendering import Rendering
from wtb_async.page.text.word_scan import Words

MIN_WORDS = 10  # with fewer, a page has no main content
ITEM_WORDS = 4  # what a heading, number, cell or line of code adds to fidelity's count

_CELL_SHARE = 0.75  # of its words
_MAX_PREFIX_BYTES = 2000
_BESIDE_HEADING_WORDS = 12  # that may follow it on its line, as the label of an anchor does
_BESIDE_OPTIONAL_WORDS = 3
_TAG = re.compile(rb"<[a-zA-Z!?/]")
_HEADING_MARK = re.compile(rb"#+ |^(?:[Tt]itle|[Hh]eading):")
_LIST_NUMBER = re.compile(rb"\s*\d+\. +")
_LISTED_LINK = re.compile(rb"\s*(?:[-*+]|\d+\.) +\[")  # as in a list of contents

Span = tuple[int, int]  # of bytes in the main content's text


class Tally(NamedTuple):
    total: int
    kept: float
    lost: list[Span]
    weight: int  # the total again, with each counted at its block's weight
    weight_kept: float

    @property
    def share(self) -> float | None:
        return self.kept / self.total if self.total else None


class Kept:
    def __init__(self, main: MainContent, taken: Mapping[str, Any], output: Rendering) -> None:
        output = output if main.may_show_entities else output.with_literal_code()
        output = output.with_symbols_of(main.text)
        self.main, self.output = main, output
        self.taken: Mapping[str, Any] = taken
        self.words = _words_of(main)
        if self.words.count < MIN_WORDS:
            self.main, self.words = MainContent(), Words(b"")
        self.found = Alignment(self.words, output.words)
        if output.fragments and _TAG.search(main.text):
            # The page quotes tags, so those in the output may be its text.
            as_text = Rendering(output.source, is_text=True)
            if (found := Alignment(self.words, as_text.words)).matched > self.found.matched:
                self.output, self.found = as_text, found
        if not all(map(self._is_kept_with_its_words, self.main.optional)):
            self._do_without_optional()
        lines = main.text.count(b"\n") + 1
        self._firsts = self.words.line_starts(lines)
        self._weights = array("i", main.weights or [1] * lines)

    def _is_kept_with_its_words(self, span: Span) -> bool:
        """Those beside it count, as either of two copies may be the one that was matched."""
        first = max(self.words.word_at(span[0]) - _BESIDE_OPTIONAL_WORDS, 0)
        end = min(self.words.word_at(span[1]) + _BESIDE_OPTIONAL_WORDS, self.words.count)
        return self.found.count_kept(first, end) == end - first

    def _do_without_optional(self) -> None:
        """Unless that loses more, as where an output runs each line number into its line."""
        main = replace(self.main, text=blanked(self.main.text, self.main.optional), optional=[])
        found = Alignment(words := _words_of(main), self.output.words)
        if words.count >= MIN_WORDS and _lost_words(found) < _lost_words(self.found):
            self.main, self.words, self.found = main, words, found

    @property
    def fidelity(self) -> float | None:
        items = self.headings, self.numbers, self.cells, self.code
        count = ITEM_WORDS * sum(each.weight for each in items)
        kept = ITEM_WORDS * sum(each.weight_kept for each in items)
        for each in (self.text, self.meaning):
            count, kept = count + each.weight, kept + each.weight_kept
        return kept / count if count else None

    @property
    def noise(self) -> float | None:
        count = self.output.words.count
        written = sum(self._words_for(sign) for sign, is_kept in self._signs if is_kept)
        return (
            max(1 - (self.found.matched + written) / count, 0)
            if count and self.words.count
            else None
        )

    @property
    def invented(self) -> float | None:
        return unseen.invented(self.taken["invented"], self.output.words)

    @property
    def hidden_shown(self) -> float | None:
        return unseen.hidden_shown(self.taken["invented"], self.output.words)

    @property
    def facts(self) -> float | None:
        count = len(self.taken["facts_kept"])
        return 1 - len(self.lost_facts) / count if count else None

    @cached_property
    def lost_facts(self) -> list[Fact]:
        return lost_facts(self.taken["facts_kept"], self.output.words)

    @cached_property
    def markup(self) -> Tally:
        marks, firsts = Marks(self.output.words), self._firsts
        lines, lost = [], []
        for of_kind, claim in (
            (self.main.headings, marks.claim_heading),
            (self.main.items, marks.claim_item),
            (self.main.code, marks.is_listing),
        ):
            for line in of_kind:
                first, end = firsts[line : line + 2]
                if first < end:
                    lines.append(line)
                    if not any(claim(*place) for place in self._openings(first, end)):
                        lost.append(self._span(first, end))
        return self._tally(lines, lost)

    @cached_property
    def text(self) -> Tally:
        lost = [self._span(*words) for words in self.found.lost_spans()]
        weight = self.found.weight_of_words(self._weights)
        kept = self.found.words_kept(self._weights)
        return Tally(weight, kept, lost, weight, kept)

    @cached_property
    def meaning(self) -> Tally:
        weight = weight_kept = 0
        lost = []
        for sign, is_kept in self._signs:
            line = bisect_right(self._starts, sign.start) - 1
            worth = self._weights[line] * (worth_of(sign, self.main.text) + self._words_for(sign))
            weight, weight_kept = weight + worth, weight_kept + worth * is_kept
            if not is_kept:
                lost.append(self._sign_span(sign, line))
        return Tally(len(self._signs), len(self._signs) - len(lost), lost, weight, weight_kept)

    @cached_property
    def _signs(self) -> list[tuple[Sign, bool]]:
        return Meaning(self.main.text, self.main.signs, self.found).verdicts()

    def _words_for(self, sign: Sign) -> int:
        """How many an output spends on it, beyond the words of the page."""
        if sign.kind == "formula":
            return Words(self.main.text[sign.start : sign.end]).count
        return sign.kind == "item" or (sign.kind, sign.value) == ("tick", "x")

    def lost_signs(self) -> dict[Span, Sign]:
        lost = (sign for sign, is_kept in self._signs if not is_kept)
        return dict(zip(self.meaning.lost, lost, strict=True))

    def _sign_span(self, sign: Sign, line: int) -> Span:
        """With the word that it belongs to, or with its line if it has no text of its own."""
        if sign.start == sign.end:
            return self._starts[line], self._starts[line + 1] - 1
        if sign.kind not in ("sup", "sub", "joiner"):
            return sign.start, sign.end
        first = max(self.words.word_at(sign.start) - 1, self._firsts[line])
        return self._span(first, max(self.words.word_at(sign.end), first + 1))

    @cached_property
    def numbers(self) -> Tally:
        lost: list[tuple[int, int]] = []
        powers = {
            self.words.word_at(sign.start)
            for sign, is_kept in self._signs
            if not is_kept and sign.kind in ("sup", "sub")
        }
        lines = check_numbers(self.found, powers, lost)
        return self._tally(lines, [self._span(*words) for words in lost])

    @cached_property
    def headings(self) -> Tally:
        lines, lost = [], []
        claimed: set[int] = set()
        for line in self.main.headings:
            first, end = self._firsts[line : line + 2]
            if first == end:
                continue
            lines.append(line)
            if not any(self._claim_heading(*place, claimed) for place in self._places(first, end)):
                lost.append(self._span(first, end))
        return self._tally(lines, lost)

    def _openings(self, first: int, end: int) -> Iterator[tuple[int, int]]:
        """Where the output has the block, if only in part, and then its other copies."""
        if (start := self.found.place(first, end)) >= 0:
            yield start, max(self.found.place(end - 1, end), start) + 1
        yield from self.found.occurrences(self.words, first, end)

    def _places(self, first: int, end: int) -> Iterator[tuple[int, int]]:
        start, last = self.found.place(first, end), self.found.place(end - 1, end)
        if 0 <= start <= last and self.found.count_kept(first, end) == end - first:
            yield start, last + 1
        yield from self.found.occurrences(self.words, first, end)

    def _claim_heading(self, first: int, end: int, claimed: set[int]) -> bool:
        """Whether the output marks those words as a heading, or gives them a line of their own."""
        words = self.output.words
        start, last_line = words.start(first), words.line(end - 1)
        if first in claimed or words.line(end + _BESIDE_HEADING_WORDS) == last_line:
            return False
        before = words.text[max(start - _MAX_PREFIX_BYTES, 0) : start].rpartition(b"\n")[2]
        if not _HEADING_MARK.search(before):
            is_first = words.line(first - 1) != words.line(first) or _LIST_NUMBER.fullmatch(before)
            if not is_first or words.line(end) == last_line or _LISTED_LINK.match(before):
                return False
        claimed.add(first)
        return True

    @cached_property
    def cells(self) -> Tally:
        lines, lost = [], []
        for table in self.main.tables:
            rows: list[list[Cell]] = []
            spans = []
            for row in table:
                rows.append([])
                for column, line, end in row:
                    span = self._starts[line], self._starts[end] - 1
                    if cell := self._cell(column, span, self._firsts[line], self._firsts[end]):
                        rows[-1].append(cell)
                        lines.append(line)
                        spans.append(span)
            found = cells_in_place(self.output.words.text, rows)
            lost += _missing(spans, found)
        return self._tally(lines, lost)

    def _cell(self, column: int, span: Span, first: int, end: int) -> Cell | None:
        """None if it shows nothing."""
        text = self.words.text[span[0] : span[1]].replace(b"\f", b"")
        if first == end:
            marks = (each for each in text.decode(errors="ignore") if category(each)[0] in "PS")
            return next((Cell(column, mark.encode(), None) for mark in marks), None)
        if self.found.count_kept(first, end) < _CELL_SHARE * (end - first):
            return Cell(column, text, -1)
        return Cell(column, text, self.output.words.start(self.found.place(first, end)))

    @cached_property
    def code(self) -> Tally:
        lines, lost = [], []
        printed = PrintedCode(self.output.words.text if self.main.code else b"")
        for block in self.main.code:
            at, spans, listing = self._starts[block], [], []
            for line in self.main.text[at : self._starts[block + 1] - 1].split(b"\r"):
                if is_code(line):
                    spans.append((at, at + len(line)))
                    listing.append(line)
                at += len(line) + 1
            lines += [block] * len(spans)
            lost += _missing(spans, printed.take(listing))
        return self._tally(lines, lost)

    @cached_property
    def _starts(self) -> list[int]:
        """Of each block in the text, and then of one past the last."""
        return [0, *accumulate(len(line) + 1 for line in self.main.text.split(b"\n"))]

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.taken["actions_kept"], self.output)

    def _tally(self, lines: list[int], lost: list[Span]) -> Tally:
        """From the line of every item, and the span of each that is lost."""
        weight = sum([self._weights[line] for line in lines])
        weight_lost = sum([self._weights[bisect_right(self._starts, at) - 1] for at, _ in lost])
        return Tally(len(lines), len(lines) - len(lost), lost, weight, weight - weight_lost)

    def _span(self, first: int, end: int) -> Span:
        """With the punctuation after the words, and before them at the start of a block."""
        words, text = self.words, self.main.text
        start, stop = words.start(first), words.start(end)
        if words.line(first - 1) != words.line(first):
            start = text.rfind(b"\n", 0, start) + 1
        if words.line(end) != words.line(end - 1):
            line_end = text.find(b"\n", words.start(end - 1))
            stop = stop if line_end < 0 else line_end
        return start, stop


def _words_of(main: MainContent) -> Words:
    formulas = [sign.span for sign in main.signs if sign.kind == "formula"]
    words = Words(blanked(main.text, formulas) if formulas else main.text)
    for sign in main.signs:
        if sign.kind in ("sup", "sub"):  # as TeX, it and its base stand between dollars
            words.loosen(words.word_at(sign.start) - 1)
            words.loosen(words.word_at(sign.end))
    return words


def _lost_words(found: Alignment) -> int:
    return found.page.count - found.count_kept(0, found.page.count)


def _missing(spans: list[Span], kept: list[bool]) -> list[Span]:
    return [span for span, is_kept in zip(spans, kept, strict=True) if not is_kept]
