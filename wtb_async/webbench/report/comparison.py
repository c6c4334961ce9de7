"""`webbench compare`: each side against the first, on the tasks that both have."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, Table, or_none
from wtb_async.reports.wording import counted, interval, points, shortened
from wtb_async.webbench.records import Result
from wtb_async.webbench.report.rates import (
    Rows,
    by_task,
    cells,
    paired_difference,
    percentage,
    rate,
    share_of,
    task_mean,
)
from wtb_async.webbench.report.results import agent_tokens, is_fair
from wtb_async.webbench.report.sections import by_category
from wtb_async.webbench.report.sides import Side, read_sides
from wtb_async.webbench.selection import site_name

_TASK_CHARS = 70


class _Pair(NamedTuple):
    """One task's runs on each side."""

    a: Rows
    b: Rows

    @property
    def difference(self) -> float:
        return share_of(self.b) - share_of(self.a)


def compare(paths: Sequence[Path], max_flips: int | None) -> list[Block]:
    first, *others = [side for path in paths for side in read_sides(path)]
    if not others:
        raise InputError("Give two runs or result files, or one run of the reader with two tools")
    return [block for other in others for block in _comparison(first, other, max_flips)]


def _comparison(a: Side, b: Side, max_flips: int | None) -> Iterator[Block]:
    ours, theirs = ({str(runs[0].id): runs for runs in by_task(side.rows)} for side in (a, b))
    same_id = [_Pair(runs, theirs[task_id]) for task_id, runs in ours.items() if task_id in theirs]
    published = a.published or b.published
    pairs = [pair for pair in same_id if _is_same_task(pair.a[0], pair.b[0], published)]
    if not pairs:
        cause = ": their ids stand for different tasks" if same_id else ""
        raise InputError(f"{a.name} and {b.name} have no task in common{cause}")
    yield Heading(f"{b.name} against {a.name}")
    yield Bullets(
        [
            f"A: {a.name}; {a.about}; {counted(len(ours), 'task')}",
            f"B: {b.name}; {b.about}; {counted(len(theirs), 'task')}",
        ]
    )
    yield Paragraph(_conclusion(pairs))
    yield from map(Alert, _warnings(a, b, len(same_id) - len(pairs)))
    yield _rates(pairs)
    yield _each_side(pairs)
    for winner, sign in (("B", 1), ("A", -1)):
        flipped = [pair for pair in pairs if pair.difference * sign > 0]
        flipped.sort(key=lambda pair: -abs(pair.difference))
        listed = list(map(_flip, flipped[:max_flips]))
        if len(listed) < len(flipped):
            listed.append(f"and {len(flipped) - len(listed):,} more, which --all lists")
        yield Heading(f"Flipped for {winner}: {counted(len(flipped), 'task')}")
        yield or_none(Bullets(listed))


def _is_same_task(a: Result, b: Result, published: bool) -> bool:
    """Other sets use the same ids. The original runner cuts a text short, and drops its quotes."""
    same_site = site_name(a.url) == site_name(b.url)
    shorter, longer = sorted((re.sub(r"\W", "", row.task.casefold()) for row in (a, b)), key=len)
    if shorter and shorter == longer:
        return True
    return same_site and (published or (not (a.format and b.format) and longer.startswith(shorter)))


def _difference(pairs: Sequence[_Pair]) -> Estimate:
    return paired_difference([pair.difference for pair in pairs])


def _conclusion(pairs: Sequence[_Pair]) -> str:
    change = _difference(pairs)
    if (change.low or 0) > 0:
        reading = "B passes more often."
    elif (change.high or 0) < 0:
        reading = "A passes more often."
    else:
        reading = "That is within the noise."
    return (
        f"On the {counted(len(pairs), 'task')} in common, B's pass rate differs from A's by "
        f"{points(change.value)} points (95% interval {interval(change, points)}). {reading}"
    )


def _warnings(a: Side, b: Side, mismatched: int) -> Iterator[str]:
    if mismatched:
        yield f"Left out: {counted(mismatched, 'id')} whose task is not the same on both sides."
    if a.published != b.published:
        yield (
            "The published results were labelled by people, and their agents had logins and met "
            "the sites at another time. The difference is not the agents' alone."
        )
    judges = [{row.judge for row in side.rows if row.judge} for side in (a, b)]
    if all(judges) and judges[0] != judges[1]:
        yield "The sides have different judges. `webbench judge` can give them the same one."
    for letter, side in (("A", a), ("B", b)):
        yield from (f"{letter}: {warning}" for warning in side.warnings)


def _rates(pairs: Sequence[_Pair]) -> Table:
    parts = {"All": pairs}
    fair = [pair for pair in pairs if all(map(is_fair, (*pair.a, *pair.b)))]
    if 0 < len(fair) < len(pairs):
        parts["Without infrastructure and judge errors"] = fair
    if len(categories := by_category([pair.a[0] for pair in pairs])) > 1:
        parts |= {name: [p for p in pairs if p.a[0].category == name] for name in categories}
    table = []
    for name, part in parts.items():
        rates = (percentage(rate(rows).value) for rows in _rows(part))
        table.append([name, f"{len(part):,}", *rates, *cells(_difference(part), points)])
    return Table(("Pass rate", "Tasks", "A", "B", "B - A", "Interval"), table)


def _each_side(pairs: Sequence[_Pair]) -> Table:
    sides = _rows(pairs)
    table = [["Pass rate", *(cell for rows in sides for cell in cells(rate(rows)))]]
    for name, measure, form in (
        ("Mean score", lambda row: row.score, "{:.3f}"),
        ("Agent tokens a task", agent_tokens, "{:,.0f}"),
        ("Page tokens a task", lambda row: row.page_tokens, "{:,.0f}"),
    ):
        means = [task_mean(rows, measure) for rows in sides]
        if any(means):
            table.append([name, *(cell for mean in means for cell in cells(mean, form.format))])
    return Table(("Tasks in common", "A", "Interval", "B", "Interval"), table)


def _rows(pairs: Sequence[_Pair]) -> tuple[Rows, Rows]:
    return [run for pair in pairs for run in pair.a], [run for pair in pairs for run in pair.b]


def _flip(pair: _Pair) -> str:
    task = pair.a[0]
    return (
        f"Task {task.id}, {site_name(task.url)}: {_outcome(pair.a)} -> {_outcome(pair.b)}. "
        f"{shortened(task.task, _TASK_CHARS)}"
    )


def _outcome(runs: Rows) -> str:
    if len(runs) > 1:
        return f"{sum(run.verdict == 'PASS' for run in runs)} of {len(runs)} PASS"
    return f"{runs[0].verdict} ({runs[0].error})" if runs[0].error else runs[0].verdict
