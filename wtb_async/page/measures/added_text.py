"""Words of an output that a visitor does not see: invented, or hidden. Compiled where it can be."""

from array import array

from wtb_async.page.text import word_scan
from wtb_async.page.text.word_scan import Words, zeros

_AFTER_TAG, _GLUED = word_scan.AFTER_TAG, word_scan.GLUED
_MASK = 2**31 - 1
_JOINED_WORDS = 12  # that an output may run together, where only tags divide them
_PHRASE_WORDS = 3


class Counts:
    """How often each hash was added."""

    def __init__(self, most: int) -> None:
        self.size = 16
        while self.size < 2 * most:
            self.size *= 2
        self.keys, self.counts = zeros(self.size), zeros(self.size)

    def slot(self, key: int) -> int:
        """Its own, or the free one that it would take."""
        at = (key * 1540483477 >> 24) & (self.size - 1)
        while self.counts[at] and self.keys[at] != key:
            at = (at + 1) & (self.size - 1)
        return at

    def add(self, key: int) -> bool:
        """Whether it is new."""
        at = self.slot(key)
        self.keys[at] = key
        self.counts[at] += 1
        return self.counts[at] == 1


def vocabulary(words: Words) -> "array[int]":
    """The hash of each distinct word, and of each run of words that only tags divide."""
    found, count = zeros(3 * words.count), 0
    seen = Counts(3 * words.count)
    for first in range(words.count):
        digest, word = words.hashes[first], first + 1
        while True:
            if count < 2 * words.count + first and seen.add(digest):
                found[count] = digest
                count += 1
            if word == words.count or word - first == _JOINED_WORDS:
                break
            if not words.flags[word] & (_AFTER_TAG if word == first + 1 else _GLUED):
                break
            digest = (digest * words.factors[word] + words.hashes[word]) & _MASK
            word += 1
    return array("i", bytes(found[:count]))


def unknown_words(output: Words, known: "array[int]") -> list[int]:
    seen = Counts(len(known))
    for at in range(len(known)):
        seen.add(known[at])
    unknown = []
    for word in range(output.count):
        if not seen.counts[seen.slot(output.hashes[word])]:
            unknown.append(word)
    return unknown


def phrase_counts(hidden: Words, text: Words) -> "array[int]":
    """How often the text has the hidden phrase that starts at each word: three words, or a line."""
    phrases, lengths = Counts(hidden.count), 0
    for word in range(hidden.count):
        length = _phrase_length(hidden, word)
        if length:
            lengths |= 1 << length
            at = phrases.slot(_digest(hidden, word, length))
            phrases.keys[at], phrases.counts[at] = _digest(hidden, word, length), 1
    for length in range(1, _PHRASE_WORDS + 1):
        for word in range(text.count + 1 - length if lengths >> length & 1 else 0):
            at = phrases.slot(_digest(text, word, length))
            phrases.counts[at] += 1 if phrases.counts[at] else 0
    counts = zeros(hidden.count)
    for word in range(hidden.count):
        length = _phrase_length(hidden, word)
        if length:
            counts[word] = phrases.counts[phrases.slot(_digest(hidden, word, length))] - 1
    return array("i", bytes(counts))


def count_shown(hidden: Words, visible: "array[int]", output: Words) -> int:
    """The hidden words in phrases that the output has more often than the `visible` counts."""
    printed = phrase_counts(hidden, output)
    taken = Counts(hidden.count)
    count = covered = 0
    for word in range(hidden.count):
        length = _phrase_length(hidden, word)
        if not length:
            continue
        digest = _digest(hidden, word, length)
        if printed[word] - visible[word] > taken.counts[taken.slot(digest)]:
            taken.add(digest)
            count += word + length - max(word, covered)
            covered = word + length
    return count


def _phrase_length(words: Words, first: int) -> int:
    """0 for the last words of a line, which an earlier phrase covers."""
    length = 1
    while length < _PHRASE_WORDS and words.line(first + length) == words.lines[first]:
        length += 1
    return length if length == _PHRASE_WORDS or words.line(first - 1) != words.lines[first] else 0


def _digest(words: Words, first: int, length: int) -> int:
    digest = length
    for word in range(first, first + length):
        digest = (digest * 1000003 + words.hashes[word]) & _MASK
    return digest
