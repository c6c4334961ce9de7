"""Working a page's controls as a person would, or saying why that cannot be done."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import ElementHandle, Error, Locator, Page

from wtb_async.runtime.secrets import redact
from wtb_async.webbench.agents.base import excerpt
from wtb_async.webbench.tasks.bounds import RefusedError

_REF = re.compile(r"\[?(?:ref=)?((?:f[0-9]+)?e[0-9]+)\]?")
_POINT = re.compile(
    r"[(\[]?([+-]?[0-9]{1,5})(?:\.[0-9]+)?[ ,]+([+-]?[0-9]{1,5})(?:\.[0-9]+)?[)\]]?"
)
_REACH_TIMEOUT_MS = 1500
_TYPED_CHARS = 60  # key by key; what comes before them is put in at once
_LISTED_OPTIONS = 30
# Fields that take a whole value, and no keys.
_FORMATS = {
    "date": "YYYY-MM-DD",
    "time": "HH:MM",
    "datetime-local": "YYYY-MM-DDTHH:MM",
    "month": "YYYY-MM",
    "week": "YYYY-Www",
    "color": "#rrggbb",
    "range": "a number",
}
# From Playwright's log of an action that timed out.
_CAUSES = {
    r"- (<.+?) (?:from <.+ subtree )?intercepts pointer events": "it is covered by {}",
    r"element is not visible()": "it is not visible",
    r"element is outside of the viewport()": "it lies outside the window",
}
_KEY_NAMES = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter"} | {
    spelling.lower(): name
    for name in ("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown")
    for spelling in (name, name.removeprefix("Arrow"))
}
_PASSWORD_KEYS = ("Enter", "Tab", "Shift+Tab", "Escape", "Backspace")

# Playwright fills a label's control when it is given the label.
_DESCRIBE_FIELD = """(e, value) => {
    const field = e.matches('input, textarea') ? e : e.closest('label')?.control ?? e;
    const kind = field.localName === 'input' ? field.type : field.localName;
    const trial = Object.assign(document.createElement('input'), {type: kind});
    if (kind !== 'file') trial.value = value;
    return [kind, !!field.readOnly, trial.value !== '' || value === ''];
}"""
_LABEL_IN_PLACE = """e => {
    if (!e.matches('input[type=checkbox], input[type=radio]')) return null;
    e.scrollIntoViewIfNeeded();
    const box = e.getBoundingClientRect();
    const top = e.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return top === e && box.width > 2 ? null : [...e.labels].find(label => label.offsetWidth > 2);
}"""
_OPTIONS = """e => {
    const list = e.options ? e : e.closest('label')?.control;
    return list?.options && [...list.options].map(o => [o.label, o.value, o.matches(':disabled')]);
}"""
_SCROLL = """(e, [across, down]) => {
    for (let box = e; box; box = box.parentElement ?? box.getRootNode().host) {
        const before = [box.scrollLeft, box.scrollTop].join();
        const [left, top] = [across * box.clientWidth * 0.9, down * box.clientHeight * 0.9];
        box.scrollBy({left, top, behavior: 'instant'});
        if ([box.scrollLeft, box.scrollTop].join() !== before) return true;
        const more = down ? box.scrollHeight > box.clientHeight : box.scrollWidth > box.clientWidth;
        if (more && /auto|scroll/.test(getComputedStyle(box).overflow)) break;
    }
    return false;
}"""


class Point(NamedTuple):
    x: float
    y: float


def is_ref(target: str) -> bool:
    return _REF.fullmatch(target) is not None


def read_point(target: str) -> Point | None:
    found = _POINT.fullmatch(target)
    return Point(int(found[1]), int(found[2])) if found else None


async def by_ref(page: Page, target: str) -> Locator:
    # Only a ref: a selector of the model's own could reach what the snapshot does not show.
    if ref := _REF.fullmatch(target):
        element = page.locator(f"aria-ref={ref[1]}")
        if await element.count():
            return element
    raise Error(f"no element has the ref {redact(target)[:40]!r}")


async def focused(page: Page) -> Locator | None:
    for frame in page.frames:
        element = frame.locator(":focus:not(iframe)").last
        with suppress(Error):  # a frame that has gone
            if frame.url and await element.count():
                return element
    return None


async def hover(element: Locator | ElementHandle) -> None:
    """A short try names an obstacle soon. If it finds none, the page is only slow."""
    for timeout_ms in (_REACH_TIMEOUT_MS, None):
        try:
            await element.hover(timeout=timeout_ms)
            return
        except Error as error:
            for pattern, cause in _CAUSES.items():
                if found := re.findall(pattern, error.message):
                    raise Error(cause.format(excerpt(found[-1]))) from None
            if timeout_ms is None:
                raise


async def _require_enabled(element: Locator) -> None:
    if await element.is_disabled():
        raise Error("it is disabled")


async def click(element: Locator) -> None:
    await _require_enabled(element)
    # A styled checkbox hides behind its label.
    if label := (await element.evaluate_handle(_LABEL_IN_PLACE)).as_element():
        await hover(label)
        if await label.query_selector("a, button"):  # the mouse might hit that
            await label.evaluate("label => label.click()")
        else:
            await label.click(no_wait_after=True)
        return
    await hover(element)
    await element.click(no_wait_after=True)


async def type_into(field: Locator, text: str, task: str) -> None:
    value = text.removesuffix("\n")
    kind, read_only, fits = await field.evaluate(_DESCRIBE_FIELD, value)
    if kind == "password" and not _gives_password(task, value):
        raise RefusedError("a password may be typed only if the task gives it")
    if kind == "select":
        raise Error("it is a drop-down list; use select")
    await _require_enabled(field)
    if read_only:
        raise Error("the field is read-only; a click on it may open a picker")
    if not fits and kind in (*_FORMATS, "number"):
        raise Error(f"this {kind} field takes {_FORMATS.get(kind, 'a number')}")
    # Typed, a line break or a tab would act as its key.
    typed = "" if kind in _FORMATS else re.split(r"[\r\n\t]", value[-_TYPED_CHARS:])[-1]
    await field.fill(value.removesuffix(typed))
    keyboard = field.page.keyboard
    await keyboard.type(typed)
    if kind not in _FORMATS and not (typed and typed[-1].isascii()):
        await keyboard.press("End")  # such text came with no key event
    if value != text:
        await keyboard.press("Enter")


def _gives_password(task: str, value: str) -> bool:
    stated = rf"""(?i:password)\W*(?:is\W+)?{re.escape(value)}["'”’.,;)]*(?:\s|$)"""
    return re.search(stated, task) is not None


async def press(page: Page, keys: str) -> None:
    def spelt(name: re.Match[str]) -> str:
        return _KEY_NAMES.get(name[0].lower(), name[0][0].upper() + name[0][1:])

    keys = re.sub(r"\w\w+", spelt, keys.title() if keys[1:] and keys.isupper() else keys)
    field = await focused(page)
    in_password = field and await field.evaluate("e => e.type === 'password'")
    if in_password and keys not in _PASSWORD_KEYS:
        raise RefusedError("a password may be typed only with type")
    await page.keyboard.press(keys)


async def choose(element: Locator, text: str) -> None:
    options = await element.evaluate(_OPTIONS)
    if options is None:
        raise Error("it is no drop-down list; click it, and then the option")
    await _require_enabled(element)
    wanted = text.strip().casefold()
    matches = [at for at, option in enumerate(options) if option[0] == text]
    for column in (0, 1):  # labels, and then values
        matches += [at for at, option in enumerate(options) if option[column].casefold() == wanted]
    if not matches:
        labels = [repr(redact(option[0])[:40]) for option in options[:_LISTED_OPTIONS]]
        more = f" and {len(options) - len(labels)} more" if options[_LISTED_OPTIONS:] else ""
        raise Error(f"there is no such option, only {', '.join(labels)}{more}")
    if options[matches[0]][2]:
        raise Error("that option is disabled")
    await element.select_option(index=matches[0])


async def scroll(element: Locator, across: int, down: int) -> None:
    if not await element.evaluate(_SCROLL, [across, down]):
        raise Error("it scrolls no further that way")


async def centre(element: Locator) -> Point:
    await element.scroll_into_view_if_needed()
    if not (box := await element.bounding_box()):
        raise Error("it is not visible")
    return Point(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


async def upload(element: Locator, paths: list[Path]) -> None:
    await _require_enabled(element)
    if (await element.evaluate(_DESCRIBE_FIELD, ""))[0] == "file":
        await element.set_input_files(paths)
        return
    await hover(element)
    try:
        async with element.page.expect_file_chooser() as opening:
            await element.click(no_wait_after=True)
    except Error:
        raise Error("it was clicked, and did not ask for a file") from None
    await (await opening.value).set_files(paths)
