"""Calling a tool: its deadline, its pace, repeats for a busy API, and whose fault a failure is."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    nullcontext,
)
from functools import partial
from time import monotonic
from typing import NamedTuple

import anyio

from wtb_async.drivers.base import Output, Request, as_utf8
from wtb_async.drivers.converter import Converter
from wtb_async.drivers.registry import ReadyTool
from wtb_async.errors import (
    AccountError,
    ForbiddenError,
    InputError,
    LocalError,
    RejectedError,
    SessionError,
    SharedCrashError,
    SiteError,
    ToolError,
    VendorBusyError,
    VendorFaultError,
)
from wtb_async.net.pacing import Pacer, Retrier
from wtb_async.records.response import Headers
from wtb_async.records.session import Timings
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.limits import raise_if_exhausted
from wtb_async.runtime.secrets import about_page, address_of, redact
from wtb_async.runtime.tasks import Drain
from wtb_async.runtime.worker_pool import CallError, WorkerPool

Waiting = Callable[[], AbstractContextManager[object]]

# After so many pages in a row, the API is tested on other pages.
_FAULTS_IN_A_ROW = 3
_REFUSALS_IN_A_ROW = 5


class Rendered(NamedTuple):
    utf8: bytes
    http_status: int | None
    headers: Headers


Guard = Callable[[Callable[[], Awaitable[Rendered]]], Awaitable[Rendered]]


class DoubtfulError(ToolError):
    """The page's failure if the API goes on to serve another page, and else nobody's."""

    def __init__(self, detail: str, in_a_row: int, *, of_key: str = "") -> None:
        super().__init__(detail)
        self.in_a_row = in_a_row
        self.of_key = bool(of_key)
        self.at_s = monotonic()
        # Why the tool stops, if it comes to that.
        self.verdict = of_key or f"{in_a_row} pages in a row failed in the API; {detail}"


class ToolStoppedError(AccountError):
    """The tool takes no more pages. With no `reason`, it is the run that is winding down."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(f"{key} cannot go on: {reason}")
        self.reason = reason


class ToolCaller:
    """Make it before `workers` start, since a converter may be loaded into them."""

    def __init__(
        self,
        ready: ReadyTool,
        settings: Settings,
        workers: WorkerPool,
        site_pacer: Pacer,
        drain: Drain,
    ) -> None:
        self.key = ready.tool.key
        self.driver = driver = ready.driver
        self.timeout_s = settings.timeout
        self._ready = ready
        self._own_workers: AbstractAsyncContextManager[object] = nullcontext()
        self.shares_workers = isinstance(driver, Converter) and not driver.own_workers
        # How many calls may wait in line for each that works.
        self.depth = (
            workers.depth if self.shares_workers and driver.concurrency >= workers.size else 1
        )
        if isinstance(driver, Converter):
            if driver.own_workers:
                self._own_workers = workers = WorkerPool(driver.concurrency)
            driver.join(workers)
        self._settings = settings
        self._site_pacer = site_pacer
        self._drain = drain
        self._retrier = Retrier(self.driver.rate_per_minute and self.driver.rate_per_minute / 60)
        self._halt = Drain()
        self._stop_reason = ""
        self._rendering = 0
        self._alone = anyio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._own_workers, self._ready.running():
            yield

    async def call(
        self,
        url: str,
        html: bytes | None,
        timings: Timings | None = None,
        *,
        final_url: str = "",
        waiting: Waiting = nullcontext,
        guard: Guard | None = None,
    ) -> Rendered:
        """The tool's output. Raises SessionError for this page, or ToolStoppedError for all.

        `html` is the page in UTF-8, for a tool that converts it. Waits that are off the clock
        happen inside `waiting`. `guard` runs each attempt, and may repeat one that failed through
        this machine's trouble.
        """
        once = partial(self._render, url, html, timings or Timings(), final_url)
        render = partial(guard, once) if guard else once
        with about_page(url):
            return await self._call(partial(self._render_beside_others, render, waiting), waiting)

    async def serves(self, url: str) -> bool:
        """Whether the API takes this page on. A fault is not repeated, and no output is kept."""

        async def attempt() -> Rendered:
            try:
                return await self._render(url, None, Timings())
            except VendorFaultError as error:
                raise ToolError(str(error)) from None

        try:
            with about_page(url):
                await self._call(attempt, nullcontext)
        except SessionError as error:
            return isinstance(error, SiteError)
        return True

    def stop(self, reason: str) -> ToolStoppedError:
        self._stop_reason = self._stop_reason or redact(reason)
        self._halt.request()
        return ToolStoppedError(self.key, self._stop_reason)

    async def _call(self, attempt: Callable[[], Awaitable[Rendered]], waiting: Waiting) -> Rendered:
        try:
            return await self._retrier.call(attempt, partial(self._wait, waiting))
        except ToolStoppedError:
            raise
        except ForbiddenError as error:
            detail = f"the API forbids this page ({error.reply})"
            raise DoubtfulError(detail, _REFUSALS_IN_A_ROW, of_key=str(error)) from None
        except (AccountError, InputError) as error:
            raise self.stop(str(error)) from None
        except VendorFaultError as error:
            if error.others_served:
                raise ToolError(str(error)) from None
            raise DoubtfulError(str(error), _FAULTS_IN_A_ROW) from None
        except RejectedError as error:
            if self._retrier.has_served:
                raise
            raise DoubtfulError(error.detail, _REFUSALS_IN_A_ROW) from None

    async def _wait(self, waiting: Waiting, pause_s: float | None) -> None:
        """Wait, off every clock, until the tool may be called. `pause_s` is set for a repeat."""
        waits = self.driver.fetches or self.driver.rate_per_minute or pause_s is not None
        if waits:
            with waiting(), self._drain.cuts_short(), self._halt.cuts_short():
                await self._retrier.wait(pause_s)
                if self.driver.fetches:
                    await self._site_pacer.wait()
        if self._halt.requested or (waits and self._drain.requested):
            raise ToolStoppedError(self.key, self._stop_reason)

    async def _render_beside_others(
        self, render: Callable[[], Awaitable[Rendered]], waiting: Waiting
    ) -> Rendered:
        if self._alone.locked():
            with waiting():
                await self._alone.acquire()
            self._alone.release()
        self._rendering += 1
        try:
            return await render()
        except SharedCrashError:
            pass
        finally:
            self._rendering -= 1
        # After a crash that sessions shared, a second crash must be this page's alone.
        await self._wait(waiting, 0)
        async with self._alone:
            while self._rendering:
                await anyio.sleep(0.02)
            return await render()

    async def _render(
        self, url: str, html: bytes | None, timings: Timings, final_url: str = ""
    ) -> Rendered:
        settings = self._settings
        with deadline(settings.timeout) as clock:
            request = Request(
                final_url=final_url or url,
                url=address_of(url) if self.driver.fetches and not settings.replay else url,
                timeout_s=settings.timeout,
                max_bytes=settings.max_bytes,
                allow_private=settings.allow_private,
                off_clock=clock.paused,
                utf8=html,
            )
            try:
                rendered = await self.driver.render(request)
            except (SessionError, AccountError, InputError, VendorBusyError, LocalError):
                raise
            except CallError as error:
                raise ToolError(str(error)) from None
            except Exception as error:  # a driver's bug costs one session
                raise_if_exhausted(error)
                raise ToolError(f"{type(error).__name__}: {error}") from None
            finally:
                timings.tool_ms = clock.elapsed_ms
        output = rendered if isinstance(rendered, Output) else Output(rendered)
        utf8 = as_utf8(output.content, settings.max_bytes)
        return Rendered(utf8, output.http_status, tuple(output.headers.items()))
