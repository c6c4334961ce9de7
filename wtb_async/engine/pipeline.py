"""The stages of a sweep, and the queues between them.

    fetch -> read the page -> [render it] -> each tool -> measure the output -> journal

A failure leaves at the stage that finds it and goes straight to the journal.
"""

from collections.abc import AsyncIterable, Callable, Sequence
from contextlib import AsyncExitStack, nullcontext
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

import anyio
import msgspec

from wtb_async.drivers.calling import ToolCaller, ToolStoppedError
from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.stages.driver_pool import DriverPool
from wtb_async.engine.stages.evidence import Keeper
from wtb_async.engine.stages.fetch_pool import FetchPool
from wtb_async.engine.stages.inspector import Inspector
from wtb_async.engine.stages.stage import Stage
from wtb_async.engine.stages.work import FetchedPage, Hooks, Job, Trial, fail, guarded, per_tool
from wtb_async.errors import SessionError
from wtb_async.net.blame import Blame, UndecidedError
from wtb_async.records.failure import Side
from wtb_async.records.run import Identity, StageLoad, Tool
from wtb_async.records.session import RENDERING, Session
from wtb_async.records.settings import Settings
from wtb_async.runtime.limits import taking_turns
from wtb_async.runtime.tasks import task_group
from wtb_async.sources.base import Source
from wtb_async.sources.truth import listed_group

T = TypeVar("T")

_PAGES_AHEAD = 16  # for each worker


class Pipeline:
    """Turns jobs into sessions. It knows nothing of where either is kept."""

    def __init__(
        self, settings: Settings, tools: Sequence[ReadyTool], source: Source, hooks: Hooks
    ) -> None:
        # The module is slow to import.
        self._records = import_module("wtb_async.store.archive") if settings.archive else None
        self._source = source
        self._drain = hooks.drain
        self._is_archived = hooks.is_archived
        self._blame = blame = Blame(settings.timeout, hooks.drain, hooks.answered_before)
        self._inspector = Inspector(settings)
        workers = self._inspector.workers

        def caller(ready: ReadyTool) -> ToolCaller:
            return ToolCaller(source.adapt(ready), settings, workers, source.pacer, hooks.drain)

        self._callers = list(map(caller, tools))
        # Whole batches of pages are not fetched ahead of a tool that takes one at a time.
        is_batched = not source.renderer and all(each.depth > 1 for each in self._callers)
        depth = workers.depth if is_batched else _PAGES_AHEAD
        holding = partial(Stage[Any], traffic=blame.traffic)
        inspecting = partial(holding, "inspect", slots=workers.size, depth=depth, queued=8)
        self._journal = Stage("journal", hooks.sink, slots=1, queued=256)
        self._keeper = Keeper(self._inspector, self._journal.put)
        self._reading, self._measuring = inspecting(self._read), inspecting(self._measure)
        self._fetching = FetchPool(
            settings, source, blame, hooks.drain, self._reading.put, self._journal.put
        )
        self._tools = {
            each.key: DriverPool(each, source, hooks, blame, self._measuring.put, self._journal.put)
            for each in self._callers
        }
        self._rendering: list[Stage[FetchedPage]] = []
        if driver := source.renderer:
            self._renderer = caller(ReadyTool(Tool(key="render", identity=Identity("")), driver))
            self._callers.append(self._renderer)
            self._rendering = [holding("render", self._render, slots=driver.concurrency)]
        fetching = any(each.driver.fetches for each in self._callers)
        blame.traffic.machine.is_watched = source.live and fetching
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
        return self._inspector.tokenizer.recounted_texts

    async def run(self, jobs: AsyncIterable[Job]) -> None:
        async with AsyncExitStack() as resources:
            # Child processes inherit this, so it is only for a run that starts no tool of its own.
            if all(caller.shares_workers for caller in self._callers):
                resources.enter_context(taking_turns())
            # First, as its imports would take twice as long beside the workers' own.
            await resources.enter_async_context(self._source.running())
            await resources.enter_async_context(self._inspector.running())
            for caller in self._callers:
                await resources.enter_async_context(caller.running())
            async with task_group() as tasks:
                tasks.start_soon(self._blame.watch)
                await self._run_through(len(self._steps) - 1, jobs)
                tasks.cancel_scope.cancel()

    async def _run_through(self, last: int, jobs: AsyncIterable[Job]) -> None:
        """Run the steps up to `last`. Each step's queue closes when the one before it has ended."""
        async with task_group() as tasks:
            for stage in self._steps[last]:
                tasks.start_soon(stage.run)
            async with (
                self._keeper.running() if self._journal in self._steps[last] else nullcontext()
            ):
                await (self._run_through(last - 1, jobs) if last else self._fetching.feed(jobs))
            for stage in self._steps[last]:
                stage.close()

    async def _read(self, page: FetchedPage) -> None:
        stage, session = self._reading, page.session
        if self._records:
            listed = msgspec.structs.replace(session, group=listed_group(page.job.site))
            session.html_sha256 = await self._archive(
                self._records.response_record, listed, page.response
            )
        try:
            await self._inspector.read(page)
        except SessionError as error:
            await self._fail(stage, page, error)
            return
        finally:
            stage.worked(session.timings.in_workers_s)
        with stage.blocked():
            await (self._rendering[0].put(page) if self._rendering else self._hand_to_tools(page))

    async def _render(self, page: FetchedPage) -> None:
        stage, session = self._rendering[0], page.session
        guard = partial(guarded, self._blame, session, self._renderer.driver.fetches)
        try:
            rendering = self._renderer.call(session.url, None, guard=guard)
            html = await self._inspector.read_rendering(page, rendering)
        except (UndecidedError, ToolStoppedError):
            if not self._drain.requested:
                raise
            return  # the site stays due
        except SessionError as error:
            await self._fail(stage, page, error)
            return
        if html and self._records:
            await self._archive(self._records.rendering_record, session, html, RENDERING)
        with stage.blocked():
            await self._hand_to_tools(page)

    async def _hand_to_tools(self, page: FetchedPage) -> None:
        for session in per_tool(page.job, page.session):
            pool = self._tools[session.tool]
            await pool.put(Trial(session, None if pool.fetches else page.html, page.reference))

    async def _measure(self, trial: Trial) -> None:
        stage, session, output = self._measuring, trial.session, trial.output
        assert output
        if self._records:
            session.output_sha256 = await self._archive(
                self._records.output_record, session, output.utf8, session.tool
            )
        before_s = session.timings.in_workers_s
        try:
            await self._inspector.measure(session, output, trial.reference)
        except SessionError as error:
            fail(session, Side.TOOL, error)
        stage.worked(session.timings.in_workers_s - before_s)
        with stage.blocked():
            await self._journal.put(session)
            await self._keeper.offer(session, output.utf8, trial.reference)

    async def _archive(
        self,
        to_record: Callable[[Session, T], tuple[bytes, str]],
        session: Session,
        evidence: T,
        tool: str | None = None,
    ) -> str:
        record, sha256 = await anyio.to_thread.run_sync(to_record, session, evidence)
        if not self._is_archived(session.url, tool, sha256):
            await self._journal.put(record)
        return sha256

    async def _fail(
        self, stage: Stage[FetchedPage], page: FetchedPage, error: SessionError
    ) -> None:
        with stage.blocked():
            for session in per_tool(page.job, page.session):
                await self._journal.put(fail(session, Side.BASELINE, error))
