"""A pool of slots behind a bounded queue, which keeps account of its time."""

import asyncio
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any, Generic, TypeVar, cast

import anyio

from wtb_async.records.run import StageLoad
from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.transfers import Traffic

T = TypeVar("T")


class Stage(Generic[T]):
    """With a `depth`, each slot holds several items, so that its worker process never idles.

    Such a stage is busy only for the time that it reports with `worked`. Given the `traffic`, it
    counts each item's `size_bytes` against the run's memory, from `put` until its work has ended.
    """

    def __init__(
        self,
        name: str,
        work: Callable[[T], Awaitable[None]],
        *,
        slots: int,
        depth: int = 1,
        queued: int = 1,
        traffic: Traffic | None = None,
    ) -> None:
        self.load = StageLoad(name=name, slots=slots)
        self._work = work
        self._depth = depth
        # anyio's streams yield to the loop on every call, which costs more than a stage's own work.
        self._queue: asyncio.Queue[tuple[T, int]] = asyncio.Queue(queued)
        self._closed = anyio.Event()
        self._traffic = traffic

    async def put(self, item: T) -> None:
        """Waiting for room in the queue is how a slow stage slows those before it."""
        size_bytes = 0
        if self._traffic:
            self._traffic.hold(size_bytes := cast(Any, item).size_bytes)
        await self._queue.put((item, size_bytes))

    def close(self) -> None:
        """No more is coming. `run` returns when the queue is worked off."""
        self._closed.set()

    async def idle(self) -> None:
        """Wait until all that was queued has been worked off."""
        await self._queue.join()

    async def run(self) -> None:
        async with task_group() as tasks:
            for _ in range(self.load.slots * self._depth):
                tasks.start_soon(self._serve)
            await self._closed.wait()
            await self.idle()
            tasks.cancel_scope.cancel()

    def blocked(self) -> "_Blocked":
        """Count the time in a `with` block as waiting for something else, not as work."""
        return _Blocked(self.load, self._depth)

    def worked(self, duration_s: float) -> None:
        if self._depth > 1:
            self.load.busy_s += duration_s

    async def _serve(self) -> None:
        while True:
            free_s = perf_counter()
            try:
                item, size_bytes = await self._queue.get()
            finally:
                taken_s = perf_counter()
                self.load.idle_s += (taken_s - free_s) / self._depth
            try:
                await self._work(item)
            finally:
                if self._depth == 1:
                    self.load.busy_s += perf_counter() - taken_s
                if self._traffic:
                    self._traffic.let_go(size_bytes)
            del item  # an idle slot must not hold its last page
            self._queue.task_done()


class _Blocked:
    def __init__(self, load: StageLoad, depth: int) -> None:
        self._load, self._depth = load, depth

    def __enter__(self) -> None:
        self._started_s = perf_counter()

    def __exit__(self, *_: object) -> None:
        waited_s = perf_counter() - self._started_s
        self._load.blocked_s += waited_s / self._depth
        if self._depth == 1:
            self._load.busy_s -= waited_s
