"""A leaderboard's list of sites, its entries, and which of them stands for each tool.

An entry's figures come from that entry and the list alone. The others decide only its rank.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.purposes import PURPOSES, READ, Purpose
from wtb_async.records.session import UNDATED, Session, Site
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.table.columns import Basis, Column, Outcome, Rows, Table
from wtb_async.reports.table.inputs import FileResults, Results, read_results
from wtb_async.reports.table.ranking import Ranking, Standing, commonest_list, rank
from wtb_async.runtime.secrets import without_credentials
from wtb_async.sources.urls import saved_path, url_key


class GivenList(Results):
    """The list of `--sites`, as an input that has measured nothing."""

    def __init__(self, path: Path, sites: Iterable[Site]) -> None:
        super().__init__("", "", path, "")
        self.given = [*sites]

    def sites(self) -> Iterator[tuple[int, str]]:
        return enumerate(url_key(without_credentials(site.url)) for site in self.given)

    def sessions(self, indexes: Iterable[int]) -> Iterator[Session]:
        return iter(())


class Entry:
    """One tool's results in one run or file."""

    def __init__(
        self, standing: Standing, rows: Rows, failed_rules: dict[str, str], as_of: datetime
    ) -> None:
        column = standing.column
        self.standing, self.failed_rules = standing, failed_rules
        self.results, seen = column.results, column.provenance
        self.only_a_file = isinstance(self.results, FileResults)
        self.source = self.results.source.resolve().name  # a public site must not show its folders
        self.date = None if seen.begun == UNDATED else seen.begun
        is_dated = self.date and "No capture date" not in failed_rules.get("freshness", "")
        self.age_days = max(0, (as_of - seen.oldest).days) if is_dated and seen.oldest else None
        self.own_sites = sum(outcome >= Outcome.FAILED for outcome in column.outcomes)
        self.sites = sum(column.outcomes[row] >= Outcome.FAILED for row in rows)
        self.unrun_sites = len(rows) - len(column.measured(rows))
        due = self.sites + self.unrun_sites
        self.success_rate = len(column.successes(rows)) / due if self.sites else None
        kept = standing.ranked.kept if standing.ranked and standing.net_rows else None
        self.kept = kept.value if kept else None

    @property
    def ranked_by(self) -> Estimate | None:
        return None if self.standing.left_out else self.standing.net_ratio


@dataclass(eq=False)
class Contender:
    """A tool. Names that differ only in case are one tool."""

    entries: list[Entry]  # the oldest version first
    rank: int | None = None  # only a net ratio earns one

    @property
    def current(self) -> Entry:
        """The newest entry that can be ranked, so that a mere file cannot replace a run."""
        newest_first = reversed(self.entries)
        return max(newest_first, key=lambda e: (bool(e.ranked_by), not e.standing.left_out))

    @property
    def name(self) -> str:
        return self.current.results.name


@dataclass(frozen=True)
class Leaderboard:
    """The board for one purpose."""

    as_of: datetime
    site_list: Results  # what gave the list
    ranking: Ranking  # of each tool's current entry
    tools: list[Contender]  # best first

    @property
    def entries(self) -> list[Entry]:
        return [entry for tool in self.tools for entry in tool.entries]

    @property
    def ranked(self) -> list[Contender]:
        return [tool for tool in self.tools if tool.rank]


def leaderboards(
    paths: Iterable[Path],
    given: GivenList | None,
    failed_rules: Callable[[Results], dict[str, str]],
    as_of: datetime,
    first: Purpose,
) -> list[Leaderboard]:
    """One for each purpose."""
    distinct = {path.resolve(): path for path in paths}
    # A run's own result file would be a second entry, and a second vote for its list.
    repeats = {file for folder in distinct for file in folder.glob("result-*.json")}
    inputs = [each for at in distinct if at not in repeats for each in read_results(distinct[at])]
    inputs.sort(key=lambda results: (results.name, results.source.name))
    table = Table.joined([*filter(None, [given]), *inputs])
    columns = table.columns[bool(given) :]
    listed = table.columns[0] if given else _with_commonest_list(columns, len(table.rows))
    rows = [*compress(table.rows, listed.planned())]
    failures = {column: failed_rules(column.results) for column in columns}
    strangers = _on_other_files(columns, rows)
    boards = []
    for purpose in dict.fromkeys([first, *PURPOSES.values()]):
        ranking = _ranking(columns, len(table.rows), rows, purpose, strangers)
        entries = [Entry(each, rows, failures[each.column], as_of) for each in ranking.standings]
        by_name = defaultdict[str, list[Entry]](list)
        for entry in entries:
            by_name[entry.results.name.casefold()].append(entry)
        tools = [Contender(_by_version(each)) for each in by_name.values()]
        tools.sort(key=lambda tool: entries.index(tool.current))
        ranking = replace(ranking, standings=[tool.current.standing for tool in tools])
        nets = {tool: round(net.value, 9) for tool in tools if (net := tool.current.ranked_by)}
        for tool, own in nets.items():
            tool.rank = 1 + sum(other > own for other in nets.values())
        boards.append(Leaderboard(as_of, listed.results, ranking, tools))
    return boards


def _with_commonest_list(columns: Sequence[Column], size: int) -> Column:
    """Of two lists that tie in all else, the one that was there first stays."""
    by_age = sorted(columns, key=lambda column: column.provenance.begun or UNDATED)
    rows = [*commonest_list(Table(by_age, size))]
    ran_it = (each for each in by_age if [*compress(range(size), each.planned())] == rows)
    return min(ran_it, key=lambda column: isinstance(column.results, FileResults))


def _on_other_files(columns: Sequence[Column], rows: Rows) -> set[Column]:
    """Two folders may have the same names for other pages. The pages of most inputs count."""
    runs = (each for each in columns if not isinstance(each.results, FileResults))  # have digests
    saved = [each for each in runs if any(saved_path(s.url) for s in each.sessions(rows[:1]))]
    saved.sort(key=lambda column: column.provenance.begun or UNDATED)

    def differ(a: Column, b: Column) -> bool:
        both = b.successes(a.successes(rows))
        return 2 * sum(a.html_digests[row] != b.html_digests[row] for row in both) > len(both)

    others = ({b for b in saved if differ(a, b)} for a in saved)
    return min(others, key=lambda found: len({c.results.source for c in found}), default=set())


def _ranking(
    columns: Sequence[Column], size: int, rows: Rows, purpose: Purpose, strangers: set[Column]
) -> Ranking:
    """Each way of scoring is ranked by itself. The commonest on the list holds the ranks."""
    alike = defaultdict[Basis, list[Column]](list)
    for column in columns:
        alike[column.basis].append(column)
    rankings = [rank(Table(each, size), purpose, sites=rows, alone=True) for each in alike.values()]

    def merit(ranking: Ranking) -> tuple[int, ...]:
        basis, version = ranking.basis, ranking.basis.measures_version
        inside = [each.column for each in ranking.standings if not each.left_out]
        can_rank = READ.since <= version <= MEASURES_VERSION
        is_plain = basis == Basis(PROTOCOL_ENCODING, version)
        votes = len({column.results.source for column in inside})
        return bool(inside), can_rank, votes, is_plain, version, len(inside)

    main = max(rankings, key=merit)
    standings = [each for ranking in rankings for each in ranking.standings]
    for each in standings:
        own = each.column.basis
        if own.encoding != main.basis.encoding:
            each.left_out = f"It was counted with {own.encoding}, not {main.basis.encoding}."
        elif own != main.basis and each.net_ratio:
            each.left_out = f"It was scored {own.difference(main.basis)}, unlike the ranked runs."
        elif each.column in strangers:
            each.left_out = "Its saved pages have the list's names, but are other pages."
    standings.sort(key=lambda each: (not each.left_out, main.merit(each)), reverse=True)
    return replace(main, standings=standings)


def _by_version(entries: list[Entry]) -> list[Entry]:
    """Versions that are not numbers, such as commits, go by when each was first measured.

    A part of the list does not replace a fuller run of the same version.
    """
    entries = sorted(entries, key=lambda entry: entry.date or UNDATED)
    versions = [entry.results.version for entry in entries]
    entries.sort(key=lambda entry: -entry.unrun_sites)
    with suppress(InvalidVersion, ValueError):
        return sorted(entries, key=lambda entry: Version(entry.results.version or "0"))
    return sorted(entries, key=lambda entry: versions.index(entry.results.version))
