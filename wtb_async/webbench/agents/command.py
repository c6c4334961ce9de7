"""Anyone's agent: a program that reads a task as JSON and prints a trace as JSON."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from wtb_async.drivers.custom.command import split_command
from wtb_async.drivers.installed import find_program
from wtb_async.drivers.specs import COMMAND_PREFIX
from wtb_async.errors import AccountError, SessionError, ToolUnavailableError
from wtb_async.records.failure import Code
from wtb_async.runtime.programs import describe_exit, run_program
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.webbench.agents.base import Agent, Attempt, as_text
from wtb_async.webbench.judging.blockers import recognise_shown
from wtb_async.webbench.models import Endpoint
from wtb_async.webbench.records import Action, Tokens, Usage

_MAX_TRACE_BYTES = 32 * 2**20


class ReportedAction(msgspec.Struct):
    action: str
    target: object = ""
    result: object = ""
    url: str | None = None
    page: str | None = None


class Reported(msgspec.Struct, kw_only=True):
    """The program's output. Unknown keys are ignored."""

    format: Literal[1] = 1
    actions: list[ReportedAction] = []
    final_url: str | None = None
    blockers: list[str] = []
    extracted_data: object = None
    tokens_used: Tokens | None = None
    tokens_estimated: bool = False
    final_html: str | None = None
    http_status: int | None = None
    stop: str | None = None


def read_command(command: str) -> list[str]:
    program, *arguments = split_command(command)
    return [find_program(program), *arguments]


def program_name(argv: list[str]) -> str:
    """Other arguments may be secrets, but an interpreter's name alone says nothing."""
    scripts = [word for word in argv[1:2] if os.path.isfile(word)]  # noqa: PTH113
    return " ".join(Path(word).name for word in (argv[0], *scripts))


class CommandAgent(Agent):
    def __init__(
        self,
        command: str,
        endpoint: Endpoint,
        inspectors: WorkerPool,
        *,
        scratch: Path,
        storage_state: Path | None,
    ) -> None:
        self._argv = read_command(command)
        self.name = COMMAND_PREFIX + program_name(self._argv)
        self._endpoint, self._inspectors = endpoint, inspectors
        self._scratch, self._storage_state = scratch, storage_state

    async def execute(self, attempt: Attempt) -> None:
        checkpoint = self._scratch / f"{attempt.folder.name}.json"
        try:
            reported = await self._run(attempt, checkpoint)
        except BaseException:
            with suppress(OSError, SessionError):
                if checkpoint.stat().st_size <= _MAX_TRACE_BYTES:
                    self._take(_decode(checkpoint.read_bytes()), attempt)
            raise
        finally:
            checkpoint.unlink(missing_ok=True)
        self._take(reported, attempt)
        if reported.stop:
            raise AccountError(f"The agent stops the run: {reported.stop}")
        if reported.final_html is not None:
            with attempt.clock.paused():
                await self._inspect(reported, reported.final_html, attempt)

    async def _run(self, attempt: Attempt, checkpoint: Path) -> Reported:
        attempt.downloads.mkdir()
        order = {
            "format": 1,
            **msgspec.structs.asdict(attempt.trace.task),
            "max_steps": attempt.setup.max_steps,
            "timeout_s": attempt.setup.timeout_s,
            "model": attempt.trace.model,
            "base_url": str(self._endpoint.base_url),
            "storage_state": self._storage_state and str(self._storage_state.absolute()),
            "downloads": str(attempt.downloads),
            "checkpoint": str(checkpoint),
        }
        asked = {
            "vision": attempt.trace.vision,
            "allowed_domains": attempt.trace.allowed_domains,
            "uploads": [str(path) for path in attempt.uploads],
        }
        order |= {name: value for name, value in asked.items() if value}
        stdin = msgspec.json.encode(order) + b"\n"
        try:
            done = await run_program(self._argv, max_bytes=_MAX_TRACE_BYTES, stdin=stdin)
        except OSError as error:
            raise ToolUnavailableError(f"{self._argv[0]} cannot be started: {error}") from None
        if done.exit_status:
            reason = f"The agent ended with {describe_exit(done.exit_status)}"
            raise SessionError(Code.CRASH, reason, done.stderr_tail)
        return _decode(done.stdout)

    def _take(self, reported: Reported, attempt: Attempt) -> None:
        trace = attempt.trace
        trace.actions = [
            Action(
                step,
                each.action,
                as_text(each.target),
                as_text(each.result),
                url=each.url or "",
                page=each.page or "",
            )
            for step, each in enumerate(reported.actions, 1)
        ]
        trace.final_url, trace.blockers = reported.final_url, reported.blockers
        trace.extracted_data = reported.extracted_data
        if reported.tokens_used:
            trace.usage = Usage(reported.tokens_used, reported.tokens_estimated)
            self._endpoint.spent_tokens += reported.tokens_used.total

    async def _inspect(self, reported: Reported, html: str, attempt: Attempt) -> None:
        trace = attempt.trace
        url = trace.final_url or trace.task.url
        obstacle = await recognise_shown(self._inspectors, url, html, reported.http_status or 200)
        at_start = url.rstrip("/") == trace.task.url.rstrip("/")
        if obstacle and (at_start or not obstacle.only_at_start):
            trace.recognised = obstacle.blocker


def _decode(output: bytes) -> Reported:
    try:
        return msgspec.json.decode(output, type=Reported)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        reason = "The agent's output is not one JSON trace (logs belong on stderr)"
        raise SessionError(Code.TOOL_ERROR, reason, str(error)) from None
