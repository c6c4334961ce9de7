"""The sides of a comparison: a run's results, or one of Halluminate's published result files."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.reports.wording import counted
from wtb_async.runtime.text_files import read_text
from wtb_async.sources.tables import LineError, naming_the_line
from wtb_async.store.ndjson import read_records
from wtb_async.webbench.columns import at_line, parse_number, read_first_columns
from wtb_async.webbench.folder import RESULTS_FILE
from wtb_async.webbench.labels import parse_verdict
from wtb_async.webbench.records import SCORES, Result
from wtb_async.webbench.report.rates import Rows
from wtb_async.webbench.report.results import Results, agent_name, names

_MAX_BYTES = 128 * 2**20
_COLUMNS = ("ID", "Starting URL", "Category", "Task")
# Each file has its own name for the people's label. Other columns hold the agent's own claim.
_LABEL_COLUMNS = (
    *("Anthropic_Eval", "CUAEval", "Skyvern2.0Eval", "Browserbase_SkyvernEval", "BUEval"),
    *("operator_hitl_eval", "convergence_hitl_eval", "Human Label"),
)
_NOT_LABELS = ("", "omit", "bad task")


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
    table = read_first_columns(text, [(*_COLUMNS, label) for label in _LABEL_COLUMNS])
    if table is None:
        raise InputError(
            f"{path} is neither a run's folder, nor its {RESULTS_FILE}, nor one of Halluminate's "
            f"result files, whose header names {', '.join(_COLUMNS)} and one of "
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
