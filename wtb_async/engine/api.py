"""The sweep as Python programs call it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import msgspec

from wtb_async.engine.config import read_config
from wtb_async.engine.sweep import run_sweep
from wtb_async.reports.publish import publish
from wtb_async.reports.result_file import result_path

PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class SweepResult:
    """Where a sweep's files are, and each tool's `summary`. An unfinished tool has no file."""

    out: Path
    finished: bool
    result_files: Mapping[str, Path]
    summaries: Mapping[str, Mapping[str, Any]]


async def sweep(
    sites: PathName | Iterable[str | tuple[str, ...]] | None = None,
    *,
    out: PathName | None = None,
    tool: str | Sequence[str] | None = None,
    config: PathName | None = None,
    **settings: Any,
) -> SweepResult:
    """Measure `sites` and write the same files as `wtb-async run`.

    `sites` is a site file or a sitemap's URL, or URLs, or (URL, category[, group]) tuples; by
    default the bundled list. Further keywords are the config file's keys, such as `resume=True`.
    Raises InputError for bad input, and WtbError when the run cannot go on.
    """
    given = read_config(Path(config)) if config else {}
    site_file = sites if isinstance(sites, str | os.PathLike) else None
    named = {"sites": site_file, "out": out, "tool": tool} | settings
    given |= {key: value for key, value in named.items() if value is not None}
    items = None if isinstance(sites, str | os.PathLike) else sites
    journal = await run_sweep(given, sites=items)
    report = await anyio.to_thread.run_sync(publish, journal)
    return SweepResult(
        out=journal.folder,
        finished=journal.finished,
        result_files={
            tool.key: result_path(journal.folder, tool)
            for tool in journal.run.tools
            if journal.has_finished(tool.key)
        },
        summaries=msgspec.to_builtins(report.summaries),
    )
