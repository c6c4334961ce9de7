"""What an output kept of a page's main content, kind by kind."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from wtb_async.page.alignment import Alignment
from wtb_async.page.content import MainContent
from wtb_async.page.links import Links, link_keys
from wtb_async.page.outputs import Rendering
from wtb_async.page.table_rows import PrintedRow
from wtb_async.page.word_scan import EDGE, Words
from wtb_async.page.words import without_entities

MIN_WORDS = 10  # with fewer, a page has no main content
ITEM_WORDS = 4  # what a heading, number, cell or line of code adds to fidelity's count

_CELL_SHARE = 0.75  # of its words
_MAX_PREFIX_BYTES = 2000
_HEADING_MARK = re.compile(rb"#+ ")
_LISTED_LINK = re.compile(rb"\s*(?:[-*+]|\d+\.) +\[")  # as in a list of contents
_NOT_CODE = b" \t\r\f`\\\xc2\xa0>"  # formats add or change these, as around a quoted listing
_INDENT = re.compile(rb"(?:[ \t\f]|\xc2\xa0|> ?)*")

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
        self.main, self.taken, self.output = main, taken, output
        self.words = Words(main.text)
        if self.words.count < MIN_WORDS:
            self.main, self.words = MainContent(), Words(b"")
        self.found = Alignment(self.words, output.words)
        lines = main.text.count(b"\n") + 1
        self._firsts = self.words.line_starts(lines)
        self._weights = array("i", main.weights or [1] * lines)

    @property
    def fidelity(self) -> float | None:
        items = self.headings, self.numbers, self.cells, self.code
        count = self.text.weight + ITEM_WORDS * sum(each.weight for each in items)
        kept = self.text.weight_kept + ITEM_WORDS * sum(each.weight_kept for each in items)
        return kept / count if count else None

    @property
    def noise(self) -> float | None:
        count = self.output.words.count
        return 1 - self.found.matched / count if count and self.words.count else None

    @cached_property
    def text(self) -> Tally:
        lost = [self._span(*words) for words in self.found.lost_spans()]
        weight = self.found.weight_of_words(self._weights)
        kept = self.found.words_kept(self._weights)
        return Tally(weight, kept, lost, weight, kept)

    @cached_property
    def numbers(self) -> Tally:
        lost: list[tuple[int, int]] = []
        return self._tally_words(self.found.check_numbers(lost), lost)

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
                lost.append((first, end))
        return self._tally_words(lines, lost)

    def _places(self, first: int, end: int) -> Iterator[tuple[int, int]]:
        start, last = self.found.place(first), self.found.place(end - 1)
        if 0 <= start <= last and self.found.count_kept(first, end) == end - first:
            yield start, last + 1
        yield from self.found.occurrences(self.words, first, end)

    def _claim_heading(self, first: int, end: int, claimed: set[int]) -> bool:
        """Whether the output marks those words as a heading, or gives them a line of their own."""
        words = self.output.words
        start = words.start(first)
        before = words.text[max(start - _MAX_PREFIX_BYTES, 0) : start].rpartition(b"\n")[2]
        if first in claimed:
            return False
        if not _HEADING_MARK.search(before):
            line = words.line(first)
            is_alone = words.line(first - 1) != line and words.line(end) != words.line(end - 1)
            if not is_alone or _LISTED_LINK.match(before):
                return False
        claimed.add(first)
        return True

    @cached_property
    def cells(self) -> Tally:
        lines, lost = [], []
        claimed: set[int] = set()
        output = self.output.words
        margins: dict[int, int] = {}
        for cells in self.main.rows:
            row = None
            for column, first_line, end_line in cells:
                first, end = self._firsts[first_line], self._firsts[end_line]
                if first == end:
                    continue
                lines.append(first_line)
                place = self.found.first_place(first, end)
                is_kept = place >= 0 and (
                    self.found.count_kept(first, end) >= _CELL_SHARE * (end - first)
                )
                if is_kept and row is None and output.line(place) not in claimed:
                    claimed.add(output.line(place))
                    row = PrintedRow(output.text, output.start(place), cells[-1][0] + 1, margins)
                if not (is_kept and row and row.has(output.start(place), column)):
                    lost.append((first, end))
        return self._tally_words(lines, lost)

    @cached_property
    def code(self) -> Tally:
        if not self.main.code:
            return Tally(0, 0, [], 0, 0)
        printed = self.output.words.text.split(b"\n")
        keys = self.output.words.text.translate(None, _NOT_CODE).split(b"\n")
        places: defaultdict[bytes, list[int]] = defaultdict(list)
        for at in range(len(keys) - 1, -1, -1):
            places[keys[at]].append(at)
        count = weight = weight_kept = 0
        lost: list[Span] = []
        taken: set[int] = set()
        for number, listing in self._listings():
            at, first, previous = -2, None, None
            missing, shifted, steps = [], [], 0
            for span, line in listing:
                count += 1
                key = line.translate(None, _NOT_CODE)
                at = next((n for n in range(at + 1, at + 4) if keys[n : n + 1] == [key]), -1)
                while (at < 0 or at in taken) and places[key]:
                    at = places[key].pop()
                if at < 0 or at in taken:
                    missing.append(span)
                    continue
                taken.add(at)
                indents = _indent(line), _indent(printed[at])
                first = first or indents
                steps += indents[0] != first[0]
                if _steps_alike(first, indents) and _steps_alike(previous or first, indents):
                    previous = indents
                else:
                    shifted.append(span)
            # With most of its indentation gone, no line of a listing has its meaning.
            is_flattened = len(shifted) > max(steps / 2, 1)
            gone = [span for span, _ in listing] if is_flattened else sorted(missing + shifted)
            lost += gone
            weight += self._weights[number] * len(listing)
            weight_kept += self._weights[number] * (len(listing) - len(gone))
        return Tally(count, count - len(lost), lost, weight, weight_kept)

    def _listings(self) -> Iterator[tuple[int, list[tuple[Span, bytes]]]]:
        """Each listing's block and its lines, without blank ones and line numbers."""
        start, code = 0, set(self.main.code)
        for number, block in enumerate(self.main.text.split(b"\n")):
            if number in code:
                at, lines = start, []
                for line in block.split(b"\r"):
                    if line.translate(None, _NOT_CODE + b"0123456789"):
                        lines.append(((at, at + len(line)), line))
                    at += len(line) + 1
                yield number, lines
            start += len(block) + 1

    def links(self, links: Links) -> float | None:
        if not links.keys:
            return None
        if not self.output.targets:
            return 0.0
        found = link_keys(self.output.targets, links.url, links.base_url)
        return len(found.intersection(links.keys)) / len(links.keys)

    def controls(self, controls: list[list[bytes]]) -> float | None:
        """A name counts where it begins or ends a phrase, as no word in a sentence does."""
        if not controls:
            return None
        listed = b"\n".join([name.replace(b"\n", b" ") for names in controls for name in names])
        names = Words(without_entities(listed))
        firsts = names.line_starts(listed.count(b"\n") + 1)
        searched = [self.found]
        if self.output.names:
            searched.append(Alignment(Words(b""), Words(without_entities(self.output.names))))
        line = count = kept = 0
        for control in controls:
            spans = [firsts[at : at + 2] for at in range(line, line + len(control))]
            line += len(control)
            count += any(first < end for first, end in spans)
            kept += any(
                found.output.has(start, EDGE) and (found.output.has(stop, EDGE) or stop > start + 1)
                for first, end in spans
                if first < end
                for found in searched
                for start, stop in found.occurrences(names, first, end)
            )
        return kept / count if count else None

    def _tally_words(self, lines: list[int], lost: list[tuple[int, int]]) -> Tally:
        """From the line of every item, and the first word and the end of each that is lost."""
        weight = sum([self._weights[line] for line in lines])
        weight_lost = sum([self._weights[self.words.line(first)] for first, _ in lost])
        spans = [self._span(*words) for words in lost]
        return Tally(len(lines), len(lines) - len(lost), spans, weight, weight - weight_lost)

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


def _indent(line: bytes) -> int:
    found = _INDENT.match(line)
    return len(found[0].replace(b"\f", b"").replace(b"\xc2", b"").expandtabs(4)) if found else 0


def _steps_alike(before: tuple[int, int], after: tuple[int, int]) -> bool:
    """Whether the page and the output both go in, both go out, or both stay."""
    page, output = after[0] - before[0], after[1] - before[1]
    return (page > 0, page < 0) == (output > 0, output < 0)
