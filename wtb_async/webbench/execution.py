"""One attempt at a task, from its start to a trace that is fit to save."""

from pathlib import Path
from typing import Any

import anyio
import msgspec

from wtb_async.errors import SessionError, WtbError
from wtb_async.records.failure import Code
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.limits import raise_if_exhausted
from wtb_async.runtime.secrets import redact
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.agents.base import Agent, Attempt, excerpt
from wtb_async.webbench.folder import DOWNLOADS_FOLDER, list_downloads
from wtb_async.webbench.models import ModelError
from wtb_async.webbench.options import Options
from wtb_async.webbench.records import Task, Trace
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
