"""Sending batches to a Dask scheduler, and taking each session into the journal exactly once."""

import asyncio
import logging
import math
import sys
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio
import msgspec

from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.cluster import worker
from wtb_async.engine.cluster.messages import Batch, BatchLoad, Findings, Requirements, divide
from wtb_async.engine.run_folder import library_versions, tokenizer_sha256
from wtb_async.engine.stages.stage import Stage
from wtb_async.engine.stages.work import Hooks, Job
from wtb_async.errors import InputError, LocalError, WtbError
from wtb_async.net.domains import registered_domain
from wtb_async.net.outage import Witnesses
from wtb_async.records.run import StageLoad
from wtb_async.records.settings import Settings
from wtb_async.runtime.tasks import task_group
from wtb_async.store.manifest import share_of

# Each batch starts its own workers and browsers, and a killed worker's batch is measured again.
_MAX_BATCH_SITES = 500
_POLL_S = 0.1
_QUEUED_REPORTS = 4
_CONNECT_TIMEOUT_S = 10
_WORKER_TIMEOUT_S = 60
# While draining, a batch that has been silent for this long has no worker.
_SILENCE_S = 5


@asynccontextmanager
async def connected(settings: Settings, tools: Sequence[ReadyTool]) -> AsyncIterator[Any]:
    """A Dask client, all of whose workers can do this run's work."""
    is_ours_alone = "distributed" not in sys.modules
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--cluster needs Dask: pip install ".[cluster]"') from None
    if is_ours_alone:
        # What goes wrong reaches us as an error too, and we say it without a traceback.
        # Dask's tasks outlive its client, so its logs stay off.
        for name in ("distributed", "distributed.client", "tornado", "tornado.application"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
    async with AsyncExitStack() as resources:
        try:
            client = Client(
                settings.cluster,
                asynchronous=True,
                set_as_default=False,
                timeout=_CONNECT_TIMEOUT_S,
            )
            resources.push_async_callback(_close, client)
            # Dask's own time-out does not cover a port that accepts and then says nothing.
            with anyio.fail_after(_CONNECT_TIMEOUT_S + 2):
                await client
        except (OSError, ValueError, TypeError) as error:
            cause = str(error) or "it timed out"
            raise InputError(f"No Dask scheduler answers at {settings.cluster}: {cause}") from None
        try:
            await client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_S)
        except TimeoutError:
            raise InputError(f"The scheduler at {settings.cluster} has no workers") from None
        message = msgspec.msgpack.encode(_requirements(settings, tools))
        answers = await client.run(worker.objection, message, on_error="return")
        if refused := [f"{name}: {answer}" for name, answer in answers.items() if answer]:
            raise InputError("These workers cannot take part:\n  " + "\n  ".join(refused))
        yield client


async def _close(client: Any) -> None:
    with anyio.move_on_after(_SILENCE_S, shield=True), suppress(Exception):
        await client.close()


def _requirements(settings: Settings, tools: Sequence[ReadyTool]) -> Requirements:
    versions, tokenizer = library_versions(settings.encoding), tokenizer_sha256(settings.encoding)
    return Requirements(versions, settings, [each.tool for each in tools], tokenizer)


class Cluster:
    """Stands in for the pipeline. Dask places each batch, and reruns it if its worker dies."""

    def __init__(
        self,
        client: Any,
        settings: Settings,
        tools: Sequence[ReadyTool],
        addresses: Mapping[str, str],
        hooks: Hooks,
    ) -> None:
        self.loads: list[StageLoad] = []
        self.recounted_texts = 0
        self._client = client
        self._settings = settings
        self._addresses = addresses
        self._tools = tools
        self._hooks = hooks
        self._answered = Witnesses(hooks.answered_before)
        self._stopped: set[str] = set()
        self._drain_name = f"wtb-drain-{uuid.uuid4().hex}"

    async def run(self, jobs: AsyncIterable[Job]) -> None:
        worker_count = max(1, len(await self._client.nthreads()))
        self._division = divide(self._settings, self._tools, worker_count)
        self._batches_sent = 0
        count = self._division.lanes
        # A domain keeps to one lane, so --per-host holds for the whole cluster.
        slots = [1] * count if self._settings.per_host else [count]
        lanes = [Stage("cluster", self._send, slots=each, queued=2) for each in slots]
        try:
            async with task_group() as tasks:
                for lane in lanes:
                    tasks.start_soon(lane.run)
                with self._hooks.drain.cuts_short():
                    await self._deal(jobs, lanes)
                for lane in lanes:
                    lane.close()
        finally:
            # Also after an error, since Dask cannot interrupt a batch that has begun.
            with anyio.move_on_after(_SILENCE_S, shield=True), suppress(Exception):
                await self._ask_workers_to_drain()

    async def _deal(self, jobs: AsyncIterable[Job], lanes: Sequence[Stage[list[Job]]]) -> None:
        hands: list[list[Job]] = [[] for _ in lanes]
        size = math.ceil(self._hooks.due_sites / (2 * self._division.lanes))
        async for job in jobs:
            number = share_of(registered_domain(job.site.url), len(lanes), salt=b"lane") - 1
            hands[number].append(job)
            if len(hands[number]) >= min(size, _MAX_BATCH_SITES):
                hand, hands[number] = hands[number], []
                await lanes[number].put(hand)
        for lane, hand in zip(lanes, hands, strict=True):
            if hand:
                await lane.put(hand)

    async def _send(self, jobs: list[Job]) -> None:
        from distributed import Queue

        if self._hooks.drain.requested:
            return
        batch = self._batch(jobs)
        # A batch that is run again reports again; only its first word on a session counts.
        due = {(job.index, tool) for job in batch.jobs for tool, _ in job.attempts}
        try:
            queue = await Queue(batch.queue_name, self._client, maxsize=_QUEUED_REPORTS)
            message = msgspec.msgpack.encode(batch)
            future = self._client.submit(worker.measure_batch, message, pure=False)
            if await self._follow(future, partial(self._receive, queue, due)):
                self._add(msgspec.msgpack.decode(await self._outcome(future), type=BatchLoad))
            queue.close()
        except WtbError:
            raise
        except Exception as error:
            raise LocalError(f"The cluster failed: {type(error).__name__}: {error}") from error

    def _batch(self, jobs: list[Job]) -> Batch:
        division = self._division
        for job in jobs:
            job.attempts = tuple(each for each in job.attempts if each[0] not in self._stopped)
        delay_s = min(self._batches_sent, division.lanes) * division.spacing_s
        self._batches_sent += 1
        return Batch(
            addresses={
                url: self._addresses[url]
                for job in jobs
                if (url := job.site.url) in self._addresses
            },
            requirements=_requirements(self._settings, self._tools),
            jobs=[job for job in jobs if job.attempts],
            shares=division.shares,
            rate_per_s=division.rate_per_s,
            delay_s=delay_s,
            answered_before=self._answered.latest(),
            test_urls={
                each.tool.key: self._hooks.test_urls(each.tool.key)
                for each in self._tools
                if each.driver.fetches
            },
            queue_name=f"wtb-{uuid.uuid4().hex}",
            drain_name=self._drain_name,
        )

    async def _follow(self, future: Any, receive: "partial[Any]") -> bool:
        """Take a batch's reports until it ends. False if it is given up for a drain."""
        heard_s = anyio.current_time()
        while True:
            ended = future.done()
            if await receive():
                heard_s = anyio.current_time()
            if ended:
                return True
            silent_s = anyio.current_time() - heard_s
            if self._hooks.drain.requested:
                await self._ask_workers_to_drain()
                if silent_s > _SILENCE_S:
                    return False
            if silent_s > _WORKER_TIMEOUT_S and not await self._client.nthreads():
                raise LocalError("The cluster has no workers left")
            await anyio.sleep(_POLL_S)

    @staticmethod
    async def _outcome(future: Any) -> bytes:
        try:
            outcome: bytes = await future
        except asyncio.CancelledError:
            await anyio.lowlevel.checkpoint_if_cancelled()
            raise LocalError("The scheduler went away, or cancelled a batch") from None
        return outcome

    async def _receive(self, queue: Any, due: set[tuple[int, str]]) -> bool:
        messages = await queue.get(batch=True)
        for message in messages:
            report = msgspec.msgpack.decode(message, type=Findings)
            for tool, code in report.code.items():
                self._hooks.on_load(tool, code)
            for marked in report.marked:
                await self._hooks.sink(marked)
            for record in report.records:
                await self._hooks.sink(record)
            for session in report.sessions:
                if (session.index, session.tool) in due:
                    due.remove((session.index, session.tool))
                    await self._hooks.sink(session)
                    if session.http_status is not None:
                        self._answered.answered(session.url)
            for tool, reason in report.stopped.items():
                self._stopped.add(tool)
                self._hooks.on_stop(tool, reason)
        return bool(messages)

    async def _ask_workers_to_drain(self) -> None:
        from distributed import Event

        await Event(self._drain_name, self._client).set()

    def _add(self, outcome: BatchLoad) -> None:
        self.recounted_texts += outcome.recounted_texts
        self.loads = self.loads or [
            StageLoad(name=load.name, slots=load.slots * self._division.lanes)
            for load in outcome.loads
        ]
        for total, load in zip(self.loads, outcome.loads, strict=True):
            total.busy_s += load.busy_s
            total.idle_s += load.idle_s
            total.blocked_s += load.blocked_s
