"""The driver stage for one tool: its own queue and slots."""

from collections.abc import Awaitable, Callable
from functools import partial

from wtb_async.drivers.calling import DoubtfulError, Rendered, ToolCaller, ToolStoppedError
from wtb_async.engine.stage import Stage
from wtb_async.engine.work import Hooks, Trial, fail
from wtb_async.errors import SessionError
from wtb_async.net.blame import Blame, UndecidedError
from wtb_async.records.failure import Side
from wtb_async.records.session import Session

_APOLOGY_BYTES = 600  # an output this short may only say that the tool was offline


class DriverPool(Stage[Trial]):
    def __init__(
        self,
        caller: ToolCaller,
        hooks: Hooks,
        blame: Blame,
        hand_on: Callable[[Trial], Awaitable[None]],
        record: Callable[[Session], Awaitable[None]],
    ) -> None:
        slots = caller.driver.concurrency
        super().__init__(caller.key, self._try, slots=slots, depth=caller.depth, queued=2 * slots)
        self.caller = caller
        self.fetches = caller.driver.fetches
        self._hooks = hooks
        self._blame = blame
        self._hand_on = hand_on
        self._record = record
        # Failures that are the page's if the API goes on to serve another, and else are not.
        self._doubtful: list[Session] = []

    async def run(self) -> None:
        await super().run()
        if not self._hooks.drain.requested:  # with no page left to settle a doubt, it stands
            await self._record_doubtful()

    async def _try(self, trial: Trial) -> None:
        session, html_bytes = trial.session, len(trial.html or b"")
        try:
            trial.output = await self.caller.call(
                session.url,
                trial.html,
                session.timings,
                then=trial.measuring,
                waiting=self.blocked,
                # A worker process keeps its own clock, and needs nothing else of this machine.
                guard=None if self.caller.shares_workers else partial(self._guard, session),
            )
        except UndecidedError:
            pass  # the session stays due
        except ToolStoppedError as stop:
            # No site is at fault, so nothing is recorded and the sessions stay due.
            if stop.reason:
                self._doubtful.clear()
                self._hooks.on_stop(self.caller.key, stop.reason)
        except DoubtfulError as error:
            self._doubtful.append(fail(session, Side.TOOL, error))
        except SessionError as error:
            with self.blocked():
                await self._record(fail(session, Side.TOOL, error))
        else:
            trial.html, session.tool_bytes = None, len(trial.output.utf8)
            with self.blocked():
                await self._record_doubtful()
                await self._hand_on(trial)
        finally:
            self.worked(session.timings.tool_ms / 1000)
            self._blame.traffic.let_go(html_bytes)

    async def _guard(self, session: Session, render: Callable[[], Awaitable[Rendered]]) -> Rendered:
        visits_site = self.fetches and session.fetched_with != "replay"
        return await self._blame.attempt(
            session.url if visits_site else None,
            render,
            partial(setattr, session, "remeasured"),
            lambda output: len(output.utf8) < _APOLOGY_BYTES,
        )

    async def _record_doubtful(self) -> None:
        while self._doubtful:
            await self._record(self._doubtful.pop())
