"""The protocol's summary figures. Every success counts, and rounding comes last."""

import math
import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterable

from wtb_async.records.result import CategorySummary, Row, Summary
from wtb_async.records.site import Category


def summarise(rows: Iterable[Row]) -> Summary:
    ratios: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    attempted = 0
    peak_ratio, peak_url = -math.inf, None
    for row in rows:
        attempted += 1
        if row.status == "success" and row.html_tokens is not None and row.tool_tokens:
            ratio = row.html_tokens / row.tool_tokens
            ratios[row.category].append(ratio)
            if ratio > peak_ratio:
                peak_ratio, peak_url = ratio, row.url
    every = sum(ratios.values(), array("d"))
    names = [name for name in dict.fromkeys([*map(str, Category), *ratios]) if name in ratios]
    return Summary(
        sites_attempted=attempted,
        sites_succeeded=len(every),
        sites_failed=attempted - len(every),
        avg_ratio=round(statistics.fmean(every), 1) if every else None,
        median_ratio=round(statistics.median(every), 1) if every else None,
        peak_ratio=round(peak_ratio, 1) if every else None,
        peak_url=peak_url,
        by_category={
            name: CategorySummary(len(ratios[name]), round(statistics.fmean(ratios[name]), 1))
            for name in names
        },
    )
