"""What `--resume` finds still to do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.webbench.agents.base import Agent
from wtb_async.webbench.folder import Traces, latest, read_trace
from wtb_async.webbench.options import BROWSER, Options
from wtb_async.webbench.records import JUDGE_ERROR, Key, Result, Task


class Job(NamedTuple):
    agent: Agent
    task: Task
    saved: Path | None  # an attempt that ran to its end, and only needs its verdict


def inherit(options: Options, results: Sequence[Result]) -> Options:
    ours = [result for result in results if result.format]
    if not ours:
        return options
    last = ours[-1]
    if options.agent is None and last.agent != BROWSER:
        raise InputError(f"This run's agent was {last.agent}: give --agent again, with its flags")
    judges = [result.judge_model for result in ours if result.judge_model]
    return replace(
        options,
        model=options.model or last.model,
        judge_model=options.judge_model or (judges[-1] if judges else None),
    )


def check_same_agent(agents: Sequence[Agent], options: Options, results: Sequence[Result]) -> None:
    last = {result.tool: result for result in results if result.format}
    for agent in agents:
        line = last.get(agent.tool)
        if line and (line.agent, line.model) != (agent.name, options.model):
            raise InputError(
                f"These results are from {line.agent} with {line.model or 'its own model'}, and "
                "--resume would mix them with another's. Use the same, or another folder."
            )


def unjudged_attempts(traces: Traces, results: Sequence[Result]) -> dict[Key, Path]:
    judged = {result.trace for result in results}
    return {key: path for key, path in traces.finished().items() if path.name not in judged}


def still_due(jobs: Sequence[Job], results: Sequence[Result], traces: Traces) -> list[Job]:
    lines, unjudged = latest(results), unjudged_attempts(traces, results)
    due = []
    for job in jobs:
        key = job.task.id, job.agent.tool
        line, saved = lines.get(key), unjudged.get(key)
        # Another dataset may reuse an id. The original runner's texts are cut short.
        if line and line.format and (line.url, line.task) != (job.task.url, job.task.task):
            line = None
        if (
            saved
            and (trace := read_trace(saved)).task == job.task
            and trace.agent == job.agent.name
        ):
            due.append(job._replace(saved=saved))
        elif line is None:
            due.append(job)
        elif line.error == JUDGE_ERROR:
            due.append(job._replace(saved=traces.of(line)))
    return due
