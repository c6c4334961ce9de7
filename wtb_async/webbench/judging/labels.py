"""People's verdicts. Each is on one attempt, so a task that runs again has no label."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal
from unicodedata import normalize

import msgspec

from wtb_async.errors import InputError
from wtb_async.reports.escaping import spreadsheet_text
from wtb_async.reports.wording import counted
from wtb_async.runtime.text_files import read_text
from wtb_async.sources.tables import LineError, naming_the_line
from wtb_async.sources.urls import quoted
from wtb_async.store.ndjson import Appender, read_records
from wtb_async.webbench.folder import (
    LABELS_FILE,
    RESULTS_FILE,
    TRACES_FOLDER,
    check_ours,
    check_reports_are_ours,
    read_results,
)
from wtb_async.webbench.records import Result, TaskId, Verdict
from wtb_async.webbench.tasks.dataset import Notify, at_line, parse_number, read_first_columns

_MAX_BYTES = 32 * 2**20
_WORDS: dict[str, Verdict] = {
    "PASS": "PASS",
    "PARTIAL": "PARTIAL",
    "FAIL": "FAIL",
    "SUCCESS": "PASS",
    "FAILURE": "FAIL",
}
_WITHDRAWN = "WITHDRAWN"
_COLUMNS = ("id", "verdict", "trace", "stamp", "labelled")  # the report exports them all


class Label(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    id: TaskId
    attempt: str
    verdict: Verdict | None  # None withdraws the label
    timestamp: Annotated[datetime, msgspec.Meta(tz=True)]  # when it was given


def parse_verdict(text: str) -> Verdict:
    if verdict := _WORDS.get(text.upper()):
        return verdict
    raise ValueError(f"the verdict {quoted(text)} is not PASS, PARTIAL, FAIL, Success or Failure")


def read_labels(folder: Path) -> dict[str, Label]:
    """The last word on each attempt."""
    path = folder / LABELS_FILE
    records = read_records(path, Label) if path.exists() else ()
    return {label.attempt: label for _, label in records}


def stamps(history: Sequence[Result]) -> dict[str, str]:
    """Tells each attempt from those of its name in other runs, wherever the folder is.

    It begins with a letter, or a spreadsheet might take it for a number.
    """
    found = {}
    for line in reversed(history):  # the first line counts: a later one is only another verdict
        facts = line.attempt, line.url, line.task, line.timestamp, line.duration_ms
        found[line.attempt] = "t" + sha256(msgspec.json.encode(facts)).hexdigest()[:12]
    return found


def trace_cell(line: Result) -> str:
    """A path, since a spreadsheet would turn the bare name 7.10 into the number 7.1."""
    return f"{TRACES_FOLDER}/{line.attempt}"


def import_labels(source: Path, folder: Path, notify: Notify) -> None:
    """A fault in the file imports nothing. The caller holds the folder's lock."""
    check_ours(folder, LABELS_FILE)
    check_reports_are_ours(folder)
    history = read_results(folder)
    if not history:
        raise InputError(f"There are no results to label in {folder / RESULTS_FILE}")
    earlier = read_labels(folder)
    labels = _read(source, history, earlier)
    if not labels:
        raise InputError(f"{source} holds no verdicts")
    given, replaced, withdrawn, outdated = [], 0, 0, []
    with Appender(folder / LABELS_FILE) as appender:
        for label in labels:
            known = earlier.get(label.attempt)
            differs = known is not None and known.verdict != label.verdict
            if known and label.timestamp < known.timestamp:
                outdated += [str(label.id)] * differs
                continue
            if label != known:
                appender.append(label)
            given += [label.attempt] * bool(label.verdict)
            replaced += bool(differs and label.verdict and known and known.verdict)
            withdrawn += differs and not label.verdict
    changes = [f", replaced {counted(replaced, 'earlier one')}"] * bool(replaced)
    changes += [f", withdrew {withdrawn:,}"] * bool(withdrawn)
    notify(f"Imported {counted(len(given), 'label')}{''.join(changes)}.")
    if outdated:
        notify(
            f"Left out, as a later label is already here: task {', '.join(outdated[:10])}"
            f"{' and more' * bool(outdated[10:])}. Empty a row's `labelled` cell to make it count."
        )
    if unjudged := len(set(given) - {line.attempt for line in history if line.was_judged}):
        notify(f"No model gave a verdict on {unjudged:,} of them, which the agreement leaves out.")


def _read(source: Path, history: Sequence[Result], earlier: Mapping[str, Label]) -> list[Label]:
    by_id: dict[str, dict[str, Result]] = defaultdict(dict)
    for line in history:
        for spelling in (str(line.id), spreadsheet_text(str(line.id))):
            by_id[normalize("NFC", spelling)][line.attempt] = line
    labels, known_stamps = dict[str, Label](), stamps(history)
    now = _parse_time(datetime.now(UTC).isoformat(timespec="milliseconds"))  # as a browser has it
    with naming_the_line(source):
        for number, (id_text, word, trace, stamp, labelled) in _rows(source):
            if not word:
                continue
            with at_line(number):
                line = _labelled_line(_attempts_of(id_text, by_id), trace)
                if stamp and stamp != known_stamps[line.attempt]:
                    raise ValueError(f"this label is for task {line.id} of another run")
                verdict = None if word.upper() == _WITHDRAWN else parse_verdict(word)
                time = _parse_time(labelled) if labelled else now
                if not labelled and line.attempt in earlier:  # the last word, whatever clocks say
                    time = max(time, earlier[line.attempt].timestamp)
                label = Label(id=line.id, attempt=line.attempt, verdict=verdict, timestamp=time)
                rival = labels.setdefault(line.attempt, label)
                if rival.timestamp < time:
                    labels[line.attempt] = label
                elif rival.timestamp == time and rival.verdict != verdict:
                    raise ValueError(f"task {line.id} already has another verdict in this file")
    return [*labels.values()]


def _rows(source: Path) -> list[tuple[int, list[str]]]:
    """The cells under `_COLUMNS`, of which a file needs only the first two."""
    text, rows = read_text(source, max_bytes=_MAX_BYTES), dict[int, list[str]]()
    for name in _COLUMNS[2:]:
        table = read_first_columns(text, [(name, *_COLUMNS[:2]), _COLUMNS[:2]])
        if table is None:
            raise LineError(1, "no header names id and verdict, once each")
        for number, (*cell, id_text, word) in table:
            rows.setdefault(number, [id_text, word]).append("".join(cell))
    return [(number, row) for number, row in rows.items() if len(row) == len(_COLUMNS)]


def _parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"`labelled` is {quoted(text)}: give an ISO time, or none") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _attempts_of(id_text: str, by_id: Mapping[str, dict[str, Result]]) -> dict[str, Result]:
    spelling = normalize("NFC", id_text)
    if spelling not in by_id:
        with suppress(ValueError):
            spelling = str(parse_number(id_text))
    if spelling not in by_id:
        raise ValueError(f"no result has the id {quoted(id_text)}")
    return by_id[spelling]


def _labelled_line(attempts: Mapping[str, Result], trace: str) -> Result:
    first, *others = attempts.values()
    if not trace and others:
        raise ValueError(
            f"task {first.id} has {len(attempts)} traces. Say which you saw in a column `trace`, "
            f"as the report's export does: {', '.join(map(trace_cell, [first, *others[:2]]))}"
        )
    if line := attempts.get(trace.removeprefix(f"{TRACES_FOLDER}/")) if trace else first:
        return line
    raise ValueError(f"task {first.id} has no trace {quoted(trace)}")
