"""Places where cl100k_base text can be cut with no change to its count."""

import re

# No piece of the tokenizer's pattern spans the point after a match of one of these.
_BEFORE_CUT = re.compile(
    rb"[A-Za-z](?=[\x00-@\[-`{-\x7f])|[0-9](?=[\x00-/:-\x7f])|[\r\n](?=[!-~])|[!-~](?= )"
)


def cut(data: bytes, part_bytes: int) -> list[tuple[int, int]]:
    """Spans of about `part_bytes` that cover `data`. Text with no safe point stays whole."""
    spans = []
    start = 0
    while match := _BEFORE_CUT.search(data, start + part_bytes):
        spans.append((start, match.end()))
        start = match.end()
    return [*spans, (start, len(data))]
