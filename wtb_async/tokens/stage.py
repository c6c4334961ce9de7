"""Counting for a sweep: off the event loop, and on every core for a very large text."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import Self

from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens import CL100K
from wtb_async.tokens.counters import count_utf8, resolve_counter
from wtb_async.tokens.cuts import cut
from wtb_async.tokens.recount import Recounter

# From this size a text is cut and shared among the worker processes. The kernel is not much
# slower than a pipe, so it takes a larger text for that to pay.
_LARGE_BYTES = {"native": 8 * 2**20, "tiktoken": 4 * 2**20}
_PART_BYTES = 2**20
_PART_TIMEOUT_S = 120
_MAX_THREADS = 4


class Tokenizer:
    """Raises CounterMismatchError, from `count` or on a clean exit, if tiktoken disagrees."""

    def __init__(self, settings: Settings, pool: WorkerPool) -> None:
        self.counter = resolve_counter(settings.counter, settings.encoding)
        self._encoding = settings.encoding
        self._pool = pool
        self._thread_count = min(pool.size, _MAX_THREADS)
        self._threads = ThreadPoolExecutor(self._thread_count, thread_name_prefix="tokenizer")
        self._recounter: Recounter | None = None
        self._background = AsyncExitStack()

    @property
    def recounted_texts(self) -> int:
        return self._recounter.recounted_texts if self._recounter else 0

    async def __aenter__(self) -> Self:
        self._tasks = await self._background.enter_async_context(task_group())
        if self.counter == "native":
            self._recounter = Recounter()
            await self._tasks.start(self._recounter.run)
        else:
            for _ in range(self._thread_count):  # tiktoken loads while the first pages are fetched
                self._threads.submit(count_utf8, b"", self.counter, self._encoding)
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._recounter:
            self._recounter.close()
        if error_type:
            self._tasks.cancel_scope.cancel()
        await self._background.aclose()
        # A mismatch outranks any other error, but must not swallow a cancellation.
        if self._recounter and issubclass(error_type or Exception, Exception):
            self._recounter.raise_if_faulty()

    async def count(self, utf8: bytes) -> int:
        if len(utf8) < _LARGE_BYTES[self.counter] or self._encoding != CL100K:
            tokens = await asyncio.get_running_loop().run_in_executor(
                self._threads, count_utf8, utf8, self.counter, self._encoding
            )
        else:
            tokens = await self._in_processes(utf8)
        if self._recounter:
            self._recounter.raise_if_faulty()
            self._recounter.offer(utf8, tokens)
        return tokens

    async def _in_processes(self, utf8: bytes) -> int:
        spans = iter(cut(utf8, _PART_BYTES))
        counts: list[int] = []

        async def count_parts() -> None:
            for start, end in spans:
                with deadline(_PART_TIMEOUT_S) as clock:
                    arguments = utf8[start:end], self.counter
                    tokens = await self._pool.call(count_utf8, *arguments, off_clock=clock.paused)
                    counts.append(tokens)

        async with task_group() as tasks:
            for _ in range(self._pool.size):
                tasks.start_soon(count_parts)
        return sum(counts)
