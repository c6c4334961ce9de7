"""One start of the engine: measures what a journal still lacks, and appends it."""

import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

import anyio
import msgspec

from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.drain import Drain
from wtb_async.engine.items import Job
from wtb_async.engine.observer import Observer
from wtb_async.engine.pipeline import Pipeline
from wtb_async.errors import LocalError
from wtb_async.journal.files import SESSIONS_FILE
from wtb_async.journal.manifest import write_run
from wtb_async.journal.ndjson import Appender
from wtb_async.journal.reader import Journal
from wtb_async.machine import allow_open_files, cores
from wtb_async.processes.custody import reaper_running
from wtb_async.records.run import Sitting
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings
from wtb_async.tasks import task_group

_LAG_PROBE_S = 0.05
_FILES_IN_RESERVE = 48
_FILES_PER_TOOL_SLOT = 4


async def measure(
    journal: Journal,
    settings: Settings,
    tools: Sequence[ReadyTool],
    observer: Observer,
    drain: Drain,
) -> None:
    keys = [ready.tool.key for ready in tools]
    done = sum(journal.done(key) - settings.retry_failed * journal.failed(key) for key in keys)
    due = journal.planned * len(keys) - done
    observer.started(due, done)
    if not due:
        return
    settings = _within_file_limit(settings, tools, observer)
    sitting = Sitting(started_at=datetime.now(UTC), cores=cores())

    async def append(session: Session) -> None:
        appender.append(session)
        sitting.sessions += 1
        observer.recorded(session)

    def on_stop(tool: str, reason: str) -> None:
        sitting.stopped[tool] = reason
        observer.notice(f"{tool} has stopped: {reason}. Its sessions are left for --resume.")
        if len(sitting.stopped) == len(keys):
            drain.request()

    answered = (s.url for s in journal.attempts() if s.http_status is not None)
    pipeline = Pipeline(
        settings,
        tools,
        sink=append,
        drain=drain,
        on_stop=on_stop,
        answered_before=list(islice(answered, 100)),
    )
    started_s, cpu_before_s = time.perf_counter(), _cpu_s()
    try:
        with reaper_running(), Appender(journal.folder / SESSIONS_FILE) as appender:
            async with task_group() as tasks:
                tasks.start_soon(_watch_loop_lag, sitting)
                await pipeline.run(_due_jobs(journal, keys, settings.retry_failed, sitting))
                tasks.cancel_scope.cancel()
    except LocalError as error:
        sitting.stopped[""] = str(error)
        raise LocalError(
            f"{error}. The journal is sound: go on with --out {journal.folder} --resume."
        ) from error
    finally:
        sitting.wall_s = round(time.perf_counter() - started_s, 3)
        sitting.cpu_s = round(_cpu_s() - cpu_before_s, 3)
        sitting.stages = pipeline.loads
        journal.run.sittings.append(sitting)
        with suppress(LocalError):  # on a full disk, the sessions matter and this does not
            write_run(journal.folder, journal.run)


async def _due_jobs(
    journal: Journal, keys: Sequence[str], retry_failed: bool, sitting: Sitting
) -> AsyncIterator[Job]:
    attempts: tuple[tuple[str, int], ...] = ()
    for count, (index, site) in enumerate(journal.sites()):
        due = tuple(
            (key, attempt)
            for key in keys
            if key not in sitting.stopped
            and (attempt := journal.next_attempt(key, index, retry_failed=retry_failed))
        )
        attempts = attempts if due == attempts else due  # waiting jobs share one tuple
        if attempts:
            yield Job(index, site, attempts)
        if count % 256 == 255:
            await anyio.lowlevel.checkpoint()


def _within_file_limit(
    settings: Settings, tools: Sequence[ReadyTool], observer: Observer
) -> Settings:
    # A fetch may hold a look-up and two racing sockets, or the pipes of a curl process.
    per_fetch = 4
    slots = sum(ready.driver.concurrency for ready in tools) + (settings.workers or cores())
    reserved = _FILES_IN_RESERVE + _FILES_PER_TOOL_SLOT * slots
    limit = allow_open_files(reserved + per_fetch * settings.concurrency)
    affordable = max(1, (limit - reserved) // per_fetch)
    if affordable >= settings.concurrency:
        return settings
    observer.notice(
        f"Concurrency is lowered to {affordable} to stay within the limit of {limit} open files "
        "(ulimit -n)."
    )
    return msgspec.structs.replace(settings, concurrency=affordable)


async def _watch_loop_lag(sitting: Sitting) -> None:
    probes, total_ms = 0, 0.0
    while True:
        due_s = time.perf_counter() + _LAG_PROBE_S
        await anyio.sleep(_LAG_PROBE_S)
        lag_ms = max(0.0, (time.perf_counter() - due_s) * 1000)
        probes, total_ms = probes + 1, total_ms + lag_ms
        sitting.loop_lag_mean_ms = round(total_ms / probes, 1)
        sitting.loop_lag_max_ms = max(sitting.loop_lag_max_ms, round(lag_ms, 1))


def _cpu_s() -> float:
    """Our own CPU time, and that of the children that have ended."""
    return sum(os.times()[:4])
