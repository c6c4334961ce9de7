"""The driver stage for one tool: its own queue and slots."""

from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic

from wtb_async.drivers.calling import DoubtfulError, ToolCaller, ToolStoppedError
from wtb_async.engine.stages.refusals import Refusals
from wtb_async.engine.stages.stage import Stage
from wtb_async.engine.stages.work import Hooks, Trial, fail, guarded
from wtb_async.errors import SessionError
from wtb_async.net.blame import Blame, UndecidedError
from wtb_async.records.failure import Side
from wtb_async.records.session import Session
from wtb_async.sources.base import Source


class DriverPool(Stage[Trial]):
    def __init__(
        self,
        caller: ToolCaller,
        source: Source,
        hooks: Hooks,
        blame: Blame,
        hand_on: Callable[[Trial], Awaitable[None]],
        record: Callable[[Session], Awaitable[None]],
    ) -> None:
        slots = caller.driver.concurrency
        super().__init__(
            caller.key,
            self._try,
            slots=slots,
            depth=caller.depth,
            queued=2 * slots,
            traffic=blame.traffic,
        )
        self.caller = caller
        self.fetches = caller.driver.fetches
        self._hooks = hooks
        self._loaded = 0
        self._blame = blame
        self._hand_on = hand_on
        self._record = record
        self._refusals = Refusals(caller, source, hooks.test_urls, record)

    async def run(self) -> None:
        await super().run()
        if not self._hooks.drain.requested:
            try:
                await self._refusals.finish()
            except ToolStoppedError as stop:
                self._stopped(stop)

    async def _try(self, trial: Trial) -> None:
        try:
            await self._call(trial)
        except UndecidedError:
            pass  # the session stays due
        except ToolStoppedError as stop:
            self._stopped(stop)
        self.worked(trial.session.timings.tool_ms / 1000)

    async def _call(self, trial: Trial) -> None:
        session, began_s = trial.session, monotonic()
        try:
            trial.output = await self.caller.call(
                session.url,
                trial.html,
                session.timings,
                final_url=session.final_url or "",
                waiting=self.blocked,
                guard=partial(guarded, self._blame, session, self.fetches),
            )
        except SessionError as error:
            self._note_code()
            with self.blocked():
                if isinstance(error, DoubtfulError):
                    await self._refusals.refused(fail(session, Side.TOOL, error), error)
                else:
                    await self._record(fail(session, Side.TOOL, error))
            return
        self._note_code()
        trial.html, session.tool_bytes = None, len(trial.output.utf8)
        with self.blocked():
            await self._refusals.served(session.url, began_s)
            await self._hand_on(trial)

    def _note_code(self) -> None:
        """Before the session is recorded, so that even a killed run knows what code it ran."""
        if (code := self.caller.driver.code) and len(code) > self._loaded:
            self._loaded = len(code)
            self._hooks.on_load(self.caller.key, code)

    def _stopped(self, stop: ToolStoppedError) -> None:
        """No site is at fault, so nothing is recorded and the sessions stay due."""
        if stop.reason:
            self._refusals.forget()
            self._hooks.on_stop(self.caller.key, stop.reason)
