"""Finding a run of words in a text, and comparing the words around two such runs."""

import re
from typing import NamedTuple

from wtb_async.page.text.word_scan import Words

_WORD_BYTES = 4  # of a word's hash
_SETTING_WORDS = 8
_MOST_PLACES = 200
_JOINABLE = re.compile(rb"(?<![\d\f])\f+|\f++(?!\d)")  # digits that a tag divides are two numbers


class Setting(NamedTuple):
    """The hashes of the words on each side of a phrase."""

    before: bytes
    after: bytes

    def likeness(self, other: "Setting") -> int:
        """How many words the two share, outwards from the phrase."""
        return _shared(self.before[::-1], other.before[::-1]) + _shared(self.after, other.after)


class PhraseFinder:
    def __init__(self, words: Words) -> None:
        self._hashes = words.hash_bytes()

    def find(self, phrase: bytes) -> list[tuple[int, int]]:
        """The first word and the end of each place, whether or not its tags divide words."""
        places: list[tuple[int, int]] = []
        spellings = dict.fromkeys((phrase, _JOINABLE.sub(b"", phrase)))
        for key in dict.fromkeys(Words(each).hash_bytes() for each in spellings):
            at = self._hashes.find(key) if key else -1
            while at >= 0 and len(places) < _MOST_PLACES:
                if at % _WORD_BYTES == 0:
                    places.append((at // _WORD_BYTES, (at + len(key)) // _WORD_BYTES))
                at = self._hashes.find(key, at + 1)
        return places

    def key(self, first: int, end: int) -> bytes:
        return self._hashes[max(first, 0) * _WORD_BYTES : end * _WORD_BYTES]

    def setting(self, first: int, end: int) -> Setting:
        return Setting(self.key(first - _SETTING_WORDS, first), self.key(end, end + _SETTING_WORDS))


def _shared(one: bytes, other: bytes) -> int:
    size = _WORD_BYTES
    while size <= len(one) and one[:size] == other[:size]:
        size += _WORD_BYTES
    return size // _WORD_BYTES - 1
