"""For `--rendered`: each page as it stands once its scripts have run."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from wtb_async.drivers.base import Driver, Request
from wtb_async.drivers.builtin.playwright import Playwright
from wtb_async.errors import SessionError, ToolUnavailableError
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity
from wtb_async.records.session import RENDERING
from wtb_async.records.settings import Settings
from wtb_async.store.archive import ArchiveIndex, is_ours
from wtb_async.store.files import ARCHIVE_FILE

if TYPE_CHECKING:
    from playwright.async_api import Page

_SETTLE_S = 5
# Unlike `outerHTML`, this includes what components show in their open shadow roots.
_SERIALISE = """() => {
  const roots = [];
  const visit = (node) => node.querySelectorAll("*").forEach((each) => {
    if (each.shadowRoot) { roots.push(each.shadowRoot); visit(each.shadowRoot); }
  });
  visit(document);
  const page = document.documentElement;
  const tag = page.cloneNode(false).outerHTML.replace(/<\\/html>$/, "");
  return `<!DOCTYPE html>${tag}${page.getHTML({ shadowRoots: roots })}</html>`;
}"""


class Chromium(Playwright):
    async def _read(self, page: "Page", request: Request) -> str:
        from playwright.async_api import TimeoutError as NeverQuietError

        with suppress(NeverQuietError):
            settle_s = min(_SETTLE_S, request.timeout_s / 3)
            await page.wait_for_load_state("networkidle", timeout=settle_s * 1000)
        html: str = await page.evaluate(_SERIALISE)
        return html


class Archived(Driver):
    """The renderings that a run kept, so that its replay has the very same references."""

    fetches = False

    def __init__(self, archive: ArchiveIndex) -> None:
        self._archive = archive

    async def identify(self) -> Identity:
        return Identity("archive")

    async def render(self, request: Request) -> bytes:
        if (offset := self._archive.offsets_by_url.get(request.url)) is None:
            raise SessionError(Code.NOT_ARCHIVED, "The archive has no rendering of it")
        with request.off_clock():
            return (await anyio.to_thread.run_sync(self._archive.read, offset)).payload


async def open_renderer(settings: Settings) -> Driver:
    path = Path(settings.replay or "")
    path = path / ARCHIVE_FILE if path.is_dir() else path  # a run's folder stands for its archive
    if settings.replay and is_ours(path):
        archive = await anyio.to_thread.run_sync(ArchiveIndex, path, RENDERING)
        if archive.offsets_by_url:
            return Archived(archive)
    chromium = Chromium({})
    try:
        await chromium.identify()
    except ToolUnavailableError as error:
        raise ToolUnavailableError(f"--rendered needs Playwright and Chromium: {error}") from None
    chromium.concurrency = settings.tool_concurrency or 4
    return chromium
