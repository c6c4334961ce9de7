"""The first stage: fetches each site's baseline once, for all the tools."""

from collections import Counter, deque
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from functools import partial

import anyio
from yarl import URL

from wtb_async.engine.stages.stage import Stage
from wtb_async.engine.stages.work import FetchedPage, Job, fail, new_session, per_tool
from wtb_async.errors import LocalError, SessionError
from wtb_async.net.addresses import UnreachableError
from wtb_async.net.blame import Blame, UndecidedError
from wtb_async.net.domains import registered_domain
from wtb_async.net.environment import proxy_for
from wtb_async.net.outage import is_cut_off, no_network
from wtb_async.records.failure import Side
from wtb_async.records.response import Response
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.secrets import without_credentials
from wtb_async.runtime.tasks import Drain
from wtb_async.runtime.transfers import TRANSFER
from wtb_async.sources.base import Source

# With no answer yet, the run stops at this many silent hosts. An unknown name is everyday in a
# long list, so it counts for less.
_MAX_SILENT_HOSTS = 16
_UNKNOWN_NAME_WEIGHT = 1 / 16
_MIN_HOSTS_FOR_OUTAGE = 3
_CROWD = 64  # fetches


class FetchPool(Stage[Job]):
    def __init__(
        self,
        settings: Settings,
        source: Source,
        blame: Blame,
        drain: Drain,
        hand_on: Callable[[FetchedPage], Awaitable[None]],
        record: Callable[[Session], Awaitable[None]],
    ) -> None:
        super().__init__("baseline", self._visit, slots=settings.concurrency)
        self._timeout_s = settings.timeout
        self._source = source
        self._blame = blame
        self._drain = drain
        self._hand_on = hand_on
        self._record = record
        self._hosts = HostLimit(settings.per_host if source.live else 0)
        # Sites that were not reached before any other had been, and how much each host tells.
        self._undecided: list[tuple[Job, Session]] = []
        self._silence: dict[str, float] = {}
        self._has_local_site = False

    async def feed(self, jobs: AsyncIterable[Job]) -> None:
        with self._drain.cuts_short():
            await self._hosts.feed(jobs, self._start)
            await self.idle()
            if self._undecided:
                await self._decide()

    async def run(self) -> None:
        try:
            await super().run()
        finally:
            self.load.least_slots = self._blame.throttle.lowest
            self.load.waits_s = self._blame.spent_s | {"per-host": self._hosts.waited_s}

    async def _start(self, job: Job) -> None:
        # Here a drain ends the feeding. And a crowd grows by one in each turn of the loop, so that
        # a full memory is seen before the kernel holds a thousand pages for us.
        if self._drain.requested or self._in_hand >= _CROWD:
            await anyio.lowlevel.checkpoint()
        if self._silence and not self._blame.witnesses.has_answered:
            await self._stop_if_offline()
        if self._blame.traffic.is_full:
            await self._blame.traffic.wait_for_room()
        await self._source.pacer.wait()
        await self.put(job)

    async def _stop_if_offline(self) -> None:
        if sum(self._silence.values()) >= _MAX_SILENT_HOSTS:
            await self.idle()
            if not self._blame.witnesses.has_answered:
                raise self._offline()

    async def _decide(self) -> None:
        """Try those sites again if there proved to be a network. If not, a short list may stand."""
        if self._blame.witnesses.has_answered:
            undecided, self._undecided = self._undecided, []
            await self._hosts.feed(_each(job for job, _ in undecided), self._start)
            await self.idle()
            return
        urls = {registered_domain(job.site.url): job.site.url for job, _ in self._undecided}
        if not self._has_local_site:
            known = {*urls, *map(registered_domain, self._blame.witnesses.latest())}
            if len(known) >= _MIN_HOSTS_FOR_OUTAGE:
                raise self._offline()
            for url in urls.values():
                if proxy_for(URL(url, encoded=True)) or await is_cut_off(url):
                    raise self._offline()
        for job, session in self._undecided:
            await self._fail(job, session)

    def _offline(self) -> LocalError:
        failure = self._undecided[-1][1].failure
        return no_network(
            f"no site of {len(self._undecided):,} could be reached "
            f"({failure and (failure.detail or failure.reason)}), and none is recorded as a failure"
        )

    async def _visit(self, job: Job) -> None:
        url, session = job.site.url, new_session(job)
        try:
            try:
                response = await self._blame.attempt(
                    url if self._source.live else None,
                    partial(self._fetch, session),
                    partial(setattr, session, "remeasured"),
                )
            finally:
                self._hosts.release(job)
        except UndecidedError as undecided:
            if isinstance(error := undecided.cause, SessionError):
                self._undecided.append((job, fail(session, Side.BASELINE, error)))
                unknown = isinstance(error, UnreachableError) and error.conclusive
                self._silence[registered_domain(url)] = _UNKNOWN_NAME_WEIGHT if unknown else 1
            return
        except SessionError as error:
            with self.blocked():
                await self._fail(job, fail(session, Side.BASELINE, error))
            return
        self._has_local_site = self._has_local_site or not self._blame.witnesses.has_answered
        session.http_status = response.http_status
        session.final_url = response.url = without_credentials(response.url)
        session.html_bytes = len(response.body)
        session.fetched_with = response.fetched_with
        session.inflated = response.inflated
        session.captured_at = response.captured_at
        with self.blocked():
            await self._hand_on(FetchedPage(job, session, response))

    async def _fetch(self, session: Session) -> Response:
        with deadline(self._timeout_s) as clock:
            if transfer := TRANSFER.get():
                transfer.clock = clock
            try:
                return await self._source.fetch(session.url, clock)
            finally:
                session.timings.baseline_ms = clock.elapsed_ms

    async def _fail(self, job: Job, shared: Session) -> None:
        for session in per_tool(job, shared):
            await self._record(session)


async def _each(jobs: Iterable[Job]) -> AsyncIterator[Job]:
    for job in jobs:
        yield job


# How far past a busy domain's sites we look for other work.
_MAX_DEFERRED = 50_000


class HostLimit:
    def __init__(self, per_host: int) -> None:
        self.waited_s = 0.0  # with sites in hand, and none whose domain had room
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
                began_s = anyio.current_time()
                await self._freed.wait()
                self.waited_s += anyio.current_time() - began_s
