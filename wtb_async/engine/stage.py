"""A pool of slots behind a bounded queue, which keeps account of its time."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Generic, TypeVar

import anyio

from wtb_async.records.run import StageLoad
from wtb_async.tasks import task_group

T = TypeVar("T")


class Stage(Generic[T]):
    def __init__(
        self, name: str, work: Callable[[T], Awaitable[None]], *, slots: int, queued: int
    ) -> None:
        self.load = StageLoad(name=name, slots=slots)
        self._work = work
        self._send, self._receive = anyio.create_memory_object_stream[T](queued)

    async def put(self, item: T) -> None:
        """Queue an item, waiting for room: this is how a slow stage slows those before it."""
        try:
            self._send.send_nowait(item)
        except anyio.WouldBlock:
            await self._send.send(item)

    def close(self) -> None:
        """No more is coming. `run` returns when the queue is worked off."""
        self._send.close()

    async def run(self) -> None:
        # The queue stays open after an error, so that the error is the only one raised.
        async with task_group() as tasks:
            for _ in range(self.load.slots):
                tasks.start_soon(self._serve)

    def discard(self) -> None:
        self._send.close()
        self._receive.close()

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
        free_s = perf_counter()
        async for item in self._receive:
            taken_s = perf_counter()
            self.load.idle_s += taken_s - free_s
            try:
                await self._work(item)
            finally:
                del item  # an idle slot must not hold its last page
                free_s = perf_counter()
                self.load.busy_s += free_s - taken_s
        self.load.idle_s += perf_counter() - free_s
