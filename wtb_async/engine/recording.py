"""One start of the engine: measures what a journal still lacks, and appends it."""

import logging
import os
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Protocol

import anyio

from wtb_async.drivers import loaded_code
from wtb_async.engine.stages.refusals import spread_urls
from wtb_async.engine.stages.work import Finding, Hooks, Job
from wtb_async.errors import CounterMismatchError, LocalError
from wtb_async.net.domains import registered_domain
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.run import Sitting, StageLoad
from wtb_async.records.session import Session
from wtb_async.runtime.limits import cores
from wtb_async.runtime.tasks import Drain, task_group
from wtb_async.store.evidence import Worst
from wtb_async.store.files import ARCHIVE_FILE, EVIDENCE_FILE, SESSIONS_FILE
from wtb_async.store.journal import Journal, encode_session
from wtb_async.store.manifest import write_manifest
from wtb_async.store.ndjson import Appender

if TYPE_CHECKING:
    from wtb_async.store.archive import ArchiveIndex

_LAG_PROBE_S = 0.05
_WITNESSES = 5


class Observer:
    """Logs notices and ignores the rest. The command line overrides each method."""

    def notice(self, message: str) -> None:
        logging.getLogger("wtb_async").warning("%s", message)

    def started(self, due: int, done: int) -> None:
        """`due` sessions are to be measured now, and `done` were finished earlier."""

    def recorded(self, session: Session) -> None:
        """A session has reached the journal."""


class Measurer(Protocol):
    """The pipeline on this machine, or a cluster of them."""

    @property
    def loads(self) -> list[StageLoad]: ...

    @property
    def recounted_texts(self) -> int: ...

    async def run(self, jobs: AsyncIterable[Job]) -> None: ...


async def measure(
    journal: Journal,
    make_measurer: Callable[[Hooks], Measurer],
    *,
    retry_failed: bool,
    observer: Observer,
    drain: Drain,
    keys: Sequence[str],
    archived: "ArchiveIndex | None" = None,
    check: Callable[[Session], None] | None = None,
) -> bool:
    """For the tools with these `keys`. False if nothing was due. `check` may raise to end it."""
    done = sum(journal.done(key) - retry_failed * journal.failed(key) for key in keys)
    due = journal.planned * len(keys) - done
    observer.started(due, done)
    if not due:
        return False
    sitting = Sitting(started_at=datetime.now(UTC), cores=cores())

    worst = Worst()

    async def append(finding: Finding) -> None:
        if isinstance(finding, bytes):
            archive.write(finding)
        elif isinstance(finding, MarkedPage):
            # On a cluster, each batch sends its own worst, and again if it is run again.
            key = finding.tool, finding.index
            if key not in worst and worst.offer(*key, finding.standing):
                evidence.append(finding)
        else:
            sessions.write(encode_session(finding))
            sitting.sessions += 1
            if trouble := finding.remeasured:
                sitting.remeasured[trouble] = sitting.remeasured.get(trouble, 0) + 1
            observer.recorded(finding)
            if check:
                check(finding)

    def on_stop(tool: str, reason: str) -> None:
        if tool not in sitting.stopped:
            sitting.stopped[tool] = reason
            observer.notice(f"{tool} has stopped: {reason}. Its sessions are left for --resume.")
        if len(sitting.stopped) == len(keys):
            drain.request()

    def on_load(key: str, code: dict[str, str]) -> None:
        known = next(tool.code for tool in journal.run.tools if tool.key == key)
        if not code.items() <= known.items():
            loaded_code.extend(known, code)
            write_manifest(journal.folder, journal.run)

    hooks = Hooks(
        append,
        drain,
        on_stop,
        _answered_before(journal),
        -(-due // len(keys)),
        test_urls=cache(partial(spread_urls, journal, retry_failed=retry_failed)),
        on_load=on_load,
        is_archived=archived.offset_of if archived else lambda *_: False,
    )
    measurer = make_measurer(hooks)
    resume = f"--out {journal.folder} --resume"
    started_s, cpu_before_s = time.perf_counter(), _cpu_s()
    try:
        with ExitStack() as files:
            sessions = files.enter_context(Appender(journal.folder / SESSIONS_FILE))
            evidence = files.enter_context(Appender(journal.folder / EVIDENCE_FILE))
            if journal.run.settings.archive:
                from wtb_async.store.archive import ArchiveWriter

                archive = files.enter_context(ArchiveWriter(journal.folder / ARCHIVE_FILE))
            async with task_group() as tasks:
                tasks.start_soon(_watch_loop_lag, sitting)
                await measurer.run(_due_jobs(journal, keys, retry_failed, sitting))
                tasks.cancel_scope.cancel()
    except LocalError as error:
        sitting.stopped[""] = str(error)
        raise LocalError(f"{error}. The journal is sound: go on with {resume}.") from error
    except CounterMismatchError as error:
        journal.run.counter_fault = str(error)
        from wtb_async.reports.publish import outputs

        for stale in outputs(journal.folder, journal.run.tools):
            stale.unlink(missing_ok=True)
        raise CounterMismatchError(
            f"COUNTER MISMATCH: {error}. No native count of this run is published. "
            f"Please report it; {resume} measures those sessions again with tiktoken."
        ) from error
    finally:
        sitting.wall_s = round(time.perf_counter() - started_s, 3)
        sitting.cpu_s = round(_cpu_s() - cpu_before_s, 3)
        sitting.stages, sitting.recounted_texts = measurer.loads, measurer.recounted_texts
        journal.run.sittings.append(sitting)
        with suppress(LocalError):  # on a full disk, the sessions matter and this does not
            write_manifest(journal.folder, journal.run)
    return True


def _answered_before(journal: Journal) -> list[str]:
    """A URL each of some domains that have answered, since any one of them may have died."""
    urls: dict[str, str] = {}
    for session in journal.attempts():
        if session.http_status is not None:
            urls.setdefault(registered_domain(session.url), session.url)
            if len(urls) == _WITNESSES:
                break
    return list(urls.values())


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


async def _watch_loop_lag(sitting: Sitting) -> None:
    while not sitting.sessions:  # start-up's imports hold the loop, and no flag changes that
        await anyio.sleep(_LAG_PROBE_S)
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
