"""Places where cl100k_base text can be cut with no change to its count."""

import re

# No piece of the tokenizer's pattern spans the point after a match of one of these.
_BEFORE_CUT = re.compile(
    rb"[A-Za-z](?=[\x00-@\[-`{-\x7f])|[0-9](?=[\x00-/:-\x7f])|[\r\n](?=[!-~])|[!-~](?= )"
)
# A search holds the GIL, so it is kept short.
SEARCH_BYTES = 4096


def find_cut(data: bytes | memoryview, start: int) -> int | None:
    """The first safe point in the SEARCH_BYTES after `start`."""
    match = _BEFORE_CUT.search(data, start, start + SEARCH_BYTES)
    return match.end() if match else None


def cut(data: bytes, part_bytes: int) -> list[tuple[int, int]]:
    """Spans of about `part_bytes` that cover `data`. Text with no safe point stays whole."""
    found = (find_cut(data, start) for start in range(part_bytes, len(data), part_bytes))
    points = sorted({point for point in found if point})
    return list(zip([0, *points], [*points, len(data)], strict=True))
