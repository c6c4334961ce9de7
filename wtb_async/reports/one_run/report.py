"""What is known of a run once it is read: its table, its ranking and the protocol's summaries."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.purposes import PURPOSES, READ, Purpose
from wtb_async.records.result import Summary
from wtb_async.records.run import Tool
from wtb_async.reports.failures import Failures
from wtb_async.reports.table.columns import Outcome, Rows, Table
from wtb_async.reports.table.figures import Sizes, known
from wtb_async.reports.table.needs import Need
from wtb_async.reports.table.ranking import Ranking, Standing, rank
from wtb_async.reports.wording import listed
from wtb_async.sources.urls import quoted
from wtb_async.store.journal import Journal

RESCORE = "`wtb-async rescore` measures a run again, if it was made with --archive."

_MAX_GROUPS_NAMED = 20


def rank_run(table: Table, purpose: Purpose, group: str | None, needs: Sequence[Need]) -> Ranking:
    """Raises InputError for a question that the run cannot answer."""
    if group is not None and group not in table.groups:
        alike = (name for name in table.groups if name.casefold() == group.casefold())
        if (found := next(alike, None)) is None:
            names = listed(sorted(table.groups)[:_MAX_GROUPS_NAMED]) or "none"
            raise InputError(f"The run has no group {quoted(group)}. It has {names}.")
        group = found
    ranking = rank(table, purpose, group, needs)
    if 0 < ranking.basis.measures_version < purpose.since and purpose is not READ:
        raise InputError(f"The run's measures are too old for --for {purpose.name}. {RESCORE}")
    for name in (need.measure.name for need in needs):
        if not (
            ranking.has_net_ratio and any(known(c.scores(name, table.rows)) for c in table.columns)
        ):
            is_old = ranking.basis.measures_version < MEASURES_VERSION
            why = f"Its measures are old. {RESCORE}" if is_old else "No page of it has any."
            raise InputError(f"--need cannot hold this run to {name}. {why}")
    return ranking


@dataclass(frozen=True)
class Report:
    journal: Journal
    table: Table
    ranking: Ranking
    summaries: Mapping[str, Summary]  # by the tool's key
    price: float  # of a million tokens
    # Shared by all that `about` makes, so that each question is ranked once.
    asked: dict[tuple[Purpose, str | None], "Report"] = field(default_factory=dict, repr=False)

    @property
    def tools(self) -> list[Standing]:
        """In rank order."""
        return self.ranking.standings

    @property
    def rows(self) -> Rows:
        """Those of the group that it is about, or all."""
        group = self.ranking.group
        return self.table.rows if group is None else self.table.groups[group]

    @property
    def measures_version(self) -> int:
        """Of the scores that are shown."""
        return self.ranking.basis.measures_version

    @cached_property
    def left_out(self) -> int:
        """How many successes another version scored."""
        owns = [each.own for each in self.tools if each.own]
        versions = (own.column.versions[row] for own in owns for row in own.rows)
        return sum(version != self.measures_version for version in versions)

    @cached_property
    def html_sizes(self) -> Sizes | None:
        sizes = array("d", [nan]) * len(self.table.rows)
        for own in filter(None, (each.own for each in self.tools)):
            for row in own.rows:
                sizes[row] = own.column.page_tokens[row]
        tokens = known(sizes)
        return Sizes.of(tokens) if tokens else None

    def about(self, purpose: Purpose, group: str | None) -> "Report":
        """The same run, ranked for another purpose or group."""
        self.asked.setdefault((self.ranking.purpose, self.ranking.group), self)
        if (purpose, group) not in self.asked:
            # The cheapest tool that meets a reader's needs may be of no use to an agent.
            needs = self.ranking.needs if purpose is self.ranking.purpose else ()
            ranking = rank(self.table, purpose, group, needs)
            self.asked[purpose, group] = replace(self, ranking=ranking)
        return self.asked[purpose, group]

    @cached_property
    def purposes(self) -> list["Report"]:
        """This one, and then one for each other purpose."""
        others = (each for each in PURPOSES.values() if each is not self.ranking.purpose)
        return [self, *(self.about(each, self.ranking.group) for each in others)]

    @cached_property
    def groups(self) -> dict[str, "Report"]:
        """One for each group, the largest first."""
        groups = self.table.groups
        names = sorted(groups, key=lambda name: -len(groups[name]))
        return {name: self.about(self.ranking.purpose, name) for name in names}

    @cached_property
    def failures(self) -> dict[str, Failures]:
        """By the tool's key. Those of a group are read again from the journal."""
        if self.ranking.group is None:
            return {each.name: each.column.failures for each in self.tools}
        found = {each.name: Failures() for each in self.tools}
        for each in self.tools:
            failed = (row for row in self.rows if each.column.outcomes[row] != Outcome.SUCCEEDED)
            for failure in filter(None, (at.failure for at in each.column.sessions(failed))):
                found[each.name].add(failure)
        return found

    def colour(self, each: Standing) -> int:
        """By the run's order, so that a tool keeps its colour whatever its rank."""
        return self.table.columns.index(each.column)

    def tool(self, each: Standing) -> Tool:
        return self.journal.run.tools[self.colour(each)]
