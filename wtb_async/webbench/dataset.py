"""Reading the tasks from the published CSV, a spreadsheet's copy of it, or JSON lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from wtb_async.errors import InputError, LocalError, SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.records.settings import Settings
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.text_files import read_decoded
from wtb_async.sources.tables import LineError, Row, naming_the_line, numbered_lines, read_columns
from wtb_async.sources.urls import normalise_url
from wtb_async.webbench.records import CATEGORIES, Category, Task

DATASET_URLS = (
    "https://huggingface.co/datasets/Halluminate/WebBench/resolve/main/webbenchfinal.csv",
    "https://huggingface.co/datasets/Halluminate/WebBench/raw/main/webbenchfinal.csv",
)

_MAX_BYTES = 32 * 2**20
_DOWNLOAD_TIMEOUT_S = 120
_COLUMNS = ("ID", "Starting URL", "Category", "Task")
_ID = re.compile(r"'?([0-9]{1,15}|[0-9]{1,3}(?:[,. \xa0\u202f'][0-9]{3})+)(?:[.,]00?)?")

Notify = Callable[[str], None]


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
    tasks: dict[int, Task] = {}
    table = read_columns(text, _COLUMNS, optional_prefix="starting")
    with naming_the_line(path):
        for number, cells in _json_rows(text) if text.lstrip()[:1] == "{" else table:
            try:
                task = _task(*cells)
            except ValueError as error:
                raise LineError(number, str(error)) from None
            if tasks.setdefault(task.id, task) is not task:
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


def _task(task_id: str, url: str, category: str, text: str) -> Task:
    digits = _ID.fullmatch(task_id)
    if not digits:
        raise ValueError(f"the ID {task_id[:40]!r} is not a whole number")
    if not text:
        raise ValueError("the task is empty")
    number = int(re.sub("[^0-9]", "", digits[1]))
    return Task(number, normalise_url(url), parse_category(category), text)


def _json_rows(text: str) -> Iterator[tuple[int, Row]]:
    for number, line in numbered_lines(text):
        if line.strip():
            try:
                task = msgspec.json.decode(line, type=Task)
            except msgspec.DecodeError as error:
                raise LineError(number, str(error)) from None
            yield number, [str(task.id), task.url.strip(), task.category, task.task.strip()]
