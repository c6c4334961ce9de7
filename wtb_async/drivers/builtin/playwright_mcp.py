"""Playwright's MCP server: the reply to `browser_snapshot`, as an agent would read it."""

import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

import anyio
import msgspec

from wtb_async.drivers.base import Output, Request
from wtb_async.drivers.browser import NO_BYPASS, navigation_failure, proxy_for
from wtb_async.drivers.chromium import (
    QUIET_FLAGS,
    SANDBOX_FLAGS,
    START_TIMEOUT_S,
    describe_chromium,
    find_chromium,
)
from wtb_async.drivers.custom.mcp_server import McpServer
from wtb_async.drivers.installed import find_program, package_version, program_version
from wtb_async.drivers.options import describe_arguments, read_options
from wtb_async.errors import SessionError, ToolError, ToolUnavailableError
from wtb_async.records.run import Identity
from wtb_async.runtime.cleanup import scratch_folder

if TYPE_CHECKING:
    from wtb_async.drivers.mcp_client import Connection

PROGRAM_VARIABLE = "WTB_PLAYWRIGHT_MCP"

_CALLS = [{"tool": "browser_navigate", "arguments": {"url": "{url}"}}, {"tool": "browser_snapshot"}]
_PAGE_URL = re.compile(r"^- Page URL: (\S+)", re.MULTILINE)
_STATUS = re.compile(r"^- HTTP status: (\d{3})", re.MULTILINE)


def page_state(reply: str) -> tuple[str, int | None]:
    """The URL and the status that a reply states above the page's own text."""
    head = reply.partition("\n### Snapshot\n")[0]
    url, status = _PAGE_URL.search(head), _STATUS.search(head)
    return url[1] if url else "", int(status[1]) if status else None


class _Options(msgspec.Struct):
    program: str = ""
    args: list[str] = []


class PlaywrightMcp(McpServer):
    replay_at = "own url"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._preset = read_options(options, _Options)
        super().__init__({"mcp": ["playwright-mcp"], "calls": _CALLS})

    async def identify(self) -> Identity:
        package_version("mcp", extra="playwright-mcp")
        named = self._preset.program or os.environ.get(PROGRAM_VARIABLE)
        remedy = None if named else f"run npm install -g @playwright/mcp, or set {PROGRAM_VARIABLE}"
        program = find_program(named or self._argv[0], remedy)
        chromium = await find_chromium()
        self._argv = [program, "--headless", "--isolated", "--executable-path", chromium]
        self._argv += [*SANDBOX_FLAGS, *self._preset.args]
        # These variables are options too, and nothing would record them.
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("PLAYWRIGHT_MCP_")}
        self.deviations = describe_arguments(self._preset.args) + await describe_chromium(chromium)
        # The version in its handshake is Playwright's, not its own.
        version = await program_version([program, "--version"], self._env)
        source = "https://github.com/microsoft/playwright-mcp"
        return Identity("playwright-mcp", version, source, "Apache-2.0")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # The slow import would otherwise stall other sessions on their clocks.
        import_module("wtb_async.drivers.mcp_client")
        async with AsyncExitStack() as trial:
            blank = Request(url="about:blank", timeout_s=0, max_bytes=0, allow_private=True)
            await self._started(blank, trial)
        yield

    async def render(self, request: Request) -> Output:
        try:
            output = await super().render(request)
        except ToolError as error:
            raise navigation_failure(error.detail) from None
        url, http_status = page_state(str(output.content))
        if url.startswith("chrome-error:"):
            raise navigation_failure("net::ERR_FAILED: a script led to a page that did not load")
        return Output(output.content, http_status)

    async def _started(self, request: Request, resources: AsyncExitStack) -> "Connection":
        # It writes snapshots to its working folder, and a profile to the temporary one.
        folder = resources.enter_context(scratch_folder())
        config = {"browser": {"launchOptions": {"args": QUIET_FLAGS}}}
        (folder / "config.json").write_bytes(msgspec.json.encode(config))
        argv = [self._argv[0], "--config", "config.json", *self._argv[1:]]
        if proxy := await resources.enter_async_context(proxy_for(request)):
            argv += ["--proxy-server", proxy, "--proxy-bypass", NO_BYPASS]
        if request.proxy:
            argv.append("--ignore-https-errors")
        env = self._env | {"TMPDIR": str(folder)}
        server = await resources.enter_async_context(
            self._connected(argv, env, folder, request.max_bytes)
        )
        await server.start()
        try:
            with anyio.fail_after(START_TIMEOUT_S):
                await server.call("browser_tabs", {"action": "list"})  # launches the browser
        except (SessionError, TimeoutError) as error:
            raise ToolUnavailableError(f"its browser does not start: {error}") from None
        return server
