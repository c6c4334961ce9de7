"""Starting a program, with no shell, and ending it with everything that it started."""

import os
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

import anyio
from anyio.abc import ByteReceiveStream, Process

from wtb_async.runtime.cleanup import reaper_running, watched_group
from wtb_async.runtime.limits import raise_if_exhausted
from wtb_async.runtime.secrets import redact
from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.transfers import read_limited

_STDERR_KEPT_CHARS = 4096
_STDERR_HELD_BYTES = 2**15  # more than any secret, so that one still arriving stays whole
_STDERR_GRACE_S = 0.2
_EXIT_GRACE_S = 2


@dataclass(frozen=True)
class Completed:
    exit_status: int  # negative when a signal ended the program
    stdout: bytes
    stderr_tail: str


@asynccontextmanager
async def child(
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: int = DEVNULL,
    stdout: int = PIPE,
    stderr: int = DEVNULL,
) -> AsyncIterator[Process]:
    """Run a program for the length of the block, in a process group of its own."""
    with reaper_running():
        try:
            # A start that is cancelled halfway would leave a process that nobody knows of.
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    argv,
                    env=env,
                    cwd=cwd,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
        except OSError as error:
            raise_if_exhausted(error)
            raise
        with watched_group(process.pid):
            try:
                yield process
            finally:
                kill_tree(process.pid, process.returncode is None)
                with anyio.move_on_after(_EXIT_GRACE_S, shield=True):
                    await process.aclose()


async def run_program(
    argv: Sequence[str],
    *,
    max_bytes: int,
    stdin: bytes | None = None,
    env: Mapping[str, str] | None = None,
) -> Completed:
    """Run a program to its end. Output past `max_bytes` fails the session at once."""
    tail = bytearray()
    source = DEVNULL if stdin is None else PIPE
    async with child(argv, env=env, stdin=source, stderr=PIPE) as process:
        assert process.stdout and process.stderr
        async with task_group() as tasks:
            tasks.start_soon(keep_tail, process.stderr, tail)
            if stdin is not None:
                tasks.start_soon(_feed, process, stdin)
            stdout = await read_limited(process.stdout, max_bytes)
            exit_status = await process.wait()
            # A background child may hold stderr open for ever.
            tasks.cancel_scope.deadline = anyio.current_time() + _STDERR_GRACE_S
    return Completed(exit_status, stdout, last_words(tail))


def describe_exit(exit_status: int) -> str:
    if exit_status >= 0:
        return f"exit status {exit_status}"
    return f"signal {-exit_status} ({signal.strsignal(-exit_status)})"


async def _feed(process: Process, data: bytes) -> None:
    assert process.stdin
    # A program is free not to read its input. If it has ended already, uvloop raises RuntimeError.
    with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError, RuntimeError):
        await process.stdin.send(data)
        await process.stdin.aclose()


async def keep_tail(stream: ByteReceiveStream, tail: bytearray) -> None:
    async for chunk in stream:
        tail += chunk
        if len(tail) > 4 * _STDERR_HELD_BYTES:
            masked = redact(tail.decode(errors="surrogateescape"))
            tail[:] = masked.encode(errors="surrogateescape")[-_STDERR_HELD_BYTES:]


def last_words(tail: bytearray) -> str:
    """The end of what `keep_tail` holds. It is masked before each cut."""
    return redact(tail.decode(errors="replace")).strip()[-_STDERR_KEPT_CHARS:]


def kill_tree(pid: int, running: bool) -> None:
    """End a process that leads a group, with all that it started."""
    if running:
        import psutil

        # Descendants that moved to a group of their own can be found only while it lives.
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            for member in (*root.children(recursive=True), root):
                with suppress(psutil.Error):
                    member.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
