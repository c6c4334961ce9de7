"""People's verdicts. Each is on one attempt, so a task that runs again has no label."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal
from unicodedata import normalize

import msgspec

from wtb_async.errors import InputError
from wtb_async.reports.escaping import spreadsheet_text
from wtb_async.reports.wording import counted
from wtb_async.runtime.text_files import read_text
from wtb_async.sources.tables import LineError, naming_the_line
from wtb_async.store.ndjson import Appender, read_records
from wtb_async.webbench.folder import (
    LABELS_FILE,
    RESULTS_FILE,
    TRACES_FOLDER,
    check_ours,
    check_reports_are_ours,
    latest,
    read_results,
)
from wtb_async.webbench.records import Result, TaskId, Verdict, now
from wtb_async.webbench.tasks.dataset import Notify, at_line, parse_number, read_first_columns

_MAX_BYTES = 32 * 2**20
_WORDS: dict[str, Verdict] = {
    "PASS": "PASS",
    "PARTIAL": "PARTIAL",
    "FAIL": "FAIL",
    "SUCCESS": "PASS",
    "FAILURE": "FAIL",
}


class Label(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    id: TaskId
    attempt: str
    verdict: Verdict
    timestamp: str


def parse_verdict(text: str) -> Verdict:
    if verdict := _WORDS.get(text.upper()):
        return verdict
    raise ValueError(f"the verdict {text[:40]!r} is not PASS, PARTIAL, FAIL, Success or Failure")


def read_labels(folder: Path) -> dict[str, Verdict]:
    """The latest label of each attempt."""
    path = folder / LABELS_FILE
    records = read_records(path, Label) if path.exists() else ()
    return {label.attempt: label.verdict for _, label in records}


def import_labels(source: Path, folder: Path, notify: Notify) -> None:
    """All of the file's labels are added, or none. The caller holds the folder's lock."""
    check_ours(folder, LABELS_FILE)
    check_reports_are_ours(folder)
    history = read_results(folder)
    if not history:
        raise InputError(f"There are no results to label in {folder / RESULTS_FILE}")
    labels, earlier = _read(source, history), read_labels(folder)
    if not labels:
        raise InputError(f"{source} holds no verdicts")
    with Appender(folder / LABELS_FILE) as appender:
        for name, label in labels.items():
            if earlier.get(name) != label.verdict:
                appender.append(label)
    changed = sum(earlier.get(name, each.verdict) != each.verdict for name, each in labels.items())
    replaced = f", and replaced {counted(changed, 'earlier one')}" if changed else ""
    notify(f"Imported {counted(len(labels), 'label')}{replaced}.")
    judged = {line.attempt for line in history if line.was_judged}
    if unjudged := len(labels.keys() - judged):
        notify(f"No model gave a verdict on {unjudged:,} of them, which the agreement leaves out.")


def trace_cell(line: Result) -> str:
    """A path, since a spreadsheet would turn the bare name 7.10 into the number 7.1."""
    return f"{TRACES_FOLDER}/{line.trace}" if line.trace else ""


def _read(source: Path, history: Sequence[Result]) -> dict[str, Label]:
    by_trace = {line.trace: line for line in history}
    by_id = defaultdict(list)
    for row in latest(history).values():
        for spelling in {str(row.id), spreadsheet_text(str(row.id))}:
            by_id[normalize("NFC", spelling)].append(row)
    text, labels = read_text(source, max_bytes=_MAX_BYTES), dict[str, Label]()
    with naming_the_line(source):
        table = read_first_columns(text, [("trace", "id", "verdict"), ("id", "verdict")])
        if table is None:
            raise LineError(1, "no header names id and verdict, once each")
        for number, (*trace, id_text, word) in table:
            if not word:
                continue
            with at_line(number):
                line = _labelled_line(_rows_of(id_text, by_id), "".join(trace), by_trace)
                label = Label(
                    id=line.id, attempt=line.attempt, verdict=parse_verdict(word), timestamp=now()
                )
                if labels.setdefault(label.attempt, label).verdict != label.verdict:
                    raise ValueError(f"task {line.id} already has another verdict in this file")
    return labels


def _rows_of(id_text: str, by_id: Mapping[str, list[Result]]) -> list[Result]:
    spelling = normalize("NFC", id_text)
    if spelling not in by_id:
        with suppress(ValueError):
            spelling = str(parse_number(id_text))
    if spelling not in by_id:
        raise ValueError(f"no result has the id {id_text[:40]!r}")
    return by_id[spelling]


def _labelled_line(rows: list[Result], trace: str, by_trace: Mapping[str | None, Result]) -> Result:
    if not trace and len(rows) == 1:
        return rows[0]
    if not trace:
        raise ValueError(
            f"task {rows[0].id} has {len(rows)} results. Say which in a column `trace`, as the "
            f"report's export does: {', '.join(map(trace_cell, rows[:3]))}"
        )
    line = by_trace.get(trace.removeprefix(f"{TRACES_FOLDER}/"))
    if line is None or line.id != rows[0].id:
        raise ValueError(f"task {rows[0].id} has no trace {trace[:100]!r}")
    return line
