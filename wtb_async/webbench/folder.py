"""The working folder: its file names, its results, its traces and their downloads."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from wtb_async.errors import InputError
from wtb_async.runtime.secrets import redact
from wtb_async.store.files import cannot_write, refuse_foreign, write_whole
from wtb_async.store.ndjson import read_records
from wtb_async.webbench.records import Download, Key, Result, Task, TaskId, Trace

TASKS_FILE = "web-bench-tasks.jsonl"
ALL_TASKS_FILE = "web-bench-all-tasks.jsonl"
RESULTS_FILE = "web-bench-results.jsonl"
REPORT_FILE = "web-bench-report.md"
VIEWER_FILE = "web-bench-report.html"
VIEWER_FOLDER = "web-bench-report-files"
LABELS_FILE = "web-bench-labels.jsonl"
PRICE_FILE = "web-bench-price.json"
LOCK_FILE = ".web-bench.lock"
TRACES_FOLDER = "web-bench-traces"
TRACE_FILE = "trace.json"
DOWNLOADS_FOLDER = "downloads"
LAST_SCREENSHOT = "screenshot.png"

_ATTEMPT_NAME = re.compile(r"(.+)\.([0-9]+)")
_UNSAFE_IN_NAME = re.compile(r"^-|[^A-Za-z0-9_-]+")
_MAX_NAME_CHARS = 64
# What every release wrote near the start of each file.
_SIGNS = {
    RESULTS_FILE: b'"id":',
    LABELS_FILE: b'"attempt":',
    PRICE_FILE: b'"models":',
    REPORT_FILE: b"# WebBench report\n",
    VIEWER_FILE: b"<title>WebBench report</title>",
}
_MAX_NAME_BYTES = 120
_START_BYTES = 2000
_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)", re.IGNORECASE)


def check_ours(folder: Path, *names: str) -> None:
    """Refuse to go on if writing one of these files would destroy the user's own."""
    for name in names:
        refuse_foreign(folder / name, _SIGNS[name])


def check_tasks_are_ours(path: Path) -> None:
    """People write such files too. Ours has each task's four fields, and not a byte more."""
    with suppress(OSError, msgspec.DecodeError, UnicodeError, RecursionError):
        stored = path.read_bytes()
        if encode_tasks(msgspec.json.Decoder(Task).decode_lines(stored)) == stored:
            return
    refuse_foreign(path)


def encode_tasks(tasks: Sequence[Task]) -> bytes:
    return msgspec.json.Encoder().encode_lines(tasks)


def check_reports_are_ours(folder: Path) -> None:
    check_ours(folder, REPORT_FILE, VIEWER_FILE, PRICE_FILE)
    for path in trace_pages(folder):
        refuse_foreign(path, b"<title>Task ")
    for path in (folder / VIEWER_FOLDER, folder / TRACES_FOLDER):
        if not path.is_dir():
            refuse_foreign(path)


def trace_pages(folder: Path) -> list[Path]:
    """The viewer's pages of single traces. It leaves any other file in their folder alone."""
    pages = (folder / VIEWER_FOLDER).glob("*.html")
    return [path for path in pages if _ATTEMPT_NAME.fullmatch(path.stem)]


def read_results(folder: Path) -> list[Result]:
    path = folder / RESULTS_FILE
    return [result for _, result in read_records(path, Result)] if path.exists() else []


def latest(results: Iterable[Result]) -> dict[Key, Result]:
    """The lines that count. A task run again with fewer repeats loses its further ones."""
    tasks: dict[tuple[TaskId, str | None], dict[int, Result]] = defaultdict(dict)
    for result in results:
        runs = tasks[result.id, result.tool]
        for repeat in [repeat for repeat in runs if repeat > result.repeats]:
            del runs[repeat]
        runs[result.repeat] = result
    return {result.key: result for runs in tasks.values() for result in runs.values()}


class Traces:
    """A folder for each attempt, named ID.ATTEMPT or ID.TOOL.ATTEMPT. None is ever rewritten.

    A text id is cut down to safe characters. Ids that then look alike, in any case, share one
    count of attempts, so only the trace says whose a folder is.
    """

    def __init__(self, folder: Path, results: Sequence[Result] = ()) -> None:
        """No name in `results` is given again, even if its folder was deleted."""
        self._root = folder.absolute() / TRACES_FOLDER
        self._numbers: dict[str, int] = {}
        self._counts = Counter[str]()
        for name in {*(path.name for path in self._root.glob("*")), *(r.trace for r in results)}:
            if named := _ATTEMPT_NAME.fullmatch(name or ""):
                stem, self._numbers[named[0]] = named[1].lower(), int(named[2])
                self._counts[stem] = max(self._counts[stem], int(named[2]))

    def begin(self, key: Key) -> Path:
        safe_id = _UNSAFE_IN_NAME.sub("_", str(key.task_id))[:_MAX_NAME_CHARS]
        stem = f"{safe_id}.{key.tool}" if key.tool else safe_id
        self._counts[stem.lower()] += 1
        path = self._root / f"{stem}.{self._counts[stem.lower()]}"
        try:
            path.mkdir(parents=True)
        except OSError as error:
            raise cannot_write(path, error) from error
        return path

    def unjudged(self, results: Sequence[Result]) -> dict[Key, Path]:
        """The attempts that ran to their end after the last one that has a line."""
        judged = {result.trace for result in results}
        last = {result.key: self._numbers.get(result.trace or "", 0) for result in results}
        found = {}
        for name, number in sorted(self._numbers.items(), key=lambda pair: pair[::-1]):
            if name not in judged and (self._root / name / TRACE_FILE).exists():
                key = read_trace(self._root / name).key
                if number > last.get(key, 0):
                    found[key] = self._root / name
        return found

    def of(self, result: Result) -> Path | None:
        """The attempt that a line judged, if it is still there."""
        path = self._root / (result.trace or "")
        return path if result.trace in self._numbers and (path / TRACE_FILE).exists() else None


def screenshots(attempt: Path, trace: Trace) -> dict[int, Path]:
    """The pictures on disk, by their action's place. A lone one of the end follows the last."""
    names = {at: each.screenshot for at, each in enumerate(trace.actions) if each.screenshot}
    names = names or {len(trace.actions): LAST_SCREENSHOT}
    paths = {at: attempt / Path(name).name for at, name in names.items()}
    return {at: path for at, path in paths.items() if path.is_file() and not path.is_symlink()}


def write_trace(attempt: Path, trace: Trace) -> None:
    write_whole(attempt / TRACE_FILE, msgspec.json.format(msgspec.json.encode(trace)) + b"\n")


def read_trace(attempt: Path) -> Trace:
    path = attempt / TRACE_FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=Trace)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or from a later release: {error}") from None


def safe_path(folder: Path, suggested: str) -> Path:
    """An unused path in `folder`, from a name that a site chose."""
    name = re.sub(r"[^\w.-]+", "_", redact(suggested))
    name = name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").strip("._-") or "download"
    if _DEVICE.match(name):
        name = f"_{name}"
    path = first = folder / name
    number = 1
    while path.exists():
        number += 1
        path = first.with_stem(f"{first.stem}-{number}")
    return path


def list_downloads(folder: Path) -> list[Download]:
    """What is really on disk, for the judge. An empty folder is removed."""
    with suppress(OSError):
        folder.rmdir()
    return [_describe(path) for path in plain_files(folder)]


def plain_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file() and not path.is_symlink())


def _describe(path: Path) -> Download:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
        stream.seek(0)
        head = stream.read(2**16)
    # Masked before it is cut, or half a secret would get through.
    masked = redact(head.decode("latin-1")).encode("latin-1")
    is_binary = 0 in head[: 4 * _START_BYTES]
    start = repr(masked[:16]) if is_binary else redact(head.decode(errors="replace"))[:_START_BYTES]
    return Download(path.name, path.stat().st_size, digest, start)
