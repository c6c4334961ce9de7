"""The rules `ratios` and `summary`: each figure recomputed, and known mistakes named."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from wtb_async.records.result import Row, Summary
from wtb_async.reports.result_file import summarise
from wtb_async.reports.wording import counted
from wtb_async.sources.urls import quoted
from wtb_async.validation.findings import Examples, Finding, failed, passed

Counts = tuple[int, int]  # html_tokens and tool_tokens
Statistic = Callable[[list[float]], float]

_EPSILON = 1e-6  # a tie may be rounded either way
_TRUNCATED = "truncated instead of rounded"


def ratios(rows: Sequence[Row]) -> Finding:
    wrong, truncated, total = Examples(), 0, 0
    for row, (html_tokens, tool_tokens) in _successes(rows):
        assert row.ratio is not None
        total += 1
        exact = html_tokens / tool_tokens
        if not _rounds_to(exact, row.ratio):
            truncated += _truncates_to(exact, row.ratio)
            wrong.add(
                f"{quoted(row.url)} has {row.ratio}, but {html_tokens} / {tool_tokens} "
                f"is {exact:.1f}"
            )
    if not wrong:
        return passed(f"{counted(total, 'ratio')} recomputed")
    cause = f" ({truncated:,} {_TRUNCATED})" if truncated else ""
    return failed(
        f"Wrong in {wrong.count:,} of {counted(total, 'row')}{cause}: {wrong}",
        "Write round(html_tokens / tool_tokens, 1).",
    )


def summary(rows: Sequence[Row], stated: Mapping[str, Any]) -> Finding:
    true = summarise(rows)
    counts = [pair for _, pair in _successes(rows)]
    wrong = [
        f"{key} is {int(stated[key]):,}, but the rows give {getattr(true, key):,}"
        for key in ("sites_attempted", "sites_succeeded", "sites_failed")
        if stated[key] != getattr(true, key)
    ]
    figures: dict[str, Statistic] = {
        "avg_ratio": statistics.fmean,
        "median_ratio": statistics.median,
        "peak_ratio": max,
    }
    for key, statistic in figures.items():
        wrong += _mismatch(key, stated[key], statistic, counts)
    wrong += _peak_mismatch(rows, stated["peak_url"], true)
    by_category = Examples(_category_mismatches(rows, stated["by_category"]))
    if wrong or by_category:
        return failed(
            "; ".join([*wrong, str(by_category)] if by_category else wrong),
            "Summarise every success, also where the tool's output is the larger. The average is "
            "the mean of the sites' ratios, rounded last.",
        )
    if not counts:
        return passed("The counts agree with the rows; there is no success to average")
    return passed(
        f"Recomputed: mean {true.avg_ratio}, median {true.median_ratio}, peak {true.peak_ratio}"
    )


def _successes(rows: Sequence[Row]) -> Iterator[tuple[Row, Counts]]:
    for row in rows:
        if row.status == "success" and row.html_tokens and row.tool_tokens:
            yield row, (row.html_tokens, row.tool_tokens)


def _rounds_to(exact: float, stated: float) -> bool:
    return abs(exact - stated) <= 0.05 + _EPSILON


def _truncates_to(exact: float, stated: float) -> bool:
    return abs(int(exact * 10 + _EPSILON) / 10 - stated) < _EPSILON


def _mismatch(
    name: str, stated: float | None, statistic: Statistic, counts: list[Counts]
) -> Iterator[str]:
    if not counts:
        if stated:
            yield f"{name} is {stated}, but no site succeeded"
        return
    exact = [html_tokens / tool_tokens for html_tokens, tool_tokens in counts]
    true = statistic(exact)
    if stated is None:
        yield f"{name} is null, but the rows give {true:.1f}"
    # The protocol does not say whether the rows' ratios are rounded first, so either will do.
    elif not (
        _rounds_to(true, stated) or _rounds_to(statistic([round(x, 1) for x in exact]), stated)
    ):
        cause = next(_causes(stated, statistic, counts), None)
        yield f"{name} is {stated}, but the rows give {true:.1f}{f' ({cause})' if cause else ''}"


def _causes(stated: float, statistic: Statistic, counts: list[Counts]) -> Iterator[str]:
    """Each known mistake that gives the stated figure, the simplest first."""
    groups = [("", counts)]
    winners = [pair for pair in counts if pair[0] > pair[1]]
    if 0 < len(winners) < len(counts):
        share = f"the {len(winners):,} of {len(counts):,} successes that the tool made smaller"
        groups.append((f"it covers the winners only, {share}", winners))
    for which, group in groups:
        readings = [("", statistic([html / tool for html, tool in group]))]
        if statistic is statistics.fmean:
            totals = sum(html for html, _ in group) / sum(tool for _, tool in group)
            readings.append(("it is total over total, not the mean of the ratios", totals))
        for how, value in readings:
            if _rounds_to(value, stated):
                yield ", and ".join(filter(None, (which, how)))
            elif _truncates_to(value, stated):
                yield ", and ".join(filter(None, (which, how, f"it is {_TRUNCATED}")))


def _peak_mismatch(rows: Sequence[Row], stated: str | None, true: Summary) -> Iterator[str]:
    peaks = {
        row.url
        for row, (html, tool) in _successes(rows)
        if round(html / tool, 1) == true.peak_ratio
    }
    if (stated or "") not in (peaks or {""}):
        shown, due = ("null" if url is None else quoted(url) for url in (stated, true.peak_url))
        yield f"peak_url is {shown}, but the rows give {due}"


def _category_mismatches(rows: Sequence[Row], stated: Mapping[str, Any]) -> Iterator[str]:
    groups: defaultdict[str, list[Counts]] = defaultdict(list)
    for row, counts in _successes(rows):
        groups[row.category].append(counts)
    for category in dict.fromkeys([*groups, *stated]):
        name, group = f"by_category[{quoted(category)}]", groups[category]
        if category not in stated:
            yield f"{name} is missing"
            continue
        if (n := int(stated[category]["n"])) != len(group):
            only_winners = n and n == sum(html > tool for html, tool in group)
            cause = " (it counts the winners only)" if only_winners else ""
            yield f"{name}.n is {n:,}, but the rows give {len(group):,}{cause}"
        average = stated[category]["avg_ratio"]
        yield from _mismatch(f"{name}.avg_ratio", average, statistics.fmean, group)
