"""`webbench run` and `webbench judge`: what is due, and working it off."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import anyio

from wtb_async.engine.stage import Stage
from wtb_async.errors import InputError, LocalError
from wtb_async.net.api_client import VendorClient
from wtb_async.net.outage import Witnesses
from wtb_async.reports.wording import counted
from wtb_async.runtime.tasks import Drain, task_group
from wtb_async.store.ndjson import Appender
from wtb_async.webbench.agents.choice import check_flags, start_agents
from wtb_async.webbench.execution import execute
from wtb_async.webbench.folder import (
    RESULTS_FILE,
    TRACE_FILE,
    Traces,
    latest,
    read_results,
    read_trace,
    write_trace,
)
from wtb_async.webbench.judge import judge, needs_model
from wtb_async.webbench.models import Budget, BudgetSpentError, Endpoint, Model
from wtb_async.webbench.options import BROWSER, READER, Options
from wtb_async.webbench.records import JUDGE_ERROR, SITE_DOWN, Key, Result, Task, Trace
from wtb_async.webbench.resuming import Job, check_same_agent, inherit, still_due, unjudged_attempts
from wtb_async.webbench.selection import describe, load

T = TypeVar("T")


@dataclass(frozen=True)
class Listener:
    notice: Callable[[str], None]
    recorded: Callable[[int, int, Result], None]  # its number, the total, and the line


async def run_tasks(options: Options, listener: Listener, drain: Drain) -> None:
    """Execute and judge the selection. The caller holds the folder's lock."""
    results = read_results(options.out)
    if options.resume:
        options = inherit(options, results)
    check_flags(options)
    async with AsyncExitStack() as resources:
        client = await resources.enter_async_context(VendorClient())
        endpoint = Endpoint(client, options.base_url, Budget(options.max_tokens))
        tasks = await load(
            options.out, options.dataset, options.filters, listener.notice, keep=True
        )
        _check_doable(tasks, options)
        agents = await start_agents(options, endpoint, resources)
        traces = Traces(options.out)
        jobs = [Job(agent, task, None) for task in tasks for agent in agents]
        total = len(jobs)
        if options.resume:
            check_same_agent(agents, options, results)
            jobs = still_due(jobs, results, traces)
        for line in describe(tasks):
            listener.notice(line)
        _announce(jobs, total, options, bool(results), listener)
        if not jobs:
            return
        names = dict.fromkeys(filter(None, (options.judge_model, options.model)))
        models = [Model(endpoint, name) for name in names]
        # A cmd: agent may reach its own model in its own way.
        ours = models if options.agent in (None, BROWSER, READER) else models[:1]
        network = Witnesses(task.url for task in tasks)
        record = _recorder(options.out, resources, listener, total - len(jobs), total)

        async def work(job: Job) -> None:
            if job.saved:
                attempt, trace = job.saved, read_trace(job.saved)
            else:
                endpoint.budget.check()
                attempt = traces.begin((job.task.id, job.agent.tool))
                trace = await execute(job.agent, job.task, attempt, options)
                await _rule_out_our_side(trace, models[0], network)
                await anyio.to_thread.run_sync(write_trace, attempt, trace)
            result = await judge(trace, attempt.name, models[0])
            if result.error == SITE_DOWN and not (job.saved or _met_dead_site(trace)):
                try:
                    await network.confirm(job.task.url)
                except LocalError:
                    (attempt / TRACE_FILE).unlink()  # so that --resume runs the task again
                    raise
            record(result)

        await _work_off(jobs, work, ours, options, listener, drain)


async def judge_again(options: Options, listener: Listener, drain: Drain) -> None:
    """Append a new verdict for each saved trace. The caller holds the folder's lock."""
    if not options.judge_model:
        raise InputError("Name a model with --judge-model")
    results = read_results(options.out)
    earlier, traces = latest(results), Traces(options.out)
    saved = {key: path for key, line in earlier.items() if (path := traces.of(line))}
    saved |= unjudged_attempts(traces, results)
    if not saved:
        raise InputError(f"{options.out.absolute()} holds no saved traces")
    if missing := len(earlier.keys() - saved.keys()):
        listener.notice(f"Left as they are, having no saved trace: {counted(missing, 'result')}.")

    def is_due(key: Key, attempt: Path) -> bool:
        line = earlier.get(key)
        if line is None or line.trace != attempt.name or line.error == JUDGE_ERROR:
            return True
        done = options.resume and line.judge_model == options.judge_model
        return not done and needs_model(read_trace(attempt))

    due = [attempt for key, attempt in saved.items() if is_due(key, attempt)]
    changes: list[bool] = []
    async with AsyncExitStack() as resources:
        client = await resources.enter_async_context(VendorClient())
        endpoint = Endpoint(client, options.base_url, Budget(options.max_tokens))
        model = Model(endpoint, options.judge_model)
        record = _recorder(options.out, resources, listener, 0, len(due))

        async def work(attempt: Path) -> None:
            result = await judge(read_trace(attempt), attempt.name, model)
            line = earlier.get(result.key)
            if line and line.trace == attempt.name and line.error != JUDGE_ERROR:
                if result.error == JUDGE_ERROR:
                    listener.notice(f"Task {line.id} keeps its {line.verdict}. {result.reasoning}")
                    return
                changes.append(line.verdict != result.verdict)
            record(result)

        await _work_off(due, work, [model] if due else [], options, listener, drain)
    listener.notice(f"{sum(changes):,} of {counted(len(changes), 'earlier verdict')} changed.")


async def _work_off(
    items: Sequence[T],
    work: Callable[[T], Awaitable[None]],
    models: Sequence[Model],
    options: Options,
    listener: Listener,
    drain: Drain,
) -> None:
    spent: list[BudgetSpentError] = []

    async def serve(item: T) -> None:
        try:
            if not drain.requested:
                await work(item)
        except BudgetSpentError as error:
            spent.append(error)
            drain.request()

    # A bad key or model name shows here, before any agent acts on a site.
    for model in models:
        await model.check()
    stage = Stage("tasks", serve, slots=options.concurrency)
    async with task_group() as tasks:
        tasks.start_soon(stage.run)
        with drain.cuts_short():
            for item in items:
                await anyio.lowlevel.checkpoint_if_cancelled()
                await stage.put(item)
        stage.close()
    if spent:
        listener.notice(f"{spent[-1]} The rest is left for --resume.")


def _recorder(
    folder: Path, resources: AsyncExitStack, listener: Listener, done: int, total: int
) -> Callable[[Result], None]:
    appender = resources.enter_context(Appender(folder / RESULTS_FILE))

    def record(result: Result) -> None:
        nonlocal done
        appender.append(result)
        done += 1
        listener.recorded(done, total, result)

    return record


async def _rule_out_our_side(trace: Trace, model: Model, network: Witnesses) -> None:
    """Stop the run, with the trace unsaved, if the endpoint or the network may be what failed."""
    if _met_dead_site(trace):
        await network.confirm(trace.task.url)
    elif trace.agent in (BROWSER, READER) and trace.final_url:
        network.answered(trace.task.url)
    if trace.ending in ("timeout", "agent_error"):
        await model.check()


def _met_dead_site(trace: Trace) -> bool:
    blockers = (trace.recognised, *trace.blockers, *(action.blocker for action in trace.actions))
    return SITE_DOWN in blockers


def _check_doable(tasks: Sequence[Task], options: Options) -> None:
    if options.agent == READER and (others := sum(task.category != "READ" for task in tasks)):
        raise InputError(
            f"The reader does only READ tasks, and {others:,} of those chosen are not. "
            "Add --category READ."
        )


def _announce(
    jobs: Sequence[Job], total: int, options: Options, has_results: bool, listener: Listener
) -> None:
    done = f"; {total - len(jobs):,} already done" if options.resume else ""
    listener.notice(f"{counted(len(jobs), 'task')} to run{done}.")
    if has_results and not options.resume:
        listener.notice(f"{RESULTS_FILE} is appended to. To skip the tasks in it, use --resume.")
    if writes := sum(job.task.category != "READ" and not job.saved for job in jobs):
        listener.notice(
            f"Warning: {writes:,} of them can create, change or delete things. They act on real "
            f"sites{', with your logins' if options.storage_state else ''}. "
            "--category READ leaves them out."
        )
