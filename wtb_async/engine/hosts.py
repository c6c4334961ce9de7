"""Handing out sites so that no domain gets more than its share, and none holds up the rest."""

from collections import Counter, deque
from collections.abc import AsyncIterable, Awaitable, Callable

import anyio

from wtb_async.engine.items import Job
from wtb_async.net.domains import registered_domain

# How far past a busy domain's sites we look for other work.
_MAX_DEFERRED = 50_000


class HostLimit:
    def __init__(self, per_host: int) -> None:
        self._per_host = per_host
        self._active: Counter[str] = Counter()
        self._deferred: dict[str, deque[Job]] = {}
        self._deferred_count = 0
        self._ready: deque[Job] = deque()
        self._freed = anyio.Event()

    async def feed(self, jobs: AsyncIterable[Job], start: Callable[[Job], Awaitable[None]]) -> None:
        """Start every job, each when its domain has room. The starter calls `release` after."""
        async for job in jobs:
            if self._admit(job):
                await start(job)
            await self._start_ready(start, until_deferred=_MAX_DEFERRED - 1)
        await self._start_ready(start, until_deferred=0)

    def release(self, job: Job) -> None:
        if not self._per_host:
            return
        domain = registered_domain(job.site.url)
        if waiting := self._deferred.get(domain):
            # The next in line takes over the place.
            self._ready.append(waiting.popleft())
            self._deferred_count -= 1
            if not waiting:
                del self._deferred[domain]
            self._freed.set()
        else:
            self._active[domain] -= 1
            if not self._active[domain]:
                del self._active[domain]

    def _admit(self, job: Job) -> bool:
        if not self._per_host:
            return True
        domain = registered_domain(job.site.url)
        if self._active[domain] < self._per_host:
            self._active[domain] += 1
            return True
        self._deferred.setdefault(domain, deque()).append(job)
        self._deferred_count += 1
        return False

    async def _start_ready(
        self, start: Callable[[Job], Awaitable[None]], *, until_deferred: int
    ) -> None:
        while self._ready or self._deferred_count > until_deferred:
            if self._ready:
                await start(self._ready.popleft())
            else:
                self._freed = anyio.Event()
                await self._freed.wait()
