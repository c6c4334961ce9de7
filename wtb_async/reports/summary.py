"""The protocol's summary figures. Every success counts, and rounding comes last."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable

from wtb_async.records.result import CategorySummary, Row, Summary
from wtb_async.records.session import Category
from wtb_async.reports.bootstrap import median


class Summariser:
    def __init__(self) -> None:
        self._ratios: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._attempted = 0
        self._peak_ratio = -math.inf
        self._peak_url: str | None = None

    def add(self, row: Row) -> None:
        self._attempted += 1
        if row.status == "success" and row.html_tokens is not None and row.tool_tokens:
            ratio = row.html_tokens / row.tool_tokens
            self._ratios[row.category].append(ratio)
            if ratio > self._peak_ratio:
                self._peak_ratio, self._peak_url = ratio, row.url

    def summary(self) -> Summary:
        ratios = self._ratios
        every = sum(ratios.values(), array("d"))
        names = [name for name in dict.fromkeys([*map(str, Category), *ratios]) if name in ratios]
        return Summary(
            sites_attempted=self._attempted,
            sites_succeeded=len(every),
            sites_failed=self._attempted - len(every),
            avg_ratio=_rounded_mean(every) if every else None,
            median_ratio=round(median(every).value, 1) if every else None,
            peak_ratio=round(self._peak_ratio, 1) if every else None,
            peak_url=self._peak_url,
            by_category={
                name: CategorySummary(len(ratios[name]), _rounded_mean(ratios[name]))
                for name in names
            },
        )


def summarise(rows: Iterable[Row]) -> Summary:
    summariser = Summariser()
    for row in rows:
        summariser.add(row)
    return summariser.summary()


def _rounded_mean(ratios: "array[float]") -> float:
    return round(math.fsum(ratios) / len(ratios), 1)
