"""What `--resume` and `--retry-infrastructure` find still to do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wtb_async.errors import InputError
from wtb_async.records.settings import DEFAULT_TOOL
from wtb_async.runtime.secrets import without_credentials
from wtb_async.webbench.agents.base import Agent
from wtb_async.webbench.folder import Traces, latest, read_trace
from wtb_async.webbench.models import Endpoint
from wtb_async.webbench.options import BROWSER, Options
from wtb_async.webbench.records import JUDGE_ERROR, Key, Result, Setup, Start, Task

_LIMITS = ("concurrency", "model_timeout", "max_idle", "max_tokens")


class Job(NamedTuple):
    agent: Agent
    task: Task
    repeat: int
    saved: Path | None = None  # an attempt that ran to its end, and only needs its verdict

    @property
    def key(self) -> Key:
        return Key(self.task.id, self.agent.tool, self.repeat)


def start_of(options: Options, endpoint: Endpoint) -> Start:
    flags = tuple(name for name in ("tool", "config") if getattr(options, name))
    return Start(endpoint.digest, flags, **{name: getattr(options, name) for name in _LIMITS})


def _last_start(results: Sequence[Result]) -> Start | None:
    return next((result.start for result in reversed(results) if result.start), None)


def inherit(options: Options, results: Sequence[Result]) -> Options:
    ours = [result for result in results if result.format]
    if not ours:
        return options
    last = ours[-1]
    if options.agent is None and last.agent != BROWSER:
        raise InputError(f"This run's agent was {last.agent}: give --agent again, with its flags")
    setup = last.setup or Setup()
    if setup.logins and not options.storage_state:
        raise InputError("This run had logins: give --storage-state again")
    if setup.uploads and not options.upload:
        raise InputError(f"This run could upload {', '.join(setup.uploads)}: give --upload again")
    if start := _last_start(ours):
        if lost := [f"--{name}" for name in start.reader_flags if not getattr(options, name, None)]:
            raise InputError(f"This run's tools are not stored: give {' and '.join(lost)} again")
        kept = {name: getattr(start, name) for name in _LIMITS if name in options.not_given}
        options = replace(options, **kept)
    elif last.tool not in (None, DEFAULT_TOOL) and not (options.tool or options.config):
        raise InputError(f"This run's tool was {last.tool}: give --tool or --config again")
    judged = next((result for result in reversed(ours) if result.judge_model), last)
    judge_model = options.judge_model or judged.judge_model
    saw_screenshots = judge_model == judged.judge_model and judged.screenshots_judged is not None
    return replace(
        options,
        model=options.model or last.model,
        vision=options.vision or last.vision,
        judge_model=judge_model,
        judge_screenshots=options.judge_screenshots or saw_screenshots,
        repeat=options.repeat or last.repeats,
        price=options.price or last.price,
        max_steps=options.max_steps or setup.max_steps,
        timeout=options.timeout or setup.timeout_s,
        allow_domain=options.allow_domain or setup.allow_domain,
    )


def check_same_endpoint(endpoint: Endpoint, judge: str | None, results: Sequence[Result]) -> None:
    """`webbench judge` may have given the last verdicts through another one than the agent's."""
    start = _last_start(results)
    endpoint.check_same(start.endpoint if start else None, endpoint_of(judge, results))


def endpoint_of(judge: str | None, results: Sequence[Result]) -> str | None:
    return {result.judge_model: result.judge_endpoint for result in results}.get(judge)


def check_same_agent(agents: Sequence[Agent], options: Options, results: Sequence[Result]) -> None:
    last = {result.tool: result for result in results if result.format}
    for agent in agents:
        line = last.get(agent.tool)
        asked = agent.name, options.model, options.vision
        if line and (line.agent, line.model, line.vision) != asked:
            raise InputError(
                f"These results are from {line.agent} with {line.model or 'its own model'}"
                f"{' and no --vision' if options.vision > line.vision else ''}, and "
                "--resume would mix them with another's. Use the same, or another folder."
            )
        if line and line.tool_fingerprint not in (None, agent.fingerprint):
            raise InputError(
                f"The version, code or options of {agent.tool} have changed. "
                "Give --tool and --config as they were, or use another folder."
            )


def still_due(
    jobs: Sequence[Job], results: Sequence[Result], traces: Traces, options: Options
) -> list[Job]:
    lines, unjudged = latest(results), traces.unjudged(results)
    due = []
    for job in jobs:
        line, saved = lines.get(job.key), unjudged.get(job.key)
        # Another dataset may reuse an id. The original runner's texts are cut short.
        task = job.task.masked()
        texts = line and [without_credentials(each) for each in (line.url, line.task)]
        if line and line.format and texts != [task.url, task.task]:
            line = None
        retried = options.retry_infrastructure and line and line.met_infrastructure
        if not (options.resume or retried):
            continue
        if (
            saved
            and (trace := read_trace(saved)).task.masked() == task
            and trace.agent == job.agent.name
        ):
            due.append(job._replace(saved=saved))
        elif line is None or retried:
            due.append(job)
        elif line.error == JUDGE_ERROR:
            due.append(job._replace(saved=traces.of(line)))
    return due
