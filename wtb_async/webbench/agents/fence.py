"""Keeping a Chromium's pages on their task's site.

Playwright's routes never see a redirect, and a page's own DevTools session never sees a pop-up's
first request. A session on the whole browser sees both, before anything is sent.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wtb_async.webbench.agents.base import excerpt
from wtb_async.webbench.tasks.bounds import Bounds

Send = Callable[[str, dict[str, Any]], Awaitable[dict[str, Any]]]

PAUSE_DOCUMENTS = {"patterns": [{"resourceType": "Document"}]}


class Stopped(NamedTuple):
    url: str
    in_popup: bool = False

    def __str__(self) -> str:
        what = "A pop-up" if self.in_popup else "A move"
        return f"{what} off the task's site, to {excerpt(self.url)}, was stopped"


@dataclass
class Fence:
    """One task's bounds, and the moves out of them that it has stopped."""

    bounds: Bounds
    stopped: list[Stopped] = field(default_factory=list)
    arriving: bool = True  # until the agent acts, the first tab goes where the start URL leads

    def admits(self, url: str, tab: dict[str, Any]) -> bool:
        opened = "openerId" in tab
        if self.bounds.may_land_on(url) if self.arriving and not opened else self.bounds.holds(url):
            return True
        self.stopped.append(Stopped(url, opened and not tab["url"].startswith("http")))
        return False

    def note_landing(self, url: str) -> None:
        if self.arriving:
            self.bounds.land_on(url)

    def close(self, url: str | None = None) -> None:
        """The agent acts. `url` is where the start page is now, since it may have moved on."""
        if url:
            self.note_landing(url)
        self.arriving = False

    def take_stopped(self) -> list[Stopped]:
        stopped, self.stopped = self.stopped, []
        return [*dict.fromkeys(stopped)][-3:]


async def decide(
    send: Send,
    fault: type[Exception],
    event: dict[str, Any],
    fence_of: Callable[[dict[str, Any]], Fence | None],
) -> None:
    """Answer a `Fetch.requestPaused`. Frames are left alone. `fault` is what `send` raises."""
    request, tab = {"requestId": event["requestId"]}, {}
    # A tab's main frame has the tab's id. Most other frames are no target at all.
    with suppress(fault):
        tab = (await send("Target.getTargetInfo", {"targetId": event["frameId"]}))["targetInfo"]
    fence = fence_of(tab)
    with suppress(fault):  # the tab has closed
        if tab.get("type") != "page" or (fence and fence.admits(event["request"]["url"], tab)):
            await send("Fetch.continueRequest", request)
        else:
            # Unlike the other reasons, this one leaves the page that was showing.
            await send("Fetch.failRequest", {**request, "errorReason": "Aborted"})
