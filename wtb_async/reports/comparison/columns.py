"""A tool's figures in columns, at about 130 bytes a site however long its URL, and their join."""

import heapq
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter

from wtb_async.page.measures import MEASURES
from wtb_async.reports.comparison.inputs import Outcome, Results, SiteRow
from wtb_async.reports.wording import counted

ABSENT = -1
_KEY_BYTES = 16


class Columns:
    """By position, in the rows' order. What is unknown is NaN, or 0 for a version or a digest."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.outcomes = bytearray()
        self.ratios, self.net_ratios = array("d"), array("d")
        self.html_digests = array("q")
        self.measures_versions = array("q")
        self.scores = {measure.name: array("d") for measure in MEASURES}
        self.begun_at: datetime | None = None
        self.oldest_page_at: datetime | None = None
        self._places = array("I")
        self._keys = bytearray()
        for row in results.rows():
            self._add(row)
        # The sort is stable, so of a repeated URL the first row is kept.
        by_key = groupby(sorted(range(len(self.outcomes)), key=self._key), self._key)
        self.positions = array("I", (next(positions) for _, positions in by_key))
        self.notes = list(results.notes)
        if repeats := len(self.outcomes) - len(self):
            self.notes.append(f"A URL is repeated in {counted(repeats, 'row')}; its first counts.")

    def __len__(self) -> int:
        return len(self.positions)

    def outcome(self, at: int) -> Outcome:
        return Outcome.UNMEASURED if at == ABSENT else Outcome(self.outcomes[at])

    def rows(self, positions: Iterable[int]) -> Iterator[SiteRow]:
        """The whole rows, read again from their source."""
        return self.results.rows(map(self._places.__getitem__, positions))

    def by_key(self, tag: int) -> Iterator[tuple[bytes, int, int]]:
        return ((self._key(at), tag, at) for at in self.positions)

    def _key(self, at: int) -> bytes:
        return bytes(self._keys[at * _KEY_BYTES : (at + 1) * _KEY_BYTES])

    def _add(self, row: SiteRow) -> None:
        succeeded = row.outcome is Outcome.SUCCEEDED
        self._places.append(row.place)
        key = self.results.site_key(row.url)
        self._keys += blake2b(key.encode(), digest_size=_KEY_BYTES).digest()
        self.outcomes.append(row.outcome)
        self.ratios.append(row.html_tokens / row.tool_tokens if succeeded else math.nan)
        self.net_ratios.append(row.net_ratio or math.nan)
        self.html_digests.append(hash(row.html_sha256 or ""))
        self.measures_versions.append(row.measures_version)
        for name, column in self.scores.items():
            column.append(math.nan if (score := row.scores.get(name)) is None else score)
        if row.started_at and row.fetched_at:
            self.begun_at = min(self.begun_at or row.started_at, row.started_at)
            self.oldest_page_at = min(self.oldest_page_at or row.fetched_at, row.fetched_at)


def by_site(sides: Sequence[Columns]) -> Iterator[list[int]]:
    """For each site, its position in each side or ABSENT.

    The order depends on the URLs alone, so intervals do not change with the order of a file's rows.
    """
    merged = heapq.merge(*(side.by_key(number) for number, side in enumerate(sides)))
    for _, found in groupby(merged, itemgetter(0)):
        positions = [ABSENT] * len(sides)
        for _, number, at in found:
            positions[number] = at
        yield positions
