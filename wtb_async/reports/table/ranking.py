"""Ranking a table: which columns compare, on which sites, and in what order."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from math import isfinite
from operator import truediv

from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports.bootstrap import Estimate, geometric_mean
from wtb_async.reports.table.columns import (
    CONTENT,
    FIDELITY,
    FIRST_VERSION_WITH_FIDELITY,
    Basis,
    Column,
    Rows,
    Table,
)
from wtb_async.reports.table.figures import Figures, known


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

    def lead_over(self, other: "Standing") -> Estimate | None:
        """The factor by which its net ratio is ahead, paired site by site."""
        if other not in self._leads and other.net_rows:
            sides = (each.column.net_ratios(self.measure, self.net_rows) for each in (self, other))
            self._leads[other] = _typical(known(map(truediv, *sides)))
        return self._leads.get(other)


@dataclass(frozen=True)
class Ranking:
    measure: str
    group: str | None
    basis: Basis
    rows: Rows  # the sites that it rests on
    has_net_ratio: bool  # without one, as in a run of 1.0.0, it goes by the plain ratio
    standings: list[Standing]  # best first

    def figure(self, each: Standing) -> Estimate | None:
        """What it is ranked by."""
        return each.net_ratio if self.has_net_ratio else each.ratio

    def place(self, each: Standing) -> int | None:
        """From 1. Equals share a place."""
        values = [(figure := self.figure(other)) and figure.value for other in self.standings]
        return values.index(own.value) + 1 if (own := self.figure(each)) else None

    def behind(self, each: Standing) -> Standing | None:
        return next(iter(self.standings[self.standings.index(each) + 1 :]), None)

    def lead(self, each: Standing) -> Estimate | None:
        """Over the one that ranks next."""
        return each.lead_over(rival) if (rival := self.behind(each)) else None


def rank(
    table: Table, measure: str = FIDELITY, group: str | None = None, sites: Rows | None = None
) -> Ranking:
    """By the net ratio that charges `measure`, on the sites that count for every ranked column.

    These are taken from `sites`, by default the list that most columns ran, and from `group`.
    """
    basis = _commonest_basis(table.columns)
    is_scored = basis.measures_version >= FIRST_VERSION_WITH_FIDELITY
    measure = measure if is_scored else CONTENT
    rows = commonest_list(table) if sites is None else sites
    scope: Rows = table.rows
    if group is not None:
        scope = table.groups.get(group, ())
        rows = scope if len(rows) == len(table.rows) else sorted(set(rows).intersection(scope))
    standings = [Standing(c, measure, _figures(c, scope, measure)) for c in table.columns]
    inside = _comparable(standings, basis, rows)
    _share_ratio_rows(inside, rows)
    if is_scored:
        _share_net_rows([each for each in inside if each.column.basis == basis], rows)
    net_rows = max((each.net_rows for each in standings), key=len)
    for each in inside:
        own, found = each.own, each.net_rows if net_rows else each.ratio_rows
        ranked = _figures(each.column, found, measure)
        each.ranked = own if own and ranked and own.sites == ranked.sites else ranked
    rows = net_rows or max((each.ratio_rows for each in standings), key=len)
    standings.sort(key=_merit, reverse=True)
    return Ranking(measure, group, basis, rows, bool(net_rows), standings)


def commonest_list(table: Table) -> Rows:
    """The list of sites that most columns ran, the longer one winning a tie."""
    lists = Counter(column.planned() for column in table.columns)
    chosen = max(lists, key=lambda sites: (lists[sites], sites.count(1)))
    return array("I", compress(table.rows, chosen))


def _commonest_basis(columns: Sequence[Column]) -> Basis:
    bases = Counter(column.basis for column in columns)

    def merit(basis: Basis) -> tuple[int, ...]:
        version = basis.measures_version
        is_known = FIRST_VERSION_WITH_FIDELITY <= version <= MEASURES_VERSION
        is_usual = basis.encoding == PROTOCOL_ENCODING
        return is_usual, is_known, bases[basis], version, not basis.rendered

    return max(bases, key=merit)


def _comparable(standings: list[Standing], basis: Basis, rows: Rows) -> list[Standing]:
    """Those whose counts can be compared. It tells each why it is left out."""
    done = {
        each: len(each.column.measured(rows))
        for each in standings
        if each.column.basis.encoding == basis.encoding
    }
    most = max(done.values())
    # A tool that stopped early would shrink the ranking to the few sites that it reached.
    any_finished = any(each.column.results.finished and done[each] == most for each in done)
    inside = []
    for each in standings:
        own = each.column.basis
        if each not in done:
            each.left_out = f"Its tokens were counted with {own.encoding}, not {basis.encoding}."
        elif done[each] < most and any_finished and not each.column.results.finished:
            each.left_out = "It is unfinished, and would limit the others to the sites it reached."
        elif done[each] < most / 2:
            each.left_out = f"It has only {done[each]:,} of the {len(rows):,} sites."
        else:
            inside.append(each)
            if own != basis and own.measures_version >= FIRST_VERSION_WITH_FIDELITY:
                each.left_out = f"It was scored {own.difference(basis)}, unlike the ranked runs."
    return inside


def _share_ratio_rows(standings: list[Standing], rows: Rows) -> None:
    # One that has no success would leave no site.
    sharing = [each for each in standings if each.column.successes(rows)]
    for each in sharing:
        rows = each.column.successes(rows)
    for each in sharing:
        each.ratio_rows = rows


def _share_net_rows(standings: list[Standing], rows: Rows) -> None:
    masks = {
        each: bytes(map(isfinite, each.column.net_ratios(each.measure, rows))) for each in standings
    }
    most = max((mask.count(1) for mask in masks.values()), default=0)
    for each in standings:
        if (count := masks[each].count(1)) < most / 2:
            each.left_out = f"It has a score for only {count:,} of the {len(rows):,} sites."
            del masks[each]
    shared = array("I", compress(rows, map(all, zip(*masks.values(), strict=True))))
    for each in masks:
        each.net_rows = shared


def _figures(column: Column, rows: Rows, measure: str) -> Figures | None:
    return Figures(column, found, measure) if (found := column.successes(rows)) else None


def _typical(ratios: Sequence[float]) -> Estimate | None:
    return geometric_mean(ratios) if ratios else None


def _merit(each: Standing) -> tuple[float, ...]:
    """Between two with one ratio, the one that kept more ranks first."""
    net, kept = each.net_ratio, each.ranked.kept if each.ranked else None
    plain = None if net else each.ratio
    return tuple(figure.value if figure else 0 for figure in (net, plain, kept))
