"""Whether an output keeps each sign of the main content, in any usual way of writing it.

A sign is looked for where the output has the words in it or around it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

from wtb_async.page.html.signs import APART, Sign
from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.text.formulas import LOWERED, RAISED, plain_form, tex_in

_NEAR_WORDS = 100  # of the page, within which a kept word shows the place
_NEAR_BYTES = 300  # of the output
_FIRST_WORD = re.compile(rb"[a-zA-Z0-9\x80-\xff]*")

_OPENERS = {"sup": rb"\^|(?<=\w)\*\*|<sup\b[^<>]*>", "sub": rb"_|~|<sub\b[^<>]*>"}
_BEFORE_SCRIPT = {
    kind: re.compile(rb"(?:%b)(?:[\s{(\[*_$]|\\[a-z]+|<\w+>|-|\+|\xe2\x88\x92)*\Z" % opener)
    for kind, opener in _OPENERS.items()
}
_SCRIPT_LETTERS = {"sup": RAISED, "sub": LOWERED}
_MINUS = re.compile("-|−|–|⁻|₋".encode())
_PRICE = re.compile(rb"(?:[$\xa3\xa5]|\xe2\x82.)[\s\d,.]*\d\f?\Z")

_FORMULA = re.compile(
    rb"\$\$((?:[^$]|\\\$){1,5000}?)\$\$|\$(?![\s$])([^$\n]{1,5000}+)(?<!\s)\$(?!\d)"
    rb"|\\\\?\((.{1,5000}?)\\\\?\)|\\\\?\[(.{1,5000}?)\\\\?\]|(<math\b.{1,50000}?</math>)",
    re.DOTALL,
)
_STRUCK = re.compile(
    rb"~~(?:[^~\n]|~(?!~)|\n(?!\n)){1,5000}+~~|~(?<![~\w]~)[^~\s][^~\n]{0,500}+(?<!\s)~"
    rb"|<(del|s|strike)[\s>].{0,5000}?</\1>|<(\w+) [^<>]*?line-through.{0,5000}?</\2>"
    rb"|\[-[^\n]{1,500}?-\]|\{--[^\n]{1,500}?--\}|\\(?:sout|cancel)\{[^{}]*+\}"
    rb"|(?:(?:[\0-\x7f]|[\xc0-\xff][\x80-\xbf]++)\xcc[\xb5\xb6] ?)++",
    re.DOTALL,
)
_SAID_STRUCK = re.compile(
    rb"(?i)\b(?:was|formerly|previous(?:ly)?|old|original(?:ly)?|deleted|removed|struck|crossed"
    rb"|strike\w*)\b"
)
_TICK = re.compile(  # its first group is for a box that is ticked
    r"(?i)(\\?[\[(] ?(?:x|\*|✓|✔) ?\\?[\])]|☑|☒|✅|✓|✔|■|<input\b[^<>]*\schecked\b[^<>]*>"
    r"|\b(?:checked|ticked|done|yes|true)\b)|\\?\[\s?\\?\](?!\()|\( \)|☐|⬜|□|◻|🔲|✗|✘|❌"
    r"|<input\b[^<>]*>"
    r"|\b(?:not (?:checked|ticked|done)|unchecked|unticked|to ?do|no|false)\b".encode()
)
_LABEL = re.compile(rb"(?<!\w)(\d{1,9}(?=\\?[.):\]\s*])|[a-zA-Z]{1,7}(?=\\?[.)]))")
_MARKDOWN_ITEM = re.compile(rb"[\s>]*(\d+)[.)] ")
_PICTURES = re.compile(rb"\[?!\[[^\[\]]*+\]\([^()]*+\)(?:\]\([^()]*+\))?\s*+")
_ENDS_LIST = re.compile(rb"\n\s*\n[^\s>]|\n```")
_QUOTE = re.compile("[\"']|</?q\\b|“|”|„|‘|’|‚|«|»|‹|›|「|」|『|』|＂".encode())
_NOT_CODE = re.compile(rb"[\s`]|\xc2\xa0|</?(?:code|kbd|samp|tt)>")
_LINK = re.compile(rb"\[([^\[\]]*+)\]\((?:[^()]|\([^()]*+\))*+\)")
_ESCAPE = re.compile(rb"(`[^`|\n]*+`)|\\(\W|_)")  # between backticks there is none


def worth_of(sign: Sign, text: bytes) -> int:
    """In words. It is twice as much where losing the sign states something false."""
    if sign.kind in ("sup", "sub"):
        return 8 if text[max(sign.start - 2, 0) : sign.start].rstrip()[-1:].isdigit() else 4
    return 8 if sign.kind in ("formula", "struck", "tick", "operator") else 4


class Meaning:
    """`text` is the main content's, of which `found` has the words that are in no formula."""

    def __init__(self, text: bytes, signs: list[Sign], found: Alignment) -> None:
        self._text, self._signs, self._found = text, signs, found
        self._page, self._output, self._printed = found.page, found.output, found.output.text
        self._claimed: set[int] = set()
        self._last_items: dict[int, tuple[bytes, int]] = {}  # by list: the number, and where

    def verdicts(self) -> list[tuple[Sign, bool]]:
        """An empty box that is merely there to be ticked counts only if it is shown as ticked."""
        checks = {
            "sup": self._script,
            "sub": self._script,
            "formula": self._formula,
            "struck": self._struck,
            "item": self._item,
            "picture": self._picture,
            "quotation": self._quotation,
            "operator": self._code,
            "joiner": self._joiner,
        }
        verdicts, ticks = [], []
        for sign in self._signs:
            if sign.kind == "tick":
                ticks.append(sign)
                continue
            first, end = self._page.word_at(sign.start), self._page.word_at(sign.end)
            if first < end or sign.kind in ("formula", "item", "operator", "joiner"):
                verdicts.append((sign, checks[sign.kind](sign, first, end)))
        for word, alike in groupby(ticks, lambda sign: self._page.word_at(sign.start)):
            boxes = list(alike)
            for sign, shown in zip(
                boxes, self._ticks(boxes, word) + [""] * len(boxes), strict=False
            ):
                if sign.value or shown == "x":
                    verdicts.append((sign, shown == sign.value))
        return verdicts

    def _at(self, word: int) -> int:
        """Where the output has that word of the page, or -1."""
        place = self._found.place(word, word + 1) if 0 <= word < self._page.count else -1
        return self._output.start(place) if place >= 0 else -1

    def _after(self, at: int) -> int:
        """The end of the output's word that starts there."""
        word = _FIRST_WORD.match(
            self._printed, at, self._output.start(self._output.word_at(at) + 1)
        )
        return word.end() if word else at

    def _around(self, first: int, end: int, size: int = 0) -> list[tuple[int, int]]:
        """From the last kept word before those to the next, or a stretch beside each."""
        before = self._found.place_before(first, _NEAR_WORDS)
        after = self._found.place(end, min(end + _NEAR_WORDS, self._page.count))
        start, stop = self._output.start(max(before, 0)), self._output.start(max(after, 0))
        reach, size = _NEAR_BYTES + size, len(self._printed)
        if before >= 0 and after >= 0 and 0 < stop - start <= 2 * reach:
            return [(start, stop)]
        spans = [(start, min(start + reach, size))] if before >= 0 else []
        spans += [(max(stop - reach, 0), stop)] if after >= 0 else []
        return spans or ([] if self._page.count > _NEAR_WORDS else [(0, min(reach, size))])

    def _between(self, first: int, end: int) -> bytes:
        """What the output has in place of those words, without the word before."""
        return b"\n".join([self._printed[self._after(a) : b] for a, b in self._around(first, end)])

    def _line_before(self, word: int, at: int, *, past_pictures: bool = False) -> bytes:
        """What is before `at` on its line, after the page's word before. Else the line above."""
        previous = self._at(word - 1)
        start = self._after(previous) if 0 <= previous < at else 0
        before = self._printed[max(start, at - _NEAR_BYTES * (1 + 9 * past_pictures)) : at]
        lines = (_PICTURES.sub(b"", before) if past_pictures else before).split(b"\n")
        above = lines[-2] if len(lines) > 2 or (len(lines) == 2 and not start) else b""
        is_mark = len(above.replace(b"[ ]", b"[]").split()) <= 2
        is_bare = not re.search(rb"[\w\xe2]|\[ ?\]", lines[-1])
        return above + b" " + lines[-1] if is_bare and is_mark else lines[-1]

    def _script(self, sign: Sign, first: int, end: int) -> bool:
        written = self._text[sign.start : sign.end].strip()
        first += first + 1 < end and bool(_MINUS.match(self._text, self._page.start(first)))
        at, last = self._at(first), self._at(end - 1)
        if sign.value == APART:
            return at < 0 or at != self._at(first - 1)
        if at < 0 or last < 0 or at == self._at(first - 1):
            return False
        if _PRICE.search(self._text, max(sign.start - 20, 0), sign.start):
            return True  # raised cents need only stand apart
        before = self._printed[max(at - 60, 0) : at]
        if bool(_MINUS.match(written)) != bool(_MINUS.search(before.rstrip()[-3:])):
            return False
        if self._printed[at : at + 4].decode(errors="replace")[0] in _SCRIPT_LETTERS[sign.kind]:
            return True
        if not (opener := _BEFORE_SCRIPT[sign.kind].search(before)):
            return written.isdigit() and before.endswith(b"[")  # as a footnote
        if re.search(rb"[{(<\[]", opener[0]):
            return True
        line = self._printed[max(at - _NEAR_BYTES, 0) : at].rpartition(b"\n")[2]
        after = self._printed[(stop := self._after(last)) : stop + _NEAR_BYTES].partition(b"\n")[0]
        is_bold = opener[0].startswith(b"**") and (line + after).count(b"**") % 2 == 0
        if is_bold or opener[0][:1] == after[:1] == b"_":  # emphasis, which raises nothing
            return False
        is_sum = re.search(rb".(?:[-+/ ]|\xe2\x88\x92).", written)
        return not is_sum or after.startswith((b"^", b"~"))

    @cached_property
    def _formulas(self) -> list[re.Match[bytes]]:
        return list(_FORMULA.finditer(self._printed))

    def _formula(self, sign: Sign, first: int, end: int) -> bool:
        """Between delimiters it must be the same formula. Bare, it need only be there."""
        written = self._text[sign.start : sign.end].strip()
        wanted = _forms(_FORMULA.fullmatch(written)) or {plain_form(written)}
        wanted |= {plain_form(sign.value.encode())} - {""}
        # Formulas in a row share one place, and MathML is many times longer than TeX.
        run_bytes = self._page.start(first) - self._page.start(max(first - 1, 0))
        for start, stop in self._around(first, end, min(40 * max(run_bytes, len(written)), 50_000)):
            bare, at = [], min(self._after(start), stop) if first else start
            index = bisect_right(self._formulas, start, key=lambda each: each.end())
            for each in self._formulas[index : bisect_left(self._formulas, stop, key=_start)]:
                if each.start() not in self._claimed and wanted & _forms(each):
                    self._claimed.add(each.start())
                    return True
                bare.append(self._printed[at : each.start()])
                at = each.end()
            bare.append(self._printed[at:stop])
            whole = (text for text in bare if b"$$" not in text)  # or it was never closed
            if any(form in plain_form(text) for text in whole for form in wanted):
                return True
        return False

    @cached_property
    def _struck_spans(self) -> list[tuple[int, int]]:
        return [each.span() for each in _STRUCK.finditer(self._printed)]

    @cached_property
    def _struck_words(self) -> set[int]:
        return {self._page.word_at(sign.start) for sign in self._signs if sign.kind == "struck"}

    def _struck(self, sign: Sign, first: int, end: int) -> bool:
        """The line goes through those words and not the next, or a word of its own says so."""
        at, last = self._at(first), self._at(end - 1)
        if at < 0 or last < 0:
            return False

        def is_struck(at: int) -> bool:
            index = bisect_right(self._struck_spans, (at, len(self._printed)))
            return index > 0 and at < self._struck_spans[index - 1][1]

        if is_struck(at) and is_struck(last):
            return end in self._struck_words or not is_struck(self._at(end))
        return bool(_SAID_STRUCK.search(self._between(first, first) + self._between(end, end)))

    def _ticks(self, boxes: list[Sign], word: int) -> list[str]:
        """The states that the output shows for the boxes before that word, or on its line."""
        line_start = self._text.rfind(b"\n", 0, boxes[0].start) + 1
        line_end = self._text.find(b"\n", boxes[0].start)
        end = self._page.word_at(line_end) if line_end >= 0 else self._page.count
        if len(boxes) > 1 or boxes[0].group:
            return _states(self._between(word, word))
        first = word if word < end else self._page.word_at(line_start)
        if (place := self._found.place(first, min(first + 1, end))) < 0:
            return []
        # A tree may give the label twice: as the box's name, and as text.
        copies = [at for at, _ in self._found.occurrences(self._page, first, end)]
        for copy in [place, *(at for at in copies if abs(at - place) <= end - first + 1)]:
            if states := _states(self._line_before(first, self._output.start(copy))):
                return states[-1:]
        return _states(self._between(end, end).partition(b"\n")[0])

    def _item(self, sign: Sign, first: int, end: int) -> bool:
        """Markdown counts on from a list's first number, whatever the later ones are."""
        last = self._last_items.pop(sign.group, None)
        place = self._found.place(first, min(first + 3, self._page.count))
        if place < 0:
            return False
        at = self._output.start(place)
        before = self._line_before(first, at, past_pictures=True)
        marker = _MARKDOWN_ITEM.match(before)
        is_kept = not {*sign.value.encode().split()}.isdisjoint(_LABEL.findall(before.lower()))
        if marker and last and not is_kept and marker[1] in (last[0], b"1") and last[1] < at:
            is_kept = not _ENDS_LIST.search(self._printed, last[1], at - len(before))
        if marker and is_kept:
            self._last_items[sign.group] = marker[1], at
        return is_kept

    def _picture(self, sign: Sign, first: int, end: int) -> bool:
        at, last = self._at(first), self._at(end - 1)
        return 0 <= at <= last and self._at(first - 1) < at and not 0 <= self._at(end) < last

    def _quotation(self, sign: Sign, first: int, end: int) -> bool:
        edges = self._at(first), self._at(end - 1)
        return min(edges) >= 0 and all(
            any(_QUOTE.search(self._printed, *span) for span in self._around(word, word))
            for word in (first, end)
        )

    def _code(self, sign: Sign, first: int, end: int) -> bool:
        if not (code := _NOT_CODE.sub(b"", self._text[sign.start : sign.end])):
            return True  # as `&nbsp;`, which is undone on both sides
        for start, stop in self._around(first, end, 10 * len(code)):
            printed = self._printed[start:stop]
            for text in _readings(printed):
                before, is_there, after = _NOT_CODE.sub(b"", text).partition(code)
                if is_there and not (before.endswith((b"=", b"!")) and code[:1] == b"="):
                    return not (after.startswith(b"=") and code[-1:] in b"=<>!")
        return False

    def _joiner(self, sign: Sign, first: int, end: int) -> bool:
        at = self._at(first - 1)
        size = sign.end - self._page.start(first - 1) + 20
        return at >= 0 and self._text[sign.start - 2 : sign.end] in self._printed[at : at + size]


def _readings(markdown: bytes) -> Iterator[bytes]:
    yield markdown
    yield _ESCAPE.sub(rb"\1\2", markdown)
    yield _LINK.sub(rb"\1", markdown)


def _start(found: re.Match[bytes]) -> int:
    return found.start()


def _forms(formula: re.Match[bytes] | None) -> set[str]:
    if not formula:
        return set()
    if formula[5]:
        return {plain_form(form.encode()) for form in tex_in(formula[5].decode(errors="replace"))}
    return {plain_form(formula[formula.lastindex or 0])}


def _states(text: bytes) -> list[str]:
    return ["x" if mark[1] else " " for mark in _TICK.finditer(text)]
