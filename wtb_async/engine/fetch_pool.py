"""The first stage: fetches each site's baseline once, for all the tools."""

from collections import Counter, deque
from collections.abc import AsyncIterable, Awaitable, Callable
from datetime import UTC, datetime

import anyio

from wtb_async.engine.stage import Stage
from wtb_async.engine.work import Hooks, Job, Page, fail, per_tool
from wtb_async.errors import LocalError, SessionError
from wtb_async.net.domains import registered_domain
from wtb_async.net.outage import NetworkWatch
from wtb_async.records.failure import Side
from wtb_async.records.response import Response
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.secrets import without_login
from wtb_async.sources.base import Source

# Pauses while this machine is short of files or ports. After the last, the run stops.
_SHORTAGE_PAUSES_S = (0.1, 0.5, 2, 5)


class FetchPool(Stage[Job]):
    def __init__(
        self,
        settings: Settings,
        source: Source,
        hooks: Hooks,
        hand_on: Callable[[Page], Awaitable[None]],
        record: Callable[[Session], Awaitable[None]],
    ) -> None:
        super().__init__("baseline", self._visit, slots=settings.concurrency)
        self._timeout_s = settings.timeout
        self._source = source
        self._drain = hooks.drain
        self._hand_on = hand_on
        self._hosts = HostLimit(settings.per_host if source.live else 0)
        self._network = NetworkWatch(record, hooks.answered_before)

    async def feed(self, jobs: AsyncIterable[Job]) -> None:
        with self._drain.cuts_short():
            await self._hosts.feed(jobs, self._start)

    async def run(self) -> None:
        await super().run()
        with self._drain.cuts_short():
            await self._network.finish()

    async def _start(self, job: Job) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        await self._source.pacer.wait()
        await self.put(job)

    async def _visit(self, job: Job) -> None:
        url, started_at_s = job.site.url, anyio.current_time()
        session = Session(
            index=job.index,
            url=url,
            category=job.site.category,
            tool="",
            started_at=datetime.now(UTC),
        )
        try:
            response = await self._fetch(job, session)
        except SessionError as error:
            sessions = list(per_tool(job, fail(session, Side.BASELINE, error)))
            with self.blocked():
                await self._network.failed(url, error, sessions)
            return
        session.http_status = response.http_status
        session.final_url = response.url = without_login(response.url)
        session.html_bytes = len(response.body)
        session.fetched_with = response.fetched_with
        session.inflated = response.inflated
        session.captured_at = response.captured_at
        with self.blocked():
            await self._network.answered(url, started_at_s)
            await self._hand_on(Page(job, session, response))

    async def _fetch(self, job: Job, session: Session) -> Response:
        try:
            with self._network.fetching():
                for pause_s in _SHORTAGE_PAUSES_S:
                    try:
                        return await self._fetch_once(session)
                    except LocalError:
                        await anyio.sleep(pause_s)
                return await self._fetch_once(session)
        finally:
            self._hosts.release(job)

    async def _fetch_once(self, session: Session) -> Response:
        with deadline(self._timeout_s) as clock:
            try:
                return await self._source.fetch(session.url, clock)
            finally:
                session.timings.baseline_ms = clock.elapsed_ms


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
