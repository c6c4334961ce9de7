"""The statistics of one column over some rows. Each is worked out when it is first asked for."""

import heapq
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse
from math import fsum, isnan
from statistics import fmean
from typing import NamedTuple

from wtb_async.page.measures import MEASURES
from wtb_async.records.session import Session
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.table.columns import Column, Rows

WINDOWS_TOKENS = (8_000, 32_000, 128_000)
WORST_PAGES = 5
HIGH_RATIO, LITTLE_KEPT = 10, 0.5

_HARDLY_A_LOSS = 0.99


class Sizes(NamedTuple):
    p95_tokens: int
    fits: tuple[float, ...]  # the share of pages, for each of WINDOWS_TOKENS

    @classmethod
    def of(cls, tokens: Sequence[float]) -> "Sizes":
        ordered, count = bootstrap.in_order(tokens), len(tokens)
        fits = tuple(bisect_right(ordered, window) / count for window in WINDOWS_TOKENS)
        return cls(int(ordered[(95 * count - 1) // 100]), fits)


class Points(NamedTuple):
    """Means without their intervals, which cost far more, for the many tables that show none."""

    ratio: float
    charged_tokens: float
    kept: float | None


class Figures:
    """`rows` are some of the column's successes. `measure` is the one that stands for them all."""

    def __init__(self, column: Column, rows: Rows, measure: str) -> None:
        self.column, self.rows, self.measure, self.sites = column, rows, measure, len(rows)

    def _of(self, values: Sequence[float]) -> Sequence[float]:
        return array("d", map(values.__getitem__, self.rows))

    @cached_property
    def points(self) -> Points:
        kept = known(self.column.scores(self.measure, self.rows))
        ratios, tokens = self.column.ratios(self.rows), self._of(self.column.charged_tokens)
        return Points(fmean(ratios), fmean(tokens), _tidy(fmean(kept)) if kept else None)

    @cached_property
    def mean(self) -> Estimate:
        return bootstrap.mean(self.column.ratios(self.rows))

    @cached_property
    def median(self) -> Estimate:
        return bootstrap.median(self.column.ratios(self.rows))

    @cached_property
    def geometric_mean(self) -> Estimate:
        return bootstrap.geometric_mean(self.column.ratios(self.rows))

    @cached_property
    def total_over_total(self) -> Estimate:
        sides = map(self._of, (self.column.html_tokens, self.column.tool_tokens))
        return bootstrap.quotient(*map(bootstrap.resampler(self.sites).totals, sides))

    @cached_property
    def html_tokens(self) -> Estimate:
        """A page, on average; the rendered HTML's where that is larger."""
        return bootstrap.mean(self._of(self.column.page_tokens))

    @cached_property
    def tool_tokens(self) -> Estimate:
        return bootstrap.mean(self._of(self.column.tool_tokens))

    @cached_property
    def charged_tokens(self) -> Estimate:
        """Fewer than `tool_tokens` under a budget."""
        if self.column.charged_tokens is self.column.tool_tokens:
            return self.tool_tokens
        return bootstrap.mean(self._of(self.column.charged_tokens))

    @cached_property
    def median_tool_ms(self) -> float:
        return round(bootstrap.median(self._of(self.column.tool_ms)).value, 2)

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes.of(self._of(self.column.tool_tokens))

    @cached_property
    def _totals(self) -> dict[str, tuple[float, int]]:
        found = ((each.name, known(self.column.scores(each.name, self.rows))) for each in MEASURES)
        return {name: (fsum(scores), len(scores)) for name, scores in found}

    @cached_property
    def scores(self) -> dict[str, float | None]:
        """Each measure's mean, by its name."""
        return {name: _tidy(total / n) if n else None for name, (total, n) in self._totals.items()}

    @cached_property
    def pages(self) -> dict[str, int]:
        """How many pages each of those means rests on."""
        return {name: count for name, (_, count) in self._totals.items()}

    @cached_property
    def kept(self) -> Estimate | None:
        scores = known(self.column.scores(self.measure, self.rows))
        return bootstrap.mean(scores).through(_tidy) if scores else None

    @property
    def guts_pages(self) -> bool:
        """Whether it shrinks pages by dropping most of them."""
        # Under a budget, the scores are not those of the whole output whose ratio this is.
        kept = None if self.column.results.budget else self.points.kept
        return kept is not None and kept < LITTLE_KEPT and self.geometric_mean.value > 1

    @cached_property
    def gutted(self) -> tuple[int, float | None]:
        """How many pages have a high ratio and little kept, and the mean ratio of the others."""
        kept = self.column.scores(self.measure, self.rows)
        pages = zip(self.column.ratios(self.rows), kept, strict=True)
        others = array("d", (r for r, k in pages if not (r >= HIGH_RATIO and k < LITTLE_KEPT)))
        return self.sites - len(others), fsum(others) / len(others) if others else None

    @cached_property
    def worst(self) -> list[Session]:
        """The sessions that kept least, the worst first."""
        scores = zip(self.column.scores(self.measure, self.rows), self.rows, strict=True)
        lowest = heapq.nsmallest(WORST_PAGES, (at for at in scores if at[0] < _HARDLY_A_LOSS))
        return list(self.column.sessions(row for _, row in lowest))


def known(values: Iterable[float]) -> Sequence[float]:
    return array("d", filterfalse(isnan, values))


def cost_of_1000_pages(tokens_a_page: Estimate, price: float) -> Estimate:
    """`price` is that of a million tokens."""
    return tokens_a_page.through(lambda tokens: tokens * price / 1000)


def _tidy(share: float) -> float:
    """To six places, but never to 0 or 1 from near them."""
    return share if share in (0, 1) else min(max(round(share, 6), 0.000001), 0.999999)
