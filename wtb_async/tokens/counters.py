"""Counting the tokens of one text."""

import binascii
import itertools
import re
import threading
from typing import TYPE_CHECKING

from wtb_async.tokens.vocabulary import PATTERN, read_vocabulary

if TYPE_CHECKING:
    import tiktoken

_BLANK = r"\t\x0b\x0c \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_LONG_BLANK_RUN = re.compile(rf"(?<![{_BLANK}])[{_BLANK}]{{100000,}}+(?=[^\r\n])")

# Threads that share an Encoding contend for its regex, so each has its own.
_per_thread = threading.local()


def count_tokens(text: str) -> int:
    """The number of cl100k_base tokens in `text`. Control strings count as ordinary text."""
    return count_utf8(to_utf8(text))


def to_utf8(text: str) -> bytes:
    """Encode as tiktoken does, which reads a lone surrogate as U+FFFD."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def count_utf8(data: bytes) -> int:
    """The count of `data.decode(errors="replace")`."""
    text = data.decode(errors="replace")
    try:
        return _count(text)
    except ValueError:
        # tiktoken's regex overflows its stack on a million blanks before a word. The run, less
        # its last blank, is one piece, so it can be counted alone.
        runs = _LONG_BLANK_RUN.finditer(text)
        edges = [0, *(edge for run in runs for edge in (run.start(), run.end() - 1)), len(text)]
        return sum(_count(text[start:end]) for start, end in itertools.pairwise(edges))


def _count(text: str) -> int:
    return len(_encoding().encode(text, disallowed_special=()))


def _encoding() -> "tiktoken.Encoding":
    if not hasattr(_per_thread, "encoding"):
        import tiktoken

        tokens = read_vocabulary().split()[::2]
        ranks = {binascii.a2b_base64(token): rank for rank, token in enumerate(tokens)}
        _per_thread.encoding = tiktoken.Encoding(
            "cl100k_base", pat_str=PATTERN, mergeable_ranks=ranks, special_tokens={}
        )
    encoding: tiktoken.Encoding = _per_thread.encoding
    return encoding
