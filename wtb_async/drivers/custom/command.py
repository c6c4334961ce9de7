"""Any program that prints its output."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from wtb_async.drivers import loaded_code
from wtb_async.drivers.base import Driver, Request
from wtb_async.drivers.installed import find_program
from wtb_async.drivers.options import expand_values, read_options
from wtb_async.errors import InputError, SessionError, ToolError, ToolUnavailableError
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity
from wtb_async.runtime.programs import Completed, describe_exit, run_program
from wtb_async.runtime.secrets import declare_literals

_SHELL_OPERATORS = ("|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1", "2>/dev/null")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php", ".lua", ".jar")
_PLACE = re.compile(r"\{ *url *\}", re.IGNORECASE)


def split_command(command: str | Sequence[str]) -> list[str]:
    """Split as a shell would. No shell ever runs it."""
    try:
        argv = shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise InputError(f"The command cannot be split: {error}") from None
    if not argv or "{url}" in argv[0]:
        raise InputError("A command starts with a program, as in 'cmd:PROGRAM ARGUMENT...'")
    # A program may ignore these, and the output of half a pipeline would be measured.
    for operator in _SHELL_OPERATORS if isinstance(command, str) else ():
        if operator in argv and f" {operator} " in f"{command} ":
            raise InputError(
                f"No shell runs a command, so `{operator}` would be a plain argument. Put the "
                "pipeline in a script, or quote the sign if it is an argument."
            )
    if any("\0" in argument for argument in argv):
        raise InputError("A command cannot hold a NUL character")
    declare_literals(argv[1:])
    return argv


def code_of(argv: Sequence[str]) -> loaded_code.Code:
    """The scripts that a command names, their Python imports, and a program given by its path."""
    named = [each for each in argv[:1] if "/" in each] + [a for a in argv if a.endswith(_SCRIPTS)]
    here, paths = Path.cwd(), [Path(each).expanduser().absolute() for each in named]
    roots = [here, *(path.parent for path in paths if path.suffix == ".py")]
    for flag, module in pairwise(argv):
        paths += loaded_code.module_files(here, f"{module}.__main__") if flag == "-m" else ()
    return loaded_code.of_files(loaded_code.with_imports(paths, roots), here)


async def run_tool(argv: Sequence[str], request: Request, **how: Any) -> Completed:
    """Run a tool's program for one session. A crash fails it; an exit status is the caller's."""
    try:
        done = await run_program(argv, max_bytes=request.max_bytes, **how)
    except OSError as error:
        raise ToolUnavailableError(f"{argv[0]} cannot be started: {error}") from None
    if done.exit_status < 0:
        raise SessionError(Code.CRASH, "The tool crashed", describe_end(done))
    return done


def describe_end(done: Completed) -> str:
    return f"{describe_exit(done.exit_status)}: {done.stderr_tail}".removesuffix(": ")


class _Options(msgspec.Struct):
    command: str | list[str]
    env: dict[str, str] = {}


class Command(Driver):
    """With `{url}` among its arguments it fetches; without, it reads the page on its input."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)
        self._argv = split_command(self._options.command)
        self.fetches = any("{url}" in argument for argument in self._argv)
        if not self.fetches and (misspelt := _PLACE.search(" ".join(self._argv))):
            raise InputError(f"Write {{url}}, not {misspelt[0]}, where the page's URL goes")

    async def identify(self) -> Identity:
        self._program = find_program(self._argv[0])
        self.code = code_of(self._argv)
        self._env = expand_values(self._options.env)
        return Identity(Path(self._argv[0]).stem)

    async def render(self, request: Request) -> bytes:
        arguments = (argument.replace("{url}", request.url) for argument in self._argv[1:])
        env = {**os.environ, **request.env, **self._env, "WTB_URL": request.url}
        done = await run_tool([self._program, *arguments], request, stdin=request.utf8, env=env)
        if done.exit_status:
            raise ToolError(describe_end(done))
        return done.stdout
