"""Ranking a table: which columns compare, on which sites, and in what order."""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from math import fsum, inf, isfinite, isnan
from operator import sub, truediv
from typing import TypeVar

from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.purposes import READ, Purpose
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.table.columns import CONTENT, Basis, Column, Outcome, Rows, Table, among
from wtb_async.reports.table.figures import Figures, known
from wtb_async.reports.table.needs import Need, Shortfall

T = TypeVar("T", bound=Hashable)

LEAST_COVERAGE = 0.8  # of a fixed list: what an entry must have run to be ranked on it

_FAR_AHEAD = 1.1
_FAR_MORE_KEPT = 0.1


@dataclass(eq=False)
class Standing:
    """How one column does."""

    column: Column
    measure: str
    own: Figures | None  # over all its successes in the group
    left_out: str | None = None  # why it cannot be held against the others
    net_rows: Rows = ()  # the sites behind its net ratio
    ratio_rows: Rows = ()  # and behind its plain ratio, which covers successes alone
    ranked: Figures | None = None  # over its successes among the ranking's sites
    shortfalls: list[Shortfall] = field(default_factory=list)
    _leads: dict["Standing", Estimate | None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.column.results.name

    @cached_property
    def net_ratio(self) -> Estimate | None:
        return _typical(self.column.net_ratios(self.measure, self.net_rows))

    @cached_property
    def ratio(self) -> Estimate | None:
        return _typical(self.column.ratios(self.ratio_rows))

    @cached_property
    def tokens_a_page(self) -> float | None:
        """What a reader pays on the ranked sites: the output, or the HTML where the tool failed."""
        column, won = self.column, Outcome.SUCCEEDED
        paid = known(
            (column.charged_tokens if column.outcomes[row] == won else column.page_tokens)[row]
            for row in self.net_rows
        )
        return fsum(paid) / len(paid) if paid else None

    def lead_over(self, other: "Standing") -> Estimate | None:
        """The factor by which its net ratio is ahead, paired site by site."""
        if other not in self._leads and other.net_rows:
            self._leads[other] = _typical(self._factors(other))
        return self._leads.get(other)

    def is_ahead_of(self, other: "Standing") -> bool:
        """By more than chance."""
        lead = self.lead_over(other)
        if lead is None or lead.low is not None:
            return bool(lead and lead.low and lead.low > 1)
        # On few sites a bootstrap says nothing. One on which the two are equal says nothing either.
        factors = self._factors(other)
        far_ahead = min((each for each in factors if each != 1), default=1) >= _FAR_AHEAD
        kept = (each.column.scores(self.measure, self.net_rows) for each in (self, other))
        keeps_far_more = min(known(map(sub, *kept)), default=0) >= _FAR_MORE_KEPT
        return (
            far_ahead or (keeps_far_more and min(factors) >= 1) or bootstrap.is_above_one(factors)
        )

    def _factors(self, other: "Standing") -> Sequence[float]:
        sides = (each.column.net_ratios(self.measure, self.net_rows) for each in (self, other))
        return known(map(truediv, *sides))


@dataclass(frozen=True)
class Ranking:
    purpose: Purpose
    measure: str  # the purpose's, or content kept where the measures are too old to have it
    group: str | None
    needs: Sequence[Need]
    basis: Basis
    rows: Rows  # the sites that it rests on
    standings: list[Standing]  # best first

    @property
    def has_net_ratio(self) -> bool:
        """Without one, as in a run of 1.0.0, it goes by the plain ratio."""
        return self.basis.measures_version >= READ.since

    @cached_property
    def goes_by_cost(self) -> bool:
        """Whether a need bears on these pages. Without one, the cheapest tool would be a cheat."""
        return any(
            each.shortfalls or known(each.column.scores(need.measure.name, each.net_rows))
            for need in self.needs
            for each in self.standings
        )

    def figure(self, each: Standing) -> Estimate | None:
        return each.net_ratio if self.has_net_ratio else each.ratio

    def place(self, each: Standing) -> int | None:
        """From 1. Equals share a place."""
        merits = [self.merit(other)[:2] for other in self.standings]
        return merits.index(self.merit(each)[:2]) + 1 if self.figure(each) else None

    def merit(self, each: Standing) -> tuple[float, ...]:
        """Those that meet the needs come first, by cost. Of two equals, that which kept more."""
        meets = self.goes_by_cost and each.net_rows and not each.shortfalls
        is_old = each.column.basis.measures_version < READ.since
        figures = self.figure(each), each.ratio if is_old else None
        kept = each.ranked.points.kept if each.ranked else None
        cost = (each.tokens_a_page or 0) if meets else inf
        return -cost, *(figure.value if figure else 0 for figure in figures), kept or 0

    def behind(self, each: Standing) -> Standing | None:
        return next(iter(self.standings[self.standings.index(each) + 1 :]), None)

    def lead(self, each: Standing) -> Estimate | None:
        """Over the one that ranks next."""
        return each.lead_over(rival) if (rival := self.behind(each)) else None

    def level_with_first(self) -> list[Standing]:
        """The others whose net ratio may be as good as the first's."""
        first, *others = self.standings
        rivals = others if first.net_rows and not self.goes_by_cost else []
        return [each for each in rivals if each.net_rows and not first.is_ahead_of(each)]

    def shortfall(self, each: Standing, need: Need) -> Shortfall | None:
        """A failure keeps nothing, on a page where another tool shows that there was something."""
        name, column = need.measure.name, each.column
        scores = known(column.scores(name, each.net_rows))
        failed = [row for row in each.net_rows if column.outcomes[row] != Outcome.SUCCEEDED]
        if name != READ.measure:
            others = zip(*(at.column.scores(name, failed) for at in self.standings), strict=True)
            failed = list(compress(failed, (not all(map(isnan, page)) for page in others)))
        failures = 0 if need.measure.lower_is_better else len(failed)
        if not scores and not failures:
            return None
        share = fsum(scores) / (len(scores) + failures)
        return None if need.is_met_by(share) else Shortfall(need, share, failures)

    def cheapest(self, need: Need) -> Standing | None:
        meet = (each for each in self.standings if each.ranked and each.net_rows)
        meet = (each for each in meet if not self.shortfall(each, need))
        return min(meet, key=lambda each: each.tokens_a_page or 0, default=None)


def rank(
    table: Table,
    purpose: Purpose = READ,
    group: str | None = None,
    needs: Sequence[Need] = (),
    *,
    sites: Rows | None = None,
    alone: bool = False,
) -> Ranking:
    """By the net ratio that charges the purpose's measure, after those that meet the `needs`.

    It covers those of `sites`, or of all, that are in `group`. A site must count for every ranked
    column, unless each is taken `alone`: no figure of one then depends on another.
    """
    basis = _commonest_basis(table.columns)
    measure = purpose.measure if basis.measures_version >= READ.since else CONTENT
    rows = table.rows if sites is None else sites
    scope = table.rows if group is None else table.groups.get(group, ())
    if group is not None:
        rows = scope if len(rows) == len(table.rows) else sorted(set(rows).intersection(scope))
    standings = [Standing(column, measure, None) for column in table.columns]
    inside = list(_comparable(standings, rows, alone=alone))
    scored = list(_scored(inside, basis, purpose, rows, alone=alone))
    for together in [[each] for each in inside] if alone else [inside]:
        _share_ratio_rows(together, rows)
        _share_net_rows([each for each in together if each in scored], rows, alone=alone)
    has_net_ratio = basis.measures_version >= READ.since
    behind = {each: each.net_rows if has_net_ratio else each.ratio_rows for each in standings}
    for each, found in behind.items():
        own, ranked = (_figures(each.column, among, measure) for among in (scope, found))
        each.own, each.ranked = own, own if own and ranked and own.sites == ranked.sites else ranked
    rows = rows if alone else max(behind.values(), key=len)
    ranking = Ranking(purpose, measure, group, needs, basis, rows, standings)
    for each in standings:
        each.shortfalls = [lack for need in needs if (lack := ranking.shortfall(each, need))]
    standings[:] = sorted(standings, key=ranking.merit, reverse=True)  # `merit` reads the list
    return ranking


def commonest_list(table: Table) -> Rows:
    """The list of sites that most inputs ran, the longer one winning a tie."""
    lists = _inputs_with(table.columns, Column.planned)
    chosen = max(lists, key=lambda sites: (lists[sites], sites.count(1)))
    return array("I", compress(table.rows, chosen))


def _inputs_with(columns: Sequence[Column], trait: Callable[[Column], T]) -> Counter[T]:
    """A run has one vote, however many tools it has."""
    return Counter(
        found for _, found in dict.fromkeys((c.results.source, trait(c)) for c in columns)
    )


def _commonest_basis(columns: Sequence[Column]) -> Basis:
    bases = _inputs_with(columns, lambda column: column.basis)

    def merit(basis: Basis) -> tuple[int, ...]:
        version = basis.measures_version
        is_plain = basis == Basis(PROTOCOL_ENCODING, version)
        return READ.since <= version <= MEASURES_VERSION, bases[basis], is_plain, version

    return max(bases, key=merit)


def _comparable(standings: list[Standing], rows: Rows, *, alone: bool) -> Iterator[Standing]:
    """Those whose counts can be compared. It tells the others why they are left out."""
    done = {each: len(each.column.measured(rows)) for each in standings}
    most = max(done.values())
    # A tool that stopped early would shrink the ranking to the few sites that it reached.
    any_finished = any(each.column.results.finished and done[each] == most for each in done)
    for each in standings:
        if not each.column.results.finished and (alone or (any_finished and done[each] < most)):
            each.left_out = "It is unfinished."
        elif done[each] < (LEAST_COVERAGE * len(rows) if alone else most / 2):
            each.left_out = f"It has only {done[each]:,} of the {len(rows):,} sites."
        else:
            yield each


def _scored(
    standings: list[Standing], basis: Basis, purpose: Purpose, rows: Rows, *, alone: bool
) -> Iterator[Standing]:
    """Those whose scores can be compared too."""
    counts = {each: len(each.column.scored(rows)) for each in standings}
    most = max((counts[each] for each in standings if each.column.basis == basis), default=0)
    for each in standings:
        own = each.column.basis
        if own.measures_version < READ.since:
            continue
        if own != basis:
            each.left_out = f"It was scored {own.difference(basis)}, unlike the ranked runs."
        elif own.measures_version < purpose.since:
            each.left_out = f"It needs `wtb-async rescore` to be ranked for {purpose.activity}."
        elif counts[each] < (len(rows) * 2 / 3 if alone else most / 2):
            each.left_out = f"It has a score for only {counts[each]:,} of the {len(rows):,} sites."
        else:
            yield each


def _share_ratio_rows(standings: list[Standing], rows: Rows) -> None:
    # One that has no success would leave no site.
    sharing = [each for each in standings if each.column.successes(rows)]
    for each in sharing:
        rows = each.column.successes(rows)
    for each in sharing:
        each.ratio_rows = rows


def _share_net_rows(standings: list[Standing], rows: Rows, *, alone: bool) -> None:
    for each in standings:
        rows = rows if alone else each.column.measured(rows)
        rows = among(
            rows, compress(rows, map(isfinite, each.column.net_ratios(each.measure, rows)))
        )
    # Failures alone do not show that any page has controls or facts.
    if any(each.measure == READ.measure or each.column.successes(rows) for each in standings):
        for each in standings:
            each.net_rows = rows


def _figures(column: Column, rows: Rows, measure: str) -> Figures | None:
    return Figures(column, found, measure) if (found := column.successes(rows)) else None


def _typical(ratios: Sequence[float]) -> Estimate | None:
    return bootstrap.geometric_mean(ratios) if ratios else None
