"""Endless streams of filled-in templates, from which all the demo's text and markup is made."""

import re
from collections.abc import Iterator, Mapping, Sequence
from random import Random

_SLOT = re.compile(r"\$([A-Za-z]+)")
_MAX_BATCH = 128


def bank(text: str) -> list[str]:
    """Split on white space. An underscore stands for a space within one entry."""
    return [entry.replace("_", " ") for entry in text.split()]


class Phrases:
    """Templates whose `$slot`s are filled from the bank of that name."""

    def __init__(self, templates: str, banks: Mapping[str, Sequence[object]]) -> None:
        """Take one template a line."""
        self._templates = [
            (_SLOT.sub("%s", line.replace("%", "%%")), [banks[s] for s in _SLOT.findall(line)])
            for line in map(str.strip, templates.strip().splitlines())
        ]

    def stream(self, rng: Random) -> Iterator[str]:
        # Drawing a column of words at a time is several times faster than a word at a time.
        # Batches start small so that a small page stays cheap.
        batch_size = 2
        while True:
            batch: list[str] = []
            for pattern, banks in self._templates:
                columns = [rng.choices(entries, k=batch_size) for entries in banks]
                batch += map(pattern.__mod__, zip(*columns, strict=True))
            rng.shuffle(batch)
            yield from batch
            batch_size = min(2 * batch_size, _MAX_BATCH)
