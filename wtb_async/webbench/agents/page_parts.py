"""A long page in parts that fit a model's context, and which of them the model is shown."""

import re
from bisect import bisect
from contextlib import suppress
from itertools import accumulate

from wtb_async.runtime.secrets import redact

_PART_CHARS = 24_000
_MIN_PART_CHARS = 500
_MATCHES_SHOWN = 8
_AROUND_MATCH_CHARS = 80


class PageParts:
    def __init__(self) -> None:
        self.parts, self.index = [""], 0
        self._part_chars = _PART_CHARS

    @property
    def shown(self) -> str:
        return self.parts[self.index]

    def replace(self, text: str, *, keep_place: bool) -> None:
        self.parts = split_parts(text, self._part_chars)
        self.index = min(self.index, len(self.parts) - 1) if keep_place else 0

    def turn_to(self, number: str) -> str:
        """The `read` action, and its result."""
        with suppress(ValueError):
            if 1 <= int(number) <= len(self.parts):
                self.index = int(number) - 1
                return "Done"
        return f"Failed: the parts are 1 to {len(self.parts)}"

    def find(self, wanted: str) -> str:
        """The `find` action, and its result."""
        # Masked before it is cut, or half a secret would get through.
        text = redact("".join(self.parts))
        ends = [*accumulate(len(redact(part)) for part in self.parts[:-1])]
        pattern = r"\s+".join(map(re.escape, wanted.split()))
        matches = [*re.finditer(pattern, text, re.IGNORECASE)] if pattern else []
        if not matches:
            return "Failed: the page does not hold that text"
        self.index = bisect(ends, matches[0].start())
        listed = (
            f"part {bisect(ends, match.start()) + 1}: " + _around(match)
            for match in matches[:_MATCHES_SHOWN]
        )
        return "\n".join([f"Done. Matches: {len(matches):,}", *listed])

    def halve(self) -> bool:
        """Make the parts smaller, and keep the place. False if they are as small as they get."""
        if len(self.shown) <= _MIN_PART_CHARS:
            return False
        self._part_chars = len(self.shown) // 2
        read, unread = "".join(self.parts[: self.index]), "".join(self.parts[self.index :])
        before = split_parts(read, self._part_chars) if read else []
        self.parts, self.index = [*before, *split_parts(unread, self._part_chars)], len(before)
        return True


def split_parts(text: str, part_chars: int) -> list[str]:
    """Parts that join to `text`, cut at line ends where there is one in the second half."""
    parts, start = [], 0
    while len(text) - start > part_chars:
        end = start + part_chars
        end = text.rfind("\n", start + part_chars // 2, end) + 1 or end
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def _around(match: re.Match[str]) -> str:
    start = max(0, match.start() - _AROUND_MATCH_CHARS)
    return " ".join(match.string[start : match.end() + _AROUND_MATCH_CHARS].split())
