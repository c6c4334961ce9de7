"""Seeded 95% bootstrap intervals, at a cost that does not grow with resamples times sites."""

import hashlib
import heapq
import math
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter, truediv
from statistics import fmean, stdev
from typing import NamedTuple

RESAMPLES = 1000
MIN_SITES = 10  # with fewer, an interval would be far too narrow
Z_95 = 1.959964

_MAX_GROUPS = 256  # so that one random byte picks a group
_SORT_CHUNK = 8192
_T_95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306)  # Student's, for 2 to 9 values


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None

    def through(self, rising: Callable[[float], float]) -> "Estimate":
        """The estimate of an increasing function of this one."""
        if self.low is None or self.high is None:
            return Estimate(rising(self.value))
        return Estimate(rising(self.value), rising(self.low), rising(self.high))

    def differs_from(self, neutral: float) -> bool | None:
        """Whether the interval excludes `neutral`. None if the sites are too few to have one."""
        if self.low is None or self.high is None:
            return None
        return not self.low <= neutral <= self.high


def as_json(name: str, estimate: Estimate | None) -> dict[str, object]:
    figure, low, high = estimate or (None, None, None)
    return {name: figure, f"{name}_interval": None if low is None else [low, high]}


class Resampler:
    """Draws the same sites for every column that it is given, which keeps pairs together.

    Above 256 sites it deals them at random into 256 groups, and draws whole groups.
    """

    def __init__(self, site_count: int) -> None:
        self._group_count = min(site_count, _MAX_GROUPS)
        self._groups: Sequence[int] = range(site_count)
        if site_count > _MAX_GROUPS:
            self._groups = _random_bytes(b"groups", site_count)
        self._draws = _draws(self._group_count) if site_count >= MIN_SITES else []
        self.counts = self.totals(b"\1" * site_count)

    def totals(self, values: Sequence[float]) -> list[float]:
        """The column's true total, and then its total in each resample."""
        sums = [0.0] * self._group_count
        for group, value in zip(self._groups, values, strict=True):
            sums[group] += value
        return [math.fsum(values), *[sum(draw(sums)) for draw in self._draws]]


@lru_cache(maxsize=2)
def resampler(site_count: int) -> Resampler:
    return Resampler(site_count)


def quotient(numerators: Sequence[float], denominators: Sequence[float]) -> Estimate:
    """From two results of `Resampler.totals`."""
    value, *resampled = map(truediv, numerators, denominators)
    if not resampled:
        return Estimate(value)
    resampled.sort()
    tail = RESAMPLES // 40
    return Estimate(value, resampled[tail - 1], resampled[-tail])


def mean(values: Sequence[float]) -> Estimate:
    draws = resampler(len(values))
    return quotient(draws.totals(values), draws.counts)


def geometric_mean(values: Sequence[float]) -> Estimate:
    """Sorted first, so that a report, a comparison and a leaderboard give the same interval."""
    if not all(values):
        return Estimate(0)
    return mean(array("d", map(math.log, in_order(values)))).through(math.exp)


def is_above_one(factors: Sequence[float]) -> bool:
    """For fewer than MIN_SITES: whether Student's 95% interval of their geometric mean is."""
    logs = [math.log(each) for each in factors]
    count = len(logs)
    return count > 1 and fmean(logs) > _T_95[count - 2] * stdev(logs) / math.sqrt(count)


def median(values: Sequence[float]) -> Estimate:
    """A resample's median is a value of the sample at a rank of known law, so none is drawn."""
    ordered = in_order(values)
    count = len(ordered)
    value = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    if count < MIN_SITES:
        return Estimate(value)
    rank = int(count * (1 - Z_95 / math.sqrt(count + 2)) / 2)
    return Estimate(value, ordered[rank], ordered[-1 - rank])


def in_order(values: Sequence[float]) -> Sequence[float]:
    # Sorted in pieces, because a list of a million floats is four times the size of their array.
    starts = range(0, len(values), _SORT_CHUNK)
    pieces = [array("d", sorted(values[start : start + _SORT_CHUNK])) for start in starts]
    return pieces[0] if len(pieces) == 1 else array("d", heapq.merge(*pieces))


def _random_bytes(purpose: bytes, count: int) -> bytes:
    # Unlike the `random` module, a hash gives the same stream in every version of Python.
    return hashlib.shake_128(b"wtb-async bootstrap " + purpose).digest(count)


@lru_cache(maxsize=1)
def _draws(size: int) -> list[Callable[[list[float]], tuple[float, ...]]]:
    """For each resample, a function that picks `size` of `size` items with replacement."""
    # The bytes above the last multiple of `size` would favour the first items.
    uneven = bytes(range(256 - 256 % size, 256))
    remainders = bytes(byte % size for byte in range(256))
    picks = _random_bytes(b"draws", 3 * size * RESAMPLES).translate(remainders, uneven)
    return [itemgetter(*picks[start : start + size]) for start in range(0, size * RESAMPLES, size)]
