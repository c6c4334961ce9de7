"""Reading tasks: WebBench's CSV, our JSON lines, and WebVoyager's and Online-Mind2Web's files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from wtb_async.errors import InputError, LocalError, SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.records.settings import Settings
from wtb_async.reports.escaping import one_line
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.text_files import decode_text, read_bytes
from wtb_async.sources.tables import LineError, Row, naming_the_line, numbered_lines, read_columns
from wtb_async.sources.urls import normalise_url, quoted
from wtb_async.webbench.records import CATEGORIES, Category, Task, TaskId

DATASET_URLS = (
    "https://huggingface.co/datasets/Halluminate/WebBench/resolve/main/webbenchfinal.csv",
    "https://huggingface.co/datasets/Halluminate/WebBench/raw/main/webbenchfinal.csv",
)

_MAX_BYTES = 32 * 2**20
_DOWNLOAD_TIMEOUT_S = 120
_MAX_ID_CHARS = 200
_ARRAY = re.compile(r"\s*\[\s*[][{]")  # and not a table under the title [Draft]
COLUMNS = ("ID", "Starting URL", "Category", "Task")
# WebVoyager's and Online-Mind2Web's names for a task's id, URL and text.
_OTHER_SETS = (("id", "web", "ques"), ("task_id", "website", "confirmed_task"))

Notify = Callable[[str], None]
_NUMBER = re.compile(r"'?([0-9]{1,15}|[0-9]{1,3}(?:[,. \xa0\u202f'][0-9]{3})+)(?:[.,]00?)?")


def parse_category(text: str) -> Category:
    name = re.sub(r"[\s-]+", "_", text.strip()).upper()
    for category in CATEGORIES:
        if name == category:
            return category
    raise ValueError(f"the category {quoted(text)} is not one of {', '.join(CATEGORIES)}")


def read_tasks(path: Path, notify: Notify) -> list[Task]:
    return _parse_tasks(read_bytes(path, _MAX_BYTES), path, notify)


def _parse_tasks(data: bytes, source: object, notify: Notify) -> list[Task]:
    text, guessed_encoding = decode_text(data, source)
    if guessed_encoding:
        notify(f"{source} is not UTF-8, and was read as {guessed_encoding}.")
    if _ARRAY.match(text):
        unit, found = "item", _from_json_array(text, source)
    else:
        unit, found = "line", (_from_json_lines if text.lstrip()[:1] == "{" else _from_table)(text)
    tasks: dict[str, Task] = {}
    with naming_the_line(source, unit):
        for number, task in found:
            if tasks.setdefault(str(task.id), task) is not task:
                raise LineError(number, f"the ID {task.id} is used twice")
    if not tasks:
        raise InputError(f"{source} holds no tasks")
    return list(tasks.values())


async def download_tasks(urls: Sequence[str], notify: Notify) -> list[Task]:
    """The tasks from the first of `urls` that has them."""
    faults = []
    with Fetcher(Settings(max_bytes=_MAX_BYTES, allow_private=True)) as fetcher:
        for url in urls:
            try:
                return await _download(fetcher, url, notify)
            except (SessionError, InputError) as error:
                faults.append(f"  {url}: {error}")
    raise LocalError(
        "\n".join(["The tasks could not be downloaded.", *faults])
        + "\nGet webbenchfinal.csv from Halluminate/WebBench, on Hugging Face or GitHub, "
        "and pass it with --dataset FILE."
    )


async def _download(fetcher: Fetcher, url: str, notify: Notify) -> list[Task]:
    with deadline(_DOWNLOAD_TIMEOUT_S):
        response = await fetcher.fetch(url)
    if response.http_status != 200:
        raise InputError(f"HTTP {response.http_status}")
    return _parse_tasks(response.body, "the reply", notify)


def _from_table(text: str) -> Iterator[tuple[int, Task]]:
    for number, (task_id, *cells) in read_columns(text, COLUMNS):
        with at_line(number):
            yield number, _task(parse_number(task_id), *cells)


def _from_json_lines(text: str) -> Iterator[tuple[int, Task]]:
    for number, line in numbered_lines(text):
        if line.strip():
            with at_line(number):
                yield number, _from_json(msgspec.json.decode(line))


def _from_json_array(text: str, source: object) -> Iterator[tuple[int, Task]]:
    try:
        with at_line(1):
            items = msgspec.json.decode(text, type=list[object])
    except LineError as error:  # no item is known to be at fault
        raise InputError(f"{source}: {error}") from None
    for number, item in enumerate(items, 1):
        with at_line(number):
            yield number, _from_json(item)


def _from_json(item: object) -> Task:
    fields = msgspec.convert(item, dict[str, object])
    if not {"url", "task"} <= fields.keys():
        for names in _OTHER_SETS:
            if fields.keys() & names[1:]:
                if missing := [name for name in names if name not in fields]:
                    raise ValueError(f"Object missing required field `{missing[0]}`")
                task_id, url, text = (fields[name] for name in names)
                fields = {"id": task_id, "url": url, "category": "GENERAL", "task": text}
    return _task(*msgspec.structs.astuple(msgspec.convert(fields, Task)))


def _task(task_id: TaskId, url: str, category: str, text: str) -> Task:
    if isinstance(task_id, str):
        task_id = task_id.strip()
        if not (0 < len(task_id) <= _MAX_ID_CHARS and one_line(task_id) == task_id):
            raise ValueError(f"an ID must be one line of 1 to {_MAX_ID_CHARS} characters")
    if not text.strip():
        raise ValueError("the task is empty")
    return Task(task_id, normalise_url(url.strip()), parse_category(category), text.strip())


def read_first_columns(text: str, choices: Iterable[Sequence[str]]) -> list[tuple[int, Row]] | None:
    """The rows under the first set of names that the header has, if it has any of them."""
    for names in choices:
        try:
            return list(read_columns(text, names))
        except LineError as error:
            if error.line > 1:  # a row's fault; a missing header is reported at line 1
                raise
    return None


@contextmanager
def at_line(number: int) -> Iterator[None]:
    """Turns a bad value into a LineError."""
    try:
        yield
    except (ValueError, msgspec.DecodeError) as error:
        raise LineError(number, str(error)) from None
    except RecursionError:
        raise LineError(number, "the JSON is nested too deeply") from None


def parse_number(text: str) -> int:
    """A numeric id, in any of the ways that a spreadsheet shows one."""
    digits = _NUMBER.fullmatch(text)
    if not digits:
        raise ValueError(f"the ID {quoted(text)} is not a whole number")
    return int(re.sub("[^0-9]", "", digits[1]))
