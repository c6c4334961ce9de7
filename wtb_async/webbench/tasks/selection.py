"""Choosing tasks, and keeping the whole set beside the choice."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from wtb_async.errors import InputError
from wtb_async.reports.wording import counted
from wtb_async.sources.urls import normalise_url
from wtb_async.store.files import write_whole
from wtb_async.webbench.folder import ALL_TASKS_FILE, TASKS_FILE, check_tasks_are_ours, encode_tasks
from wtb_async.webbench.options import Filters
from wtb_async.webbench.records import Task, TaskId
from wtb_async.webbench.tasks import dataset
from wtb_async.webbench.tasks.dataset import Notify, download_tasks, parse_category, read_tasks

_SEED = 42


def site_name(url: str) -> str:
    """`acehardware.com` for `https://www.acehardware.com/tools`."""
    try:
        host = urlsplit(url if "://" in url else f"//{url}").hostname
    except ValueError:
        host = None
    return (host or url).rstrip(".").removeprefix("www.")


async def load(
    folder: Path, source: str | None, filters: Filters, notify: Notify, *, keep: bool = False
) -> list[Task]:
    """Write the selection. With `keep` and no filter, one that is already there stands."""
    chosen_path, all_path = folder / TASKS_FILE, folder / ALL_TASKS_FILE
    tasks = await _whole_set(folder, source, notify)
    earlier, whole = (
        read_tasks(path, notify) if _has_content(path) else [] for path in (chosen_path, all_path)
    )
    if earlier and keep and filters == Filters() and (not source or whole == tasks):
        return earlier
    chosen = select(tasks, filters, notify)
    files = (all_path, whole, tasks), (chosen_path, earlier, chosen)
    changed = {path: new for path, old, new in files if new != old}
    for path in changed:
        check_tasks_are_ours(path)
    if not set(earlier) <= {*tasks, *whole}:
        raise InputError(
            f"{chosen_path} holds tasks that {ALL_TASKS_FILE} does not, and they would be lost. "
            f"Delete it, or choose among them with --dataset {chosen_path}"
        )
    for path, content in changed.items():
        write_whole(path, encode_tasks(content))
    return chosen


def select(tasks: list[Task], filters: Filters, notify: Notify) -> list[Task]:
    try:
        categories = [parse_category(text) for text in _items(filters.category)]
    except ValueError as error:
        raise InputError(f"--category: {error}") from None
    allowed = _on_sites(tasks, filters.allow, "--allow", notify)
    blocked = _on_sites(tasks, filters.block, "--block", notify)
    chosen = [
        task
        for task in tasks
        if (not categories or task.category in categories)
        and (not filters.allow or task.id in allowed)
        and task.id not in blocked
    ]
    if not chosen:
        raise InputError("No task is left after --category, --allow and --block")
    if filters.sample is None:
        return chosen
    if filters.sample > len(chosen):
        notify(f"--sample asked for {filters.sample:,} tasks, but there are {len(chosen):,}.")
    return _shuffled(chosen)[: filters.sample]


def describe(tasks: Sequence[Task]) -> list[str]:
    """The original runner's counts. Like it, we call each start URL a website."""
    counts, sites = Counter(task.category for task in tasks), len({task.url for task in tasks})
    total = f"Total: {counted(len(tasks), 'task')} across {counted(sites, 'website')}"
    return [
        *(f"  {category}: {count}" for category, count in sorted(counts.items())),
        total.replace(",", ""),
    ]


async def _whole_set(folder: Path, source: str | None, notify: Notify) -> list[Task]:
    if source and source.lower().startswith(("http://", "https://")):
        return await download_tasks([source], notify)
    if source:
        return read_tasks(Path(source).expanduser(), notify)
    for path in (folder / ALL_TASKS_FILE, folder / TASKS_FILE):
        if _has_content(path):
            return read_tasks(path, notify)
    return await download_tasks(dataset.DATASET_URLS, notify)


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _items(values: Sequence[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def _on_sites(tasks: list[Task], sites: Sequence[str], flag: str, notify: Notify) -> set[TaskId]:
    """The ids of the tasks on these sites or their subdomains."""
    hosts = {task.id: f".{site_name(task.url)}" for task in tasks} if sites else {}
    found: set[TaskId] = set()
    for site in _items(sites):
        try:
            suffix = f".{site_name(normalise_url(site))}"
        except ValueError as error:
            raise InputError(f"{flag}: {error}") from None
        matching = {task_id for task_id, host in hosts.items() if host.endswith(suffix)}
        if not matching:
            notify(f"{flag}: no task is on {suffix[1:]}.")
        found |= matching
    return found


def _shuffled(tasks: list[Task]) -> list[Task]:
    """The original runner's shuffle, so that a sample holds the same tasks as its users' do."""
    shuffled, state = list(tasks), _SEED
    for last in range(len(shuffled) - 1, 0, -1):
        state = (state * 1664525 + 1013904223) % 2**32
        other = state % (last + 1)
        shuffled[last], shuffled[other] = shuffled[other], shuffled[last]
    return shuffled
