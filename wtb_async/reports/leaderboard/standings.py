"""Which sites a leaderboard's entries share, and how each entry does on them."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import compress, filterfalse
from pathlib import Path
from statistics import fmean, geometric_mean

from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.comparison.columns import ABSENT, Columns, by_site
from wtb_async.reports.comparison.inputs import FileResults, Outcome, Results, read_results
from wtb_async.reports.ranking import FIDELITY, mean_net_ratio, ranks
from wtb_async.reports.wording import counted

_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(eq=False)
class Entry:
    """One tool's results in one run or file."""

    results: Results
    date: datetime | None  # when it was measured
    age_days: int | None  # of its oldest page
    failed_rules: dict[str, str]
    notes: list[str]
    own_sites: int = 0  # that count for it
    own_ratio: float | None = None
    left_out: str | None = None  # why it has no figures on the shared sites
    net_ratios: Sequence[float] = ()  # on each shared site
    net_ratio: Estimate | None = None
    ratio: Estimate | None = None
    fidelity: float | None = None

    @property
    def only_a_file(self) -> bool:
        return isinstance(self.results, FileResults)

    @property
    def title(self) -> str:
        return f"{self.results.name} {self.results.version}".rstrip()

    @property
    def source(self) -> str:
        """Without its folders, which a public site must not show."""
        return self.results.source.resolve().name


@dataclass(eq=False)
class Standing:
    """A tool. Names that differ only in case are one tool."""

    entries: list[Entry] = field(default_factory=list)  # oldest first
    rank: int | None = None  # only a net ratio earns one

    @property
    def current(self) -> Entry:
        """The newest entry with a net ratio, so that a mere file cannot replace a run."""
        return max(reversed(self.entries), key=lambda it: (bool(it.net_ratio), not it.left_out))

    @property
    def name(self) -> str:
        return self.current.results.name


@dataclass(frozen=True)
class Leaderboard:
    as_of: datetime
    encoding: str
    standings: list[Standing]  # best first
    shared_sites: int
    ratio_sites: int  # the shared sites on which every entry succeeded

    @property
    def entries(self) -> list[Entry]:
        return [entry for standing in self.standings for entry in standing.entries]


def rank(
    paths: Iterable[Path], failed_rules: Callable[[Results], dict[str, str]], as_of: datetime
) -> Leaderboard:
    distinct = {path.resolve(): path for path in paths}.values()
    read = [Columns(results) for path in distinct for results in read_results(path)]
    version = min(MEASURES_VERSION, max(max(each.measures_versions, default=0) for each in read))
    sides = [_Side(each, version, failed_rules(each.results), as_of) for each in read]
    sides.sort(key=lambda side: side.entry.date or _UNDATED)
    encodings = Counter(side.entry.results.encoding for side in sides)
    encoding = max(encodings, key=lambda name: (name == PROTOCOL_ENCODING, encodings[name]))
    _leave_out_the_unlike(sides, encoding)
    comparable = [side for side in sides if not side.entry.left_out]
    group = _largest_group(comparable)
    for side in set(comparable).difference(group):
        side.entry.left_out = "No site was measured by both it and all the ranked entries."
    shared_sites, ratio_sites = _score_on_shared_sites(group)
    standings = _standings(side.entry for side in sides)
    return Leaderboard(as_of, encoding, standings, shared_sites, ratio_sites)


def _leave_out_the_unlike(sides: list["_Side"], encoding: str) -> None:
    runs = [s.entry.results for s in sides if s.scored and s.entry.results.encoding == encoding]
    rendered = sum(results.rendered for results in runs) * 2 > len(runs)
    any_finished = any(results.finished for results in runs if results.rendered == rendered)
    for side in sides:
        entry, results = side.entry, side.entry.results
        if results.encoding != encoding:
            entry.left_out = f"Its tokens were counted with {results.encoding}, not {encoding}."
        elif side.scored and results.rendered != rendered:
            how = "without" if rendered else "with"
            entry.left_out = f"It was made {how} --rendered, unlike the ranked runs."
        elif any_finished and not results.finished:
            entry.left_out = "It is unfinished, and would limit the others to the sites it reached."


class _Side:
    """An entry with its columns. Only the newest `version` of the measures gives a net ratio."""

    def __init__(
        self, columns: Columns, version: int, failed_rules: dict[str, str], as_of: datetime
    ) -> None:
        results = columns.results
        published = results.published if isinstance(results, FileResults) else None
        oldest = columns.oldest_page_at or published
        age_days = max(0, (as_of - oldest).days) if oldest else None
        self.columns, self.tool = columns, results.name.casefold()
        self.entry = Entry(
            results, columns.begun_at or published, age_days, failed_rules, columns.notes
        )
        measured = bytes(outcome != Outcome.UNMEASURED for outcome in columns.outcomes)
        scored = bytes(
            each == version and not math.isnan(ratio)
            for each, ratio in zip(columns.measures_versions, columns.net_ratios, strict=True)
        )
        self.scored = sum(scored) * 2 > sum(measured)  # a few would shrink the shared sites
        self.counts = scored if self.scored else measured  # by position
        self.entry.own_sites = sum(map(self.counts.__getitem__, columns.positions))
        own = _known(columns.ratios, columns.positions)
        self.entry.own_ratio = geometric_mean(own) if own else None
        if not self.entry.only_a_file and (old := sum(measured) - sum(scored)):
            self.entry.notes.append(
                f"Another version of the measures scored {counted(old, 'site')}, so there is no "
                "net ratio there. Scores of two versions are never averaged or compared."
            )

    def has(self, at: int) -> bool:
        return at != ABSENT and bool(self.counts[at])


def _largest_group(sides: list[_Side]) -> list[_Side]:
    """All the sides, if they share a site. One stray entry must not empty the ranking.

    Of the groups that share a site, it takes that with the most tools that have a net ratio, then
    the most tools, then the newest entries.
    """
    groups = {
        bytes(map(_Side.has, sides, positions))
        for positions in by_site([side.columns for side in sides])
    }

    def members(group: bytes) -> list[_Side]:
        return [side for side, inside in zip(sides, group, strict=True) if inside]

    def worth(group: bytes) -> tuple[int, int, bytes]:
        scored = {side.tool for side in members(group) if side.scored}
        return len(scored), len({side.tool for side in members(group)}), group[::-1]

    return members(max(groups, key=worth)) if groups else []


def _score_on_shared_sites(group: list[_Side]) -> tuple[int, int]:
    """Fill in each entry's figures, and count the sites behind the net ratio and the ratio."""
    shared = [array("i") for _ in group]
    for positions in by_site([side.columns for side in group]):
        if all(map(_Side.has, group, positions)):
            for column, at in zip(shared, positions, strict=True):
                column.append(at)
    ratios = {}
    for side, places in zip(group, shared, strict=True):
        columns, entry = side.columns, side.entry
        own = array("d", map(columns.ratios.__getitem__, places))
        if not all(map(math.isnan, own)):  # an entry with no success would leave no site
            ratios[entry] = own
        if side.scored:
            entry.net_ratios = array("d", map(columns.net_ratios.__getitem__, places))
            entry.net_ratio = mean_net_ratio(entry.net_ratios)
            fidelities = _known(columns.scores[FIDELITY], places)
            entry.fidelity = fmean(fidelities) if fidelities else None
    by_all = [not math.isnan(sum(site)) for site in zip(*ratios.values(), strict=True)]
    if any(by_all):
        for entry, own in ratios.items():
            entry.ratio = bootstrap.geometric_mean(array("d", compress(own, by_all)))
    return len(shared[0]) if shared else 0, sum(by_all)


def _known(column: Sequence[float], positions: Iterable[int]) -> Sequence[float]:
    return array("d", filterfalse(math.isnan, map(column.__getitem__, positions)))


def _standings(entries: Iterable[Entry]) -> list[Standing]:
    by_tool: dict[str, Standing] = {}
    for entry in entries:
        by_tool.setdefault(entry.results.name.casefold(), Standing()).entries.append(entry)

    def figures(standing: Standing) -> list[float]:
        current = standing.current
        return [-each.value if each else 0 for each in (current.net_ratio, current.ratio)]

    standings = sorted(by_tool.values(), key=lambda standing: (figures(standing), standing.name))
    places = ranks([each.current.net_ratio for each in standings])
    for standing, place in zip(standings, places, strict=True):
        standing.rank = place
    return standings
