"""An agent that works a site in Chromium, and sees it as ARIA snapshots."""

from contextlib import suppress
from typing import Any

import anyio
from playwright.async_api import Error, Page

from wtb_async.drivers.browser import SharedBrowser
from wtb_async.errors import InputError
from wtb_async.runtime.secrets import redact
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.agents.base import Agent, Attempt
from wtb_async.webbench.agents.fence import Fence
from wtb_async.webbench.agents.stepping import Stepper
from wtb_async.webbench.agents.tabs import Tabs
from wtb_async.webbench.bounds import Bounds
from wtb_async.webbench.models import Model

_KEEPSAKES_TIMEOUT_S = 5


class BrowserAgent(Agent):
    name = "browser"

    def __init__(
        self, browser: SharedBrowser, model: Model, inspectors: WorkerPool, storage_state: Any
    ) -> None:
        self._browser, self._model, self._inspectors = browser, model, inspectors
        self._storage_state = storage_state
        self._fence = Fence()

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
            async with self._fence.around(page, Bounds(attempt.trace.task)) as enclosure:
                tabs = Tabs(page, enclosure, attempt, self._inspectors)
                try:
                    await Stepper(attempt, self._model, tabs).run()
                except anyio.get_cancelled_exc_class():
                    await self._keep_last_page(tabs.page, attempt)
                    raise
                with attempt.clock.paused():
                    await self._keep_last_page(tabs.page, attempt)

    async def _keep_last_page(self, page: Page, attempt: Attempt) -> None:
        with anyio.move_on_after(_KEEPSAKES_TIMEOUT_S, shield=True), suppress(Error):
            # Named .txt so that opening it runs none of the site's scripts.
            (attempt.folder / "page.html.txt").write_bytes(to_utf8(redact(await page.content())))
            # A secret cannot be masked in a picture.
            if self._storage_state is None:
                (attempt.folder / "screenshot.png").write_bytes(await page.screenshot())
