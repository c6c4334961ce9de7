"""`webbench compare`: runs or published results against the first, on the tasks that both have."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.reports.bootstrap import Estimate
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, Table, or_none
from wtb_async.reports.wording import counted, interval, points, shortened
from wtb_async.runtime.text_files import read_text
from wtb_async.sources.tables import LineError, naming_the_line
from wtb_async.store.ndjson import read_records
from wtb_async.webbench.folder import RESULTS_FILE
from wtb_async.webbench.judging.labels import parse_verdict
from wtb_async.webbench.records import SCORES, Result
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
from wtb_async.webbench.report.results import Results, agent_name, agent_tokens, is_fair, names
from wtb_async.webbench.report.sections import by_category
from wtb_async.webbench.tasks.dataset import COLUMNS, at_line, parse_number, read_first_columns
from wtb_async.webbench.tasks.selection import site_name

_MAX_BYTES = 128 * 2**20
# Each file has its own name for the people's label. Other columns hold the agent's own claim.
_LABEL_COLUMNS = (
    *("Anthropic_Eval", "CUAEval", "Skyvern2.0Eval", "Browserbase_SkyvernEval", "BUEval"),
    *("operator_hitl_eval", "convergence_hitl_eval", "Human Label"),
)
_NOT_LABELS = ("", "omit", "bad task")
_TASK_CHARS = 70


class Side(NamedTuple):
    name: str
    about: str
    rows: Rows
    warnings: Sequence[str]
    published: bool = False


def read_sides(path: Path) -> list[Side]:
    """A reader's run gives a side for each tool."""
    if not path.is_dir() and path.suffix.lower() not in (".jsonl", ".ndjson"):
        return [_published(path)]
    source = path / RESULTS_FILE if path.is_dir() else path
    history = [line for _, line in read_records(source, Result)]
    if not history:
        raise InputError(f"There are no results in {source}")
    sides = []
    for tool in sorted({line.tool or "" for line in history}):
        results = Results([line for line in history if (line.tool or "") == tool])
        rows = results.rows
        about = (
            f"agent {names(map(agent_name, rows))}, model {names(row.model for row in rows)}, "
            f"judge {names(row.judge for row in rows)}"
        )
        sides.append(
            Side(f"{path} ({tool})" if tool else str(path), about, rows, [*results.warnings()])
        )
    return sides


def _published(path: Path) -> Side:
    rows: dict[int, Result | None] = {}
    with naming_the_line(path):
        for number, task_id, row in _published_rows(read_text(path, max_bytes=_MAX_BYTES), path):
            if rows.setdefault(task_id, row) != row:
                raise LineError(number, f"the ID {task_id} is used twice")
    labelled = [row for row in rows.values() if row]
    if not labelled:
        raise InputError(f"{path} holds no labelled task")
    omitted = len(rows) - len(labelled)
    warnings = [f"Left out, having no label: {counted(omitted, 'task')}."] if omitted else []
    return Side(str(path), "published results", labelled, warnings, published=True)


def _published_rows(text: str, path: Path) -> Iterator[tuple[int, int, Result | None]]:
    csv.field_size_limit(_MAX_BYTES)  # a cell may hold an agent's whole output
    table = read_first_columns(text, [(*COLUMNS, label) for label in _LABEL_COLUMNS])
    if table is None:
        raise InputError(
            f"{path} is neither a run's folder, nor its {RESULTS_FILE}, nor one of Halluminate's "
            f"result files, whose header names {', '.join(COLUMNS)} and one of "
            f"{', '.join(_LABEL_COLUMNS)}"
        )
    for number, (id_text, url, category, task, label) in table:
        with at_line(number):
            task_id, row = parse_number(id_text), None
            if label.lower() not in _NOT_LABELS:
                verdict = parse_verdict(label)
                row = Result(
                    id=task_id,
                    url=url,
                    category=re.sub(r"[\s-]+", "_", category.upper()),
                    task=task,
                    score=SCORES[verdict],
                    verdict=verdict,
                )
        yield number, task_id, row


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
