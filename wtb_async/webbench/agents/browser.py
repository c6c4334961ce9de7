"""An agent that works a site in Chromium, and sees it as ARIA snapshots."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from playwright.async_api import Browser, Error, Page

from wtb_async.drivers.browser import SharedBrowser
from wtb_async.errors import InputError
from wtb_async.runtime.secrets import redact
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.agents.base import Agent, Attempt
from wtb_async.webbench.agents.browser_actions import BrowserActions
from wtb_async.webbench.agents.fence import PAUSE_DOCUMENTS, Enclosure, decide
from wtb_async.webbench.agents.stepping import Stepper
from wtb_async.webbench.agents.tabs import Tabs
from wtb_async.webbench.models import Model

_KEEPSAKES_TIMEOUT_S = 5


class BrowserAgent(Agent):
    name = "browser"

    def __init__(
        self, browser: SharedBrowser, model: Model, inspectors: WorkerPool, storage_state: Any
    ) -> None:
        self._browser, self._model, self._inspectors = browser, model, inspectors
        self._storage_state = storage_state
        self._fenced: Browser | None = None
        self._fencing = anyio.Lock()
        self._enclosures: dict[str | None, Enclosure] = {}  # by context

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
            page = await context.new_page()
            async with self._enclosed(page, Enclosure(attempt.bounds)) as enclosure:
                tabs = Tabs(page, enclosure, attempt, self._inspectors)
                try:
                    await Stepper(attempt, self._model, BrowserActions(tabs, attempt)).run()
                except anyio.get_cancelled_exc_class():
                    await self._keep_last_page(tabs.page, attempt)
                    raise
                with attempt.clock.paused():
                    await tabs.dismiss_dialogs()
                    await self._keep_last_page(tabs.page, attempt)

    @asynccontextmanager
    async def _enclosed(self, page: Page, enclosure: Enclosure) -> AsyncIterator[Enclosure]:
        """Hold every tab of `page`'s context within `enclosure`."""
        context = page.context
        assert context.browser
        await self._raise_fence(context.browser)
        session = await context.new_cdp_session(page)
        context_id = (await session.send("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
        await session.detach()
        self._enclosures[context_id] = enclosure
        try:
            yield enclosure
        finally:
            del self._enclosures[context_id]

    async def _raise_fence(self, browser: Browser) -> None:
        async with self._fencing:
            if browser is self._fenced:
                return
            session = await browser.new_browser_cdp_session()
            session.on(
                "Fetch.requestPaused",
                lambda event: decide(session.send, Error, event, self._enclosure_of),
            )
            await session.send("Fetch.enable", PAUSE_DOCUMENTS)
            self._fenced = browser

    def _enclosure_of(self, tab: dict[str, Any]) -> Enclosure | None:
        return self._enclosures.get(tab.get("browserContextId"))

    async def _keep_last_page(self, page: Page, attempt: Attempt) -> None:
        with anyio.move_on_after(_KEEPSAKES_TIMEOUT_S, shield=True), suppress(Error):
            # Named .txt so that opening it runs none of the site's scripts.
            (attempt.folder / "page.html.txt").write_bytes(to_utf8(redact(await page.content())))
            if attempt.keeps_screenshots:
                (attempt.folder / "screenshot.png").write_bytes(await page.screenshot())
