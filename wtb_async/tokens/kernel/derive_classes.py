"""Write classes.txt from what the installed tiktoken takes for letters, numbers and spaces.

Python's own tables follow another version of Unicode. After upgrading tiktoken, run
`python -m wtb_async.tokens.kernel.derive_classes` and rebuild.
"""

import itertools
import sys

import tiktoken

from wtb_async.tokens.kernel.tables import CLASSES_PATH

_PATTERNS = {"letter": r"\p{L}", "number": r"\p{N}", "space": r"\s"}
_HEADER = "# Made by derive_classes.py: class, first code point, last code point.\n"


def matching(pattern: str) -> str:
    """Every character that tiktoken's regex engine matches. It drops the rest when it encodes."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    probe = tiktoken.Encoding("probe", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    points = itertools.chain(range(0xD800), range(0xE000, sys.maxunicode + 1))
    return bytes(probe.encode_ordinary("".join(map(chr, points)))).decode()


def derive_classes() -> str:
    lines = [_HEADER]
    for name, pattern in _PATTERNS.items():
        points = enumerate(map(ord, matching(pattern)))
        for _, consecutive in itertools.groupby(points, lambda pair: pair[1] - pair[0]):
            run = [point for _, point in consecutive]
            lines.append(f"{name} {run[0]:04X} {run[-1]:04X}\n")
    return "".join(lines)


if __name__ == "__main__":
    CLASSES_PATH.write_text(derive_classes(), encoding="ascii")
