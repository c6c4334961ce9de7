"""Reading tasks: WebBench's CSV, our JSON lines, and WebVoyager's and Online-Mind2Web's files."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from wtb_async.errors import InputError, LocalError, SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.records.settings import Settings
from wtb_async.reports.escaping import one_line
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.text_files import read_decoded
from wtb_async.sources.tables import LineError, naming_the_line, numbered_lines, read_columns
from wtb_async.sources.urls import normalise_url
from wtb_async.webbench.columns import at_line, parse_number
from wtb_async.webbench.records import CATEGORIES, Category, Count, Task, TaskId

DATASET_URLS = (
    "https://huggingface.co/datasets/Halluminate/WebBench/resolve/main/webbenchfinal.csv",
    "https://huggingface.co/datasets/Halluminate/WebBench/raw/main/webbenchfinal.csv",
)

_MAX_BYTES = 32 * 2**20
_DOWNLOAD_TIMEOUT_S = 120
_MAX_ID_CHARS = 200
_ARRAY = re.compile(r"\s*\[\s*[][{]")  # and not a table under the title [Draft]
_COLUMNS = ("ID", "Starting URL", "Category", "Task")

Notify = Callable[[str], None]


class _WebVoyagerTask(msgspec.Struct):
    id: Count | str
    web: str
    ques: str


class _Mind2WebTask(msgspec.Struct):
    task_id: Count | str
    website: str
    confirmed_task: str


def parse_category(text: str) -> Category:
    name = re.sub(r"[\s-]+", "_", text.strip()).upper()
    for category in CATEGORIES:
        if name == category:
            return category
    raise ValueError(f"the category {text[:40]!r} is not one of {', '.join(CATEGORIES)}")


def read_tasks(path: Path, notify: Notify) -> list[Task]:
    text, guessed_encoding = read_decoded(path, max_bytes=_MAX_BYTES)
    if guessed_encoding:
        notify(f"{path} is not UTF-8, and was read as {guessed_encoding}.")
    if _ARRAY.match(text):
        unit, found = "item", _from_json_array(text, path)
    else:
        unit, found = "line", (_from_json_lines if text.lstrip()[:1] == "{" else _from_table)(text)
    tasks: dict[str, Task] = {}
    with naming_the_line(path, unit):
        for number, task in found:
            if tasks.setdefault(str(task.id), task) is not task:
                raise LineError(number, f"the ID {task.id} is used twice")
    if not tasks:
        raise InputError(f"{path} holds no tasks")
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
    with scratch_folder() as scratch:
        path = scratch / "download"
        path.write_bytes(response.body)
        try:
            return read_tasks(path, notify)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the reply")) from None


def _from_table(text: str) -> Iterator[tuple[int, Task]]:
    for number, (task_id, *cells) in read_columns(text, _COLUMNS, optional_prefix="starting"):
        with at_line(number):
            yield number, _task(parse_number(task_id), *cells)


def _from_json_lines(text: str) -> Iterator[tuple[int, Task]]:
    for number, line in numbered_lines(text):
        if line.strip():
            with at_line(number):
                yield number, _from_json(msgspec.json.decode(line))


def _from_json_array(text: str, path: Path) -> Iterator[tuple[int, Task]]:
    try:
        with at_line(1):
            items = msgspec.json.decode(text, type=list[object])
    except LineError as error:  # no item is known to be at fault
        raise InputError(f"{path}: {error}") from None
    for number, item in enumerate(items, 1):
        with at_line(number):
            yield number, _from_json(item)


def _from_json(item: object) -> Task:
    fields = msgspec.convert(item, dict[str, object])
    marks = set() if {"url", "task"} <= fields.keys() else set(fields)
    if marks & {"ques", "web"}:
        voyager = msgspec.convert(fields, _WebVoyagerTask)
        return _task(voyager.id, voyager.web, "GENERAL", voyager.ques)
    if marks & {"confirmed_task", "website"}:
        mind2web = msgspec.convert(fields, _Mind2WebTask)
        return _task(mind2web.task_id, mind2web.website, "GENERAL", mind2web.confirmed_task)
    return _task(*msgspec.structs.astuple(msgspec.convert(fields, Task)))


def _task(task_id: TaskId, url: str, category: str, text: str) -> Task:
    if isinstance(task_id, str):
        task_id = task_id.strip()
        if not (0 < len(task_id) <= _MAX_ID_CHARS and one_line(task_id) == task_id):
            raise ValueError(f"an ID must be one line of 1 to {_MAX_ID_CHARS} characters")
    if not text.strip():
        raise ValueError("the task is empty")
    return Task(task_id, normalise_url(url.strip()), parse_category(category), text.strip())
