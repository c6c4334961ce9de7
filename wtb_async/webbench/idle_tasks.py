"""Telling a task that breaks an agent from an agent that is broken, as by a refused key.

A task with no action is held back. It is recorded once a task that began later has shown that the
agent works, or when the run ends. Too many in a row stop the run, and stay due.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import anyio

from wtb_async.drivers.specs import COMMAND_PREFIX
from wtb_async.errors import WtbError
from wtb_async.reports.wording import counted
from wtb_async.webbench.records import BLOCKERS, Trace


class IdleAgentError(WtbError):
    """The agent does nothing, which is no task's failure."""


class Finished(NamedTuple):
    attempt: Path
    trace: Trace


class IdleWatch:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: dict[int, Finished] = {}
        self._begun = self._in_flight = self._last_working = 0
        self._one_ended = anyio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[int]:
        """A task's place in the run. At the limit, none begins until those in flight have told."""
        while self._at_limit and self._in_flight:
            await self._one_ended.wait()
        self._stop_at_limit()
        self._begun += 1
        self._in_flight += 1
        try:
            yield self._begun
        finally:
            self._in_flight -= 1
            self._one_ended.set()
            self._one_ended = anyio.Event()

    def cleared(self, place: int, finished: Finished) -> list[Finished]:
        """The attempts that may be recorded, now that this one has ended."""
        self._held[place] = finished
        if not (self._limit and _is_idle(finished.trace)):
            self._last_working = max(self._last_working, place)
        return [self._held.pop(at) for at in sorted(self._held) if at <= self._last_working]

    def rest(self) -> list[Finished]:
        """Those still held when no task is left, if they are too few to blame the agent."""
        self._stop_at_limit()
        return [self._held.pop(at) for at in sorted(self._held)]

    @property
    def _at_limit(self) -> bool:
        return 0 < self._limit <= len(self._held)

    def _stop_at_limit(self) -> None:
        if self._at_limit:
            cause = self._held[max(self._held)].trace.detail or "it gave an empty trace"
            raise IdleAgentError(
                f"The agent took no action in {counted(len(self._held), 'task')} in a row. Check "
                "its key and set-up; --max-idle 0 records such tasks as failures. "
                f"The last one: {cause}"
            )


def _is_idle(trace: Trace) -> bool:
    was_blocked = trace.recognised or set(trace.blockers).intersection(BLOCKERS)
    answered = trace.extracted_data not in (None, "", [], {})
    # We open the site as step 0. A program that never reached its model did so as step 1.
    spent_nothing = trace.usage is not None and not trace.usage.tokens.total
    opening_step = 1 if spent_nothing and trace.agent.startswith(COMMAND_PREFIX) else 0
    acted = any(action.step > opening_step for action in trace.actions)
    return not (acted or trace.downloads or answered or was_blocked)
