"""A pool of slots behind a bounded queue, which keeps account of its time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Generic, TypeVar

import anyio

from wtb_async.records.run import StageLoad
from wtb_async.runtime.tasks import task_group

T = TypeVar("T")


class Stage(Generic[T]):
    def __init__(
        self, name: str, work: Callable[[T], Awaitable[None]], *, slots: int, queued: int = 1
    ) -> None:
        self.load = StageLoad(name=name, slots=slots)
        self._work = work
        # anyio's streams yield to the loop on every call, which costs more than a stage's own work.
        self._queue: asyncio.Queue[T] = asyncio.Queue(queued)
        self._closed = anyio.Event()

    async def put(self, item: T) -> None:
        """Queue an item, waiting for room: this is how a slow stage slows those before it."""
        await self._queue.put(item)

    def close(self) -> None:
        """No more is coming. `run` returns when the queue is worked off."""
        self._closed.set()

    async def run(self) -> None:
        async with task_group() as tasks:
            for _ in range(self.load.slots):
                tasks.start_soon(self._serve)
            await self._closed.wait()
            await self._queue.join()
            tasks.cancel_scope.cancel()

    @contextmanager
    def blocked(self) -> Iterator[None]:
        """Count the time in this block as waiting for something else, not as work."""
        started_s = perf_counter()
        try:
            yield
        finally:
            waited_s = perf_counter() - started_s
            self.load.blocked_s += waited_s
            self.load.busy_s -= waited_s

    async def _serve(self) -> None:
        while True:
            free_s = perf_counter()
            try:
                item = await self._queue.get()
            finally:
                taken_s = perf_counter()
                self.load.idle_s += taken_s - free_s
            try:
                await self._work(item)
            finally:
                self.load.busy_s += perf_counter() - taken_s
            del item  # an idle slot must not hold its last page
            self._queue.task_done()
