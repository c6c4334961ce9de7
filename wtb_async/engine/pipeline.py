"""The stages of a sweep, and the queues between them.

    baseline -> inspect -> tokenize -> each tool -> inspect -> tokenize -> sink

A failure leaves at the stage that finds it and goes straight to the sink.
"""

from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from time import perf_counter
from typing import Any, TypeVar

import anyio
import msgspec

from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.baseline_pool import BaselinePool, Source
from wtb_async.engine.hooks import Hooks
from wtb_async.engine.items import Job, Page, Trial, fail, per_tool
from wtb_async.engine.stage import Stage
from wtb_async.engine.tool_pool import ToolPool
from wtb_async.errors import SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.net.pacing import Pacer
from wtb_async.page import verdicts as checks
from wtb_async.records.failure import Code, Side
from wtb_async.records.run import StageLoad
from wtb_async.records.session import Session
from wtb_async.records.settings import PROTOCOL_TIMEOUT_S, Settings
from wtb_async.runtime.cleanup import reaper_running
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.limits import allow_open_files, cores
from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.worker_pool import CallError, WorkerPool
from wtb_async.tokens.stage import Tokenizer

T = TypeVar("T")

_MAX_DEFAULT_WORKERS = 16


class _HarnessError(SessionError):
    """Our own worker crashed or hung on this page, which says nothing of the site or the tool."""


class Pipeline:
    """Turns jobs into sessions. It knows nothing of where either is kept."""

    def __init__(
        self,
        settings: Settings,
        tools: Sequence[ReadyTool],
        hooks: Hooks,
        *,
        replay: Source | None = None,
    ) -> None:
        self._settings = settings
        self._drain = hooks.drain
        workers = settings.workers or min(cores(), _MAX_DEFAULT_WORKERS)
        self._workers = WorkerPool(workers)
        self._tokenizer = Tokenizer(settings, self._workers)
        pacer = Pacer(settings.rate)
        self._fetcher = Fetcher(settings, pacer)

        self._journal = Stage("journal", hooks.sink, slots=1, queued=64)
        self._page_inspector = Stage("inspect", self._inspect_page, slots=workers, queued=16)
        self._page_counter = Stage("tokenize", self._count_page, slots=workers, queued=workers)
        self._output_inspector = Stage("inspect", self._inspect_output, slots=workers, queued=8)
        self._output_counter = Stage("tokenize", self._count_output, slots=workers, queued=8)
        self._baseline = BaselinePool(
            settings,
            replay or self._fetcher,
            pacer,
            hand_on=self._page_inspector.put,
            record=self._journal.put,
            answered_before=hooks.answered_before,
        )
        self._tools = {
            ready.tool.key: ToolPool(
                ready,
                settings,
                site_pacer=pacer,
                drain=hooks.drain,
                hand_on=self._output_inspector.put,
                record=self._journal.put,
                on_stop=hooks.on_stop,
            )
            for ready in tools
        }
        # In order of flow; the stages of one step run side by side.
        self._steps: list[list[Stage[Any]]] = [
            [self._page_inspector],
            [self._page_counter],
            [pool.stage for pool in self._tools.values()],
            [self._output_inspector],
            [self._output_counter],
            [self._journal],
        ]

    @property
    def loads(self) -> list[StageLoad]:
        return [self._baseline.stage.load, *(stage.load for step in self._steps for stage in step)]

    @property
    def recounted_texts(self) -> int:
        return self._tokenizer.recounted_texts

    async def run(self, jobs: AsyncIterable[Job]) -> None:
        async with AsyncExitStack() as resources:
            resources.enter_context(reaper_running())
            await resources.enter_async_context(self._workers)
            await self._workers.start(4)
            await resources.enter_async_context(self._tokenizer)
            for pool in self._tools.values():
                await resources.enter_async_context(pool.driver.running())
            resources.enter_context(self._fetcher)
            async with task_group() as tasks:
                tasks.start_soon(self._baseline.feed, jobs, self._drain)
                await self._run_through(len(self._steps) - 1)

    async def _run_through(self, last: int) -> None:
        """Run the steps up to `last`. Each step's queue closes when the one before it has ended."""
        if last < 0:
            await self._baseline.run(self._drain)
            return
        async with task_group() as tasks:
            for stage in self._steps[last]:
                tasks.start_soon(stage.run)
            await self._run_through(last - 1)
            for stage in self._steps[last]:
                stage.close()

    async def _inspect_page(self, page: Page) -> None:
        stage, session = self._page_inspector, page.session
        if self._settings.archive:
            from wtb_async.store.archive_records import response_record

            session.html_sha256 = await self._archive(response_record, session, page.response)
        try:
            found = await self._inspect(stage, session, checks.inspect_baseline, page.response)
        except SessionError as error:
            await self._fail(stage, per_tool(page.job, session), Side.BASELINE, error)
            return
        session.charset, session.title = found.charset, found.title
        page.utf8 = page.response.body if found.utf8 is None else found.utf8
        page.reference = found.reference
        with stage.blocked():
            await self._page_counter.put(page)

    async def _count_page(self, page: Page) -> None:
        stage, shared = self._page_counter, page.session
        try:
            shared.html_tokens = await self._count(shared, page.utf8)
        except SessionError as error:
            await self._fail(stage, per_tool(page.job, shared), Side.HARNESS, error)
            return
        with stage.blocked():
            for session in per_tool(page.job, shared):
                pool = self._tools[session.tool]
                response = None if pool.driver.fetches else page.response
                await pool.stage.put(Trial(session, page.reference, response))

    async def _inspect_output(self, trial: Trial) -> None:
        stage, session = self._output_inspector, trial.session
        if self._settings.archive:
            from wtb_async.store.archive_records import output_record

            session.output_sha256 = await self._archive(output_record, session, trial.output)
        arguments = (trial.output, trial.http_status, trial.headers, trial.reference)
        try:
            kept = await self._inspect(stage, session, checks.inspect_output, *arguments)
        except SessionError as error:
            await self._fail(stage, [session], Side.TOOL, error)
            return
        session.scores = kept
        with stage.blocked():
            await self._output_counter.put(trial)

    async def _count_output(self, trial: Trial) -> None:
        stage, session = self._output_counter, trial.session
        try:
            session.tool_tokens = await self._count(session, trial.output)
        except SessionError as error:
            await self._fail(stage, [session], Side.HARNESS, error)
            return
        session.status = "success"
        with stage.blocked():
            await self._journal.put(session)

    async def _archive(
        self, to_record: Callable[[Session, T], tuple[bytes, str]], session: Session, evidence: T
    ) -> str:
        record, sha256 = await anyio.to_thread.run_sync(to_record, session, evidence)
        await self._journal.put(record)
        return sha256

    async def _inspect(
        self, stage: Stage[Any], session: Session, check: Callable[..., T], *arguments: object
    ) -> T:
        @contextmanager
        def waiting_for_worker() -> Iterator[None]:
            with clock.paused(), stage.blocked():
                yield

        try:
            # A short --timeout is meant for sites and tools; it must not fail a large page here.
            with deadline(max(self._settings.timeout, PROTOCOL_TIMEOUT_S)) as clock:
                try:
                    found = await self._workers.call(
                        check, *arguments, off_clock=waiting_for_worker
                    )
                finally:
                    timings = session.timings
                    timings.inspect_ms = round(timings.inspect_ms + clock.elapsed_ms, 1)
        except CallError as error:
            raise _HarnessError(Code.CRASH, "Inspection failed", str(error)) from None
        except SessionError as error:
            if error.code in (Code.CRASH, Code.TIMEOUT):
                raise _HarnessError(error.code, "Inspection failed", str(error)) from None
            raise
        return found

    async def _count(self, session: Session, utf8: bytes) -> int:
        started_s = perf_counter()
        session.counter = self._tokenizer.counter
        try:
            return await self._tokenizer.count(utf8)
        except (CallError, SessionError) as error:
            code = error.code if isinstance(error, SessionError) else Code.CRASH
            raise _HarnessError(code, "Counting failed", str(error)) from None
        finally:
            spent_ms = (perf_counter() - started_s) * 1000
            session.timings.tokenize_ms = round(session.timings.tokenize_ms + spent_ms, 1)

    async def _fail(
        self, stage: Stage[Any], sessions: Iterable[Session], side: Side, error: SessionError
    ) -> None:
        side = Side.HARNESS if isinstance(error, _HarnessError) else side
        with stage.blocked():
            for session in sessions:
                await self._journal.put(fail(session, side, error))


_FILES_IN_RESERVE = 48
# A fetch may hold a look-up and two racing sockets, and a program holds its pipes.
_FILES_PER_SLOT = 4


def within_file_limit(
    settings: Settings, tools: Sequence[ReadyTool], notify: Callable[[str], None]
) -> Settings:
    slots = sum(ready.driver.concurrency for ready in tools) + (settings.workers or cores())
    reserved = _FILES_IN_RESERVE + _FILES_PER_SLOT * slots
    limit = allow_open_files(reserved + _FILES_PER_SLOT * settings.concurrency)
    affordable = max(1, (limit - reserved) // _FILES_PER_SLOT)
    if affordable >= settings.concurrency:
        return settings
    notify(
        f"Concurrency is lowered to {affordable} to stay within the limit of {limit} open files "
        "(ulimit -n)."
    )
    return msgspec.structs.replace(settings, concurrency=affordable)
