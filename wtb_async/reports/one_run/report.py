"""What is known of a run once it is read: its table, its ranking and the protocol's summaries."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import nan

from wtb_async.records.result import Summary
from wtb_async.records.run import Tool
from wtb_async.reports.table.columns import Table
from wtb_async.reports.table.figures import Sizes, known
from wtb_async.reports.table.ranking import Ranking, Standing
from wtb_async.store.journal import Journal


@dataclass(frozen=True)
class Report:
    journal: Journal
    table: Table
    ranking: Ranking
    summaries: Mapping[str, Summary]  # by the tool's key
    price: float  # of a million tokens

    @property
    def tools(self) -> list[Standing]:
        """In rank order."""
        return self.ranking.standings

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

    def colour(self, each: Standing) -> int:
        """By the run's order, so that a tool keeps its colour whatever its rank."""
        return self.table.columns.index(each.column)

    def tool(self, each: Standing) -> Tool:
        return self.journal.run.tools[self.colour(each)]
