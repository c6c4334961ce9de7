"""`webbench run` and `webbench judge`: what is due, and working it off."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

import anyio

from wtb_async.drivers.specs import COMMAND_PREFIX
from wtb_async.errors import InputError, LocalError
from wtb_async.net.api_client import VendorClient
from wtb_async.net.domains import registered_domain
from wtb_async.net.outage import Witnesses
from wtb_async.reports.wording import counted
from wtb_async.runtime.tasks import Drain, task_group
from wtb_async.store.ndjson import Appender
from wtb_async.webbench.agents.choice import check_flags, start_agents
from wtb_async.webbench.execution import Finished, IdleWatch, execute
from wtb_async.webbench.folder import (
    RESULTS_FILE,
    TRACE_FILE,
    Traces,
    check_ours,
    check_reports_are_ours,
    latest,
    read_results,
    read_trace,
    write_trace,
)
from wtb_async.webbench.judging.judge import SCHEMA, judge, needs_model
from wtb_async.webbench.models import BudgetSpentError, Endpoint, Model
from wtb_async.webbench.options import READER, Options
from wtb_async.webbench.records import JUDGE_ERROR, SITE_DOWN, Key, Result, Task, Trace
from wtb_async.webbench.resuming import (
    Job,
    check_same_agent,
    check_same_endpoint,
    endpoint_of,
    inherit,
    start_of,
    still_due,
)
from wtb_async.webbench.tasks.selection import describe, load

T = TypeVar("T")

_ONLY_READ = "--category READ leaves them out."


@dataclass(frozen=True)
class Listener:
    notice: Callable[[str], None]
    recorded: Callable[[int, int, Result], None]  # its number, the total, and the line


@dataclass
class _Work:
    """What running and judging share: the pool of slots, and the results file."""

    options: Options
    listener: Listener
    drain: Drain
    appender: Appender
    total: int
    done: int = 0

    def record(self, result: Result) -> None:
        self.appender.append(result)
        self.done += 1
        self.listener.recorded(self.done, self.total, result)

    async def work_off(self, items: Sequence[T], work: Callable[[T], Awaitable[None]]) -> None:
        waiting, spent = iter(items), list[BudgetSpentError]()

        async def serve() -> None:
            for item in takewhile(lambda _: not self.drain.requested, waiting):
                try:
                    await anyio.lowlevel.checkpoint()
                    await work(item)
                except BudgetSpentError as error:
                    spent.append(error)
                    self.drain.request()

        async with task_group() as tasks:
            for _ in range(self.options.concurrency):
                tasks.start_soon(serve)
        if spent:
            self.listener.notice(f"{spent[-1]} The rest is left for --resume.")


async def run_tasks(options: Options, listener: Listener, drain: Drain) -> None:
    """Execute and judge the selection. The caller holds the folder's lock."""
    results = _open_results(options.out)
    goes_on = options.resume or options.retry_infrastructure
    if options.retry_infrastructure and not (results or options.resume):
        raise InputError(f"There are no results to retry in {options.out / RESULTS_FILE}")
    if goes_on:
        options = inherit(options, results)
    check_flags(options)
    async with VendorClient() as client, AsyncExitStack() as resources:
        endpoint = Endpoint(client, options)
        if goes_on:
            check_same_endpoint(endpoint, options.judge_model or options.model, results)
        tasks = await load(
            options.out, options.dataset, options.filters, listener.notice, keep=True
        )
        _check_doable(tasks, options)
        agents = await start_agents(options, endpoint, resources)
        traces = Traces(options.out, results)
        # Round by round, so that a run cut short has done all tasks about equally often.
        rounds = range(1, (options.repeat or 1) + 1)
        jobs = [Job(agent, task, repeat) for repeat in rounds for task in tasks for agent in agents]
        total = len(jobs)
        if goes_on:
            check_same_agent(agents, options, results)
            jobs = still_due(jobs, results, traces, options)
            total = total if options.resume else len(jobs)
        for line in describe(tasks):
            listener.notice(line)
        _announce(jobs, total, options, bool(results), listener)
        if not jobs:
            return
        judge_model = await _check_models(endpoint, options)
        appender = resources.enter_context(Appender(options.out / RESULTS_FILE))
        work = _Work(options, listener, drain, appender, total, total - len(jobs))
        # A line that names fewer runs than its task has would take the others out of the report.
        repeats = max([len(rounds), *(key.repeat for key in latest(results) if goes_on)])
        run = _Run(work, tasks, repeats, traces, judge_model)
        await work.work_off(jobs, run.work)
        await work.work_off([] if drain.requested else run.idle.rest(), run.save_and_judge)


class _Run:
    """A task's way from its start to its line."""

    def __init__(
        self, work: _Work, tasks: list[Task], repeats: int, traces: Traces, judge_model: Model
    ) -> None:
        self.options, self.drain, self.record = work.options, work.drain, work.record
        self.repeats, self.traces, self.judge_model = repeats, traces, judge_model
        self.idle = IdleWatch(self.options.max_idle)
        self.network = Witnesses(task.url for task in tasks)
        # Tasks that share a login would see, and undo, each other's changes.
        writing = [task for task in tasks if task.category != "READ" and self.options.storage_state]
        self._accounts = {registered_domain(task.url): anyio.Lock() for task in writing}

    async def work(self, job: Job) -> None:
        if job.saved:
            self.record(await self._judge(job.saved, read_trace(job.saved)))
            return
        account = self._accounts.get(registered_domain(job.task.url), nullcontext())
        async with account, self.idle.turn() as place:
            if self.drain.requested:
                return
            self.judge_model.endpoint.check_budget()
            attempt = self.traces.begin(job.key)
            trace = await execute(job.agent, job.task, attempt, self.options)
            trace.repeat = job.repeat
            await _rule_out_our_side(trace, self.judge_model, self.network)
            cleared = self.idle.cleared(place, Finished(attempt, trace))
            # This one first: the agent has acted, so its trace must not wait to be saved.
            for finished in reversed(cleared):
                await self.save_and_judge(finished)

    async def save_and_judge(self, finished: Finished) -> None:
        attempt, trace = finished
        await anyio.to_thread.run_sync(write_trace, attempt, trace)
        result = await self._judge(attempt, trace)
        if result.error == SITE_DOWN and not _met_dead_site(trace):
            try:
                await self.network.confirm(trace.task.url)
            except LocalError:
                (attempt / TRACE_FILE).unlink()  # so that --resume runs the task again
                raise
        self.record(result)

    async def _judge(self, attempt: Path, trace: Trace) -> Result:
        options = self.options
        result = await judge(
            trace, attempt, self.judge_model, with_screenshots=options.judge_screenshots
        )
        result.repeats, result.price = self.repeats, options.price
        result.start = start_of(options, self.judge_model.endpoint)
        return result


async def judge_again(options: Options, listener: Listener, drain: Drain) -> None:
    """Append a new verdict for each saved trace. The caller holds the folder's lock."""
    if not options.judge_model:
        raise InputError("Name a model with --judge-model")
    results = _open_results(options.out)
    earlier, traces = latest(results), Traces(options.out)
    saved = {key: path for key, line in earlier.items() if (path := traces.of(line))}
    saved |= traces.unjudged(results)
    if not saved:
        raise InputError(f"{options.out.absolute()} holds no saved traces")
    if missing := len(earlier.keys() - saved.keys()):
        listener.notice(f"Left as they are, having no saved trace: {counted(missing, 'result')}.")

    def is_due(key: Key, attempt: Path) -> bool:
        line = earlier.get(key)
        if line is None or line.trace != attempt.name or line.error == JUDGE_ERROR:
            return True
        asked = options.judge_model, options.judge_screenshots
        done = options.resume and (line.judge_model, line.screenshots_judged is not None) == asked
        return not done and needs_model(read_trace(attempt))

    due = [attempt for key, attempt in saved.items() if is_due(key, attempt)]
    repeats = max(key.repeat for key in (*earlier, *saved))
    if results:
        repeats = max(repeats, results[-1].repeats)
    changes: list[bool] = []
    async with VendorClient() as client, AsyncExitStack() as resources:
        model = Endpoint(client, options).model(options.judge_model)
        if options.resume:
            model.endpoint.check_same(endpoint_of(model.name, results))
        appender = resources.enter_context(Appender(options.out / RESULTS_FILE))
        work = _Work(options, listener, drain, appender, len(due))

        async def judge_one(attempt: Path) -> None:
            result = await judge(
                read_trace(attempt), attempt, model, with_screenshots=options.judge_screenshots
            )
            line = earlier.get(result.key)
            result.repeats = repeats
            if line:
                result.price, result.start = line.price, line.start
            if line and line.trace == attempt.name and line.error != JUDGE_ERROR:
                if result.error == JUDGE_ERROR:
                    listener.notice(f"Task {line.id} keeps its {line.verdict}. {result.reasoning}")
                    return
                changes.append(line.verdict != result.verdict)
            work.record(result)

        if due:
            await model.check(SCHEMA, images=options.judge_screenshots)
        await work.work_off(due, judge_one)
    listener.notice(f"{sum(changes):,} of {counted(len(changes), 'earlier verdict')} changed.")


def _open_results(folder: Path) -> list[Result]:
    check_ours(folder, RESULTS_FILE)
    check_reports_are_ours(folder)
    return read_results(folder)


async def _check_models(endpoint: Endpoint, options: Options) -> Model:
    """Return the judge. A bad key or model name shows here, before any agent acts on a site."""
    judge_name = options.judge_model or options.model
    assert judge_name
    await endpoint.model(judge_name).check(SCHEMA, images=options.judge_screenshots)
    calls_by_itself = (options.agent or "").startswith(COMMAND_PREFIX)
    if options.model and not calls_by_itself and (options.model != judge_name or options.vision):
        await endpoint.model(options.model).check(images=options.vision)
    return endpoint.model(judge_name)


async def _rule_out_our_side(trace: Trace, model: Model, network: Witnesses) -> None:
    """Stop the run, with the trace unsaved, if the endpoint or the network may be what failed."""
    if _met_dead_site(trace):
        await network.confirm(trace.task.url)
    elif not trace.agent.startswith(COMMAND_PREFIX) and trace.final_url:
        network.answered(trace.task.url)
    if trace.ending in ("timeout", "agent_error"):
        await model.check()


def _met_dead_site(trace: Trace) -> bool:
    blockers = (trace.recognised, *trace.blockers, *(action.blocker for action in trace.actions))
    return SITE_DOWN in blockers


def _check_doable(tasks: Sequence[Task], options: Options) -> None:
    others = sum(task.category not in ("READ", "GENERAL") for task in tasks)
    if options.agent == READER and others:
        raise InputError(
            f"The reader does only READ tasks, and {others:,} of those chosen are not. "
            "Add --category READ."
        )


def _announce(
    jobs: Sequence[Job], total: int, options: Options, has_results: bool, listener: Listener
) -> None:
    done = f"; {total - len(jobs):,} already done" if options.resume else ""
    repeats = ", counting repeats" if any(job.repeat > 1 for job in jobs) else ""
    listener.notice(f"{counted(len(jobs), 'task')} to run{repeats}{done}.")
    if has_results and not (options.resume or options.retry_infrastructure):
        listener.notice(f"{RESULTS_FILE} is appended to. To skip the tasks in it, use --resume.")
    writes = [job.task.category for job in jobs if job.task.category != "READ" and not job.saved]
    if writes and options.agent != READER:
        advice = "They have no category to tell by." if "GENERAL" in writes else _ONLY_READ
        listener.notice(
            f"Warning: {len(writes):,} of them can create, change or delete things. They act on "
            f"real sites{', with your logins' if options.storage_state else ''}. {advice}"
        )
