"""One attempt at a task, up to a trace that is fit to save, and whether the agent works at all."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

import anyio
import msgspec

from wtb_async.drivers.specs import COMMAND_PREFIX
from wtb_async.errors import SessionError, WtbError
from wtb_async.records.failure import Code
from wtb_async.reports.wording import counted
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.limits import raise_if_exhausted
from wtb_async.runtime.secrets import redact
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.agents.base import Agent, Attempt, excerpt
from wtb_async.webbench.folder import DOWNLOADS_FOLDER, list_downloads
from wtb_async.webbench.models import ModelError
from wtb_async.webbench.options import Options
from wtb_async.webbench.records import BLOCKERS, Task, Trace
from wtb_async.webbench.tasks.bounds import Bounds, read_allowed

_MAX_DETAIL_CHARS = 2000


async def execute(agent: Agent, task: Task, folder: Path, options: Options) -> Trace:
    """Any fault of the agent's ends up in the trace. What is raised stops the run."""
    trace = Trace(
        task_id=task.id, task=task, agent=agent.name, model=options.model, tool=agent.tool
    )
    bounds = Bounds(task, read_allowed(options.allow_domain))
    trace.vision, trace.allowed_domains = options.vision, [*map(str, bounds.added)]
    uploads = [path.absolute() for path in options.upload]
    setup = trace.setup = options.setup
    trace.tool_fingerprint = agent.fingerprint
    try:
        with deadline(setup.timeout_s) as clock:
            await agent.execute(Attempt(trace, folder, setup, clock, bounds, uploads))
    except SessionError as error:
        trace.ending = "timeout" if error.code is Code.TIMEOUT else "agent_error"
        trace.detail = str(error)
    except ModelError as error:
        trace.ending, trace.detail = "agent_error", f"The model gave no action: {error}"
    except WtbError:
        raise
    except Exception as error:  # a bug, or a page that breaks the browser, costs one task
        raise_if_exhausted(error)
        trace.ending, trace.detail = "agent_error", f"{type(error).__name__}: {error}"
    trace.allowed_domains = [*map(str, bounds.added)]  # with where the start URL landed
    trace.duration_ms = round(clock.elapsed_ms)
    return await anyio.to_thread.run_sync(_finish, trace, folder)


def _finish(trace: Trace, folder: Path) -> Trace:
    trace.task = trace.task.masked()
    trace.downloads = list_downloads(folder / DOWNLOADS_FOLDER)
    trace.detail = excerpt(_masked(trace.detail), _MAX_DETAIL_CHARS)
    trace.final_url, trace.blockers = _masked(trace.final_url), _masked(trace.blockers)
    trace.extracted_data = _masked(trace.extracted_data)
    trace.actions = [
        type(each)(*_masked([*msgspec.structs.astuple(each)])) for each in trace.actions
    ]
    return trace


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return value and redact(to_utf8(value).decode())
    if isinstance(value, list):
        return [_masked(member) for member in value]
    if isinstance(value, dict):
        return {_masked(key): _masked(member) for key, member in value.items()}
    return value


class IdleAgentError(WtbError):
    """The agent does nothing, which is no task's failure."""


class Finished(NamedTuple):
    attempt: Path
    trace: Trace


class IdleWatch:
    """Tells a task that breaks an agent from an agent that is broken, as by a refused key.

    A task with no action is held back until a later one shows that the agent works, or the run
    ends. Too many in a row stop the run, and stay due.
    """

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
