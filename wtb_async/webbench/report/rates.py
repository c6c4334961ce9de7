"""Rates and their 95% intervals. The unit is the task: its repeats are not independent."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean, pstdev, variance
from typing import TypeVar

from wtb_async.reports import bootstrap
from wtb_async.reports.bootstrap import Z_95, Estimate
from wtb_async.reports.wording import interval, value
from wtb_async.webbench.records import Result, Verdict, id_order

K = TypeVar("K", bound=Hashable)
Rows = Sequence[Result]


def grouped(rows: Iterable[Result], key: Callable[[Result], K]) -> dict[K, list[Result]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def by_task(rows: Rows) -> list[Rows]:
    """Each task's runs, in an order that does not depend on which ended first."""
    tasks = grouped(rows, lambda row: row.id)
    return [tasks[task_id] for task_id in sorted(tasks, key=id_order)]


def wilson(share: float, count: float) -> Estimate:
    """Unlike a bootstrap, it still has a width when no task passes, or all do."""
    z2 = Z_95**2
    centre = (share * count + z2 / 2) / (count + z2)
    half = Z_95 * math.sqrt(count * share * (1 - share) + z2 / 4) / (count + z2)
    return Estimate(share, max(0.0, centre - half), min(1.0, centre + half))


def rate(rows: Rows, verdict: Verdict = "PASS") -> Estimate:
    tasks = by_task(rows)
    return _mean_share([share_of(runs, verdict) for runs in tasks], list(map(len, tasks)))


def share_of(runs: Rows, verdict: Verdict = "PASS") -> float:
    return sum(run.verdict == verdict for run in runs) / len(runs)


def task_mean(rows: Rows, measure: Callable[[Result], float | None]) -> Estimate | None:
    """None if any line lacks the measure, since the rest would not stand for it."""
    if any(measure(row) is None for row in rows):
        return None
    return bootstrap.mean([fmean(measure(run) or 0 for run in runs) for runs in by_task(rows)])


def pass_at(tasks: Sequence[Rows], k: int) -> Estimate:
    """The chance that at least one of k runs passes. Each task has k runs or more."""
    chances = [1 - _all_drawn(runs, k, passed=False) for runs in tasks]
    return _mean_share(chances, [len(runs) / k for runs in tasks])


def pass_all(tasks: Sequence[Rows], k: int) -> Estimate:
    """The chance that all of k runs pass. Each task has k runs or more."""
    chances = [_all_drawn(runs, k, passed=True) for runs in tasks]
    return _mean_share(chances, [len(runs) / k for runs in tasks])


def paired_difference(differences: Sequence[float]) -> Estimate:
    """Bonett and Price's interval: a made-up flip each way keeps it wide when few tasks flip."""
    padded = [*differences, 1, -1]
    centre, half = fmean(padded), Z_95 * pstdev(padded) / math.sqrt(len(padded))
    return Estimate(fmean(differences), max(-1.0, centre - half), min(1.0, centre + half))


def kappa(pairs: Sequence[tuple[K, K]]) -> float | None:
    """Cohen's. None when both sides gave one and the same answer throughout."""
    firsts, seconds = (Counter(side) for side in zip(*pairs, strict=True))
    by_chance = sum(count * seconds[answer] for answer, count in firsts.items())
    agreed, count = sum(first == second for first, second in pairs), len(pairs)
    return (agreed * count - by_chance) / (count**2 - by_chance) if by_chance < count**2 else None


def percentage(share: float) -> str:
    return f"{share:.1%}"


def cells(estimate: Estimate | None, show: Callable[[float], str] = percentage) -> list[str]:
    return [value(estimate, show), interval(estimate, show)]


def _all_drawn(runs: Rows, k: int, *, passed: bool) -> float:
    matching = sum((run.verdict == "PASS") == passed for run in runs)
    return math.comb(matching, k) / math.comb(len(runs), k)


def _mean_share(shares: Sequence[float], trials: Sequence[float]) -> Estimate:
    """Wilson's interval, on as many independent trials as would vary as much as these do.

    That is at least one for each task, and at most what wholly independent repeats would give.
    """
    mean, count = fmean(shares), len(shares)
    most = count**2 / sum(1 / each for each in trials)
    if count == 1 or mean in (0, 1):
        return wilson(mean, count)
    spread = variance(shares) / count
    return wilson(mean, max(count, min(most, mean * (1 - mean) / spread if spread else most)))
