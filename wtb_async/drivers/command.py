"""Any program that prints its output."""

import shlex
import shutil
from pathlib import Path

from wtb_async.drivers.base import Driver, Request
from wtb_async.errors import InputError, SessionError, ToolError, ToolUnavailableError
from wtb_async.processes.children import describe_exit, run_program
from wtb_async.records.codes import Code
from wtb_async.records.run import Identity
from wtb_async.tokens.counters import to_utf8


def split_command(command: str) -> list[str]:
    """Split as a shell would. No shell ever runs it."""
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise InputError(f"The command cannot be split: {error}") from None
    if not argv or "{url}" in argv[0]:
        raise InputError("A command starts with a program, as in 'cmd:PROGRAM {url}'")
    return argv


class Command(Driver):
    """With `{url}` among its arguments it fetches; without, it reads the page on its input."""

    def __init__(self, command: str) -> None:
        self._argv = split_command(command)
        self.fetches = any("{url}" in argument for argument in self._argv)

    async def identify(self) -> Identity:
        if not shutil.which(self._argv[0]):
            raise ToolUnavailableError(f"the program {self._argv[0]} is missing or not executable")
        return Identity(Path(self._argv[0]).stem)

    async def render(self, request: Request) -> bytes:
        argv = [argument.replace("{url}", request.url) for argument in self._argv]
        page = None if self.fetches else to_utf8(request.html)
        try:
            done = await run_program(argv, max_bytes=request.max_bytes, stdin=page)
        except OSError as error:
            raise ToolUnavailableError(f"{argv[0]} cannot be started: {error}") from None
        detail = f"{describe_exit(done.exit_status)}: {done.stderr_tail}".removesuffix(": ")
        if done.exit_status < 0:
            raise SessionError(Code.CRASH, "The tool crashed", detail)
        if done.exit_status:
            raise ToolError(detail)
        return done.stdout
