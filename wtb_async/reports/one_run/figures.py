"""What is known of a run once it is read: each tool's summary, and the statistics beside it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wtb_async.records.result import Summary
from wtb_async.records.run import Tool
from wtb_async.records.session import Session
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.failures import Failures
from wtb_async.reports.method import Provenance
from wtb_async.reports.ranking import CONTENT, FIDELITY, FIRST_VERSION_WITH_FIDELITY
from wtb_async.store.journal import Journal

HIGH_RATIO = 10
LITTLE_KEPT = 0.5
WINDOWS_TOKENS = (8_000, 32_000, 128_000)


def main_measure(version: int) -> str:
    """The one that the warnings, the chart and the worst pages are about."""
    return FIDELITY if version >= FIRST_VERSION_WITH_FIDELITY else CONTENT


class Sizes(NamedTuple):
    p95_tokens: int
    fits: tuple[float, ...]  # the share of pages, for each of WINDOWS_TOKENS

    @classmethod
    def of(cls, tokens: Sequence[float]) -> "Sizes":
        ordered, count = bootstrap.in_order(tokens), len(tokens)
        fits = tuple(bisect_right(ordered, window) / count for window in WINDOWS_TOKENS)
        return cls(int(ordered[(95 * count - 1) // 100]), fits)


@dataclass(frozen=True)
class Figures:
    """Of one tool, over some of its successes."""

    sites: int
    mean: Estimate
    median: Estimate
    geometric_mean: Estimate
    total_over_total: Estimate
    html_tokens: Estimate  # a page, on average; the rendered HTML's where that is larger
    tool_tokens: Estimate
    median_tool_ms: float
    sizes: Sizes
    scores: dict[str, float | None]  # each measure's mean, by its name
    kept: Estimate | None  # the main measure's
    gutted_sites: int  # with a high ratio and little kept
    mean_without_gutted: float | None

    @property
    def drops_content(self) -> bool:
        kept = self.kept
        return kept is not None and kept.value < LITTLE_KEPT and self.geometric_mean.value > 1


@dataclass
class ToolReport:
    tool: Tool
    summary: Summary
    result_file: Path
    own: Figures | None  # over all its successes
    ranked: Figures | None  # over its successes among the ranking's sites
    net_ratio: Estimate | None
    worst: list[Session]  # the worst first
    failures: Failures
    provenance: Provenance
    rank: int | None = None
    lead: Estimate | None = None  # the factor over the tool that ranks next

    @property
    def ranking_ratio(self) -> Estimate | None:
        """A run with no net ratio is ranked by the geometric mean of its plain ratios."""
        return self.net_ratio or (self.ranked.geometric_mean if self.ranked else None)


@dataclass(frozen=True)
class Report:
    journal: Journal
    tools: list[ToolReport]  # in rank order
    ranked_sites: int
    html_sizes: Sizes | None
    measures_version: int  # of the scores that are shown
    left_out: int  # successes that another version scored
    price: float  # of a million tokens

    @property
    def has_net_ratio(self) -> bool:
        return self.tools[0].net_ratio is not None

    def colour(self, each: ToolReport) -> int:
        """By the run's order, so that a tool keeps its colour whatever its rank."""
        return self.journal.run.tools.index(each.tool)


def cost_of_1000_pages(tokens_a_page: Estimate, price: float) -> Estimate:
    """`price` is that of a million tokens."""
    return tokens_a_page.through(lambda tokens: tokens * price / 1000)
