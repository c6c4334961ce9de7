"""Keeping each browser context's pages on its task's site.

Playwright's routes never see a redirect, and a page's own DevTools session never sees a pop-up's
first request. A session on the whole browser sees both, before anything is sent.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import anyio
from playwright.async_api import Browser, CDPSession, Error, Page

from wtb_async.webbench.bounds import Bounds


@dataclass
class Enclosure:
    bounds: Bounds
    refused: list[str] = field(default_factory=list)


class Fence:
    def __init__(self) -> None:
        self._browser: Browser | None = None
        self._raising = anyio.Lock()
        self._enclosures: dict[str, Enclosure] = {}

    @asynccontextmanager
    async def around(self, page: Page, bounds: Bounds) -> AsyncIterator[Enclosure]:
        """Hold every tab of `page`'s context within `bounds`. Frames and images are left alone."""
        context = page.context
        assert context.browser
        await self._raise_in(context.browser)
        session = await context.new_cdp_session(page)
        context_id = (await session.send("Target.getTargetInfo"))["targetInfo"]["browserContextId"]
        await session.detach()
        self._enclosures[context_id] = enclosure = Enclosure(bounds)
        try:
            yield enclosure
        finally:
            del self._enclosures[context_id]

    async def _raise_in(self, browser: Browser) -> None:
        async with self._raising:
            if browser is self._browser:
                return
            session = await browser.new_browser_cdp_session()

            async def decide(event: dict[str, Any]) -> None:
                with suppress(Error):  # the tab has closed
                    await self._decide(session, event)

            session.on("Fetch.requestPaused", decide)
            await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
            self._browser = browser

    async def _decide(self, session: CDPSession, event: dict[str, Any]) -> None:
        url, request = event["request"]["url"], {"requestId": event["requestId"]}
        target: dict[str, Any] = {}
        # A tab's main frame has the tab's id. Most other frames are no target at all.
        with suppress(Error):
            found = await session.send("Target.getTargetInfo", {"targetId": event["frameId"]})
            target = found["targetInfo"]
        enclosure = self._enclosures.get(target.get("browserContextId", ""))
        if target.get("type") != "page" or (enclosure and enclosure.bounds.holds(url)):
            await session.send("Fetch.continueRequest", request)
            return
        if enclosure:
            enclosure.refused.append(url)
        # Unlike the other reasons, this one leaves the page that was showing.
        await session.send("Fetch.failRequest", {**request, "errorReason": "Aborted"})
