"""A text as the set of its short runs of letters, in any script. Compiled where it can be."""

import sys
from array import array
from math import isqrt

BUCKETS = 1 << 16
MAX_CHARS = 1200
_LONGEST_RUN = 5
_FIRST_DENSE = 0x2E80  # from here on a character says as much as a syllable or a word
_FEW_RUNS = 20  # added to the count, so that a word or two cannot decide alone
_MASK, _LAST_BUCKET = 2**31 - 1, BUCKETS - 1
_NONE = array("i", [0])
_UTF_32 = "utf-32-le" if sys.byteorder == "little" else "utf-32-be"


class Wording:
    """`found[:count]` are the distinct buckets that the runs fall in."""

    def __init__(self, text: str) -> None:
        self.letters = array("i", f" {text[:MAX_CHARS].lower()} ".encode(_UTF_32, "replace"))
        self.found = self.buckets = _NONE * (len(self.letters) * _LONGEST_RUN)
        self.seen = bytearray(BUCKETS // 8)
        self.count = 0
        self.scan(self.tidy())

    def tidy(self) -> int:
        """Leaves one space for each stretch of punctuation. Returns the new length."""
        length = 0
        for at in range(len(self.letters)):
            code = self.letters[at]
            if not _is_letter(code):
                if length and self.letters[length - 1] == 32:
                    continue
                code = 32
            self.letters[length] = code
            length += 1
        return length

    def scan(self, length: int) -> None:
        for start in range(length):
            digest = size = 0
            for at in range(start, length):
                code = self.letters[at]
                size += 2 if code >= _FIRST_DENSE else 1
                if size > _LONGEST_RUN + (code >= _FIRST_DENSE):
                    break
                digest = (digest * 16777619 + code) & _MASK
                if size > 2 or code >= _FIRST_DENSE:
                    bucket = (digest * 1540483477 >> 24) & _LAST_BUCKET
                    self.buckets[self.count] = bucket  # the next overwrites it unless it is new
                    self.count += not self.seen[bucket >> 3] >> (bucket & 7) & 1
                    self.seen[bucket >> 3] |= 1 << (bucket & 7)

    def divisor(self) -> int:
        return isqrt(self.count + _FEW_RUNS)

    def score(self, weights: "array[int]") -> int:
        total = 0
        for at in range(self.count):
            total += weights[self.buckets[at]]
        return total // self.divisor()


def found_in(text: bytes, strings: tuple[bytes, ...]) -> list[bytes]:
    """Those that the text has. One pass over its runs of three bytes rules out nearly all."""
    seen = bytearray(BUCKETS // 8)
    for at in range(len(text) - 2):
        bucket = _bucket_at(text, at)
        seen[bucket >> 3] |= 1 << (bucket & 7)
    found = []
    for string in strings:
        for at in range(len(string) - 2):
            bucket = _bucket_at(string, at)
            if not seen[bucket >> 3] >> (bucket & 7) & 1:
                break
        else:
            found += [string] if string in text else []
    return found


def _bucket_at(text: bytes, at: int) -> int:
    return (text[at] * 1681 + text[at + 1] * 41 + text[at + 2]) & _LAST_BUCKET


def _is_letter(code: int) -> bool:
    if code < 128:
        return 97 <= code <= 122 or 48 <= code <= 57
    return code >= 0xC0 and not 0x2000 <= code <= 0x3004 and not 0xFF00 <= code <= 0xFF0F
