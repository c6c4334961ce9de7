"""Text as numbered words, the same whatever format it is in. Compiled where it can be.

Case and Unicode's variant forms make no difference. A character of a script without spaces is a
word, and so is a minus sign, a unit's symbol or a tick. A Markdown link's target is no word.
"""

import unicodedata
from array import array

from wtb_async.errors import TooLargeToScoreError

AFTER_TAG = 1  # any format may put words of its own before this one
GLUED = 2  # only a tag divides it from the word before
NUMBER = 4
STOP = 8  # a comma, a full stop or the like follows it
EDGE = 16  # more than a space comes before it
UNSPACED = 32
CAPITAL = 64
SYMBOL = 128
CURRENCY = 256
AFTER_COPYRIGHT = 512
# The bits from here on say which of these marks stands against the word's start, counted from 1.
LEAD = 1024
_LEADS = ("-‐‑‒–—−", "+", "<", ">", "~", ".٫", ",٬", ":", "/⁄")

_MAX_WORDS = 8_000_000
_MASK = 2**31 - 1
_BASE = 16777619
# Kinds of characters. From _LETTER on, they are parts of words.
_UNKNOWN, _SPACE, _TAG, _LINE, _OTHER, _STOP, _IGNORED, _MINUS = range(8)
_LETTER, _UPPER, _DIGIT, _MARK, _ALONE, _SYMBOL = range(8, 14)
_AFTER_TAG, _GLUED, _HAS_STOP, _EDGE = AFTER_TAG, GLUED, STOP, EDGE
_AFTER_COPYRIGHT, _LEAD = AFTER_COPYRIGHT, LEAD
_FORMAT = -1  # Markdown may put these between a mark and its word

_STOPS = ".,;:!?。、،؛؟।॥።"
_SYMBOLS = "%٪‰°±≤≥≈×✓✔✗✘✕✖☑☒☐✅❌❎●○"
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
UNSPACED_RANGES = ((0xE00, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF))
_CHARACTERS = 0x20000  # those above are rare Han
# Filled as characters are met. Appending one to a word is `hash * factor + term`.
_kinds = bytearray(_CHARACTERS)
_factors = array("i", [0]) * _CHARACTERS
_terms = array("i", [0]) * _CHARACTERS
_traits = array("h", [0]) * _CHARACTERS  # the flags of a word that it begins, or that follows it
_levels = bytearray(_CHARACTERS)  # 1 for a raised character, 2 for a lowered one
_ZERO = array("i", [0])


def lead_of(mark: str) -> int:
    """The flags of a word that the mark stands against."""
    return LEAD * next((number for number, marks in enumerate(_LEADS, 1) if mark in marks), 0)


def zeros(count: int) -> "array[int]":
    return _ZERO * count


class Words:
    def __init__(self, text: bytes) -> None:
        self.text = text
        self.data = text
        self.size = len(text)
        self.count = 0
        self.make_room(min(self.size // 5 + 8, _MAX_WORDS))
        self.scan()

    def make_room(self, room: int) -> None:
        self.room = room
        table = zeros(5 * room)  # compiled, a slice costs far less than an array
        self.hashes, self.factors = table[:room], table[room : 2 * room]
        self.starts, self.lines = table[2 * room : 3 * room], table[3 * room : 4 * room]
        self.flags = table[4 * room :]

    def scan(self) -> None:
        at = line = digest = factor = lead = level = 0
        coming = _AFTER_TAG | _EDGE  # the next word's flags
        last = _SPACE  # the kind of the last character, tags aside
        is_open = ends_word = False
        while at < self.size:
            start = at
            code = self.data[at]
            at += 1
            if code >= 0xC0:
                more = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
                code &= 63 >> more
                while more and at < self.size and self.data[at] & 0xC0 == 0x80:
                    code = code << 6 | self.data[at] & 63
                    at, more = at + 1, more - 1
                code = 0x4E00 + code % 20000 if code >= _CHARACTERS else code
            kind = _kinds[code] or _learn(code)
            if kind == _MINUS:
                is_sign = not ends_word and self.is_before_number(at)
                kind = _SYMBOL if is_sign else _OTHER
            if kind == _IGNORED:
                continue
            if _LETTER <= kind < _MARK and _levels[code] != level:
                coming, level = coming | _AFTER_TAG, _levels[code]  # as at `<sup>` and `</sup>`
            elif is_open and (kind == _MARK or (_LETTER <= kind < _MARK and last < _ALONE)):
                digest = (digest * _factors[code] + _terms[code]) & _MASK
                factor = factor * _factors[code] & _MASK
                while at < self.size and 97 <= self.data[at] <= 122 and last < _ALONE and not level:
                    digest, factor = (
                        (digest * _BASE + self.data[at]) & _MASK,
                        factor * _BASE & _MASK,
                    )
                    at += 1
                continue
            if is_open:
                self.hashes[self.count - 1], self.factors[self.count - 1] = digest, factor
            is_open = kind >= _LETTER
            if is_open:
                if self.count == self.room:
                    self.grow()
                if _LETTER <= last < _ALONE and kind < _ALONE:
                    coming |= _GLUED
                self.flags[self.count] = coming | lead | (_traits[code] & _LEAD - 1)
                self.starts[self.count], self.lines[self.count] = start, line
                self.count += 1
                digest, factor, coming = _terms[code], _factors[code], 0
            elif kind == _TAG:
                coming |= _AFTER_TAG
                continue
            elif kind == _LINE:
                coming |= _AFTER_TAG | _EDGE
                line += code == 10
            elif kind != _SPACE:
                coming |= _EDGE | (_AFTER_COPYRIGHT if code == 0xA9 else 0)
                if kind == _STOP and self.count:
                    self.flags[self.count - 1] |= _HAS_STOP
                elif code == 93 and at < self.size and self.data[at] == 40:
                    at = self.after_target(at)
            last = kind
            if _traits[code] != _FORMAT:
                lead, ends_word = _traits[code] & -_LEAD, is_open
        if is_open:
            self.hashes[self.count - 1], self.factors[self.count - 1] = digest, factor

    def is_before_number(self, at: int) -> bool:
        if at < self.size and self.data[at] == 36:
            at += 1
        elif at + 2 < self.size and self.data[at] == 0xC2 and self.data[at + 1] > 0xA1:
            at += 2  # as the pound and the yen
        elif at + 3 < self.size and self.data[at] == 0xE2 and self.data[at + 1] == 0x82:
            at += 3  # as the euro
        return at < self.size and 48 <= self.data[at] <= 57

    def after_target(self, opening: int) -> int:
        """Skips a link's target. Returns `opening` for what may be code, such as `f[0](x)`."""
        at, depth, end, is_address = opening + 1, 1, 0, False
        while at < self.size and depth:
            byte = self.data[at]
            if byte in (10, 12, 13) or (byte == 40 and self.data[at - 1] == 93):
                return opening
            if byte == 32 and not end and at + 1 < self.size and self.data[at + 1] in (34, 39):
                end = at  # a title follows
            is_address = is_address or (not end and byte in (47, 35, 58, 63))
            depth += 1 if byte == 40 else -1 if byte == 41 else 0
            at += 1
        if depth:
            return opening
        return at if is_address else opening

    def grow(self) -> None:
        if self.room >= _MAX_WORDS:
            raise TooLargeToScoreError(_MAX_WORDS, "words")
        more = zeros(min(self.room, _MAX_WORDS - self.room))
        columns = [self.hashes, self.factors, self.starts, self.lines, self.flags]
        self.hashes, self.factors, self.starts, self.lines, self.flags = [
            array("i", bytes(each)) + more for each in columns
        ]
        self.room += len(more)

    def line_starts(self, lines: int) -> list[int]:
        """The first word of each line, or of the next that has one, and then the count."""
        firsts: list[int] = []
        line = 0
        for word in range(self.count):
            while line <= self.lines[word]:
                firsts.append(word)
                line += 1
        return firsts + [self.count] * (lines + 1 - line)

    def word_at(self, offset: int) -> int:
        """The first that starts there or later."""
        low, high = 0, self.count
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.starts[middle] < offset else (low, middle)
        return low

    def loosen(self, word: int) -> None:
        """Lets a format put words of its own before this one."""
        if 0 <= word < self.count:
            self.flags[word] |= _AFTER_TAG

    def hash_bytes(self) -> bytes:
        return bytes(self.hashes[: self.count])

    def start(self, word: int) -> int:
        return self.starts[word] if word < self.count else self.size

    def has(self, word: int, flag: int) -> bool:
        """Past the end, every flag is set."""
        return word >= self.count or self.flags[word] & flag != 0

    def line(self, word: int) -> int:
        return self.lines[word] if 0 <= word < self.count else -1


def _learn(code: int) -> int:
    character = "-" if code == 0x2212 else chr(code)
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    factor, term = 1, 0
    for part in plain:
        factor, term = factor * _BASE & _MASK, (term * _BASE + ord(part)) & _MASK
    _factors[code], _terms[code] = factor, term
    form = unicodedata.decomposition(character).partition(" ")[0]
    _levels[code] = {"<super>": 1, "<sub>": 2}.get(form, 0)
    kind = _kinds[code] = _kind_of(character, plain[0])
    _traits[code] = _traits_of(character, plain[0], kind)
    return kind


def _traits_of(character: str, plain: str, kind: int) -> int:
    if character in "\\*_`[]":
        return _FORMAT
    if unicodedata.category(character) == "Sc":
        return SYMBOL | CURRENCY
    flags = {_DIGIT: NUMBER, _UPPER: CAPITAL, _ALONE: UNSPACED, _SYMBOL: SYMBOL, _MINUS: SYMBOL}
    return flags.get(kind, 0) | lead_of(plain)


def _kind_of(character: str, plain: str) -> int:
    category = unicodedata.category(character)
    if character in "\f\r\n-":
        return (_TAG, _LINE, _LINE, _MINUS)["\f\r\n-".index(character)]
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f" or character in "\u0335\u0336":
        return _IGNORED  # soft hyphens and the like, and the stroke through a struck letter
    if category == "Sc" or plain in _SYMBOLS:
        return _SYMBOL
    if category[0] == "L":
        if any(first <= ord(plain) <= last for first, last in UNSPACED_RANGES):
            return _ALONE
        return _UPPER if category == "Lu" else _LETTER
    if category[0] in "NM":
        return _DIGIT if category[0] == "N" else _MARK
    return _STOP if plain in _STOPS else _SPACE if character.isspace() else _OTHER
