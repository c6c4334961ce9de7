"""Which lines of a listing an output still has, with their breaks and indentation."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from itertools import accumulate
from operator import xor

_NOT_CODE = b" \t\r\f`\\\xc2\xa0>"  # formats add or change these, as around a quoted listing
_FENCE = re.compile(rb"[\s>*+-]*+(?:\d++[.)] ++)?```[^`]*+\Z")
_INDENT = re.compile(rb"(?:[ \t\f]|\xc2\xa0|> ?)*")

Indents = tuple[int, int]  # of a line in the page, and in the output


def is_code(line: bytes) -> bool:
    """Blank lines and line numbers are not."""
    return bool(line.translate(None, _NOT_CODE + b"0123456789"))


def bare_code(text: bytes, *, with_backslashes: bool = False) -> bytes:
    return text.translate(None, _NOT_CODE.replace(b"\\", b"") if with_backslashes else _NOT_CODE)


class PrintedCode:
    """A line of the output stands for one line of the page at most."""

    def __init__(self, output: bytes) -> None:
        self._lines = output.split(b"\n")
        self._keys: list[bytes | None] = [*bare_code(output).split(b"\n")]
        self._places: defaultdict[bytes | None, list[int]] = defaultdict(list)
        for at in range(len(self._keys) - 1, -1, -1):
            self._places[self._keys[at]].append(at)

    def take(self, listing: list[bytes]) -> list[bool]:
        """Whether each line is kept. With most of its indentation gone, none has its meaning."""
        found = self._find(listing)
        indents = [each for each in found if each]
        if not indents:
            return [False] * len(listing)
        least = min(page for page, _ in indents)
        outermost = Counter(sorted(each for each in indents if each[0] == least))
        margin = previous = outermost.most_common(1)[0][0]
        kept = []
        for each in found:
            kept.append(bool(each and _steps_alike(margin, each) and _steps_alike(previous, each)))
            previous = each if each and kept[-1] else previous
        shifted, indented = len(indents) - sum(kept), len(indents) - outermost.total()
        return [False] * len(listing) if shifted > max(indented / 2, 1) else kept

    def _find(self, listing: list[bytes]) -> list[Indents | None]:
        """Each line just after the last if it can be, and otherwise at its first free place."""
        found: list[Indents | None] = []
        keys, at = self._keys, -1
        for line in listing:
            key = bare_code(line)
            near = range(at + 1, min(at + 4, len(keys))) if at >= 0 else ()
            at = next((place for place in near if keys[place] == key), -1)
            while at < 0 and self._places[key]:
                at = self._places[key].pop()
                at = at if keys[at] else -1
            is_kept = at >= 0 and not self._is_escaped(line, at)
            found.append((_indent(line), _indent(self._lines[at])) if is_kept else None)
            if at >= 0:
                keys[at] = None
        return found

    def _is_escaped(self, line: bytes, at: int) -> bool:
        """Markdown has no escapes between fences, so there a backslash more or less is a change."""
        return line.count(b"\\") != self._lines[at].count(b"\\") and self._is_fenced[at]

    @cached_property
    def _is_fenced(self) -> list[bool]:
        return list(accumulate((bool(_FENCE.match(line)) for line in self._lines), xor))


def _indent(line: bytes) -> int:
    found = _INDENT.match(line)
    return len(found[0].replace(b"\f", b"").replace(b"\xc2", b"").expandtabs(4)) if found else 0


def _steps_alike(before: Indents, after: Indents) -> bool:
    """Whether the page and the output both go in, both go out, or both stay."""
    page, output = after[0] - before[0], after[1] - before[1]
    return (page > 0, page < 0) == (output > 0, output < 0)
