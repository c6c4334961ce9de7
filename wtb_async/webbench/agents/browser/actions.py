"""The browser agent's actions, and what the model is told of each."""

import re
from contextlib import suppress
from dataclasses import replace

import anyio
from playwright.async_api import Dialog, Error, Locator

from wtb_async.webbench.agents.base import Attempt, Controls, View, excerpt
from wtb_async.webbench.agents.browser import elements
from wtb_async.webbench.agents.browser.elements import Point
from wtb_async.webbench.agents.browser.tabs import (
    ASKS_FOR_FILE,
    NAVIGATION_TIMEOUT_S,
    POLL_S,
    QUIET_S,
    Tabs,
    first_line,
)
from wtb_async.webbench.tasks.bounds import RefusedError

_ACTIONS = {
    "navigate": "go to the URL in `target`",
    "click": "click the element whose ref, such as e12, is in `target`",
    "type": "replace the text of the field `target` with `text`; a final \\n presses Enter",
    "select": "choose the option `text` in the drop-down list `target`",
    "press": "press the key `text`, such as Escape or Control+a, in the element `target` if given",
    "hover": "move the mouse over `target`",
    "scroll": "scroll by a screen; `target` is down or up, or an element that is scrolled "
    "down, up, left or right as `text` says",
    "drag": "drag `target` onto the element `text`, or by pixels, such as +120,0",
    "wait": "wait for the page to load, or for `target` seconds, or until it shows `text`",
    "back": "return to the page before",
    "tab": "turn to the tab numbered `target`, or close it if `text` is close",
    "dialog": "answer an open dialog; `target` is accept or dismiss, and `text` fills a prompt",
    "download": "save the file behind the link or button `target`, or at that URL",
    "upload": "give the field or button `target` the file named in `text`, one of `files`",
}
_POINTS = (
    "; here and in hover, type, scroll and drag, a point of the screenshot, such as 640,360, "
    "serves for a ref"
)
_DIRECTIONS = {"down": (0, 1), "up": (0, -1), "left": (-1, 0), "right": (1, 0)}
_FOLLOWING = ("navigate", "download", "click", "type", "press")  # these can follow a link
_LEADS_OFF = "Refused: it leads off the task's site"
_ACCEPTING = ("accept", "ok", "yes", "confirm")
_DISMISSING = ("dismiss", "cancel", "no", "decline")
_TYPING_QUIET_S = 0.8  # suggestions are often fetched only after a pause
_DOWNLOAD_START_S = 15
_WAIT_S = 10
_MAX_WAIT_S = 30
_MARKS = re.compile(r" \[(active|ref=\w+)\]")
_SAVE_SHOWN_FILE = """() => {
    if (document.contentType === 'text/html') return false;
    const link = document.createElementNS('http://www.w3.org/1999/xhtml', 'a');
    Object.assign(link, {href: location.href, download: ''}).click();
    return true;
}"""


def _question(dialog: Dialog) -> str:
    leaving = dialog.type == "beforeunload"  # the browser supplies these words, and not the page
    return "Leave the page, and lose unsaved changes?" if leaving else excerpt(dialog.message, 2000)


class BrowserActions(Controls):
    def __init__(self, tabs: Tabs, attempt: Attempt) -> None:
        self._tabs, self._attempt, self._fence = tabs, attempt, tabs.fence
        self.actions = {**_ACTIONS}
        if attempt.trace.vision:
            self.actions["click"] += _POINTS
        self._view = View("", "")
        self._shown_dialog: Dialog | None = None

    async def open(self, url: str) -> tuple[str, View]:
        return await self._step("start", url, "")

    async def act(self, action: str, target: str, text: str) -> tuple[str, View]:
        if action not in ("wait", "dialog"):
            self._fence.close(self._tabs.page.url)
        return await self._step(action, target, text)

    async def _step(self, action: str, target: str, text: str) -> tuple[str, View]:
        tabs, outcome = self._tabs, "Not done, because a dialog opened first"
        tabs.events += map(str, self._fence.take_stopped())  # while the model was thinking
        tabs.traffic.failure, tabs.traffic.reached_site, tabs.still_loading = None, False, False
        with tabs.until_dialog():
            if self._shown_dialog and action != "dialog":
                await self._dialog("dismiss", "")
                await tabs.settle()
            if self._shown_dialog or not tabs.dialogs:
                outcome = "Done"  # stands, if the action itself opens a dialog
                outcome = await self._attempt_to(action, target, text)
                if not tabs.dialogs:
                    outcome = await self._observe(action, outcome)
        view = self._view
        if tabs.dialogs:
            self._shown_dialog = dialog = tabs.dialogs[0]
            offer = dialog.default_value and f", filled with {excerpt(dialog.default_value)!r}"
            tabs.events.append(
                f"A {dialog.type} dialog is open: {_question(dialog)!r}{offer}. "
                "Answer it with dialog; going on without that dismisses it"
            )
            view = replace(view, url=tabs.page.url, picture=None)
        elif tabs.still_loading:
            tabs.events.append("The page is still loading; wait may show more")
        events, tabs.events = tabs.events, []
        return ". ".join([outcome, *dict.fromkeys(events)]), view

    async def _attempt_to(self, action: str, target: str, text: str) -> str:
        try:
            await getattr(self, f"_{action}")(target, text)
        except RefusedError as error:
            return f"Refused: {error}"
        except Error as error:
            return f"Failed: {first_line(error)}"
        return "Done"

    async def _observe(self, action: str, outcome: str) -> str:
        tabs, before = self._tabs, self._view
        typed = action in ("type", "press") and outcome == "Done" and not tabs.traffic.navigating
        await tabs.settle(_TYPING_QUIET_S if typed else 0)
        await tabs.save_downloads()
        await tabs.show_newest()
        stopped = self._fence.take_stopped()
        refusal = stopped and f"{_LEADS_OFF}, to {excerpt(stopped[-1].url)}"
        self._view = await tabs.view(refusal or outcome)
        # A model that is told "Refused" tries again, so that must mean that nothing happened.
        same = _MARKS.sub("", before.text) == _MARKS.sub("", self._view.text)
        if refusal and action in ("start", *_FOLLOWING) and same and not tabs.traffic.reached_site:
            return refusal
        tabs.events += map(str, stopped)
        return outcome

    async def _element(self, target: str) -> Locator:
        if not self._attempt.trace.vision and elements.read_point(target):
            raise Error("give an element's ref, and not a point")
        return await elements.by_ref(self._tabs.page, target)

    def _point(self, target: str) -> Point | None:
        point = elements.read_point(target) if self._attempt.trace.vision else None
        size = self._tabs.page.viewport_size
        if point and size and not (0 <= point.x < size["width"] and 0 <= point.y < size["height"]):
            raise Error(f"the screenshot is {size['width']} by {size['height']} pixels")
        return point

    async def _start(self, url: str, _: str) -> None:
        await self._navigate(url, "")
        page = self._tabs.page
        with suppress(Error):  # it is moving on already
            if refresh := self._attempt.bounds.refresh_to_elsewhere(await page.content(), page.url):
                await anyio.sleep(refresh.delay_s)

    async def _navigate(self, target: str, _: str) -> None:
        tabs = self._tabs
        target = self._attempt.bounds.follow(tabs.site_url, target)
        with anyio.move_on_after(NAVIGATION_TIMEOUT_S):
            try:
                await tabs.page.goto(target, wait_until="commit", timeout=0)
            except Error as error:
                if "Download is starting" not in error.message:
                    raise
                await self._await_download()
                return
            # A page whose script is stopped from leaving never finishes loading.
            while not self._fence.stopped:
                with suppress(TimeoutError), anyio.fail_after(QUIET_S):
                    await tabs.page.wait_for_load_state("domcontentloaded", timeout=0)
                    break
            return
        await tabs.stop_loading()
        raise Error("the page did not load")

    async def _click(self, target: str, _: str) -> None:
        if point := self._point(target):
            await self._tabs.page.mouse.click(*point)
        else:
            await elements.click(await self._element(target))

    async def _hover(self, target: str, _: str) -> None:
        if point := self._point(target):
            await self._tabs.page.mouse.move(*point)
        else:
            await elements.hover(await self._element(target))
        await anyio.sleep(QUIET_S)  # menus wait to see that the mouse stays

    async def _type(self, target: str, text: str) -> None:
        page = self._tabs.page
        if point := self._point(target):
            await page.mouse.click(*point)
        field = await (elements.focused(page) if point or not target else self._element(target))
        if field is None:
            raise Error("no field has the focus")
        await elements.type_into(field, text, self._attempt.trace.task.task)

    async def _select(self, target: str, text: str) -> None:
        await elements.choose(await self._element(target), text)

    async def _press(self, target: str, text: str) -> None:
        if text and target:
            await (await self._element(target)).focus()
        await elements.press(self._tabs.page, text or target)

    async def _scroll(self, target: str, text: str) -> None:
        page = self._tabs.page
        way = _DIRECTIONS.get(target.lower()) or _DIRECTIONS.get(text.strip().lower(), (0, 1))
        if elements.is_ref(target):
            await elements.scroll(await self._element(target), *way)
        elif (point := self._point(target)) or target.lower() in ("", *_DIRECTIONS):
            size = page.viewport_size or {"width": 0, "height": 0}
            await page.mouse.move(*point or (size["width"] / 2, size["height"] / 2))
            await page.mouse.wheel(way[0] * size["width"], way[1] * size["height"])
        else:
            raise Error("`target` must be down, up or an element's ref")
        for _ in range(2):  # a page hears of a scroll only with the frame after it
            await self._tabs.catch_up("requestAnimationFrame")

    async def _drag(self, target: str, text: str) -> None:
        mouse, text = self._tabs.page.mouse, text.strip()
        shift = elements.read_point(text) if text.startswith(("+", "-")) else None
        goal = shift or self._point(text) or await self._element(text)
        if not (start := self._point(target)):
            await elements.hover(source := await self._element(target))
            start = await elements.centre(source)
        await mouse.move(*start)
        await mouse.down()
        try:
            if shift:
                goal = Point(start.x + shift.x, start.y + shift.y)
            elif not isinstance(goal, Point):
                await mouse.move(start.x + 5, start.y + 5)  # begins the drag before any scrolling
                goal = await elements.centre(goal)
            await mouse.move(*goal, steps=5)
        except Error:
            await mouse.up()
            raise
        await mouse.up()

    async def _wait(self, target: str, text: str) -> None:
        tabs = self._tabs
        seconds = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?(?:s|seconds?)?", target)
        limit_s = min(float(seconds[1]), _MAX_WAIT_S) if seconds else _WAIT_S
        tabs.await_slow()
        if text:
            with anyio.move_on_after(limit_s):
                while True:
                    await tabs.show_newest()
                    with suppress(Error):  # it is navigating
                        if text.casefold() in (await tabs.snapshot()).casefold():
                            return
                    await anyio.sleep(QUIET_S)
            raise Error(f"that text did not show in {limit_s:g} s")
        await (anyio.sleep(limit_s) if seconds else tabs.settle(1, limit_s))

    async def _back(self, *_: str) -> None:
        tabs = self._tabs
        history = await tabs.devtools("Page.getNavigationHistory")
        earlier = history["entries"][: history["currentIndex"]]
        if earlier and earlier[-1]["url"] != "about:blank":
            await tabs.page.go_back(wait_until="commit")
        elif tabs.page is not tabs.open[0]:
            await tabs.page.close()
        else:
            raise Error("this is the first page")

    async def _tab(self, target: str, text: str) -> None:
        tabs = self._tabs
        tab = {str(number): each for number, each in enumerate(tabs.open, 1)}.get(target)
        if tab is None:
            raise Error(f"the tabs are 1 to {len(tabs.open)}")
        if text.strip().lower() != "close":
            await tab.bring_to_front()
            tabs.page = tab
        elif tabs.open[1:]:
            await tab.close()
        else:
            raise Error("this is the only tab")

    async def _dialog(self, target: str, text: str) -> None:
        dialog = self._shown_dialog
        if dialog is None:
            raise Error("no dialog is open")
        if text and not target:  # only a prompt takes text, so for the others that is the answer
            target = "accept" if dialog.type == "prompt" else text.strip()
        accepts = target.lower() in _ACCEPTING
        if not (accepts or target.lower() in _DISMISSING):
            raise Error("`target` must be accept or dismiss")
        self._tabs.dialogs.remove(dialog)
        self._shown_dialog = None
        done = "Accepted" if accepts else "Dismissed"
        self._tabs.events.append(f"{done} the dialog {_question(dialog)!r}")
        with suppress(Error):  # its tab has closed
            await (dialog.accept(text or dialog.default_value) if accepts else dialog.dismiss())

    async def _upload(self, target: str, text: str) -> None:
        files, names = self._attempt.files(), text.strip().splitlines()
        if not names or not all(name in files for name in names):
            offered = ", ".join(files) or "there are none"
            raise RefusedError(f"only this task's files may be uploaded: {offered}")
        await elements.upload(await self._element(target), [files[name] for name in names])
        with suppress(ValueError):
            self._tabs.events.remove(ASKS_FOR_FILE)

    async def _download(self, target: str, _: str) -> None:
        tabs = self._tabs
        if elements.is_ref(target):
            await self._click(target, "")
            await self._await_download()
        else:
            await self._navigate(target, "")
        await tabs.settle()
        if tabs.downloads or self._fence.stopped:
            return
        # Chromium shows a PDF, a picture or a text file instead of saving it.
        await tabs.show_newest()
        if await tabs.page.evaluate(_SAVE_SHOWN_FILE):
            await self._await_download()
        if not tabs.downloads:
            raise Error("no download started")

    async def _await_download(self) -> None:
        tabs, left = self._tabs, self._tabs.page.url
        with anyio.move_on_after(_DOWNLOAD_START_S):
            while not (tabs.downloads or self._fence.stopped or tabs.page.url != left):
                await anyio.sleep(POLL_S)
                await tabs.show_newest()
