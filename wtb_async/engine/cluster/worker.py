"""The functions that a Dask worker runs."""

import logging
from collections.abc import AsyncIterator
from typing import Any

import anyio
import msgspec

from wtb_async.drivers.registry import ReadyTool, load_tools
from wtb_async.engine.cluster.messages import Batch, BatchLoad, Findings, Requirements
from wtb_async.engine.config import within_file_limit
from wtb_async.engine.pipeline import Pipeline
from wtb_async.engine.run_folder import (
    Setup,
    check_combination,
    differences,
    library_versions,
    tokenizer_sha256,
)
from wtb_async.engine.stages.work import Finding, Hooks, Job
from wtb_async.errors import InputError, WtbError
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.settings import Settings
from wtb_async.runtime.secrets import redact
from wtb_async.runtime.tasks import Drain, task_group
from wtb_async.sources.choice import open_source
from wtb_async.tokens.counters import choose_counter

_REPORT_INTERVAL_S = 0.2
_MAX_UNSENT_BYTES = 8 * 2**20
# Dask cannot interrupt a task. A client that stops taking reports has gone, so the batch ends.
_CLIENT_PATIENCE_S = 30

_log = logging.getLogger("wtb_async")


async def objection(requirements: bytes) -> str | None:
    """Why this worker cannot take part, if it cannot."""
    try:
        await _meet(msgspec.msgpack.decode(requirements, type=Requirements))
    except WtbError as error:
        return redact(str(error))
    return None


def measure_batch(message: bytes) -> bytes:
    from distributed import Event, Queue, get_client

    batch = msgspec.msgpack.decode(message, type=Batch)
    client = get_client()
    courier = _Courier(Queue(batch.queue_name, client), Event(batch.drain_name, client))
    # Plain asyncio: uvloop cannot start processes from several threads at once.
    return msgspec.msgpack.encode(anyio.run(_measure, batch, courier))


async def _meet(wanted: Requirements) -> tuple[Settings, list[ReadyTool]]:
    settings = wanted.settings
    for name, version in library_versions(settings.encoding).items():
        if version != wanted.versions[name]:
            raise InputError(f"it has {name} {version}, and the client {wanted.versions[name]}")
    check_combination(settings)
    ready = await load_tools(settings)
    here = Setup(settings, [each.tool for each in ready], None)
    if changes := differences(Setup(settings, wanted.tools, None), here):
        raise InputError(f"its tools differ from the client's: {'; '.join(changes)}")
    counter = await anyio.to_thread.run_sync(
        choose_counter, settings.counter, settings.encoding, _log.warning
    )
    if tokenizer_sha256(settings.encoding) != wanted.tokenizer_sha256:
        raise InputError(f"its tokenizer {settings.encoding} differs from the client's")
    return msgspec.structs.replace(settings, counter=counter), ready


async def _measure(batch: Batch, courier: "_Courier") -> BatchLoad:
    # Checked for every batch, since a worker may have joined after the start.
    settings, ready = await _meet(batch.requirements)
    for each in ready:
        share = batch.shares[each.tool.key]
        each.driver.concurrency = share.concurrency or each.driver.concurrency
        each.driver.rate_per_minute = share.rate_per_minute
    settings = msgspec.structs.replace(settings, rate=batch.rate_per_s)
    hooks = Hooks(
        courier.take,
        courier.drain,
        courier.note_stop,
        batch.answered_before,
        test_urls=batch.test_urls.__getitem__,
        on_load=courier.note_code,
    )
    settings = within_file_limit(settings, ready, _log.warning)
    source = await open_source(settings)
    source.addresses = batch.addresses
    pipeline = Pipeline(settings, ready, source, hooks)

    async def jobs() -> AsyncIterator[Job]:
        await anyio.sleep(batch.delay_s)
        for job in batch.jobs:
            yield job

    async with task_group() as tasks:
        tasks.start_soon(courier.keep_reporting)
        await pipeline.run(jobs())
        await courier.send()
        tasks.cancel_scope.cancel()
    return BatchLoad(pipeline.loads, pipeline.recounted_texts)


class _Courier:
    """Streams a batch's findings to the client, and brings back its request to drain."""

    def __init__(self, queue: Any, drain_event: Any) -> None:
        self.drain = Drain()
        self._queue = queue
        self._drain_event = drain_event
        self._unsent = Findings()
        self._unsent_bytes = 0
        self._sending = anyio.Lock()

    async def take(self, finding: Finding) -> None:
        if isinstance(finding, bytes):
            self._unsent.records.append(finding)
            self._unsent_bytes += len(finding)
        elif isinstance(finding, MarkedPage):
            self._unsent.marked.append(finding)
        else:
            self._unsent.sessions.append(finding)
        if self._unsent_bytes > _MAX_UNSENT_BYTES:
            await self.send()

    def note_stop(self, tool: str, reason: str) -> None:
        self._unsent.stopped[tool] = reason

    def note_code(self, tool: str, code: dict[str, str]) -> None:
        self._unsent.code[tool] = code

    async def keep_reporting(self) -> None:
        while True:
            if await anyio.to_thread.run_sync(self._drain_event.is_set):
                self.drain.request()
            await self.send()
            await anyio.sleep(_REPORT_INTERVAL_S)

    async def send(self) -> None:
        async with self._sending:
            report, self._unsent, self._unsent_bytes = self._unsent, Findings(), 0
            message = msgspec.msgpack.encode(report)
            await anyio.to_thread.run_sync(self._queue.put, message, _CLIENT_PATIENCE_S)
