"""The first stage: fetches each site's baseline once, for all the tools."""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from datetime import UTC, datetime
from typing import Protocol

import anyio

from wtb_async.engine.hosts import HostLimit
from wtb_async.engine.items import Job, Page, fail, per_tool
from wtb_async.engine.stage import Stage
from wtb_async.errors import LocalError, SessionError
from wtb_async.net.outage import NetworkWatch
from wtb_async.net.pacing import Pacer
from wtb_async.records.failure import Side
from wtb_async.records.response import Response
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import Clock, deadline
from wtb_async.runtime.secrets import without_login
from wtb_async.runtime.tasks import Drain

# Pauses while this machine is short of files or ports. After the last, the run stops.
_SHORTAGE_PAUSES_S = (0.1, 0.5, 2, 5)


class Source(Protocol):
    async def fetch(self, url: str, clock: Clock) -> Response: ...


class BaselinePool:
    def __init__(
        self,
        settings: Settings,
        source: Source,
        pacer: Pacer,
        *,
        hand_on: Callable[[Page], Awaitable[None]],
        record: Callable[[Session], Awaitable[None]],
        answered_before: Iterable[str],
    ) -> None:
        self.stage = Stage("baseline", self._work, slots=settings.concurrency)
        self._timeout_s = settings.timeout
        self._source = source
        self._pacer = pacer
        self._hand_on = hand_on
        self._hosts = HostLimit(settings.per_host)
        self._network = NetworkWatch(record, answered_before)

    async def feed(self, jobs: AsyncIterable[Job], drain: Drain) -> None:
        with drain.cuts_short():
            await self._hosts.feed(jobs, self._start)
        self.stage.close()

    async def run(self, drain: Drain) -> None:
        await self.stage.run()
        with drain.cuts_short():
            await self._network.finish()

    async def _start(self, job: Job) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        await self._pacer.wait()
        await self.stage.put(job)

    async def _work(self, job: Job) -> None:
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
            with self.stage.blocked():
                await self._network.failed(url, error, sessions)
            return
        session.http_status = response.http_status
        session.final_url = response.url = without_login(response.url)
        session.html_bytes = len(response.body)
        session.fetched_with = response.fetched_with
        session.inflated = response.inflated
        session.captured_at = response.captured_at
        with self.stage.blocked():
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
