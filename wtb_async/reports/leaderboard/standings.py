"""A leaderboard's entries, and which of them stands for each tool."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from wtb_async.records.purposes import Purpose
from wtb_async.reports.table.columns import Outcome, Table
from wtb_async.reports.table.inputs import UNDATED, FileResults, Results, read_results
from wtb_async.reports.table.ranking import Ranking, Standing, rank


class Entry:
    """One tool's results in one run or file."""

    def __init__(self, standing: Standing, failed_rules: dict[str, str], as_of: datetime) -> None:
        self.standing, self.failed_rules = standing, failed_rules
        self.results, seen = standing.column.results, standing.column.provenance
        self.only_a_file = isinstance(self.results, FileResults)
        self.source = self.results.source.resolve().name  # a public site must not show its folders
        self.date = None if seen.begun == UNDATED else seen.begun
        self.age_days = max(0, (as_of - seen.oldest).days) if self.date and seen.oldest else None
        self.own_sites = sum(outcome >= Outcome.FAILED for outcome in standing.column.outcomes)
        kept = standing.ranked.kept if standing.ranked and standing.net_rows else None
        self.kept = kept.value if kept else None


@dataclass(eq=False)
class Contender:
    """A tool. Names that differ only in case are one tool."""

    entries: list[Entry]  # oldest first
    rank: int | None = None  # only a net ratio earns one

    @property
    def current(self) -> Entry:
        """The newest entry with a net ratio, so that a mere file cannot replace a run."""
        newest_first = reversed(self.entries)
        return max(newest_first, key=lambda e: (bool(e.standing.net_rows), not e.standing.left_out))

    @property
    def name(self) -> str:
        return self.current.results.name


@dataclass(frozen=True)
class Leaderboard:
    as_of: datetime
    ranking: Ranking  # of each tool's current entry
    tools: list[Contender]  # best first

    @property
    def entries(self) -> list[Entry]:
        return [entry for tool in self.tools for entry in tool.entries]

    @property
    def ratio_sites(self) -> int:
        """On how many sites every entry succeeded."""
        return max(len(entry.standing.ratio_rows) for entry in self.entries)


def leaderboard(
    paths: Iterable[Path],
    failed_rules: Callable[[Results], dict[str, str]],
    as_of: datetime,
    purpose: Purpose,
) -> Leaderboard:
    distinct = {path.resolve(): path for path in paths}.values()
    inputs = [results for path in distinct for results in read_results(path)]
    ranking = rank(Table.joined(sorted(inputs, key=lambda results: results.name)), purpose)
    entries = [Entry(each, failed_rules(each.column.results), as_of) for each in ranking.standings]
    by_name: dict[str, Contender] = {}
    for entry in sorted(entries, key=lambda entry: entry.date or UNDATED):
        by_name.setdefault(entry.results.name.casefold(), Contender([])).entries.append(entry)
    tools = sorted(by_name.values(), key=lambda tool: entries.index(tool.current))
    ranking = replace(ranking, standings=[tool.current.standing for tool in tools])
    for tool in tools:
        tool.rank = ranking.place(tool.current.standing) if ranking.has_net_ratio else None
    return Leaderboard(as_of, ranking, tools)
