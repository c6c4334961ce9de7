"""What is known of a run once it is read: each tool's summary, and the statistics beside it."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, filterfalse
from operator import truediv
from pathlib import Path

from wtb_async.page.measures import MEASURES
from wtb_async.records.result import Summary
from wtb_async.records.run import Tool
from wtb_async.records.session import Session
from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.method import Provenance
from wtb_async.store.journal import Journal

CONTENT = "content_kept"  # the measure that the warnings and the chart are about
HIGH_RATIO = 10
LITTLE_KEPT = 0.5


@dataclass(frozen=True)
class Figures:
    """Of one tool, over some of its successes."""

    sites: int
    mean: Estimate
    median: Estimate
    geometric_mean: Estimate
    total_over_total: Estimate
    html_tokens: Estimate  # a page, on average
    tool_tokens: Estimate
    scores: dict[str, Estimate | None]  # each measure's mean, by its name
    gutted_sites: int  # with a high ratio and little kept
    mean_without_gutted: float | None

    @property
    def drops_content(self) -> bool:
        kept = self.scores[CONTENT]
        return kept is not None and kept.value < LITTLE_KEPT and self.geometric_mean.value > 1


@dataclass(frozen=True)
class ToolReport:
    tool: Tool
    summary: Summary
    result_file: Path
    own: Figures | None  # over all its successes
    shared: Figures | None  # over the sites on which every tool succeeded
    failures: Counter[str]  # by published reason
    provenance: Provenance


@dataclass(frozen=True)
class Report:
    journal: Journal
    tools: list[ToolReport]
    price: float  # of a million tokens

    @property
    def ranked(self) -> list[ToolReport]:
        """Highest ratio first. Unlike the other averages, this one weighs every site alike."""
        return sorted(
            self.tools, key=lambda each: -each.shared.geometric_mean.value if each.shared else 1
        )


class Successes:
    """A tool's successful sessions, at 8 bytes a figure. A score that is unknown is NaN."""

    def __init__(self) -> None:
        self._html_tokens, self._tool_tokens = array("d"), array("d")
        self._scores = {measure.name: array("d") for measure in MEASURES}

    def add(self, session: Session) -> None:
        assert session.html_tokens is not None and session.tool_tokens
        self._html_tokens.append(session.html_tokens)
        self._tool_tokens.append(session.tool_tokens)
        for name, column in self._scores.items():
            column.append(math.nan if (score := session.scores[name]) is None else score)

    def figures(self, chosen: bytes | bytearray | None = None) -> Figures | None:
        """Over all of them, or over those whose byte in `chosen` is set. None if that is none."""
        html, tool, *columns = (
            column if chosen is None else array("d", compress(column, chosen))
            for column in (self._html_tokens, self._tool_tokens, *self._scores.values())
        )
        if not html:
            return None
        ratios = array("d", map(truediv, html, tool))
        scores = dict(zip(self._scores, columns, strict=True))
        pairs = zip(ratios, scores[CONTENT], strict=True)
        sound = array("d", (r for r, kept in pairs if not (r >= HIGH_RATIO and kept < LITTLE_KEPT)))
        draws = bootstrap.resampler(len(ratios))
        html_totals, tool_totals = draws.totals(html), draws.totals(tool)
        return Figures(
            sites=len(ratios),
            mean=bootstrap.mean(ratios),
            median=bootstrap.median(ratios),
            geometric_mean=bootstrap.geometric_mean(ratios),
            total_over_total=bootstrap.quotient(html_totals, tool_totals),
            html_tokens=bootstrap.quotient(html_totals, draws.counts),
            tool_tokens=bootstrap.quotient(tool_totals, draws.counts),
            scores={name: _mean_of_known(column) for name, column in scores.items()},
            gutted_sites=len(ratios) - len(sound),
            mean_without_gutted=math.fsum(sound) / len(sound) if sound else None,
        )


def cost_of_1000_pages(tokens_a_page: Estimate, price: float) -> Estimate:
    """`price` is that of a million tokens."""
    return tokens_a_page.through(lambda tokens: tokens * price / 1000)


def _mean_of_known(shares: Iterable[float]) -> Estimate | None:
    known = array("d", filterfalse(math.isnan, shares))
    return bootstrap.mean(known) if known else None
