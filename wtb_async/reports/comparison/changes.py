"""What changed from one tool's results, A, to another's, B."""

import heapq
from array import array
from collections.abc import Iterator, Sequence
from math import fsum, isnan, log
from operator import sub, truediv
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES, Measure
from wtb_async.records.purposes import Purpose
from wtb_async.records.session import Loss, Session
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.failures import reason_with_error
from wtb_async.reports.table.columns import FIDELITY, Column, Outcome, Rows, Table
from wtb_async.reports.table.inputs import Results, read_results
from wtb_async.reports.table.ranking import rank
from wtb_async.reports.wording import counted
from wtb_async.sources.urls import quoted

MAX_LISTED = 5000  # lost sites, and damaged pages; all of them are counted
DAMAGE = 0.25  # the share of its fidelity that a page may lose
SLACK = 1e-9  # rounding in the last bits must not tip a fall of exactly a limit over it
_MOVERS = 10


class Shift(NamedTuple):
    before: float
    after: float
    change: Estimate  # relative for a ratio, and the difference for a share
    sites: int
    worst_url: str | None = None  # of the page on which a share fell most


class DamagedPage(NamedTuple):
    url: str
    fell: dict[Measure, tuple[float, float]]  # the kept shares, fidelity first
    lost: list[Loss]


def compare(paths: Sequence[Path], purpose: Purpose) -> tuple[list["Comparison"], list[Results]]:
    """Each later input against the first, and the first's tools that have no counterpart."""
    first, *later = (read_results(path) for path in paths)
    if later:
        matches = [(a, b) for tools in later for b in tools for a in _counterparts(b, first)]
    else:
        matches = [(first[0], b) for b in first[1:]]
    if not matches:
        raise InputError("Give two runs or result files, or one run with several tools")
    met = {side for match in matches for side in match}
    return [Comparison(a, b, purpose) for a, b in matches], [a for a in first if a not in met]


def _counterparts(b: Results, first: list[Results]) -> list[Results]:
    return [a for a in first if a.name.casefold() == b.name.casefold()] or first


class Comparison:
    """It keeps no part of its table, so that memory does not grow with the tools."""

    def __init__(self, old: Results, new: Results, purpose: Purpose) -> None:
        if old.encoding != new.encoding:
            raise InputError(
                f"Counts from different tokenizers are not comparable: {old.source} has "
                f"{quoted(old.encoding)}, and {new.source} has {quoted(new.encoding)}"
            )
        self.a, self.b, table = old, new, Table.joined([old, new])
        a, b = table.columns
        common = b.measured(a.measured(table.rows))
        self.urls, self.common_urls = [len(c.measured(table.rows)) for c in (a, b)], len(common)
        if all(self.urls) and not common:
            raise InputError(f"{old.source} and {new.source} have no URL in common")
        standings = rank(table, purpose, sites=common).standings
        before, after = sorted(standings, key=lambda each: each.column is b)
        pairs = b.successes(a.successes(common))
        self.pairs = len(pairs)  # the sites on which both succeeded
        self.gained = len(b.successes(table.rows)) - len(pairs)
        lost = [row for row in a.successes(table.rows) if b.outcomes[row] != Outcome.SUCCEEDED]
        self.lost_count, self.lost = len(lost), list(_lost_sites(a, b, lost[:MAX_LISTED]))
        factors = array("d", map(truediv, b.ratios(pairs), a.ratios(pairs)))
        lead = bootstrap.geometric_mean(factors) if pairs else None
        self.ratio = _shift(before.ratio, after.ratio, lead, len(pairs))
        lead = after.lead_over(before)
        self.net_ratio = _shift(before.net_ratio, after.net_ratio, lead, len(after.net_rows))
        self.movers = list(_movers(a, b, pairs, factors))

        self.measures_version = (a.basis == b.basis and a.basis.measures_version) or None
        scored = b.scored(a.scored(pairs)) if self.measures_version else ()
        self.why_unscored = _why_unscored(a, b, len(pairs), len(scored))
        self.scores = dict(_score_shifts(a, b, scored))
        judged = _on_both_sides(a, b, FIDELITY, scored)
        same = array(
            "I", (row for row in judged if a.html_digests[row] == b.html_digests[row] != 0)
        )
        self.same_html, self.other_html = len(same), len(judged) - len(same)
        shares = zip(a.scores(FIDELITY, same), b.scores(FIDELITY, same), same, strict=True)
        damaged = [(y - x, row) for x, y, row in shares if x - y > x * (DAMAGE + SLACK)]
        worst = [row for _, row in heapq.nsmallest(MAX_LISTED, damaged)]
        self.damaged_count = len(damaged)
        self.damaged = list(map(_damaged_page, a.sessions(worst), b.sessions(worst)))


def _shift(
    before: Estimate | None, after: Estimate | None, lead: Estimate | None, sites: int
) -> Shift | None:
    if before and after and lead:
        return Shift(before.value, after.value, lead.through(lambda factor: factor - 1), sites)
    return None


def _why_unscored(a: Column, b: Column, pairs: int, scored: int) -> str | None:
    """Ends a sentence about scores that were left out. None if none was."""
    if scored == pairs:
        return None
    if not (a.basis.measures_version and b.basis.measures_version):
        return "because a result file holds no scores; only run folders do"
    never = "Scores of two versions are never averaged or compared"
    if a.basis == b.basis:
        return f"on {pairs - scored:,} of {counted(pairs, 'site')} with older measures. {never}"
    old, new = a.basis.difference(b.basis), b.basis.difference(a.basis)
    return f"because A was scored {old}, and B {new}. {never}"


def _on_both_sides(a: Column, b: Column, measure: str, rows: Rows) -> Rows:
    """The rows that have this score in both columns."""
    sums = map(sub, a.scores(measure, rows), b.scores(measure, rows))
    return array("I", (row for row, both in zip(rows, sums, strict=True) if not isnan(both)))


def _score_shifts(a: Column, b: Column, scored: Rows) -> Iterator[tuple[Measure, Shift]]:
    for measure in MEASURES:
        if rows := _on_both_sides(a, b, measure.name, scored):
            before, after = a.scores(measure.name, rows), b.scores(measure.name, rows)
            changes = array("d", map(sub, after, before))
            least, row = min(zip(changes, rows, strict=True))
            worst_url = next(a.sessions([row])).url if least < 0 else None
            # In order, so that the interval does not depend on the order of a list's sites.
            change, sites = bootstrap.mean(bootstrap.in_order(changes)), len(rows)
            yield (
                measure,
                Shift(fsum(before) / sites, fsum(after) / sites, change, sites, worst_url),
            )


def _movers(
    a: Column, b: Column, pairs: Rows, factors: Sequence[float]
) -> Iterator[tuple[str, float, float]]:
    """The sites whose ratio moved most: the URL, and the ratio in A and in B."""
    moved = ((-abs(log(by)), row) for by, row in zip(factors, pairs, strict=True) if by != 1)
    most = [row for _, row in heapq.nsmallest(_MOVERS, moved)]
    return zip((each.url for each in a.sessions(most)), a.ratios(most), b.ratios(most), strict=True)


def _lost_sites(a: Column, b: Column, rows: Rows) -> Iterator[tuple[str, str]]:
    """The URL, and why B has no success there."""
    for row, session in zip(rows, a.sessions(rows), strict=True):
        failure = next((each.failure for each in b.sessions([row])), None)
        yield session.url, reason_with_error(failure) if failure else "B has no row for it"


def _damaged_page(old: Session, new: Session) -> DamagedPage:
    measures = sorted(MEASURES, key=lambda each: each.name != FIDELITY)
    shares = ((each, old.scores[each.name], new.scores[each.name]) for each in measures)
    fell = {
        measure: (before, after)
        for measure, before, after in shares
        if before is not None and after is not None and after < before
        if not measure.lower_is_better
    }
    # The journal keeps only a few losses, and A may have lost the same few.
    lost = [loss for loss in new.lost if loss not in old.lost] or list(new.lost)
    return DamagedPage(old.url, fell, lost)
