"""What changed from one tool's results, A, to another's, B."""

import heapq
from array import array
from collections.abc import Iterable, Iterator, Sequence
from math import fsum, isnan, log
from operator import itemgetter, neg, sub, truediv
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES, Measure
from wtb_async.records.purposes import READ, Purpose, concerns
from wtb_async.records.session import Loss, Session
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.failures import reason_with_error
from wtb_async.reports.table.columns import Column, Outcome, Rows, Table
from wtb_async.reports.table.inputs import Results, RunResults, read_results
from wtb_async.reports.table.needs import SLACK
from wtb_async.reports.table.ranking import rank
from wtb_async.reports.wording import counted
from wtb_async.sources.urls import quoted

MAX_LISTED = 5000  # lost sites, and damaged pages; all of them are counted
DAMAGE = 0.25  # the share of what it kept that a page may lose

_MOVERS = 10
_WORST = 3


class Fall(NamedTuple):
    """A page on which a figure got worse."""

    old: Session
    new: Session
    before: float
    after: float


class Shift(NamedTuple):
    before: float
    after: float
    change: Estimate  # relative for a ratio, and the difference for a share
    sites: int
    worst: list[Fall]


def compare(
    paths: Sequence[Path], purpose: Purpose, damage: float
) -> tuple[list["Comparison"], list[Results]]:
    """Each later input against the first, and the first's tools that have no counterpart."""
    first, *later = (read_results(path) for path in paths)
    if later:
        matches = [(a, b) for tools in later for b in tools for a in _counterparts(b, first)]
    else:
        matches = [(first[0], b) for b in first[1:]]
    if not matches:
        raise InputError("Give two runs or result files, or one run with several tools")
    met = {side for match in matches for side in match}
    unmatched = [a for a in first if a not in met]
    return [Comparison(a, b, purpose, damage) for a, b in matches], unmatched


def _counterparts(b: Results, first: list[Results]) -> list[Results]:
    return [a for a in first if a.name.casefold() == b.name.casefold()] or first


class Comparison:
    """It keeps no part of its table, so that memory does not grow with the tools."""

    def __init__(self, old: Results, new: Results, purpose: Purpose, damage: float) -> None:
        self.a, self.b, self.purpose, self.damage = old, new, purpose, damage
        table = Table.joined([old, new])
        a, b = table.columns
        _refuse_the_unlike(a, b, purpose)
        common = b.measured(a.measured(table.rows))
        self.urls, self.common_urls = [len(c.measured(table.rows)) for c in (a, b)], len(common)
        if all(self.urls) and not common:
            raise InputError(f"{old.source} and {new.source} have no URL in common")
        pairs = b.successes(a.successes(common))
        self.pairs = len(pairs)  # the sites on which both succeeded
        self.gained = len(b.successes(table.rows)) - len(pairs)
        lost = [row for row in a.successes(table.rows) if b.outcomes[row] != Outcome.SUCCEEDED]
        self.lost_count, self.lost = len(lost), list(_lost_sites(a, b, lost[:MAX_LISTED]))

        standings = rank(table, purpose, sites=common).standings
        rows = min((each.net_rows for each in standings), key=len)
        nets = [each.net_ratios(purpose.measure, rows) for each in (a, b)]
        self.net_ratio = _ratio_shift(a, b, rows, *nets)
        self.ratio = _ratio_shift(a, b, pairs, a.ratios(pairs), b.ratios(pairs))
        self.movers = list(_movers(a, b, pairs))

        self.measures_version = (a.basis == b.basis and a.basis.measures_version) or None
        scored = b.scored(a.scored(pairs)) if self.measures_version else ()
        self.why_unscored = _why_unscored(a, b, len(pairs), len(scored))
        self.scores = dict(_score_shifts(a, b, scored))
        judged = _on_both_sides(a, b, purpose.measure, scored)
        same = array("I", (at for at in judged if a.html_digests[at] == b.html_digests[at] != 0))
        self.is_measured = bool(judged)  # whether any page shows how the purpose fared
        self.same_html, self.other_html = len(same), len(judged) - len(same)
        before, after = a.scores(purpose.measure, same), b.scores(purpose.measure, same)
        harms = array("d", map(sub, before, after))
        for at, harm in enumerate(harms):
            harms[at] = harm if harm > before[at] * (damage + SLACK) else 0
        self.damaged_count = len(harms) - harms.count(0)
        self.damaged = _falls(a, b, zip(harms, same, before, after, strict=True), MAX_LISTED)

    @property
    def damage_words(self) -> str:
        what = "the fidelity" if self.purpose is READ else self.purpose.subject
        return f"more than {self.damage * 100:g}% of {what}"

    def fell_with(self, page: Fall) -> dict[Measure, tuple[float, float]]:
        """The purpose's shares that fell on a damaged page, its own measure first."""
        names = self.purpose.measure, *self.purpose.parts
        measures = (each for name in names for each in MEASURES if each.name == name)
        shares = ((at, page.old.scores[at.name], page.new.scores[at.name]) for at in measures)
        return {at: (a, b) for at, a, b in shares if a is not None and b is not None and b < a}

    def lost_on(self, page: Fall) -> list[Loss]:
        lost = [each for each in page.new.lost if concerns(self.purpose, each.kind)]
        # The journal keeps only a few losses, and A may have lost the same few.
        return [each for each in lost if each not in page.old.lost] or lost


def _refuse_the_unlike(a: Column, b: Column, purpose: Purpose) -> None:
    old, new = a.results, b.results
    if old.encoding != new.encoding:
        raise InputError(
            f"Counts from different tokenizers are not comparable: {old.source} has "
            f"{quoted(old.encoding)}, and {new.source} has {quoted(new.encoding)}"
        )
    both_are_runs = isinstance(old, RunResults) and isinstance(new, RunResults)
    if both_are_runs and (old.truth, old.budget) != (new.truth, new.budget):
        raise InputError(
            f"Runs under different truths or budgets are not compared: {old.source} was scored "
            f"{a.basis.difference(b.basis)}, and {new.source} {b.basis.difference(a.basis)}. "
            "`wtb-async rescore` can score one as the other."
        )
    for each in (a, b) if purpose is not READ else ():
        if each.basis.measures_version < purpose.since:
            raise InputError(
                f"{each.results.source} has no scores for {purpose.activity}. Give a run's folder, "
                "after `wtb-async rescore` if its measures are old."
            )


def _falls(
    a: Column, b: Column, pages: Iterable[tuple[float, int, float, float]], count: int
) -> list[Fall]:
    """The worst of `pages`, each of which is how much worse it got, its row and its two figures."""
    worst = heapq.nlargest(count, (page for page in pages if page[0] > 0), key=itemgetter(0))
    olds, news = (side.sessions([page[1] for page in worst]) for side in (a, b))
    return [Fall(old, new, *at[2:]) for old, new, at in zip(olds, news, worst, strict=True)]


def _ratio_shift(
    a: Column, b: Column, rows: Rows, before: Sequence[float], after: Sequence[float]
) -> Shift | None:
    if not rows:
        return None
    factors = array("d", map(truediv, after, before))
    change = bootstrap.geometric_mean(factors).through(lambda factor: factor - 1)
    worst = _falls(a, b, zip((1 - by for by in factors), rows, before, after, strict=True), _WORST)
    return Shift(geometric_mean(before), geometric_mean(after), change, len(rows), worst)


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
    why = f"because A was scored {old}, and B {new}"
    return why if a.basis.rendered != b.basis.rendered else f"{why}. {never}"


def _on_both_sides(a: Column, b: Column, measure: str, rows: Rows) -> Rows:
    """The rows that have this score in both columns."""
    sums = map(sub, a.scores(measure, rows), b.scores(measure, rows))
    return array("I", (row for row, both in zip(rows, sums, strict=True) if not isnan(both)))


def _score_shifts(a: Column, b: Column, scored: Rows) -> Iterator[tuple[Measure, Shift]]:
    for measure in MEASURES:
        if rows := _on_both_sides(a, b, measure.name, scored):
            before, after = a.scores(measure.name, rows), b.scores(measure.name, rows)
            changes, sites = array("d", map(sub, after, before)), len(rows)
            harms = changes if measure.lower_is_better else map(neg, changes)
            worst = _falls(a, b, zip(harms, rows, before, after, strict=True), _WORST)
            # In order, so that the interval does not depend on the order of a list's sites.
            change = bootstrap.mean(bootstrap.in_order(changes))
            yield measure, Shift(fsum(before) / sites, fsum(after) / sites, change, sites, worst)


def _movers(a: Column, b: Column, pairs: Rows) -> Iterator[tuple[str, float, float]]:
    """The sites whose ratio moved most: the URL, and the ratio in A and in B."""
    before, after = a.ratios(pairs), b.ratios(pairs)
    moves = (abs(log(by)) for by in map(truediv, after, before))
    for each in _falls(a, b, zip(moves, pairs, before, after, strict=True), _MOVERS):
        yield each.old.url, each.before, each.after


def _lost_sites(a: Column, b: Column, rows: Rows) -> Iterator[tuple[str, str]]:
    """The URL, and why B has no success there."""
    for row, session in zip(rows, a.sessions(rows), strict=True):
        failure = next((each.failure for each in b.sessions([row])), None)
        yield session.url, reason_with_error(failure) if failure else "B has no row for it"
