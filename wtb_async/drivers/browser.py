"""What browser tools have in common: their proxy, their errors, and one Chromium to share."""

import os
import re
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import anyio

from wtb_async.drivers.base import Request
from wtb_async.drivers.chromium import QUIET_FLAGS, START_TIMEOUT_S, find_chromium
from wtb_async.drivers.installed import package_version
from wtb_async.errors import (
    SessionError,
    SharedCrashError,
    SiteError,
    ToolError,
    ToolUnavailableError,
)
from wtb_async.net.proxy import address_guard
from wtb_async.records.failure import Code
from wtb_async.runtime.cleanup import watched_group
from wtb_async.runtime.programs import kill_tree
from wtb_async.runtime.secrets import redact

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext

NO_BYPASS = "<-loopback>"  # unless it is told so, Chromium sends no loopback address to a proxy
_ANSWER_TIMEOUT_S = 15


async def check_browser() -> str:
    """Chromium's path if a SharedBrowser can be had; else ToolUnavailableError, with the remedy."""
    package_version("playwright")
    return await find_chromium()


def navigation_failure(message: str) -> SessionError:
    """Whose failure it is, going by the words in which Chromium and Playwright report it."""
    if re.search(r"TimeoutError|Timeout \d+ms exceeded|TIMED_OUT", message):
        return SessionError(Code.TIMEOUT, "The tool gave up waiting", message)
    if "ERR_HTTP_RESPONSE_CODE_FAILURE" in message:
        return SessionError(Code.HTTP_STATUS, "An HTTP error with no body", message)
    if "net::ERR_" in message:
        return SiteError(message)
    if re.search(r"(Page|Target) crashed|browser has been closed", message):
        return SessionError(Code.CRASH, "The tool crashed", message)
    return ToolError(message)


@asynccontextmanager
async def proxy_for(request: Request) -> AsyncIterator[str | None]:
    """What a browser must send every request to: the replay, or the guard on private addresses."""
    if request.proxy or request.allow_private:
        yield request.proxy
    else:
        async with address_guard(request.url) as authority:
            yield f"http://{authority}"


@dataclass
class _Instance:
    browser: "Browser"
    group_id: int
    custody: AsyncExitStack
    condemned: bool = False

    @property
    def alive(self) -> bool:
        return not self.condemned and self.browser.is_connected()

    def kill(self) -> None:
        self.condemned = True
        kill_tree(self.group_id, running=False)

    @contextmanager
    def must_answer(self) -> Iterator[None]:
        """A call that is never left half done. A browser that hangs or fails in it is killed."""
        from playwright.async_api import Error

        with anyio.move_on_after(_ANSWER_TIMEOUT_S, shield=True), suppress(Error):
            yield
            return
        self.kill()


class SharedBrowser:
    """Started on entry, and again whenever a session finds it dead."""

    def __init__(self) -> None:
        self._instance: _Instance | None = None
        self._starting = anyio.Lock()

    async def __aenter__(self) -> Self:
        self._path = await check_browser()
        await self._running()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop()

    @asynccontextmanager
    async def context(
        self, off_clock: Callable[[], AbstractContextManager[object]] = nullcontext, **options: Any
    ) -> AsyncIterator["BrowserContext"]:
        """A fresh context, made with `Browser.new_context(**options)` and always closed.

        An error in the block becomes SharedCrashError if the browser died meanwhile.
        """
        context = None
        with off_clock():
            instance = await self._running()
            with instance.must_answer():
                context = await instance.browser.new_context(**options)
        if context is None:
            raise SharedCrashError("Chromium could not open a context")
        try:
            yield context
        except Exception as error:
            # The call that fails can come before the news of the crash; a round trip cannot.
            with instance.must_answer():
                await (await instance.browser.new_browser_cdp_session()).detach()
            if instance.alive:
                raise
            raise SharedCrashError(str(error).partition("\n")[0]) from None
        finally:
            if instance.alive:
                with instance.must_answer():
                    await context.close()

    async def _running(self) -> _Instance:
        async with self._starting:
            if not (self._instance and self._instance.alive):
                await self._stop()
                self._instance = await self._start()
            return self._instance

    async def _start(self) -> _Instance:
        from playwright.async_api import Error, async_playwright

        custody = AsyncExitStack()
        try:
            with anyio.fail_after(START_TIMEOUT_S, shield=True):
                # Playwright's Node process quits when its input closes, so it dies with us.
                playwright = await custody.enter_async_context(async_playwright())
                browser = await playwright.chromium.launch(
                    executable_path=self._path,
                    args=list(QUIET_FLAGS),
                    handle_sigint=False,  # Ctrl-C lets the work in flight finish
                    handle_sigterm=False,
                )
                group_id = await _group_of(browser)
                custody.enter_context(watched_group(group_id))
                return _Instance(browser, group_id, custody)
        except (Error, OSError) as error:
            with anyio.move_on_after(_ANSWER_TIMEOUT_S, shield=True):
                await custody.aclose()
            detail = " ".join(redact(str(error)).split())[:600] or "it did not answer"
            raise ToolUnavailableError(f"{self._path} does not start: {detail}") from None

    async def _stop(self) -> None:
        instance, self._instance = self._instance, None
        if instance:
            if instance.alive:
                with instance.must_answer():
                    await instance.browser.close()  # lets it remove its temporary files
            instance.kill()
            with anyio.move_on_after(_ANSWER_TIMEOUT_S, shield=True):
                await instance.custody.aclose()


async def _group_of(browser: "Browser") -> int:
    """The process group that Playwright gave the browser."""
    session = await browser.new_browser_cdp_session()
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    await session.detach()
    pid: int = next(each["id"] for each in processes if each["type"] == "browser")
    return pid if sys.platform == "win32" else os.getpgid(pid)
