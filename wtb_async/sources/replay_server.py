"""Letting a tool that fetches for itself read frozen pages."""

import dataclasses
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import anyio
from aiohttp import web
from yarl import URL

from wtb_async.drivers.base import Driver, Output, Request
from wtb_async.errors import SessionError
from wtb_async.net.urls import request_url
from wtb_async.page.html.decoding import decode
from wtb_async.records.response import Response
from wtb_async.records.run import Identity
from wtb_async.sources.urls import SAVED_ORIGIN
from wtb_async.tokens.counters import to_utf8


class Replayed(Driver):
    """Gives each session a loopback origin that stands in for its page's.

    Paths stay as they were, so relative links and archived scripts and styles work.
    """

    def __init__(self, driver: Driver, fetch: Callable[[str], Awaitable[Response]]) -> None:
        self._driver = driver
        self._fetch = fetch
        self.concurrency = driver.concurrency
        self.rate_per_minute = driver.rate_per_minute

    async def identify(self) -> Identity:
        return await self._driver.identify()

    def running(self) -> AbstractAsyncContextManager[None]:  # type: ignore[override]
        return self._driver.running()

    async def render(self, request: Request) -> Output:
        with request.off_clock():
            page = await self._fetch(request.url)
        url = request_url(page.url.encode())
        async with self._serving(url, page) as authority:
            local_url = f"http://{authority}{url.raw_path_qs}"
            frozen = dataclasses.replace(request, url=local_url, replayed=True)
            rendered = await self._driver.render(frozen)
        output = rendered if isinstance(rendered, Output) else Output(rendered)
        content = to_utf8(output.content) if isinstance(output.content, str) else output.content
        # A tool that writes links in full would otherwise be counted on our port number.
        for ours, theirs in (
            (f"http://{authority}", f"{url.scheme}://{url.host_port_subcomponent}"),
            (authority, url.host_port_subcomponent or ""),
        ):
            content = content.replace(ours.encode(), theirs.encode())
        return dataclasses.replace(output, content=content)

    @asynccontextmanager
    async def _serving(self, url: URL, page: Response) -> AsyncIterator[str]:
        async def answer(asked: web.BaseRequest) -> web.Response:
            wanted = f"{url.origin()}/{asked.raw_path.removeprefix('/')}"
            try:
                is_page = URL(wanted, encoded=True).human_repr() == url.human_repr()
                found = page if is_page else await self._fetch(wanted)
            except (SessionError, ValueError):
                return web.Response(status=404)
            kind = "".join(filter(str.isprintable, found.header("content-type") or "text/html"))
            # A saved file has lost its header, and a browser would guess otherwise than we do.
            if found.url.startswith(SAVED_ORIGIN) and kind.startswith("text/"):
                kind += "; charset=utf-8" if decode(found)[0] == "utf-8" else ""
            return web.Response(
                status=found.http_status, body=found.body, headers={"Content-Type": kind}
            )

        runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0.1)
        try:
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"127.0.0.1:{runner.addresses[0][1]}"
        finally:
            with anyio.CancelScope(shield=True):
                await runner.cleanup()
