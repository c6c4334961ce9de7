"""An agent whose model drives an MCP browser server through that server's own tools."""

import base64
import html
import os
import re
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.shared.exceptions import MCPError

from wtb_async.drivers.browser import navigation_failure
from wtb_async.drivers.builtin.playwright_mcp import page_state
from wtb_async.drivers.mcp_client import Connection, connect
from wtb_async.errors import InputError, ToolError, ToolUnavailableError
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.secrets import redact
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.webbench.agents.base import Agent, Attempt, Controls, Picture, View, excerpt
from wtb_async.webbench.agents.command import program_name, read_command
from wtb_async.webbench.agents.fence import Fence
from wtb_async.webbench.agents.mcp.browser import McpBrowser, TabState, start_browser
from wtb_async.webbench.agents.mcp.rules import (
    PLAYWRIGHT_OUTPUT,
    Tool,
    Workspace,
    offered_tools,
    opening_tool,
)
from wtb_async.webbench.agents.model_loop import ModelLoop
from wtb_async.webbench.folder import DOWNLOADS_FOLDER
from wtb_async.webbench.judging.blockers import Obstacle, recognise_shown
from wtb_async.webbench.models import Model
from wtb_async.webbench.options import MCP_PREFIX
from wtb_async.webbench.records import SITE_DOWN, Task
from wtb_async.webbench.tasks.bounds import Bounds, RefusedError

_BROWSER_SLOT = "{cdp}"
_LOGINS_SLOT = "{storage_state}"
_MAX_REPLY_BYTES = 32 * 2**20
_LIST_TIMEOUT_S = 30
_NEWS_DELAY_S = 0.25  # for the server to hear that a dialog has closed
_MAX_ERROR_CHARS = 600
_PLAYWRIGHT_MCP = re.compile(r"(^|/)(@playwright/mcp([@/].*)?|playwright-mcp)$")
# With one of these, the user has chosen a browser for Playwright MCP, or has set one up.
_OWN_BROWSER = re.compile(
    r"--(browser|cdp-endpoint|config|endpoint|extension|proxy-server|user-data-dir)(=|$)"
)
_SUFFIXES = {"image/jpeg": ".jpg", "image/png": ".png"}


@dataclass(frozen=True)
class _Server:
    connection: Connection
    tools: dict[str, Tool]
    browser: McpBrowser | None
    folder: Path


class McpAgent(Agent):
    """Each task gets a server of its own, so nothing is carried over."""

    def __init__(
        self, command: str, model: Model, inspectors: WorkerPool, storage_state: Path | None
    ) -> None:
        self._model, self._inspectors = model, inspectors
        argv = read_command(command)
        is_playwright = any(map(_PLAYWRIGHT_MCP.search, argv))
        self.name = MCP_PREFIX + ("playwright-mcp" if is_playwright else _server_name(argv))
        if is_playwright:  # of two such flags the last counts, and we look only there
            argv += ["--output-dir", PLAYWRIGHT_OUTPUT]
        if is_playwright and not any(map(_OWN_BROWSER.match, argv)):
            argv += ["--isolated", "--block-service-workers", "--cdp-endpoint", _BROWSER_SLOT]
        if is_playwright and storage_state:
            argv += ["--isolated", "--storage-state", _LOGINS_SLOT]
        if any(_LOGINS_SLOT in word for word in argv) != bool(storage_state):
            raise InputError(f"--storage-state and {_LOGINS_SLOT} in the command go together")
        logins = str(storage_state.absolute()) if storage_state else ""
        # The server runs in a folder of its own.
        self._argv = [_absolute(word).replace(_LOGINS_SLOT, logins) for word in argv]
        self._uses_our_browser = any(_BROWSER_SLOT in word for word in argv)

    async def check(self) -> None:
        """A server that does not start would fail every task."""
        async with AsyncExitStack() as resources:
            await self._start(Fence(Bounds(Task(0, "", "READ", ""))), resources)

    async def execute(self, attempt: Attempt) -> None:
        fence = Fence(attempt.bounds)
        async with AsyncExitStack() as resources:
            with attempt.clock.paused():
                server = await self._start(fence, resources)
            controls = _ServerTools(server, fence, attempt, self._inspectors)
            try:
                await ModelLoop(attempt, self._model, controls).run()
            finally:
                controls.workspace.collect_downloads()  # those that came after the last call

    async def _start(self, fence: Fence, resources: AsyncExitStack) -> _Server:
        folder, argv, browser = resources.enter_context(scratch_folder()), self._argv, None
        if self._uses_our_browser:
            starting = start_browser(fence, folder / DOWNLOADS_FOLDER)
            browser = await resources.enter_async_context(starting)
            argv = [word.replace(_BROWSER_SLOT, browser.url) for word in argv]
        env = {**os.environ, "TMPDIR": str(resources.enter_context(scratch_folder()))}
        try:
            connection = await resources.enter_async_context(
                connect(argv, env=env, cwd=folder, max_bytes=_MAX_REPLY_BYTES)
            )
            await connection.start()
            with anyio.fail_after(_LIST_TIMEOUT_S):
                tools = offered_tools(await connection.tools())
        except (OSError, MCPError, ToolUnavailableError) as error:
            raise ToolUnavailableError(f"{self.name} is not ready: {error}") from None
        if not tools:
            raise ToolUnavailableError(f"{self.name} has no tool that a model may use")
        return _Server(connection, tools, browser, folder)


def _server_name(argv: list[str]) -> str:
    if Path(argv[0]).stem in ("bunx", "npx", "uvx"):
        packages = [word for word in argv[1:] if not word.startswith("-")]
        return redact(" ".join([Path(argv[0]).stem, *packages[:1]]))
    return program_name(argv)


def _absolute(word: str) -> str:
    is_path = os.path.isfile(word) or word.startswith(("./", "../")) or word == "."  # noqa: PTH113
    return str(Path(word).absolute()) if is_path else word


class _ServerTools(Controls):
    def __init__(
        self, server: _Server, fence: Fence, attempt: Attempt, inspectors: WorkerPool
    ) -> None:
        self._server, self._fence = server, fence
        self._attempt, self._inspectors = attempt, inspectors
        self.actions = {name: str(tool) for name, tool in server.tools.items()}
        self._opener = opening_tool(server.tools.values())
        self.workspace = Workspace(server.folder, attempt)
        self._view, self._html = View(attempt.trace.task.url, ""), ""
        self._shown_questions: list[str] = []

    async def open(self, url: str) -> tuple[str, View]:
        if self._opener is None:
            return "Not done: open this URL with one of the tools", self._view
        try:
            opened = await self._call(self._opener, {"url": url})
            if refresh := self._attempt.bounds.refresh_to_elsewhere(self._html, self._view.url):
                opened = await self._call(self._opener, {"url": refresh.url})
            return opened
        except ToolError as error:
            # Any other error, such as a missing browser, is the server's.
            if isinstance(navigation_failure(error.detail), ToolError):
                raise
            outcome = _failed(error)
            return outcome, View(url, "", Obstacle(SITE_DOWN, outcome, only_at_start=True))

    async def act(self, action: str, target: str, text: str) -> tuple[str, View]:
        if self._opener:  # without one, this first call is the way to the start URL
            self._fence.close(self._server.browser.newest_url if self._server.browser else None)
        try:
            given = msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
            arguments = self.workspace.checked(given, self._view.url)
            tool = self._server.tools[action]
            return await self._call(tool, arguments, await self._clear_dialogs_for(tool))
        except (msgspec.DecodeError, RecursionError) as error:
            outcome = f"Failed: `text` must be the arguments, as a JSON object: {error}"
        except RefusedError as error:
            outcome = f"Refused: {error}"
        except ToolError as error:
            outcome = _failed(error)
        finally:
            self._fence.close()
        return self._with_events(outcome), self._view

    async def _clear_dialogs_for(self, tool: Tool) -> list[str]:
        """The model answers only a dialog that it was told of, and going on dismisses that one."""
        browser = self._server.browser
        if browser is None or not (questions := browser.questions):
            return []
        if questions != self._shown_questions:
            raise RefusedError("a dialog opened first")
        if tool.answers_dialogs:
            return []
        await browser.dismiss_dialogs()
        await anyio.sleep(_NEWS_DELAY_S)
        return [f"Dismissed the dialog {excerpt(each)!r}" for each in questions]

    async def _call(
        self, tool: Tool, arguments: dict[str, Any], events: Sequence[str] = ()
    ) -> tuple[str, View]:
        reply, images = await self._server.connection.call_with_images(tool.name, arguments)
        await self.workspace.await_downloads(reply)
        url, status = page_state(reply)
        browser, pictured = self._server.browser, self._attempt.wants_screenshots
        with self._attempt.clock.paused():
            tab = await browser.look(url, picture=pictured) if browser else None
        text = self.workspace.with_snapshot(reply)
        if tab is None:
            url = url or arguments.get("url") or self._view.url
            shown = html.escape(text) if status else None
            tab = TabState(str(url), shown, status or 200)
        self._fence.note_landing(tab.url)
        if tab.url.startswith("http") and not self._attempt.bounds.holds(tab.url):
            return await self._turn_back(tab.url)
        obstacle, self._html = None, tab.html or ""
        if tab.html is not None:
            obstacle = await recognise_shown(self._inspectors, tab.url, tab.html, tab.http_status)
        self._view = View(tab.url, text, obstacle, self._picture(images) or tab.picture)
        return self._with_events(". ".join(["Done", *events])), self._view

    async def _turn_back(self, url: str) -> tuple[str, View]:
        """In the server's own browser we learn of a move only afterwards."""
        if self._opener:
            with suppress(ToolError):
                reply = await self._server.connection.call(
                    self._opener.name, {"url": self._view.url}
                )
                self._view = replace(self._view, text=self.workspace.with_snapshot(reply))
        outcome = f"Done. It led off the task's site, to {excerpt(url)}, and was hidden"
        return self._with_events(outcome), self._view

    def _with_events(self, outcome: str) -> str:
        stopped = map(str, self._fence.take_stopped())
        self._shown_questions = self._server.browser.questions if self._server.browser else []
        asked = (f"A dialog is open: {excerpt(each, 2000)!r}" for each in self._shown_questions)
        return ". ".join([outcome, *stopped, *self.workspace.collect_downloads(), *asked])

    @staticmethod
    def _picture(images: Sequence[types.ImageContent]) -> Picture | None:
        for image in reversed(images):
            with suppress(KeyError, ValueError):
                return Picture(base64.b64decode(image.data), _SUFFIXES[image.mime_type])
        return None


def _failed(error: ToolError) -> str:
    words = re.sub(r"\x1b\[[0-9;]*m|### Error", "", error.detail).split()
    return f"Failed: {excerpt(' '.join(words), _MAX_ERROR_CHARS)}"
