"""The tabs of one task, with their requests, pop-ups, dialogs and downloads, and how they look."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urldefrag

import anyio
from playwright.async_api import BrowserContext, Dialog, Download, Error, Page, Request, Response

from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.agents.base import JPEG, Attempt, Picture, View, excerpt
from wtb_async.webbench.agents.fence import Fence, Stopped
from wtb_async.webbench.folder import safe_path
from wtb_async.webbench.judging.blockers import Obstacle, recognise_shown
from wtb_async.webbench.records import CAPTCHA, SITE_DOWN
from wtb_async.webbench.tasks.bounds import Bounds

NAVIGATION_TIMEOUT_S = 30
QUIET_S = 0.25
POLL_S = 0.05
ASKS_FOR_FILE = "It asks for a file: use upload"

_ACTION_TIMEOUT_S = 8
_SETTLE_S = 3
_SCREENSHOT_TIMEOUT_S = 15
_CHALLENGE_PATIENCE_S = 5
_BLANK = ("", ":", "about:blank")


class Traffic:
    """Whether the pages are still loading, and what came of their requests."""

    def __init__(self, context: BrowserContext, bounds: Bounds) -> None:
        self.failure: Obstacle | None = None
        self.reached_site = False  # with anything but a request to show a page
        self._bounds = bounds
        self._pending: set[Request] = set()
        self._slow: set[Request] = set()
        self._answered: set[Request] = set()
        self._documents: dict[str, Response] = {}
        self._active_at_s = 0.0
        context.on("request", self._requested)
        context.on("response", self._responded)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    @property
    def navigating(self) -> bool:
        return any(map(_is_main_document, self._pending))

    def is_busy(self, quiet_s: float) -> bool:
        return bool(self._pending) or anyio.current_time() - self._active_at_s < quiet_s

    def stir(self) -> None:
        self._active_at_s = anyio.current_time()

    def set_aside(self) -> bool:
        """Stop waiting for the open requests, which may stay open for ever. True if any is."""
        self._slow, self._pending = self._pending, set()
        return bool(self._slow)

    def await_slow(self) -> None:
        self._pending |= self._slow

    def forget_answered_pages(self) -> None:
        """A page whose script tried to leave stops loading, and its request never ends."""
        self._pending -= self._answered

    def document(self, url: str) -> Response | None:
        return self._documents.get(urldefrag(url).url)

    def _requested(self, request: Request) -> None:
        if request.resource_type in ("document", "script", "xhr", "fetch"):
            self._pending.add(request)
        if request.method != "GET" or not request.is_navigation_request():
            self.reached_site |= self._bounds.holds(request.url)

    def _responded(self, response: Response) -> None:
        if response.request.is_navigation_request():
            self._documents[urldefrag(response.url).url] = response
            self._answered.add(response.request)

    def _ended(self, request: Request) -> None:
        if request in self._pending:
            self.stir()
        for requests in (self._pending, self._slow, self._answered):
            requests.discard(request)
        failure = request.failure
        if failure and "ERR_ABORTED" not in failure and _is_main_document(request):
            # The site did answer these, and perhaps only to a URL that the agent made up.
            chosen = failure.endswith(("RESPONSE_CODE_FAILURE", "TOO_MANY_REDIRECTS"))
            self.failure = Obstacle(SITE_DOWN, failure, only_at_start=chosen)


def _is_main_document(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # a pop-up that has no frame yet
        return True


class Tabs:
    def __init__(self, page: Page, attempt: Attempt, inspectors: WorkerPool) -> None:
        self.page = page
        self.open = [page]
        self.fence = Fence(attempt.bounds)
        self.traffic = Traffic(page.context, attempt.bounds)
        self.popups_opening = 0  # Chromium has made them, and Playwright has not yet said so
        self.downloads: list[Download] = []
        self.dialogs: list[Dialog] = []
        self.events: list[str] = []  # what the model is told besides an action's outcome
        self.still_loading = False
        self.site_url = attempt.trace.task.url  # the last one shown; an error page has its own
        self._attempt, self._inspectors = attempt, inspectors
        self._popups: list[Page] = []  # not yet shown
        self._popup_expected = False
        self._action = anyio.CancelScope()
        self._context = context = page.context
        context.set_default_timeout(_ACTION_TIMEOUT_S * 1000)
        context.set_default_navigation_timeout(NAVIGATION_TIMEOUT_S * 1000)
        context.on("page", self._opened)
        context.on("dialog", self._asked)
        self._watch(page)

    @contextmanager
    def until_dialog(self) -> Iterator[None]:
        """Break off when a dialog opens, since its page then answers nothing."""
        with anyio.CancelScope() as self._action:
            yield

    async def dismiss_dialogs(self) -> None:
        while self.dialogs:
            with suppress(Error):
                await self.dialogs.pop().dismiss()

    async def settle(self, quiet_s: float = 0, patience_s: float = 0) -> None:
        """Wait until the page has been quiet for a moment, or has had its time."""
        traffic, started_s = self.traffic, anyio.current_time()
        traffic.stir()
        while await self._is_busy(max(quiet_s, QUIET_S)):
            if self.fence.stopped:
                traffic.forget_answered_pages()
            limit_s = NAVIGATION_TIMEOUT_S if traffic.navigating else max(patience_s, _SETTLE_S)
            if anyio.current_time() - started_s > limit_s:
                if traffic.navigating:
                    await self.stop_loading()
                self.still_loading = traffic.set_aside() or self._popup_expected
                self._popup_expected, self.popups_opening = False, 0
                return
            await anyio.sleep(POLL_S)

    async def catch_up(self, scheduler: str) -> None:
        """Wait for the page's next timer or frame, and so for all that is due before it."""
        with anyio.move_on_after(_SETTLE_S), suppress(Error):
            await self.page.evaluate(f"new Promise(done => {scheduler}(done))")

    def await_slow(self) -> None:
        """Have the next `settle` wait for what the last one gave up on."""
        self.traffic.await_slow()
        self._popup_expected = bool(self._popups)

    async def stop_loading(self) -> None:
        """A tab that waits for a reply answers nothing else."""
        self.traffic.failure = Obstacle(SITE_DOWN, f"No reply in {NAVIGATION_TIMEOUT_S} s")
        self.events.append(self.traffic.failure.reason)
        with suppress(Error):
            await self.devtools("Page.stopLoading")

    async def devtools(self, method: str, **params: object) -> dict[str, Any]:
        session = await self._context.new_cdp_session(self.page)
        reply: dict[str, Any] = await session.send(method, params)
        await session.detach()
        return reply

    async def save_downloads(self) -> None:
        while self.downloads:
            download = self.downloads[0]
            # The page itself makes blob: and data: files.
            made_here = download.url.startswith(("blob:", "data:"))
            path = safe_path(self._attempt.downloads, download.suggested_filename)
            try:
                if made_here or self.fence.bounds.holds(download.url):
                    await download.save_as(path)
                    self.events.append(f"Downloaded {path.name}, {path.stat().st_size:,} bytes")
                else:
                    self.fence.stopped.append(Stopped(download.url))
                    await download.cancel()
            except Error as error:
                self.events.append(f"A download failed: {first_line(error)}")
            self.downloads.pop(0)

    async def show_newest(self) -> None:
        """Turn to a pop-up that has something to show, and away from a tab that has closed."""
        for popup in [*self._popups]:
            if await _has_content(popup):
                self._popups.remove(popup)
                self._popup_expected = False
                self.open.append(popup)
                self.page = popup
                self.events.append("A new tab opened")
        self.open = [tab for tab in self.open if not tab.is_closed()]
        if not self.open:
            self.open = [await self._context.new_page()]
            self._popups.remove(self.open[0])
            self._popup_expected = False
        if self.page.is_closed():
            self.page = self.open[-1]

    async def view(self, outcome: str) -> View:
        url, bounds = self.page.url, self.fence.bounds
        self.fence.note_landing(url)
        written = url in _BLANK and await _has_content(self.page)
        if not (written or bounds.holds(url.removeprefix("blob:"))):
            # The browser's own error page, or a start that never left about:blank.
            unreached = Obstacle(SITE_DOWN, outcome, only_at_start=True)
            return View(url, "", self.traffic.failure or unreached, tabs=self._listed())
        view = await self._look()
        # Some challenges pass a real browser by themselves.
        for _ in range(_CHALLENGE_PATIENCE_S if self._newly_challenged(view) else 0):
            await anyio.sleep(1)
            view = await self._look()
            if not self._newly_challenged(view):
                break
        return replace(view, picture=await self._screenshot(), tabs=self._listed())

    async def capture(self, **kind: object) -> bytes:
        """Playwright's own screenshot would wait for a page that never finishes loading."""
        if not await self.page.evaluate("!!document.body || document.contentType != 'text/html'"):
            raise Error("a page with no body is never drawn")
        return base64.b64decode((await self.devtools("Page.captureScreenshot", **kind))["data"])

    async def snapshot(self) -> str:
        if not await self.page.evaluate("!!document.body"):  # Playwright would wait for one
            return ""
        text = await self.page.aria_snapshot(mode="ai", timeout=NAVIGATION_TIMEOUT_S * 1000)
        return to_utf8(text).decode()

    def _listed(self) -> list[str]:
        return [
            f"{number}{' (this one)' if tab is self.page else ''}: {excerpt(tab.url)}"
            for number, tab in enumerate(self.open if self.open[1:] else [], 1)
        ]

    async def _screenshot(self) -> Picture | None:
        if self._attempt.wants_screenshots:
            patience = anyio.move_on_after(_SCREENSHOT_TIMEOUT_S)
            with self._attempt.clock.paused(), patience, suppress(Error):
                return Picture(await self.capture(**JPEG), ".jpg")
        return None

    def _newly_challenged(self, view: View) -> bool:
        blocker = view.obstacle and view.obstacle.blocker
        return blocker == CAPTCHA and self._attempt.trace.recognised != CAPTCHA

    async def _look(self) -> View:
        try:
            html, snapshot = await self.page.content(), await self.snapshot()
        except Error:  # it navigated meanwhile
            await self.settle()
            html, snapshot = await self.page.content(), await self.snapshot()
        url = self.page.url
        if url.startswith("http"):
            self.site_url = url
        document = self.traffic.document(url)
        status, headers = (document.status, document.headers) if document else (200, {})
        if status >= 400:
            self.events.append(f"HTTP {status}")
        obstacle = self.traffic.failure or await recognise_shown(
            self._inspectors, self.site_url, html, status, headers
        )
        return View(url, snapshot, obstacle)

    async def _is_busy(self, quiet_s: float) -> bool:
        if self.traffic.is_busy(quiet_s) or await self._awaits_popup():
            return True
        # On a busy machine a page's timers run late, and it would look quiet too soon.
        await self.catch_up("setTimeout")
        return self.traffic.is_busy(quiet_s) or await self._awaits_popup()

    async def _awaits_popup(self) -> bool:
        if self.fence.stopped or self.downloads:  # both leave a pop-up blank for good
            self._popup_expected, self.popups_opening = False, 0
        elif self._popup_expected:
            popup = self._popups[-1]
            self._popup_expected = not (popup.is_closed() or await _has_content(popup))
        return self._popup_expected or self.popups_opening > 0

    def _opened(self, page: Page) -> None:
        self._popups.append(page)
        self._popup_expected, self.popups_opening = True, max(0, self.popups_opening - 1)
        self.traffic.stir()
        self._watch(page)

    def _watch(self, page: Page) -> None:
        page.on("download", lambda download: self.downloads.append(download))
        page.on("filechooser", lambda _: self.events.append(ASKS_FOR_FILE))

    async def _asked(self, dialog: Dialog) -> None:
        if dialog.type != "alert":
            self.dialogs.append(dialog)
            self._action.cancel()
            return
        self.events.append(f"Accepted the dialog {excerpt(dialog.message)!r}")
        with suppress(Error):
            await dialog.accept()


async def _has_content(tab: Page) -> bool:
    if tab.url in _BLANK and not tab.is_closed():
        with anyio.move_on_after(1), suppress(Error):  # a tab that is loading does not answer
            return bool(await tab.evaluate("!!document.body?.innerHTML.trim()"))
    return not (tab.url in _BLANK or tab.is_closed())


def first_line(error: Error) -> str:
    message: str = error.message
    return excerpt(message.partition("\n")[0], 600).rstrip(".")
