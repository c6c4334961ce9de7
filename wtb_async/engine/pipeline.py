"""The stages of a sweep, and the queues between them.

    fetch pool -> read the page -> each tool's driver pool -> measure the output -> journal

Reading and measuring are one call each to the pool of worker processes, which also counts the
tokens. A very large text is cut and spread over that pool. A failure leaves at the stage that
finds it and goes straight to the journal. With --rendered, Chromium renders each page after it
has been read.
"""

from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

import anyio

from wtb_async.drivers.calling import ToolCaller, ToolStoppedError
from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine import worker_calls
from wtb_async.engine.driver_pool import DriverPool
from wtb_async.engine.fetch_pool import FetchPool
from wtb_async.engine.stage import Stage
from wtb_async.engine.work import FetchedPage, Hooks, Job, Trial, fail, guarded, per_tool
from wtb_async.errors import SessionError
from wtb_async.net.blame import Blame, UndecidedError
from wtb_async.records.failure import Code, Side
from wtb_async.records.response import Response
from wtb_async.records.run import Identity, StageLoad, Tool
from wtb_async.records.session import Session
from wtb_async.records.settings import PROTOCOL_TIMEOUT_S, Settings
from wtb_async.runtime.cleanup import reaper_running
from wtb_async.runtime.limits import taking_turns, worker_count
from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.worker_pool import CallError, Step, WorkerPool
from wtb_async.sources.base import Source
from wtb_async.tokens.counters import Counting
from wtb_async.tokens.stage import Tokenizer

T = TypeVar("T")

_CALLS_PER_WORKER = 16


class _HarnessError(SessionError):
    """Our own worker crashed or hung on this page, which says nothing of the site or the tool."""


def _patience_s(text: bytes) -> float:
    """For our own work on a text: ample even with no compiler, and whatever --timeout is."""
    return PROTOCOL_TIMEOUT_S + len(text) / 10_000


class Pipeline:
    """Turns jobs into sessions. It knows nothing of where either is kept."""

    def __init__(
        self, settings: Settings, tools: Sequence[ReadyTool], source: Source, hooks: Hooks
    ) -> None:
        self._archives = settings.archive
        self._source = source
        self._drain = hooks.drain
        self._blame = blame = Blame(settings.timeout, hooks.drain, hooks.answered_before)
        self._counting = counting = Counting.of(settings.counter, settings.encoding)
        size, depth = worker_count(settings.workers), _CALLS_PER_WORKER
        warm_up = partial(worker_calls.warm_up, counting)
        self._workers = WorkerPool(size, warm_up=warm_up, depth=depth)
        self._tokenizer = Tokenizer(counting, self._workers)

        self._journal = Stage("journal", hooks.sink, slots=1, queued=64)
        self._reading = Stage("inspect", self._read_page, slots=size, depth=depth, queued=8)
        self._measuring = Stage("inspect", self._measure_output, slots=size, depth=depth, queued=8)
        self._fetching = FetchPool(
            settings, source, blame, hooks.drain, self._reading.put, self._journal.put
        )
        self._tools = {
            ready.tool.key: DriverPool(
                ToolCaller(source.adapt(ready), settings, self._workers, source.pacer, hooks.drain),
                source,
                hooks,
                blame,
                self._measuring.put,
                self._journal.put,
            )
            for ready in tools
        }
        self._rendering: list[Stage[FetchedPage]] = []
        if driver := source.renderer:
            ready = source.adapt(ReadyTool(Tool(key="render", identity=Identity("")), driver))
            self._renderer = ToolCaller(ready, settings, self._workers, source.pacer, hooks.drain)
            self._rendering = [Stage("render", self._render_page, slots=driver.concurrency)]
        fetching = [pool.fetches for pool in self._tools.values()] + [bool(self._rendering)]
        blame.traffic.machine.is_watched = source.live and any(fetching)
        # In order of flow; the stages of one step run side by side.
        self._steps: list[Sequence[Stage[Any]]] = [
            [self._fetching],
            [self._reading],
            self._rendering,
            list(self._tools.values()),
            [self._measuring],
            [self._journal],
        ]

    @property
    def loads(self) -> list[StageLoad]:
        return [stage.load for step in self._steps for stage in step]

    @property
    def recounted_texts(self) -> int:
        return self._tokenizer.recounted_texts

    async def run(self, jobs: AsyncIterable[Job]) -> None:
        async with AsyncExitStack() as resources:
            resources.enter_context(reaper_running())
            # Child processes inherit this, so it is only for a run that starts no tool of its own.
            if not self._rendering and all(p.caller.shares_workers for p in self._tools.values()):
                resources.enter_context(taking_turns())
            await resources.enter_async_context(self._workers)
            await self._workers.start(4)
            await resources.enter_async_context(self._tokenizer)
            for pool in self._tools.values():
                await resources.enter_async_context(pool.caller.driver.running())
            if self._rendering:
                await resources.enter_async_context(self._renderer.driver.running())
            await resources.enter_async_context(self._source.running())
            async with task_group() as tasks:
                tasks.start_soon(self._blame.watch)
                await self._run_through(len(self._steps) - 1, jobs)
                tasks.cancel_scope.cancel()

    async def _run_through(self, last: int, jobs: AsyncIterable[Job]) -> None:
        """Run the steps up to `last`. Each step's queue closes when the one before it has ended."""
        async with task_group() as tasks:
            for stage in self._steps[last]:
                tasks.start_soon(stage.run)
            await (self._run_through(last - 1, jobs) if last else self._fetching.feed(jobs))
            for stage in self._steps[last]:
                stage.close()

    async def _read_page(self, page: FetchedPage) -> None:
        stage, shared, response = self._reading, page.session, page.response
        if self._archives:
            from wtb_async.store.archive_records import response_record

            shared.html_sha256 = await self._archive(response_record, shared, response)
        arguments = (response, self._counting, bool(self._rendering))
        step = Step(worker_calls.measure_page, arguments, _patience_s(response.body))
        await self._workers.run(step)
        try:
            found, count, shared.html_sha256 = self._result(stage, shared, step)
            shared.charset, shared.title = found.charset, found.title
            shared.text_digest = found.text_digest
            page.html = response.body if found.utf8 is None else found.utf8
            page.reference = found.reference
            shared.html_tokens = await self._tokens(shared, page.html, count)
        except SessionError as error:
            await self._fail(stage, per_tool(page.job, shared), Side.BASELINE, error)
            return
        finally:
            self._blame.traffic.let_go(len(response.body))
        with stage.blocked():
            await (self._rendering[0].put(page) if self._rendering else self._hand_to_tools(page))

    async def _render_page(self, page: FetchedPage) -> None:
        """Where Chromium gives no content, a served page that has some is the reference."""
        stage, shared = self._rendering[0], page.session
        guard = partial(guarded, self._blame, shared, self._renderer.driver.fetches)
        try:
            html, http_status, _ = await self._renderer.call(shared.url, None, guard=guard)
            url, headers = page.response.url, (("Content-Type", "text/html; charset=utf-8"),)
            shown = Response(url=url, http_status=http_status or 200, headers=headers, body=html)
            step = Step(worker_calls.measure_page, (shown, self._counting), _patience_s(html))
            await self._workers.run(step)
            found, count, sha256 = self._result(stage, shared, step)
            shared.rendered_tokens = await self._tokens(shared, html, count)
            shared.title, shared.rendered_sha256, page.reference = (
                found.title,
                sha256,
                found.reference,
            )
            if self._archives:
                from wtb_async.store.archive_records import rendering_record

                await self._archive(rendering_record, shared, html)
        except (UndecidedError, ToolStoppedError):
            if not self._drain.requested:
                raise
            return  # the site stays due
        except SessionError as error:
            if not page.reference:
                shared.html_tokens = None
                shell = SessionError(Code.SCRIPT_SHELL, "Empty script shell", f"rendered: {error}")
                await self._fail(stage, per_tool(page.job, shared), Side.BASELINE, shell)
                return
        with stage.blocked():
            await self._hand_to_tools(page)

    async def _hand_to_tools(self, page: FetchedPage) -> None:
        for session in per_tool(page.job, page.session):
            pool = self._tools[session.tool]
            arguments = (None, (), page.reference, self._counting)
            measuring = Step(worker_calls.measure_output, arguments, _patience_s(page.html))
            html = None if pool.fetches else page.html
            self._blame.traffic.hold(len(html or b""))
            await pool.put(Trial(session, html, measuring))

    async def _measure_output(self, trial: Trial) -> None:
        stage, session, step, output = self._measuring, trial.session, trial.measuring, trial.output
        assert output
        if self._archives:
            from wtb_async.store.archive_records import output_record

            session.output_sha256 = await self._archive(output_record, session, output.utf8)
        if step.worked_s is None:  # a built-in converter's worker has done it already
            step.arguments = (output.utf8, output.http_status, output.headers, *step.arguments[2:])
            step.timeout_s += _patience_s(output.utf8)
            await self._workers.run(step)
        try:
            measured, count = self._result(stage, session, step)
            session.tool_tokens = await self._tokens(session, output.utf8, count)
        except SessionError as error:
            await self._fail(stage, [session], Side.TOOL, error)
            return
        session.status, (session.scores, session.lost) = "success", measured
        with stage.blocked():
            await self._journal.put(session)

    async def _archive(
        self, to_record: Callable[[Session, T], tuple[bytes, str]], session: Session, evidence: T
    ) -> str:
        record, sha256 = await anyio.to_thread.run_sync(to_record, session, evidence)
        await self._journal.put(record)
        return sha256

    def _result(self, stage: Stage[Any], session: Session, step: Step[T]) -> T:
        stage.worked(step.worked_s or 0)
        session.timings.add("inspect_ms", step.worked_s or 0)
        try:
            return step.result()
        except CallError as error:
            raise _HarnessError(Code.CRASH, "Inspection failed", str(error)) from None
        except SessionError as error:
            if error.code in (Code.CRASH, Code.TIMEOUT):
                raise _HarnessError(error.code, "Inspection failed", str(error)) from None
            raise

    async def _tokens(self, session: Session, utf8: bytes, count: worker_calls.Count) -> int:
        started_s, tokens = perf_counter() - count.spent_s, count.tokens
        session.counter = self._counting.counter
        session.timings.add("inspect_ms", -count.spent_s)
        try:
            tokens = await self._tokenizer.count(utf8) if tokens is None else tokens
        except (CallError, SessionError) as error:
            code = error.code if isinstance(error, SessionError) else Code.CRASH
            raise _HarnessError(code, "Counting failed", str(error)) from None
        finally:
            session.timings.add("tokenize_ms", perf_counter() - started_s)
        if not tokens:  # a tokenizer may drop every character that it does not know
            raise _HarnessError(Code.CRASH, "Counting failed", "the tokenizer gives no token")
        self._tokenizer.check(utf8, tokens)
        return tokens

    async def _fail(
        self, stage: Stage[Any], sessions: Iterable[Session], side: Side, error: SessionError
    ) -> None:
        side = Side.HARNESS if isinstance(error, _HarnessError) else side
        with stage.blocked():
            for session in sessions:
                await self._journal.put(fail(session, side, error))
