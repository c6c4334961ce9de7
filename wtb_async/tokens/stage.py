"""Counting for a sweep: threads for ordinary texts, the process pool for very large ones."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, Self

import anyio

from wtb_async.clock import deadline
from wtb_async.processes.pool import WorkerPool
from wtb_async.records.settings import Settings
from wtb_async.tasks import task_group
from wtb_async.tokens.counters import count_utf8
from wtb_async.tokens.cuts import cut

_LARGE_BYTES = 4 * 2**20
_PART_BYTES = 2**20
_PART_TIMEOUT_S = 120
_MAX_THREADS = 4


class Tokenizer:
    def __init__(self, settings: Settings, pool: WorkerPool) -> None:
        self.counter: Literal["native", "tiktoken"] = "tiktoken"
        self._pool = pool
        self._thread_count = min(pool.size, _MAX_THREADS)
        self._threads = ThreadPoolExecutor(self._thread_count, thread_name_prefix="tokenizer")
        self.recounted_texts = 0

    async def __aenter__(self) -> Self:
        for _ in range(self._thread_count):
            self._threads.submit(count_utf8, b"")  # loads while the first pages are fetched
        return self

    async def __aexit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def count(self, data: bytes) -> int:
        if len(data) < _LARGE_BYTES:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, count_utf8, data)
        spans = iter(await anyio.to_thread.run_sync(cut, data, _PART_BYTES))
        counts: list[int] = []

        async def count_parts() -> None:
            for start, end in spans:
                with deadline(_PART_TIMEOUT_S) as clock:
                    part = data[start:end]
                    counts.append(await self._pool.call(count_utf8, part, off_clock=clock.paused))

        async with task_group() as tasks:
            for _ in range(self._pool.size):
                tasks.start_soon(count_parts)
        return sum(counts)
