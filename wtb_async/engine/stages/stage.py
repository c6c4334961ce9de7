"""A pool of slots behind a bounded queue, which keeps account of its time."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any, Generic, TypeVar, cast

from wtb_async.records.run import StageLoad
from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.transfers import Traffic

T = TypeVar("T")

_DEEP_SLOT_BYTES = 2 * 2**20


class Stage(Generic[T]):
    """With a `depth`, each slot holds many small items or a few large ones, for a worker process.

    Such a stage is busy only for the time that it reports with `worked`. Given the `traffic`, it
    counts each item's `size_bytes` against the run's memory, from `put` until its work has ended.

    A library's queue would let one item through in each turn of the loop. Here all that the free
    slots can take start in the same turn, and so go through each stage as a batch.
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
        self._work, self._depth, self._queued, self._traffic = work, depth, queued, traffic
        self._max_bytes = slots * _DEEP_SLOT_BYTES if depth > 1 else math.inf
        self._queue: deque[tuple[T, int]] = deque()  # each with its size
        self._at_the_door: deque[tuple[T, int, asyncio.Future[None]]] = deque()
        self._free: list[asyncio.Future[tuple[T, int]]] = []
        self._in_hand = self._bytes_in_hand = 0
        self._counted_s = perf_counter()
        self._closed, self._emptied = asyncio.Event(), asyncio.Event()

    async def put(self, item: T) -> None:
        """Waiting for room in the queue is how a slow stage slows those before it."""
        size_bytes = 0
        if self._traffic:
            self._traffic.hold(size_bytes := cast(Any, item).size_bytes)
        if len(self._queue) < self._queued:
            self._queue.append((item, size_bytes))
            self._hand_out()
        else:
            self._at_the_door.append((item, size_bytes, let_in := asyncio.Future[None]()))
            await let_in

    def close(self) -> None:
        """No more is coming. `run` returns when the queue is worked off."""
        self._closed.set()

    async def idle(self) -> None:
        """Wait until all that was queued has been worked off."""
        while self._queue or self._in_hand:
            self._emptied.clear()
            await self._emptied.wait()

    async def run(self) -> None:
        self._counted_s = perf_counter()
        async with task_group() as tasks:
            for _ in range(self.load.slots * self._depth):
                tasks.start_soon(self._serve)
            await self._closed.wait()
            await self.idle()
            self._count(0, 0)
            tasks.cancel_scope.cancel()

    def blocked(self) -> "_Blocked":
        """Count the time in a `with` block as waiting for something else, not as work."""
        return _Blocked(self)

    def worked(self, duration_s: float) -> None:
        if self._depth > 1:
            self.load.busy_s += duration_s

    def _hand_out(self) -> None:
        while self._queue and self._free and self._has_room():
            if not (slot := self._free.pop()).done():
                slot.set_result(self._take())

    def _has_room(self) -> bool:
        return self._bytes_in_hand < self._max_bytes or self._in_hand < 2 * self.load.slots

    def _take(self) -> tuple[T, int]:
        taken = self._queue.popleft()
        self._count(1, taken[1])
        while self._at_the_door and len(self._queue) < self._queued:
            item, size_bytes, let_in = self._at_the_door.popleft()
            if not let_in.done():
                self._queue.append((item, size_bytes))
                let_in.set_result(None)
        return taken

    def _count(self, items: int, size_bytes: int) -> None:
        load, since_s, self._counted_s = self.load, self._counted_s, perf_counter()
        if self._in_hand < load.slots:
            load.idle_s += (load.slots - self._in_hand) * (self._counted_s - since_s)
        if self._depth == 1:
            load.busy_s += self._in_hand * (self._counted_s - since_s)
        self._in_hand += items
        self._bytes_in_hand += size_bytes

    async def _serve(self) -> None:
        while True:
            if self._queue and self._has_room():
                item, size_bytes = self._take()
                self._hand_out()
            else:
                if not self._in_hand:
                    self._emptied.set()
                self._free.append(asyncio.Future())
                item, size_bytes = await self._free[-1]
            try:
                await self._work(item)
            finally:
                self._count(-1, -size_bytes)
                if self._traffic:
                    self._traffic.let_go(size_bytes)
            del item  # an idle slot must not hold its last page


class _Blocked:
    def __init__(self, stage: Stage[Any]) -> None:
        self._stage = stage

    def __enter__(self) -> None:
        self._started_s = perf_counter()

    def __exit__(self, *_: object) -> None:
        stage, waited_s = self._stage, perf_counter() - self._started_s
        stage.load.blocked_s += waited_s / max(1, stage._in_hand / stage.load.slots)
        if stage._depth == 1:
            stage.load.busy_s -= waited_s
