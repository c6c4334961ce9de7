"""An agent that works a site in Chromium, and sees it as ARIA snapshots."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from playwright.async_api import Browser, Error

from wtb_async.drivers.browser import SharedBrowser
from wtb_async.errors import InputError
from wtb_async.runtime.secrets import redact
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.agents.base import Agent, Attempt
from wtb_async.webbench.agents.browser.actions import BrowserActions
from wtb_async.webbench.agents.browser.tabs import Tabs
from wtb_async.webbench.agents.fence import PAUSE_DOCUMENTS, Fence, decide
from wtb_async.webbench.agents.model_loop import ModelLoop
from wtb_async.webbench.folder import LAST_SCREENSHOT
from wtb_async.webbench.models import Model

_LAST_PAGE_TIMEOUT_S = 20
_HUNG_PAGE_TIMEOUT_S = 5  # when the task's time is up, its page is the likely cause


class BrowserAgent(Agent):
    name = "browser"

    def __init__(
        self, browser: SharedBrowser, model: Model, inspectors: WorkerPool, storage_state: Any
    ) -> None:
        self._browser, self._model, self._inspectors = browser, model, inspectors
        self._storage_state = storage_state
        self._attached: Browser | None = None
        self._attaching = anyio.Lock()
        self._tabs: dict[str | None, Tabs] = {}  # of each task, by its context's id

    async def check(self) -> None:
        """Try the logins now: a state that Playwright refuses would fail every task."""
        async with self._browser.context() as context:
            assert context.browser
            try:
                await (await context.browser.new_context(storage_state=self._storage_state)).close()
            except Error as error:
                raise InputError(f"--storage-state cannot be used: {error.message}") from None

    async def execute(self, attempt: Attempt) -> None:
        # A service worker could answer a navigation where the fence does not see it.
        async with self._browser.context(
            attempt.clock.paused, storage_state=self._storage_state, service_workers="block"
        ) as context:
            tabs = Tabs(await context.new_page(), attempt, self._inspectors)
            async with self._watching(tabs):
                try:
                    await ModelLoop(attempt, self._model, BrowserActions(tabs, attempt)).run()
                    await tabs.save_downloads()  # those that began after the last action
                except anyio.get_cancelled_exc_class():
                    await _keep_last_page(tabs, attempt, _HUNG_PAGE_TIMEOUT_S)
                    raise
                with attempt.clock.paused():
                    await tabs.dismiss_dialogs()
                    await _keep_last_page(tabs, attempt, _LAST_PAGE_TIMEOUT_S)

    @asynccontextmanager
    async def _watching(self, tabs: Tabs) -> AsyncIterator[None]:
        """Hold these tabs to their fence, and tell them of each pop-up as soon as it exists."""
        assert tabs.page.context.browser
        await self._listen_to(tabs.page.context.browser)
        context_id = (await tabs.devtools("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
        self._tabs[context_id] = tabs
        try:
            yield
        finally:
            del self._tabs[context_id]

    async def _listen_to(self, browser: Browser) -> None:
        async with self._attaching:
            if browser is self._attached:
                return
            session = await browser.new_browser_cdp_session()
            session.on(
                "Fetch.requestPaused",
                lambda event: decide(session.send, Error, event, self._fence_of),
            )
            session.on("Target.targetCreated", lambda event: self._created(event["targetInfo"]))
            await session.send("Fetch.enable", PAUSE_DOCUMENTS)
            await session.send("Target.setDiscoverTargets", {"discover": True})
            self._attached = browser

    def _created(self, target: dict[str, Any]) -> None:
        if "openerId" in target and (tabs := self._tabs.get(target.get("browserContextId"))):
            tabs.popups_opening += 1

    def _fence_of(self, tab: dict[str, Any]) -> Fence | None:
        return tabs.fence if (tabs := self._tabs.get(tab.get("browserContextId"))) else None


async def _keep_last_page(tabs: Tabs, attempt: Attempt, timeout_s: float) -> None:
    with anyio.move_on_after(timeout_s, shield=True), suppress(Error):
        # Named .txt so that opening it runs none of the site's scripts.
        (attempt.folder / "page.html.txt").write_bytes(to_utf8(redact(await tabs.page.content())))
        if attempt.keeps_screenshots:
            (attempt.folder / LAST_SCREENSHOT).write_bytes(await tabs.capture(format="png"))
