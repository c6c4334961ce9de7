"""The browser agent's actions, on the tabs of one context."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urldefrag, urljoin

import anyio
from playwright.async_api import Dialog, Download, Error, Locator, Page, Request
from playwright.async_api import Response as PageResponse

from wtb_async.records.response import Response
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.agents.base import Attempt
from wtb_async.webbench.agents.fence import Enclosure
from wtb_async.webbench.agents.stepping import View
from wtb_async.webbench.blockers import Obstacle, recognise
from wtb_async.webbench.downloads import safe_path
from wtb_async.webbench.folder import DOWNLOADS_FOLDER
from wtb_async.webbench.records import CAPTCHA, SITE_DOWN

_NAVIGATION_TIMEOUT_MS = 30_000
_ACTION_TIMEOUT_MS = 8_000
_DOWNLOAD_START_S = 15
_QUIET_S = 0.25
_SETTLE_S = 3
_CHALLENGE_PATIENCE_S = 5
_REF = re.compile(r"\[?(?:ref=)?((?:f[0-9]+)?e[0-9]+)\]?")
# Playwright fills a label's control when it is given the label.
_IS_PASSWORD = "e => [e, e.closest('label')?.control].some(each => each?.type === 'password')"
_SAVE_SHOWN_FILE = """() => {
    if (document.contentType === 'text/html') return false;
    const link = document.createElementNS('http://www.w3.org/1999/xhtml', 'a');
    Object.assign(link, {href: location.href, download: ''}).click();
    return true;
}"""


class _RefusedError(Exception):
    """An action that the agent may not take."""


class Tabs:
    actions: Mapping[str, str] = {
        "navigate": "go to the URL in `target`",
        "click": "click the element whose ref, such as e12, is in `target`",
        "type": "replace the text of the field `target` with `text`; a final \\n presses Enter",
        "select": "choose the option `text` in the drop-down list `target`",
        "scroll": "scroll by a screen, to load more; `target` is down or up",
        "back": "return to the page before",
        "download": "save the file behind the link or button `target`, or at that URL",
    }

    def __init__(
        self, page: Page, enclosure: Enclosure, attempt: Attempt, inspectors: WorkerPool
    ) -> None:
        self._enclosure, self._attempt, self._inspectors = enclosure, attempt, inspectors
        self._tabs: list[Page] = []
        self._documents: dict[str, PageResponse] = {}
        self._downloads: list[Download] = []
        self._events: list[str] = []
        self._pending: set[Request] = set()
        self._failure: Obstacle | None = None
        self._active_at_s = 0.0
        self._site_url = attempt.trace.task.url  # the last one shown; an error page has its own
        self._context = context = page.context
        context.set_default_timeout(_ACTION_TIMEOUT_MS)
        context.set_default_navigation_timeout(_NAVIGATION_TIMEOUT_MS)
        context.on("page", self._opened)
        context.on("dialog", self._accept)
        context.on("request", self._requested)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)
        self._opened(page)

    @property
    def page(self) -> Page:
        return self._tabs[-1]

    async def act(self, action: str, target: str, text: str) -> tuple[str, View]:
        self._failure = None
        try:
            await self._perform(action, target, text)
            outcome = "Done"
        except _RefusedError as error:
            outcome = f"Refused: {error}"
        except Error as error:
            outcome = f"Failed: {_first_line(error)}"
        await self._settle()
        await self._save_downloads()
        await self._tidy_tabs()
        if refused := self._enclosure.refused:
            outcome = f"Refused: it leads off the task's site, to {refused[-1][:200]}"
            refused.clear()
        view = await self._view(outcome)
        events, self._events = self._events, []
        return ". ".join([outcome, *events]), view

    async def _perform(self, action: str, target: str, text: str) -> None:
        if action == "navigate":
            await self._go(target)
        elif action == "click":
            await (await self._element(target)).click(no_wait_after=True)
        elif action == "type":
            await self._type(await self._element(target), text)
        elif action == "select":
            await (await self._element(target)).select_option(text)
        elif action == "scroll":
            size = self.page.viewport_size or {"width": 0, "height": 0}
            await self.page.mouse.move(size["width"] / 2, size["height"] / 2)
            await self.page.mouse.wheel(0, size["height"] * (-1 if target.lower() == "up" else 1))
        elif action == "back":
            await self._back()
        else:
            await self._download(target)

    async def _element(self, target: str) -> Locator:
        # Only a ref: a selector of the model's own could reach what the snapshot does not show.
        if ref := _REF.fullmatch(target):
            element = self.page.locator(f"aria-ref={ref[1]}")
            if await element.count():
                return element
        raise Error(f"no element has the ref {target[:40]!r}")

    async def _go(self, target: str) -> None:
        with suppress(ValueError):
            target = urljoin(self._site_url, target)
        if not self._enclosure.bounds.holds(target):
            raise _RefusedError("that URL is not on the task's site")
        try:
            await self.page.goto(target, wait_until="domcontentloaded")
        except Error as error:
            if "Download is starting" in error.message:
                await self._await_download()
                return
            if error.name == "TimeoutError":
                await self._stop_loading()
            raise

    async def _type(self, field: Locator, text: str) -> None:
        value = text.removesuffix("\n")
        is_password = await field.evaluate(_IS_PASSWORD)
        if is_password and not _gives_password(self._attempt.trace.task.task, value):
            raise _RefusedError("a password may be typed only if the task gives it")
        await field.fill(value)
        if value != text:
            await field.press("Enter", no_wait_after=True)

    async def _back(self) -> None:
        history = await self._devtools("Page.getNavigationHistory")
        earlier = history["entries"][: history["currentIndex"]]
        if earlier and earlier[-1]["url"] != "about:blank":
            await self.page.go_back(wait_until="commit")
        elif len(self._tabs) > 1:
            await self.page.close()
        else:
            raise Error("this is the first page")

    async def _download(self, target: str) -> None:
        if _REF.fullmatch(target):
            await (await self._element(target)).click(no_wait_after=True)
            await self._await_download()
        else:
            await self._go(target)
        await self._settle()
        if self._downloads or self._enclosure.refused:
            return
        # Chromium shows a PDF, a picture or a text file instead of saving it.
        if await self.page.evaluate(_SAVE_SHOWN_FILE):
            await self._await_download()
        if not self._downloads:
            raise Error("no download started")

    async def _await_download(self) -> None:
        left = self.page.url
        with anyio.move_on_after(_DOWNLOAD_START_S):
            while not (self._downloads or self._enclosure.refused or self.page.url != left):
                await anyio.sleep(0.05)

    async def _save_downloads(self) -> None:
        while self._downloads:
            download = self._downloads.pop(0)
            # The page itself makes blob: and data: files.
            made_here = download.url.startswith(("blob:", "data:"))
            if not (made_here or self._enclosure.bounds.holds(download.url)):
                self._enclosure.refused.append(download.url)
                await download.cancel()
                continue
            path = safe_path(self._attempt.folder / DOWNLOADS_FOLDER, download.suggested_filename)
            try:
                await download.save_as(path)
                self._events.append(f"Downloaded {path.name}, {path.stat().st_size:,} bytes")
            except Error as error:
                self._events.append(f"A download failed: {_first_line(error)}")

    async def _settle(self) -> None:
        """Wait until the page has been quiet for a moment, or has had its time."""
        self._active_at_s = started_s = anyio.current_time()
        while self._pending or anyio.current_time() - self._active_at_s < _QUIET_S:
            navigating = any(map(_is_main_document, self._pending))
            patience_s = _NAVIGATION_TIMEOUT_MS / 1000 if navigating else _SETTLE_S
            if anyio.current_time() - started_s > patience_s:
                if navigating:
                    await self._stop_loading()
                self._pending.clear()  # such requests may stay open for ever
                break
            await anyio.sleep(0.05)

    async def _stop_loading(self) -> None:
        """A tab that waits for a reply answers nothing else."""
        self._failure = Obstacle(SITE_DOWN, f"No reply in {_NAVIGATION_TIMEOUT_MS / 1000:g} s")
        self._events.append(self._failure.reason)
        with suppress(Error):
            await self._devtools("Page.stopLoading")

    async def _devtools(self, method: str) -> dict[str, Any]:
        session = await self._context.new_cdp_session(self.page)
        reply: dict[str, Any] = await session.send(method)
        await session.detach()
        return reply

    async def _tidy_tabs(self) -> None:
        """Drop the pop-ups that closed, or that the fence or a download left empty."""
        for tab in self._tabs[1:]:
            if tab.url in ("", ":", "about:blank"):
                await tab.close()
        self._tabs = [tab for tab in self._tabs if not tab.is_closed()]
        if not self._tabs:
            await self._context.new_page()

    async def _view(self, outcome: str) -> View:
        url = self.page.url
        if not self._enclosure.bounds.holds(url.removeprefix("blob:")):
            # The browser's own error page, or a start that never left about:blank.
            return View(url, "", self._failure or Obstacle(SITE_DOWN, outcome, only_at_start=True))
        view = await self._look()
        # Some challenges pass a real browser by themselves.
        for _ in range(_CHALLENGE_PATIENCE_S if self._newly_challenged(view) else 0):
            await anyio.sleep(1)
            view = await self._look()
            if not self._newly_challenged(view):
                break
        return view

    def _newly_challenged(self, view: View) -> bool:
        blocker = view.obstacle and view.obstacle.blocker
        return blocker == CAPTCHA and self._attempt.trace.recognised != CAPTCHA

    async def _look(self) -> View:
        try:
            html, snapshot = await self._read_page()
        except Error:  # it navigated meanwhile
            await self._settle()
            html, snapshot = await self._read_page()
        url = self._site_url = self.page.url
        document = self._documents.get(urldefrag(url).url)
        headers = {**(document.headers if document else {})}
        headers["content-type"] = "text/html; charset=utf-8"
        response = Response(
            url=url,
            http_status=document.status if document else 200,
            headers=tuple(headers.items()),
            body=to_utf8(html),
        )
        if response.http_status >= 400:
            self._events.append(f"HTTP {response.http_status}")
        obstacle = self._failure or await recognise(self._inspectors, response)
        return View(url, to_utf8(snapshot).decode(), obstacle)

    async def _read_page(self) -> tuple[str, str]:
        html = await self.page.content()
        return html, await self.page.aria_snapshot(mode="ai", timeout=_NAVIGATION_TIMEOUT_MS)

    def _opened(self, page: Page) -> None:
        self._tabs.append(page)
        self._active_at_s = anyio.current_time()
        page.on("download", lambda download: self._downloads.append(download))

    async def _accept(self, dialog: Dialog) -> None:
        self._events.append(f"Accepted the dialog {dialog.message[:200]!r}")
        with suppress(Error):
            await dialog.accept()

    def _requested(self, request: Request) -> None:
        if request.resource_type in ("document", "script", "xhr", "fetch"):
            self._pending.add(request)

    def _answered(self, response: PageResponse) -> None:
        if response.request.is_navigation_request():
            self._documents[urldefrag(response.url).url] = response

    def _ended(self, request: Request) -> None:
        if request in self._pending:
            self._pending.discard(request)
            self._active_at_s = anyio.current_time()
        failure = request.failure
        if failure and "ERR_ABORTED" not in failure and _is_main_document(request):
            # The site did answer these, and perhaps only to a URL that the agent made up.
            chosen = failure.endswith(("RESPONSE_CODE_FAILURE", "TOO_MANY_REDIRECTS"))
            self._failure = Obstacle(SITE_DOWN, failure, only_at_start=chosen)


def _gives_password(task: str, value: str) -> bool:
    stated = rf"""(?i:password)\W*(?:is\W+)?{re.escape(value)}["'”’.,;)]*(?:\s|$)"""
    return re.search(stated, task) is not None


def _is_main_document(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # a pop-up that has no frame yet
        return True


def _first_line(error: Error) -> str:
    message: str = error.message
    return message.partition("\n")[0][:300].rstrip(".")
