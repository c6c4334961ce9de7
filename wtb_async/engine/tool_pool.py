"""The driver stage for one tool: its own queue, slots, rate limit and deadline."""

from collections.abc import Awaitable, Callable

from wtb_async.clock import deadline
from wtb_async.drivers.base import Output, Request
from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.drain import Drain
from wtb_async.engine.items import Trial, fail
from wtb_async.engine.stage import Stage
from wtb_async.errors import (
    AccountError,
    LocalError,
    SessionError,
    ToolError,
    ToolUnavailableError,
    VendorBusyError,
)
from wtb_async.limits import check_size
from wtb_async.machine import raise_if_exhausted
from wtb_async.pacing import Pacer
from wtb_async.records.codes import Side
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings
from wtb_async.redaction import redact
from wtb_async.tokens.counters import to_utf8

_VENDOR_PAUSES_S = (1, 2, 4, 8, 16)


class ToolPool:
    def __init__(
        self,
        ready: ReadyTool,
        settings: Settings,
        *,
        site_pacer: Pacer,
        drain: Drain,
        tool_url: Callable[[str], str],
        hand_on: Callable[[Trial], Awaitable[None]],
        record: Callable[[Session], Awaitable[None]],
        on_stop: Callable[[str, str], None],
    ) -> None:
        self.driver = driver = ready.driver
        slots = driver.concurrency
        self.stage = Stage(ready.tool.key, self._work, slots=slots, queued=2 * slots)
        self._key = ready.tool.key
        self._settings = settings
        self._pacer = Pacer(driver.rate_per_minute and driver.rate_per_minute / 60)
        self._site_pacer = site_pacer
        self._drain = drain
        self._tool_url = tool_url
        self._hand_on = hand_on
        self._record = record
        self._on_stop = on_stop
        self._stopped = False

    async def _work(self, trial: Trial) -> None:
        try:
            output = await self._render_patiently(trial)
        except SessionError as error:
            with self.stage.blocked():
                await self._record(fail(trial.session, Side.TOOL, error))
            return
        except (AccountError, ToolUnavailableError) as error:
            # No site is at fault, so nothing is recorded and the sessions stay due.
            if not self._stopped:
                self._stopped = True
                self._on_stop(self._key, redact(str(error)))
            return
        if output is not None:
            trial.response = None
            with self.stage.blocked():
                await self._hand_on(trial)

    async def _render_patiently(self, trial: Trial) -> Output | None:
        """None when the session is left for a later run."""
        for pause_s in (*_VENDOR_PAUSES_S, None):
            if self.driver.fetches:
                with self.stage.blocked(), self._drain.cuts_short():
                    if not self._stopped:
                        await self._pacer.wait()
                        await self._site_pacer.wait()
            if self._stopped or (self.driver.fetches and self._drain.requested):
                break
            try:
                return await self._render(trial)
            except VendorBusyError as error:
                if pause_s is None:
                    raise ToolError(str(error)) from None
                self._pacer.hold(pause_s if error.retry_after_s is None else error.retry_after_s)
        return None

    async def _render(self, trial: Trial) -> Output:
        session, settings = trial.session, self._settings
        with deadline(settings.timeout) as clock:
            request = Request(
                url=self._tool_url(session.url),
                timeout_s=settings.timeout,
                max_bytes=settings.max_bytes,
                allow_private=settings.allow_private,
                replayed=settings.replay is not None,
                off_clock=clock.paused,
                _baseline=trial.response,
            )
            try:
                rendered = await self.driver.render(request)
            except (SessionError, AccountError, ToolUnavailableError, VendorBusyError, LocalError):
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
        return output
