"""A sweep from its settings to its journal."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from wtb_async.drivers.registry import load_tools
from wtb_async.engine import opening
from wtb_async.engine.config import make_settings
from wtb_async.engine.drain import Drain
from wtb_async.engine.observer import Observer
from wtb_async.engine.sitting import measure
from wtb_async.errors import InputError
from wtb_async.journal.files import RUN_FILE, exclusive
from wtb_async.journal.reader import Journal
from wtb_async.records.run import Run
from wtb_async.records.settings import Settings
from wtb_async.records.site import Site
from wtb_async.sites.reading import parse_sites, read_sites
from wtb_async.sites.selection import select

SiteItems = Iterable[str | tuple[str, str] | Site]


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
    if settings.retry_failed and not settings.resume:
        raise InputError("--retry-failed goes with --resume")
    folder = Path(settings.out) if settings.out else opening.new_folder()
    created = not folder.exists()
    with exclusive(folder):
        try:
            earlier = opening.earlier_run(folder, resume=settings.resume)
            if earlier:
                settings = make_settings(opening.inherit(earlier, given))
            ready = await load_tools(settings)
            tools = [each.tool for each in ready]
            planned = _planned_sites(settings, sites, observer)
            if earlier is None:
                opening.start_run(folder, settings, tools, planned, demo=demo)
            else:
                relisted = sites is not None or _selects_anew(given, settings, earlier)
                opening.check_resumable(earlier, settings, tools, planned if relisted else None)
        finally:
            if created and not (folder / RUN_FILE).exists():
                shutil.rmtree(folder, ignore_errors=True)
        await measure(Journal(folder), settings, ready, observer, drain or Drain())
        return Journal(folder)


def _planned_sites(
    settings: Settings, items: SiteItems | None, observer: Observer
) -> Iterator[Site]:
    if items is not None:
        listed = parse_sites(items, observer.notice)
    else:
        listed = read_sites(Path(settings.sites) if settings.sites else None, observer.notice)
    yield from select(
        listed, categories=settings.category, sample=settings.sample, seed=settings.seed
    )


def _selects_anew(given: Mapping[str, Any], settings: Settings, earlier: Run) -> bool:
    """Otherwise the stored plan stands, and the site file need not exist any more."""
    names = ("category", "sample", "seed")
    return "sites" in given or any(
        getattr(settings, name) != getattr(earlier.settings, name) for name in names
    )
