"""What changed from one tool's results, A, to another's, B."""

import heapq
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from operator import sub
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES, Measure
from wtb_async.records.session import Loss
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.comparison.columns import ABSENT, Columns, by_site
from wtb_async.reports.comparison.inputs import Outcome, Results, SiteRow, read_results
from wtb_async.reports.ranking import FIDELITY, paired_lead
from wtb_async.sources.urls import quoted

MAX_LISTED = 5000  # lost sites, and damaged pages; all of them are counted
DAMAGE = 0.25  # the share of its fidelity that a page may lose
SLACK = 1e-9  # rounding in the last bits must not tip a fall of exactly a limit over it
_MOVERS = 10


class Shift(NamedTuple):
    before: float
    after: float
    change: Estimate
    sites: int
    worst_url: str | None = None  # of the page on which a share fell most


class Compared(NamedTuple):
    """What is said of one side."""

    results: Results
    urls: int
    notes: list[str]


class Mover(NamedTuple):
    url: str
    before: float
    after: float


class LostSite(NamedTuple):
    url: str
    reason: str


class DamagedPage(NamedTuple):
    url: str
    before: float  # its fidelity
    after: float
    fell: dict[Measure, tuple[float, float]]  # the kept shares that fell with it
    lost: list[Loss]


@dataclass(frozen=True)
class Comparison:
    a: Compared
    b: Compared
    common_urls: int
    pairs: int  # the sites on which both succeeded
    gained: int
    lost_count: int  # A succeeded; B failed or has no row
    lost: list[LostSite]
    ratio: Shift | None  # geometric means; the change is relative
    net_ratio: Shift | None
    movers: list[Mover]
    versions: Counter[tuple[int, int]]  # pairs by A's and B's measures; 0 is a result file's
    measures_version: int | None  # the newest that scored both sides of a pair
    scores: dict[Measure, Shift]  # means under that version; the change is their difference
    same_html: int  # pairs with a fidelity and the same HTML on both sides
    other_html: int
    damaged_count: int  # of `same_html`
    damaged: list[DamagedPage]  # worst first


def compare(paths: Sequence[Path]) -> tuple[list[Comparison], list[Results]]:
    """Each later input against the first, and the first's tools that have no counterpart."""
    first, *later = (read_results(path) for path in paths)
    if later:
        matches = [(a, b) for tools in later for b in tools for a in _counterparts(b, first)]
    else:
        matches = [(first[0], b) for b in first[1:]]
    if not matches:
        raise InputError("Give two runs or result files, or one run with several tools")
    met = {side for match in matches for side in match}
    columns = lru_cache(maxsize=2)(Columns)  # so that memory does not grow with the tools
    found = [_compare(columns(a), columns(b)) for a, b in matches]
    return found, [a for a in first if a not in met]


def _counterparts(b: Results, first: list[Results]) -> list[Results]:
    return [a for a in first if a.name.casefold() == b.name.casefold()] or first


class _Pairs:
    """Some sites, as their positions in A and in B."""

    def __init__(self, positions: Iterable[tuple[int, int]] = ()) -> None:
        self.a, self.b = array("i"), array("i")
        for at_a, at_b in positions:
            self.add(at_a, at_b)

    def add(self, at_a: int, at_b: int) -> None:
        self.a.append(at_a)
        self.b.append(at_b)

    def __len__(self) -> int:
        return len(self.a)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.a, self.b, strict=True)

    def known(self, a: Sequence[float], b: Sequence[float]) -> list[Sequence[float]]:
        """The values of two columns, at the sites where neither is NaN."""
        both = bytes(not math.isnan(a[at_a] + b[at_b]) for at_a, at_b in self)
        sides = (a, self.a), (b, self.b)
        return [array("d", map(column.__getitem__, compress(at, both))) for column, at in sides]


def _compare(a: Columns, b: Columns) -> Comparison:
    if a.results.encoding != b.results.encoding:
        raise InputError(
            f"Counts from different tokenizers are not comparable: {a.results.source} has "
            f"{quoted(a.results.encoding)}, and {b.results.source} has {quoted(b.results.encoding)}"
        )
    common, pairs, lost, gained = _join(a, b)
    if a and b and not common:
        raise InputError(f"{a.results.source} and {b.results.source} have no URL in common")
    versions = Counter((a.measures_versions[i], b.measures_versions[j]) for i, j in pairs)
    version = max((old for old, new in versions if old and old == new), default=None)
    if a.results.rendered != b.results.rendered:
        version = None
    alike = _Pairs(
        (i, j) for i, j in common if a.measures_versions[i] == b.measures_versions[j] == version
    )
    scored = _Pairs((i, j) for i, j in alike if a.outcomes[i] == b.outcomes[j] == Outcome.SUCCEEDED)
    before, after = a.scores[FIDELITY], b.scores[FIDELITY]
    judged = _Pairs((i, j) for i, j in scored if not math.isnan(before[i] + after[j]))
    same = _Pairs((i, j) for i, j in judged if a.html_digests[i] == b.html_digests[j] != 0)
    damaged = _Pairs((i, j) for i, j in same if before[i] - after[j] > before[i] * (DAMAGE + SLACK))
    worst = heapq.nsmallest(MAX_LISTED, damaged, key=lambda at: after[at[1]] - before[at[0]])
    return Comparison(
        a=Compared(a.results, len(a), a.notes),
        b=Compared(b.results, len(b), b.notes),
        common_urls=len(common),
        pairs=len(pairs),
        gained=gained,
        lost_count=len(lost),
        lost=list(_lost_sites(a, b, _Pairs(heapq.nsmallest(MAX_LISTED, lost)))),
        ratio=_ratio_shift(*pairs.known(a.ratios, b.ratios)),
        net_ratio=_ratio_shift(*alike.known(a.net_ratios, b.net_ratios)),
        movers=list(_movers(a, b, pairs)),
        versions=versions,
        measures_version=version,
        scores=dict(_score_shifts(a, b, scored)),
        same_html=len(same),
        other_html=len(judged) - len(same),
        damaged_count=len(damaged),
        damaged=list(map(_damaged_page, a.rows(i for i, _ in worst), b.rows(j for _, j in worst))),
    )


def _join(a: Columns, b: Columns) -> tuple[_Pairs, _Pairs, _Pairs, int]:
    """The sites that both have, that both succeeded on and that only A did, and how many only B."""
    common, pairs, lost, gained = _Pairs(), _Pairs(), _Pairs(), 0
    for at_a, at_b in by_site([a, b]):
        if ABSENT not in (at_a, at_b):
            common.add(at_a, at_b)
        if a.outcome(at_a) is Outcome.SUCCEEDED:
            (pairs if b.outcome(at_b) is Outcome.SUCCEEDED else lost).add(at_a, at_b)
        else:
            gained += b.outcome(at_b) is Outcome.SUCCEEDED
    return common, pairs, lost, gained


def _ratio_shift(before: Sequence[float], after: Sequence[float]) -> Shift | None:
    if not (lead := paired_lead(after, before)):
        return None
    change = lead.through(lambda factor: factor - 1)
    return Shift(geometric_mean(before), geometric_mean(after), change, len(before))


def _score_shifts(a: Columns, b: Columns, pairs: _Pairs) -> Iterator[tuple[Measure, Shift]]:
    for measure in MEASURES:
        of_a, of_b = a.scores[measure.name], b.scores[measure.name]
        before, after = pairs.known(of_a, of_b)
        if sites := len(before):
            old, new = (math.fsum(side) / sites for side in (before, after))
            changes = array("d", map(sub, after, before))
            least, worst_url = min(changes), None
            if least < 0:
                worst_url = next(a.rows(i for i, j in pairs if of_b[j] - of_a[i] == least)).url
            yield measure, Shift(old, new, bootstrap.mean(changes), sites, worst_url)


def _movers(a: Columns, b: Columns, pairs: _Pairs) -> Iterator[Mover]:
    moved = ((i, j) for i, j in pairs if a.ratios[i] != b.ratios[j])
    most = heapq.nlargest(
        _MOVERS, moved, key=lambda at: abs(math.log(b.ratios[at[1]] / a.ratios[at[0]]))
    )
    for row, (i, j) in zip(a.rows(i for i, _ in most), most, strict=True):
        yield Mover(row.url, a.ratios[i], b.ratios[j])


def _lost_sites(a: Columns, b: Columns, lost: _Pairs) -> Iterator[LostSite]:
    failures = b.rows(at for at in lost.b if at != ABSENT)
    for row, at in zip(a.rows(lost.a), lost.b, strict=True):
        yield LostSite(row.url, "B has no row for it" if at == ABSENT else next(failures).reason)


def _damaged_page(old: SiteRow, new: SiteRow) -> DamagedPage:
    shares = {each: (old.scores[each.name], new.scores[each.name]) for each in MEASURES}
    fell = {
        measure: (before, after)
        for measure, (before, after) in shares.items()
        if measure.name != FIDELITY and not measure.lower_is_better
        if before is not None and after is not None and after < before
    }
    # The journal keeps only a few losses, and A may have lost the same few.
    lost = [loss for loss in new.lost if loss not in old.lost] or list(new.lost)
    return DamagedPage(old.url, old.scores[FIDELITY] or 0, new.scores[FIDELITY] or 0, fell, lost)
