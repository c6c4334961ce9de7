"""A sweep from its settings to its journal."""

import os
import shutil
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import msgspec

from wtb_async.drivers.registry import ReadyTool, load_tools
from wtb_async.engine import run_folder, shared_pages
from wtb_async.engine.config import make_settings, within_file_limit
from wtb_async.engine.pipeline import Pipeline
from wtb_async.engine.recording import Measurer, Observer, measure
from wtb_async.engine.stages.work import Hooks
from wtb_async.errors import InputError
from wtb_async.records.run import Run
from wtb_async.records.session import Site
from wtb_async.records.settings import Settings
from wtb_async.runtime.secrets import URL_MASK
from wtb_async.runtime.tasks import Drain
from wtb_async.sources.base import Source
from wtb_async.sources.choice import open_source
from wtb_async.sources.site_lists import parse_sites, read_sites, select
from wtb_async.sources.truth import Truth, grouped
from wtb_async.store.evidence import read_marked, write_marked
from wtb_async.store.files import EVIDENCE_FILE, PLAN_FILE, RUN_FILE, exclusive
from wtb_async.store.journal import Journal
from wtb_async.tokens.counters import choose_counter

SiteItems = Iterable[str | tuple[str, ...] | Site]


async def run_sweep(
    given: Mapping[str, Any],
    *,
    sites: SiteItems | None = None,
    observer: Observer | None = None,
    drain: Drain | None = None,
    demo: bool = False,
) -> Journal:
    """Start or resume the run that `given` describes. `sites` stands in for a site file."""
    observer = observer or Observer()
    settings = make_settings(given)
    if settings.resume and not settings.out:
        raise InputError("--resume needs --out, the folder of the run to go on with")
    folder = Path(settings.out) if settings.out else run_folder.new_folder()
    created = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    async with AsyncExitStack() as resources:
        resources.enter_context(exclusive(folder))
        if created:
            resources.callback(_remove_if_unused, *created)
        earlier = run_folder.earlier_run(folder, resume=settings.resume)
        if earlier:
            settings = make_settings(run_folder.inherit(earlier, given))
        elif settings.resume and sites is None and not (settings.sites or settings.replay):
            observer.notice(f"{folder} holds no run, so a new one visits the bundled list's sites.")
        run_folder.check_combination(settings)
        truth = (
            await anyio.to_thread.run_sync(Truth, Path(settings.truth)) if settings.truth else None
        )
        ready = await load_tools(settings, observer.notice)
        source = await open_source(settings, observer.notice)
        make_measurer = await _prepare(settings, ready, source, observer, resources)

        tools = [each.tool for each in ready]
        run_folder.refuse_foreign_files(folder, settings, tools)
        tokenizer = run_folder.tokenizer_sha256(settings.encoding)
        labels, unused = (truth.sha256, truth.unused) if truth else (None, [])
        anew = bool(source.renderer and source.renderer.fetches)
        setup = run_folder.Setup(
            settings, tools, source.sha256, tokenizer, labels, unused, source.html_only, anew
        )
        planned = _planned_sites(settings, sites, source, truth, observer)
        late, archived = _late_tools(earlier, ready) if earlier and source.live else [], None
        keys = [each.tool.key for each in ready if each not in late]
        # In a thread, since a long list would keep Ctrl-C from being heard.
        if earlier is None:
            start = partial(run_folder.start_run, demo=demo)
            await anyio.to_thread.run_sync(start, folder, setup, planned)
        else:
            relisted = sites is not None or _selects_anew(given, settings, earlier)
            if keys and not relisted:
                relisted = await anyio.to_thread.run_sync(_needs_list, folder, settings, earlier)
            archived = await anyio.to_thread.run_sync(
                run_folder.resume_run, folder, earlier, setup, planned if relisted else None
            )
        drain = drain or Drain()
        sitting = partial(
            measure, observer=observer, drain=drain, retry_failed=settings.retry_failed
        )
        if keys:
            usual = partial(sitting, make_measurer=make_measurer, keys=keys, archived=archived)
            journal = await _sweep_pages(folder, usual, source, drain)
        if late and not drain.requested:
            from wtb_async.sources.archived_run import ArchivedRun

            stored = await anyio.to_thread.run_sync(ArchivedRun, Journal(folder))
            here = msgspec.structs.replace(settings, cluster=None, respect_robots=False)
            make_measurer = await _prepare(here, late, stored, observer, resources)
            keys = [each.tool.key for each in late]
            await sitting(Journal(folder), make_measurer, keys=keys, archived=stored.archive)
        journal = Journal(folder) if late else journal
        if (folder / EVIDENCE_FILE).exists():
            write_marked(journal, read_marked(journal))
        return journal


async def _sweep_pages(
    folder: Path, sitting: Callable[..., Awaitable[bool]], source: Source, drain: Drain
) -> Journal:
    """Measure what is due, and fail the sites that only share one page."""
    with suppress(shared_pages.OnePageError):
        await sitting(Journal(folder), check=shared_pages.Streak() if source.live else None)
    journal = Journal(folder)
    if source.live:
        if not (shared := shared_pages.find(journal)):
            return journal
        # This machine is suspected first. What is the same a second time is the sites' doing.
        shared_pages.set_aside(journal, shared)
        if drain.requested:
            return Journal(folder)
        async with source.running():
            await shared_pages.check_network(Journal(folder), shared, source)
        await sitting(Journal(folder), retry_failed=False)
        journal = Journal(folder)
    return shared_pages.failed(journal)


def _late_tools(earlier: Run, ready: list[ReadyTool]) -> list[ReadyTool]:
    """Those that join a live run after its start, and so are given its archived pages."""
    first = {tool.key for tool in earlier.tools if not tool.on_archive}
    late = [each for each in ready if each.tool.key not in first]
    for each in late:
        if each.driver.hosted and earlier.settings.archive:
            raise InputError(f"{each.tool.key} runs elsewhere, so it cannot reach archived pages")
    return late


async def _prepare(
    settings: Settings,
    ready: list[ReadyTool],
    source: Source,
    observer: Observer,
    resources: AsyncExitStack,
) -> Callable[[Hooks], Measurer]:
    """Check that the machines can do the work, before the run's folder is written."""
    if settings.cluster:
        from wtb_async.engine.cluster.client import Cluster, connected

        client = await resources.enter_async_context(connected(settings, ready))
        return partial(Cluster, client, settings, ready, source.addresses)
    counter = await anyio.to_thread.run_sync(
        choose_counter, settings.counter, settings.encoding, observer.notice
    )
    settings = msgspec.structs.replace(settings, counter=counter)
    return partial(Pipeline, within_file_limit(settings, ready, observer.notice), ready, source)


def _planned_sites(
    settings: Settings,
    items: SiteItems | None,
    source: Source,
    truth: Truth | None,
    observer: Observer,
) -> Iterator[Site]:
    if items is None and not settings.sites:
        items = source.sites()
    if items is not None:
        listed = parse_sites(items, observer.notice, lenient=settings.lenient)
    else:
        listed = read_sites(settings.sites or None, observer.notice, settings, source)
    named = _cancellable(source.named(listed))
    yield from select(
        grouped(truth.attach(named, observer.notice) if truth else named),
        categories=settings.category,
        sample=settings.sample,
        seed=settings.seed,
    )


def _cancellable(sites: Iterable[Site]) -> Iterator[Site]:
    for site in sites:
        anyio.from_thread.check_cancelled()
        yield site


def _selects_anew(given: Mapping[str, Any], settings: Settings, earlier: Run) -> bool:
    """Otherwise the stored plan stands, and the site file need not exist any more."""
    names = ("category", "sample", "seed")
    digest = earlier.site_file_sha256
    listed = "sites" in given and not (digest and digest == run_folder.site_file_digest(settings))
    return listed or any(
        getattr(settings, name) != getattr(earlier.settings, name) for name in names
    )


def _needs_list(folder: Path, settings: Settings, earlier: Run) -> bool:
    """Whether the plan masks credentials, which only the list or the replay can give again."""
    with suppress(OSError), (folder / PLAN_FILE).open("rb") as plan:
        if any(URL_MASK.encode() in line for line in plan):
            if not settings.sites and (earlier.settings.sites or not settings.replay):
                raise InputError(
                    "Give the same --sites again: some of its URLs hold credentials, "
                    "which the run did not store."
                )
            return True
    return False


def _remove_if_unused(folder: Path, *parents: Path) -> None:
    if not (folder / RUN_FILE).exists():
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):  # another run may have moved in
            for parent in parents:
                parent.rmdir()
