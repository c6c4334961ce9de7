"""Playwright's ARIA snapshot: one browser, and a new context for each session."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from wtb_async.drivers.base import Driver, Output, Request
from wtb_async.drivers.browser import (
    NO_BYPASS,
    SharedBrowser,
    check_browser,
    navigation_failure,
    proxy_for,
)
from wtb_async.drivers.chromium import describe_chromium
from wtb_async.drivers.installed import package_version
from wtb_async.drivers.options import describe_options, read_options
from wtb_async.records.run import Identity

if TYPE_CHECKING:
    from playwright.async_api import Page, Response


class _Options(msgspec.Struct, omit_defaults=True):
    mode: Literal["default", "ai"] = "default"
    wait_until: Literal["load", "domcontentloaded", "networkidle"] = "load"


class Playwright(Driver):
    concurrency = 2
    replay_at = "own url"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)

    async def identify(self) -> Identity:
        browser = await describe_chromium(await check_browser())
        self.deviations = describe_options(msgspec.to_builtins(self._options)) + browser
        source = "https://github.com/microsoft/playwright-python"
        return Identity("playwright", package_version("playwright"), source, "Apache-2.0")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with SharedBrowser() as self._browser:
            yield

    async def render(self, request: Request) -> Output:
        async with proxy_for(request) as server:
            proxy = server and {"server": server, "bypass": NO_BYPASS}
            options = {"proxy": proxy, "ignore_https_errors": bool(request.proxy)}
            async with self._browser.context(request.off_clock, **options) as context:
                context.set_default_timeout(0)  # the engine keeps the deadline
                return await self._snapshot(await context.new_page(), request)

    async def _read(self, page: "Page", request: Request) -> str:
        # The form for models waits for lazy frames, which never load, until it may leave them out.
        wait_ms = request.timeout_s * 500 if self._options.mode == "ai" else 0
        return await page.aria_snapshot(mode=self._options.mode, timeout=wait_ms)

    async def _snapshot(self, page: "Page", request: Request) -> Output:
        from playwright.async_api import Error

        # `goto` knows only the first document, and a script may have gone on to another.
        documents: list[Response] = []

        def note(response: "Response") -> None:
            if response.request.is_navigation_request() and response.frame == page.main_frame:
                documents.append(response)

        page.on("response", note)
        try:
            await page.goto(request.url, wait_until=self._options.wait_until)
            snapshot = await self._read(page, request)
        except Error as error:
            # Chromium takes an error status with no body for a failed navigation.
            if not (documents and "ERR_HTTP_RESPONSE_CODE_FAILURE" in error.message):
                raise navigation_failure(error.message.partition("\n")[0]) from None
            snapshot = ""
        if page.url.startswith("chrome-error:") and snapshot:
            raise navigation_failure("net::ERR_FAILED: a script led to a page that did not load")
        return Output(snapshot, documents[-1].status, documents[-1].headers)
