"""The driver stage for one tool: its own queue, slots, rate limit and deadline."""

import math
from collections.abc import Awaitable, Callable
from itertools import count

import anyio

from wtb_async.drivers.base import Output, Request
from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.items import Trial, fail
from wtb_async.engine.stage import Stage
from wtb_async.errors import (
    AccountError,
    InputError,
    LocalError,
    RejectedError,
    SessionError,
    SharedCrashError,
    ToolError,
    VendorBusyError,
    VendorFaultError,
)
from wtb_async.net.pacing import MAX_RETRY_AFTER_S, Pacer, pause_s
from wtb_async.records.failure import Side
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.limits import check_size, raise_if_exhausted
from wtb_async.runtime.secrets import redact
from wtb_async.runtime.tasks import Drain
from wtb_async.tokens.counters import to_utf8

# So many pages in a row are no coincidence: the API is down, or every call is wrong.
_FAULTS_IN_A_ROW = 3
_REJECTIONS_AT_START = 5
# While other calls get through, a busy API is not given up on, up to this many calls a page.
_MAX_CALLS = 30


class _Stage(Stage[Trial]):
    """Runs `finish` once its queue is worked off, while the later stages are still open."""

    finish: Callable[[], Awaitable[None]]

    async def run(self) -> None:
        await super().run()
        await self.finish()


class ToolPool:
    def __init__(
        self,
        ready: ReadyTool,
        settings: Settings,
        *,
        site_pacer: Pacer,
        drain: Drain,
        hand_on: Callable[[Trial], Awaitable[None]],
        record: Callable[[Session], Awaitable[None]],
        on_stop: Callable[[str, str], None],
    ) -> None:
        self.driver = driver = ready.driver
        slots = driver.concurrency
        self.stage = _Stage(ready.tool.key, self._work, slots=slots, queued=2 * slots)
        self.stage.finish = self._finish
        self._key = ready.tool.key
        self._settings = settings
        self._pacer = Pacer(driver.rate_per_minute and driver.rate_per_minute / 60)
        self._site_pacer = site_pacer
        self._drain = drain
        self._hand_on = hand_on
        self._record = record
        self._on_stop = on_stop
        self._halt = Drain()
        self._rendering = 0
        self._alone = anyio.Lock()
        self._served_from_s = -math.inf  # when the latest call that gave an output began
        # Failures that are the page's if the API goes on to serve another, and else are not.
        self._doubtful: list[Session] = []

    async def _work(self, trial: Trial) -> None:
        try:
            rendered = await self._render_patiently(trial)
        except (AccountError, InputError) as error:
            self._stop(str(error))
        except VendorFaultError as error:
            self._doubt(trial, ToolError(str(error)), _FAULTS_IN_A_ROW)
        except SessionError as error:
            if isinstance(error, RejectedError) and self._served_from_s == -math.inf:
                self._doubt(trial, error, _REJECTIONS_AT_START)
                return
            with self.stage.blocked():
                await self._record(fail(trial.session, Side.TOOL, error))
        else:
            if rendered:
                trial.response = None
                with self.stage.blocked():
                    await self._record_doubtful()
                    await self._hand_on(trial)

    def _stop(self, reason: str) -> None:
        """No site is at fault, so nothing is recorded and the sessions stay due."""
        self._doubtful.clear()
        if not self._halt.requested:
            self._halt.request()
            self._on_stop(self._key, redact(reason))

    def _doubt(self, trial: Trial, error: SessionError, limit: int) -> None:
        if not self._halt.requested:
            self._doubtful.append(fail(trial.session, Side.TOOL, error))
            if len(self._doubtful) >= limit:
                self._stop(f"{limit} pages in a row failed in the API; {error.detail}")

    async def _record_doubtful(self) -> None:
        while self._doubtful:
            await self._record(self._doubtful.pop())

    async def _finish(self) -> None:
        """With no page left to settle a doubt, the failures stand."""
        if not self._drain.requested:
            await self._record_doubtful()

    async def _render_patiently(self, trial: Trial) -> bool:
        """False when the session is left for a later run."""
        refusals, own_pause_s, alone = 0, 0.0, False
        refused_since_s = math.inf
        for calls in count(1):
            if not await self._take_turn(own_pause_s, repeated=calls > 1):
                break
            began_s = anyio.current_time()
            try:
                await (self._render_alone(trial) if alone else self._render_shared(trial))
                self._served_from_s = max(self._served_from_s, began_s)
                return True
            except SharedCrashError:
                if alone:
                    raise
                alone = True
            except VendorBusyError as error:
                faulty = isinstance(error, VendorFaultError)
                others_served = self._served_from_s >= refused_since_s
                if not refusals or (others_served and not faulty and calls < _MAX_CALLS):
                    refusals, refused_since_s = 0, anyio.current_time()
                refusals += 1
                if (wait_s := pause_s(refusals, error.retry_after_s)) is None:
                    raise _given_up(error, others_served) from None
                # One page that breaks the API must not hold up the others.
                own_pause_s = wait_s if faulty and error.retry_after_s is None else 0
                self._pacer.hold(wait_s - own_pause_s)
        return False

    async def _take_turn(self, own_pause_s: float, *, repeated: bool) -> bool:
        """Wait, off every clock, until the tool may be called. False when it no longer may."""
        if not (self.driver.fetches or self.driver.rate_per_minute or repeated):
            return not self._halt.requested
        with self.stage.blocked(), self._drain.cuts_short(), self._halt.cuts_short():
            if own_pause_s:
                await anyio.sleep(own_pause_s)
            await self._pacer.wait()
            if self.driver.fetches:
                await self._site_pacer.wait()
        return not (self._halt.requested or self._drain.requested)

    async def _render_shared(self, trial: Trial) -> None:
        if self._alone.locked():
            with self.stage.blocked():
                await self._alone.acquire()
            self._alone.release()
        self._rendering += 1
        try:
            await self._render(trial)
        finally:
            self._rendering -= 1

    async def _render_alone(self, trial: Trial) -> None:
        """After a crash that sessions shared: a second crash can then only be this page's."""
        async with self._alone:
            while self._rendering:
                await anyio.sleep(0.02)
            await self._render(trial)

    async def _render(self, trial: Trial) -> None:
        session, settings = trial.session, self._settings
        with deadline(settings.timeout) as clock:
            request = Request(
                url=session.url,
                timeout_s=settings.timeout,
                max_bytes=settings.max_bytes,
                allow_private=settings.allow_private,
                replayed=settings.replay is not None,
                off_clock=clock.paused,
                _baseline=trial.response,
            )
            try:
                rendered = await self.driver.render(request)
            except (SessionError, AccountError, InputError, VendorBusyError, LocalError):
                raise
            except Exception as error:  # a driver's bug costs one session
                raise_if_exhausted(error)
                raise ToolError(f"{type(error).__name__}: {error}") from None
            finally:
                session.timings.tool_ms = clock.elapsed_ms
        output = rendered if isinstance(rendered, Output) else Output(rendered)
        if not isinstance(output.content, str | bytes):
            raise ToolError(f"the driver returned {type(output.content).__name__}, not text")
        content = output.content
        trial.output = to_utf8(content) if isinstance(content, str) else content
        check_size(len(trial.output), settings.max_bytes)
        trial.http_status, trial.headers = output.http_status, tuple(output.headers.items())
        session.tool_bytes = len(trial.output)


def _given_up(error: VendorBusyError, others_served: bool) -> Exception:
    if (error.retry_after_s or 0) > MAX_RETRY_AFTER_S:
        return AccountError(f"it asks for a wait of {error.retry_after_s:,.0f} s; {error}")
    if isinstance(error, VendorFaultError):
        return ToolError(str(error)) if others_served else error
    return AccountError(f"waiting did not help; {error}")
