"""Comparing tools or runs site by site."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.page.measures import Measure
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.comparison_inputs import COMPARED, SiteRow, ToolRows, read_tools
from wtb_async.reports.wording import counted
from wtb_async.sources.urls import quoted

Pair = tuple[SiteRow, SiteRow]

_MOVERS = 10
# Rounding in the last bits must not tip a fall of exactly the limit over it.
_SLACK = 1e-9


class Shift(NamedTuple):
    before: float
    after: float
    change: Estimate


@dataclass(frozen=True)
class Comparison:
    a: ToolRows
    b: ToolRows
    common_urls: int
    pairs: list[Pair]  # the sites on which both succeeded
    lost: list[str]  # A succeeded; B failed or has no row
    gained: int
    ratio: Shift | None  # geometric means; the change is relative
    scores: dict[Measure, Shift]  # means, where both have them; the change is their difference

    def movers(self) -> list[Pair]:
        moved = (pair for pair in self.pairs if pair[0].ratio != pair[1].ratio)
        return heapq.nlargest(_MOVERS, moved, key=lambda pair: abs(math.log(_factor(pair))))

    def regressions(self, limit_percent: float) -> list[str]:
        """Each way in which B is worse than A by more than the limit."""
        return list(self._regressions(limit_percent / 100 + _SLACK))

    def _regressions(self, limit: float) -> Iterator[str]:
        if self.ratio is None:
            yield "There is no site on which both succeeded."
        elif (fall := -self.ratio.change.value) > limit:
            yield f"The ratio fell by {fall:.1%}."
        successes = len(self.pairs) + len(self.lost)
        if len(self.lost) > limit * successes:
            yield (
                f"B failed on or lacks {len(self.lost):,} of the {counted(successes, 'site')} on "
                f"which A succeeded ({len(self.lost) / successes:.1%})."
            )
        for measure, (before, after, change) in self.scores.items():
            if measure.lower_is_better:
                # Against what was right in A, as a share of 0 would make any rise endless.
                if change.value > limit * (1 - before):
                    yield f"{measure.label} rose from {before:.1%} to {after:.1%}."
            elif -change.value > limit * before:
                yield f"{measure.label} fell by {-change.value / before:.1%} of what A kept."


def compare(paths: Sequence[Path]) -> tuple[list[Comparison], list[ToolRows]]:
    """Each later input against the first, and the first's tools that have no counterpart."""
    first, *later = (read_tools(path) for path in paths)
    if later:
        matches = [(a, b) for tools in later for b in tools for a in _counterparts(b, first)]
    else:
        matches = [(first[0], b) for b in first[1:]]
    if not matches:
        raise InputError("Give two runs or result files, or one run with several tools")
    met = {side for match in matches for side in match}
    return [_compare(a, b) for a, b in matches], [a for a in first if a not in met]


def _counterparts(b: ToolRows, first: list[ToolRows]) -> list[ToolRows]:
    return [a for a in first if a.name.casefold() == b.name.casefold()] or first


def _compare(a: ToolRows, b: ToolRows) -> Comparison:
    if a.encoding != b.encoding:
        raise InputError(
            f"Counts from different tokenizers are not comparable: {a.source} has "
            f"{quoted(a.encoding)}, and {b.source} has {quoted(b.encoding)}"
        )
    common_urls = sum(key in b.rows for key in a.rows)
    if a.rows and b.rows and not common_urls:
        raise InputError(f"{a.source} and {b.source} have no URL in common")
    pairs, lost = [], []
    # In order of URL, so that the intervals do not depend on the order of the files' rows.
    for key in sorted(key for key, row in a.rows.items() if row.succeeded):
        before, after = a.rows[key], b.rows.get(key)
        if after and after.succeeded:
            pairs.append((before, after))
        else:
            lost.append(before.url)
    gained = sum(row.succeeded for row in b.rows.values()) - len(pairs)
    return Comparison(a, b, common_urls, pairs, lost, gained, _ratio(pairs), dict(_scores(pairs)))


def _factor(pair: Pair) -> float:
    return pair[1].ratio / pair[0].ratio


def _ratio(pairs: list[Pair]) -> Shift | None:
    if not pairs:
        return None
    before, after = (bootstrap.geometric_mean([p[side].ratio for p in pairs]) for side in (0, 1))
    factor = bootstrap.geometric_mean(list(map(_factor, pairs)))
    return Shift(before.value, after.value, factor.through(lambda value: value - 1))


def _scores(pairs: list[Pair]) -> Iterator[tuple[Measure, Shift]]:
    for at, measure in enumerate(COMPARED):
        shares = ((a.scores[at], b.scores[at]) for a, b in pairs)
        if known := [(a, b) for a, b in shares if a is not None and b is not None]:
            before, after = (math.fsum(side) / len(known) for side in zip(*known, strict=True))
            yield measure, Shift(before, after, bootstrap.mean([b - a for a, b in known]))
