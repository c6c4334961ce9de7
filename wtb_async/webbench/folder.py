"""The working folder: its file names, its results and its traces."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from wtb_async.errors import InputError
from wtb_async.store.files import cannot_write, replacing
from wtb_async.store.ndjson import read_records
from wtb_async.webbench.records import Key, Result, Trace

TASKS_FILE = "web-bench-tasks.jsonl"
ALL_TASKS_FILE = "web-bench-all-tasks.jsonl"
RESULTS_FILE = "web-bench-results.jsonl"
REPORT_FILE = "web-bench-report.md"
LOCK_FILE = ".web-bench.lock"
TRACES_FOLDER = "web-bench-traces"
TRACE_FILE = "trace.json"
DOWNLOADS_FOLDER = "downloads"

_ATTEMPT_NAME = re.compile(r"([0-9]+)(?:\.(.+))?\.([0-9]+)")


def read_results(folder: Path) -> list[Result]:
    path = folder / RESULTS_FILE
    return [result for _, result in read_records(path, Result)] if path.exists() else []


def latest(results: Iterable[Result]) -> dict[Key, Result]:
    return {result.key: result for result in results}


class Traces:
    """A folder for each attempt, named ID.ATTEMPT or ID.TOOL.ATTEMPT. None is ever rewritten."""

    def __init__(self, folder: Path) -> None:
        self._root = folder.absolute() / TRACES_FOLDER
        self._attempts: dict[Key, int] = {}
        for path in self._root.glob("*"):
            if named := _ATTEMPT_NAME.fullmatch(path.name):
                key = int(named[1]), named[2]
                self._attempts[key] = max(self._attempts.get(key, 0), int(named[3]))

    def begin(self, key: Key) -> Path:
        self._attempts[key] = self._attempts.get(key, 0) + 1
        path = self._newest(key)
        try:
            path.mkdir(parents=True)
        except OSError as error:
            raise cannot_write(path, error) from error
        return path

    def finished(self) -> dict[Key, Path]:
        """Each task's newest attempt, where that ran to its end."""
        newest = {key: self._newest(key) for key in sorted(self._attempts, key=lambda key: key[0])}
        return {key: path for key, path in newest.items() if (path / TRACE_FILE).exists()}

    def of(self, result: Result) -> Path | None:
        """The attempt that a line judged, if it is still there."""
        path = self._root / Path(result.trace or "").name
        return path if result.trace and (path / TRACE_FILE).exists() else None

    def _newest(self, key: Key) -> Path:
        task_id, tool = key
        return self._root / ".".join(filter(None, (str(task_id), tool, str(self._attempts[key]))))


def write_trace(attempt: Path, trace: Trace) -> None:
    with replacing(attempt / TRACE_FILE) as stream:
        stream.write(msgspec.json.format(msgspec.json.encode(trace)) + b"\n")


def read_trace(attempt: Path) -> Trace:
    path = attempt / TRACE_FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=Trace)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged, or from a later release: {error}") from None
