"""Plasmate's command line, which prints a page's Semantic Object Model as JSON."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from wtb_async.drivers.base import Driver, Request
from wtb_async.drivers.custom.command import describe_end, run_tool
from wtb_async.drivers.installed import find_program, program_version
from wtb_async.drivers.options import describe_arguments, read_options
from wtb_async.errors import SessionError, SiteError, ToolError
from wtb_async.net.domains import is_public, literal_address
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.programs import Completed

_ALLOW_PRIVATE = "PLASMATE_UNSAFE_ALLOW_PRIVATE_NETWORK"
# The program's last words are a Rust error in its debug form.
_ERROR = re.compile(r"^Error: (\w+)(?: \{ status: (\d{3})|(\(.DNS resolution))?", re.MULTILINE)
_FAILURES = {
    "BodyTooLarge": (Code.TOO_LARGE, "Larger than the tool's own limit"),
    "Timeout": (Code.TIMEOUT, "The tool gave up waiting"),
    "TooManyRedirects": (Code.REDIRECT, "More redirects than the tool follows"),
    "UrlBlocked": (Code.PRIVATE_ADDRESS, "The tool refuses this address"),
}


class _Options(msgspec.Struct):
    program: str = ""
    args: list[str] = []


class Plasmate(Driver):
    replay_at = "steady port"  # its element ids are digests of the origin, with its port

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)
        self.deviations = describe_arguments(self._options.args)

    async def identify(self) -> Identity:
        named = self._options.program
        remedy = None if named else "run cargo install plasmate"
        self._program = find_program(named or "plasmate", remedy)
        version = await program_version([self._program, "--version"])
        source = "https://github.com/plasmate-labs/plasmate"
        return Identity("plasmate", version, source, "Apache-2.0")

    async def render(self, request: Request) -> bytes:
        argv = [self._program, "fetch", request.url, *self._options.args]
        with scratch_folder() as home:
            done = await run_tool(argv, request, env=_environment(request, home))
        if done.exit_status:
            raise _failure(done)
        return done.stdout


def _environment(request: Request, home: Path) -> dict[str, str]:
    # In the real home it would find a running daemon, which has cookies and a cache.
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    env |= {**request.env, "HOME": str(home), "USERPROFILE": str(home)}
    env.pop(_ALLOW_PRIVATE, None)
    address = literal_address(urlsplit(request.url).hostname or "")
    if request.allow_private or request.replayed or (address and not is_public(address)):
        env[_ALLOW_PRIVATE] = "1"
    return env


def _failure(done: Completed) -> SessionError:
    detail = describe_end(done)
    *_, (kind, status, unresolved) = ("", "", ""), *_ERROR.findall(done.stderr_tail)
    if kind == "HttpError" and status:
        return SiteError(detail, http_status=int(status))
    if kind == "NavigationFailed" or unresolved:
        return SiteError(detail, unresolved=bool(unresolved))
    return SessionError(*_FAILURES[kind], detail) if kind in _FAILURES else ToolError(detail)
