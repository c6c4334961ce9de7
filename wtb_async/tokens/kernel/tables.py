"""Make the C tables that tables.h declares. The build runs this, with no dependency installed."""

import itertools
import sys
from collections.abc import Iterable
from pathlib import Path

from wtb_async.tokens.vocabulary import read_ranks

CLASSES_PATH = Path(__file__).with_name("classes.txt")

# These mirror tables.h.
_CLASS_CODES = {"letter": 1, "number": 2, "space": 3}
_TOKEN_BITS = 17
_NO_TOKEN = 2**_TOKEN_BITS - 1
_SLOTS = 2**17
_BUCKETS = 2**15
_MULTIPLIER = 0x9E3779B97F4A7C15


def tables_source() -> str:
    ranks = read_ranks()
    singles = [bytes([byte]) for byte in range(256)]
    doubles = (ranks.get(first + second, _NO_TOKEN) for second in singles for first in singles)
    shifts, slots = _perfect_hash(_merges(ranks))
    arrays = (
        _array("uint8_t CHARACTER_CLASSES", _packed_classes()),
        _array("uint8_t BYTE_TOKENS", (ranks[single] for single in singles)),
        _array("uint32_t TWO_BYTE_TOKENS", doubles),
        _array("uint16_t MERGE_SHIFTS", shifts),
        _array("uint64_t MERGES", slots),
    )
    return '#include "tables.h"\n' + "".join(arrays)


def _array(declaration: str, values: Iterable[int]) -> str:
    body = ",\n".join(map(hex, values))
    return f"const {declaration}[] = {{\n{body}\n}};\n"


def _packed_classes() -> bytearray:
    packed = bytearray((sys.maxunicode + 1) // 4)
    for line in CLASSES_PATH.read_text(encoding="ascii").splitlines()[1:]:
        name, first, last = line.split()
        for point in range(int(first, 16), int(last, 16) + 1):
            packed[point // 4] |= _CLASS_CODES[name] << point % 4 * 2
    return packed


def _merges(ranks: dict[bytes, int]) -> dict[int, int]:
    """For each token, the one pair that ever forms it: the last pair left of its own bytes.

    Every token of cl100k_base has such a pair, so merging alone finds it, and the kernel needs
    no token's bytes.
    """
    merges = {}
    for token, rank in ranks.items():
        parts = [token[index : index + 1] for index in range(len(token))]
        while len(parts) > 2:
            joined = [ranks.get(a + b, _NO_TOKEN) for a, b in itertools.pairwise(parts)]
            index = joined.index(min(joined))
            parts[index : index + 2] = [parts[index] + parts[index + 1]]
        if len(parts) == 2:
            merges[ranks[parts[0]] << _TOKEN_BITS | ranks[parts[1]]] = rank
    return merges


def _perfect_hash(merges: dict[int, int]) -> tuple[list[int], list[int]]:
    """Hash and displace: each bucket, fullest first, takes a shift that lands it on free slots."""
    buckets: list[dict[int, int]] = [{} for _ in range(_BUCKETS)]
    for pair, rank in merges.items():
        hashed = pair * _MULTIPLIER % 2**64
        bucket, home = buckets[hashed >> 49], (hashed >> 32) % _SLOTS
        if home in bucket:
            raise ValueError("Two merges share a hash: choose another multiplier")
        bucket[home] = pair << _TOKEN_BITS | rank
    shifts, slots = [0] * _BUCKETS, [0] * _SLOTS
    for index in sorted(range(_BUCKETS), key=lambda index: -len(buckets[index])):
        bucket = buckets[index]
        shifts[index] = next(s for s in range(2**16) if not any(slots[h ^ s] for h in bucket))
        for home, entry in bucket.items():
            slots[home ^ shifts[index]] = entry
    return shifts, [entry or _NO_TOKEN for entry in slots]
