"""Lightpanda's command line, which runs a page's scripts and dumps it as Markdown."""

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import msgspec

from wtb_async.drivers.base import Driver, Output, Request
from wtb_async.drivers.browser import proxy_for
from wtb_async.drivers.custom.command import describe_end, run_tool
from wtb_async.drivers.installed import find_program, program_version
from wtb_async.drivers.options import describe_arguments, describe_options, read_options
from wtb_async.errors import SessionError, SiteError, ToolError, ToolUnavailableError
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity
from wtb_async.runtime.programs import Completed

# Its errors carry libcurl's names.
_NETWORK_ERROR = re.compile(r"Couldnt|Ssl|PeerFailed|GotNothing|Recv|Send|Partial|Redirects|Http2")


class _Options(msgspec.Struct):
    program: str = ""
    dump: Literal["markdown", "html", "semantic_tree", "semantic_tree_text"] = "markdown"
    args: list[str] = []


class _Header(msgspec.Struct):
    name: str
    value: str


class _Fetched(msgspec.Struct):
    http_status: int
    content: str | None = None
    headers: list[_Header] = []
    error: str | None = None


class Lightpanda(Driver):
    replay_at = "own url"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = chosen = read_options(options, _Options)
        changed = {} if chosen.dump == "markdown" else {"dump": chosen.dump}
        self.deviations = describe_options(changed) + describe_arguments(chosen.args)
        self._env = {**os.environ, "LIGHTPANDA_DISABLE_TELEMETRY": "true"}

    async def identify(self) -> Identity:
        named = self._options.program or os.environ.get("LIGHTPANDA_BIN")
        remedy = None if named else 'run pip install ".[lightpanda]"'
        self._program = find_program(named or _bundled_program() or "lightpanda", remedy)
        version = await program_version([self._program, "version"], self._env)
        source = "https://github.com/lightpanda-io/browser"
        return Identity("lightpanda", version, source, "AGPL-3.0")

    async def render(self, request: Request) -> Output:
        argv = [self._program, "fetch", "--json", "--dump", self._options.dump, *self._options.args]
        async with proxy_for(request) as proxy:
            env = self._env
            if proxy:
                argv += ["--http-proxy", proxy]
                env = {name: value for name, value in env.items() if name.lower() != "no_proxy"}
            if request.proxy:
                argv.append("--insecure-disable-tls-host-verification")
            return _output(await run_tool([*argv, request.url], request, env=env))


def _bundled_program() -> str | None:
    """The wheel's binary. Its launcher on PATH would start Python for each page."""
    package = find_spec("lightpanda")
    path = package and package.origin and Path(package.origin).with_name("lightpanda")
    return str(path) if path and path.is_file() else None


def _output(done: Completed) -> Output:
    try:
        page = msgspec.json.decode(done.stdout.decode(errors="replace"), type=_Fetched)
    except msgspec.DecodeError:
        if "invalid arguments" in done.stderr_tail or "unknown argument" in done.stderr_tail:
            raise ToolUnavailableError(f"it refuses its arguments: {done.stderr_tail}") from None
        raise ToolError(describe_end(done)) from None
    # A server that outlasts its wait gives no error, only a status of 0.
    if "Timedout" in (page.error or "") or not (page.error or page.http_status):
        raise SessionError(Code.TIMEOUT, "The tool gave up waiting", page.error or "")
    if page.error:
        raise SiteError(page.error) if _NETWORK_ERROR.search(page.error) else ToolError(page.error)
    headers = {header.name: header.value for header in page.headers}
    return Output(page.content or "", page.http_status, headers)
