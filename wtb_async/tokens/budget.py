"""The part of a text that fits a budget of tokens."""

from bisect import bisect_right

from wtb_async.tokens import CL100K
from wtb_async.tokens.counters import Counting
from wtb_async.tokens.cuts import find_cut

_BYTES_PER_TOKEN = 8


def first_tokens(utf8: bytes, budget: int, counting: Counting) -> bytes:
    """The text of its first `budget` tokens, less a character that the last one splits."""

    def count(size_bytes: int) -> int:
        return counting.tokens(utf8[:size_bytes])

    # Only an opening is tokenized, however long the text.
    size_bytes = _BYTES_PER_TOKEN * budget
    while size_bytes < len(utf8) and count(size_bytes) <= 2 * budget + 16:
        size_bytes *= 2
    if counting.encoding == CL100K:
        size_bytes = find_cut(utf8, size_bytes) or size_bytes
    if count(size_bytes) <= budget:
        return utf8
    if counting.counter == "tokenizers":  # their tokens need not decode to the text
        head = utf8[: bisect_right(range(min(size_bytes, len(utf8))), budget, key=count) - 1]
    else:
        from wtb_async.tokens.reference import load_encoding

        encoding = load_encoding(counting.encoding)
        tokens = encoding.encode_ordinary(utf8[:size_bytes].decode(errors="replace"))
        head = encoding.decode_bytes(tokens[:budget])
    return head.decode(errors="ignore").encode()
