"""A Chromium that an MCP server drives, while we hold its fence and look on.

We speak DevTools directly: a second Playwright would take the server's dialogs and downloads.
"""

import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
import anyio
from anyio.abc import TaskGroup

from wtb_async.drivers.chromium import find_chromium, launched
from wtb_async.errors import SharedCrashError
from wtb_async.runtime.tasks import task_group
from wtb_async.webbench.agents.base import JPEG, Picture
from wtb_async.webbench.agents.fence import PAUSE_DOCUMENTS, Fence, decide

_LOOK_TIMEOUT_S = 20
_MAX_MESSAGE_BYTES = 256 * 2**20
_READ_PAGE = """[
    document.documentElement?.outerHTML ?? '',
    performance.getEntriesByType('navigation')[0]?.responseStatus || 200,
]"""


class _DevToolsError(Exception):
    pass


class TabState(NamedTuple):
    url: str
    html: str | None = None
    http_status: int = 200
    picture: Picture | None = None


class McpBrowser:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, url: str, fence: Fence):
        self.url = url
        self._socket, self._fence = socket, fence
        self._ids = count(1)
        self._replies: dict[int, dict[str, Any]] = {}
        self._awaited: dict[int, anyio.Event] = {}
        self._tabs: dict[str, str] = {}  # the URL of each, in the order of their last change
        self._sessions: dict[str, str] = {}
        self._dialogs: dict[str, str] = {}  # the message of each that is open, by its session

    @property
    def newest_url(self) -> str | None:
        return next((url for url in reversed(self._tabs.values()) if url.startswith("http")), None)

    @property
    def questions(self) -> list[str]:
        return [*self._dialogs.values()]

    async def dismiss_dialogs(self) -> None:
        for session in [*self._dialogs]:
            with suppress(_DevToolsError):  # it has closed meanwhile
                await self._send("Page.handleJavaScriptDialog", {"accept": False}, session)

    async def look(self, likely_url: str, *, picture: bool) -> TabState | None:
        """The tab at `likely_url`, or else the one that moved last."""
        wanted = likely_url if likely_url and likely_url in self._tabs.values() else self.newest_url
        if not (ids := [tab_id for tab_id, url in self._tabs.items() if url == wanted]):
            return None
        tab = TabState(self._tabs[ids[-1]])
        with anyio.move_on_after(_LOOK_TIMEOUT_S), suppress(_DevToolsError, LookupError):
            session = self._sessions[ids[-1]]
            if session in self._dialogs:  # it would not answer
                return tab
            script = {"expression": _READ_PAGE, "returnByValue": True}
            reply = await self._send("Runtime.evaluate", script, session)
            html, status = reply["result"]["value"]
            tab = TabState(tab.url, str(html), status if isinstance(status, int) else 200)
            if picture:
                data = (await self._send("Page.captureScreenshot", JPEG, session))["data"]
                tab = tab._replace(picture=Picture(base64.b64decode(data), ".jpg"))
        return tab

    async def prepare(self, downloads: Path) -> None:
        await self._send("Fetch.enable", PAUSE_DOCUMENTS)
        await self._send("Target.setDiscoverTargets", {"discover": True})
        saving = {"behavior": "allow", "downloadPath": str(downloads)}
        await self._send("Browser.setDownloadBehavior", saving)

    async def listen(self, tasks: TaskGroup) -> None:
        async for frame in self._socket:
            if frame.type is not aiohttp.WSMsgType.TEXT:
                break
            message = frame.json()
            method, event = message.get("method"), message.get("params", {})
            if answered := self._awaited.pop(message.get("id"), None):
                self._replies[message["id"]] = message
                answered.set()
            elif method == "Fetch.requestPaused":
                tasks.start_soon(decide, self._send, _DevToolsError, event, lambda _: self._fence)
            elif method == "Page.javascriptDialogOpening":
                self._dialogs[message["sessionId"]] = event["message"]
            elif method == "Page.javascriptDialogClosed":
                self._dialogs.pop(message["sessionId"], None)
            elif method == "Target.targetDestroyed":
                self._tabs.pop(event["targetId"], None)
                self._dialogs.pop(self._sessions.get(event["targetId"], ""), None)
            elif (tab := event.get("targetInfo")) and tab["type"] == "page":
                self._note(tab["targetId"], tab["url"])
                if method == "Target.targetCreated":
                    tasks.start_soon(self._attach, tab["targetId"])
        raise SharedCrashError("Chromium closed its DevTools connection")

    def _note(self, tab: str, url: str) -> None:
        if self._tabs.get(tab) != url:
            self._tabs.pop(tab, None)
            self._tabs[tab] = url

    async def _attach(self, tab: str) -> None:
        with suppress(_DevToolsError):  # it has closed
            reply = await self._send("Target.attachToTarget", {"targetId": tab, "flatten": True})
            self._sessions[tab] = reply["sessionId"]
            await self._send("Page.enable", {}, reply["sessionId"])

    async def _send(self, method: str, params: dict[str, Any], session: str = "") -> dict[str, Any]:
        number = next(self._ids)
        answered = self._awaited[number] = anyio.Event()
        message = {"id": number, "method": method, "params": params}
        await self._socket.send_json(message | {"sessionId": session} if session else message)
        await answered.wait()
        reply = self._replies.pop(number)
        if "error" in reply:
            raise _DevToolsError(reply["error"])
        result: dict[str, Any] = reply["result"]
        return result


@asynccontextmanager
async def start_browser(fence: Fence, downloads: Path) -> AsyncIterator[McpBrowser]:
    chromium = launched(await find_chromium(), ["--window-size=1280,720"])
    async with chromium as (url, socket_path), aiohttp.ClientSession() as http:
        socket = await http.ws_connect(url + socket_path, max_msg_size=_MAX_MESSAGE_BYTES)
        async with task_group() as tasks:
            browser = McpBrowser(socket, url, fence)
            tasks.start_soon(browser.listen, tasks)
            await browser.prepare(downloads)
            yield browser
            tasks.cancel_scope.cancel()
