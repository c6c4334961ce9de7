"""Serves the demo's pages on loopback, and names its tools, which need no extras."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from random import Random
from typing import Any

import anyio
from aiohttp import web
from aiohttp.typedefs import Handler

from wtb_async.demo.pages import DemoPage, demo_pages
from wtb_async.records.session import Site
from wtb_async.records.settings import DEFAULT_TOOL

_HOST = "127.0.0.1"
_FOIL = "first-300"
_LATENCY_RANGE_S = (0.01, 0.15)


@asynccontextmanager
async def serve_demo() -> AsyncIterator[list[Site]]:
    """Serve the demo on a free port, and yield its sites in the order of `demo_pages()`."""
    pages = await anyio.to_thread.run_sync(demo_pages)
    app = web.Application()
    for page in pages:
        app.router.add_get(page.path, _handler(page))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, _HOST, 0).start()
        origin = f"http://{_HOST}:{runner.addresses[0][1]}"
        yield [Site(origin + page.path, page.category) for page in pages]
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()


def _handler(page: DemoPage) -> Handler:
    headers = {"Content-Type": page.content_type, **dict(page.headers)}
    # A redirect answers at once, or the loop's fifty hops would hold up the whole demo.
    latency_s = 0 if "Location" in headers else Random(page.path).uniform(*_LATENCY_RANGE_S)

    async def handle(request: web.Request) -> web.Response:
        await anyio.sleep(latency_s)
        return web.Response(body=page.body, status=page.status, headers=headers)

    return handle


def demo_settings() -> dict[str, Any]:
    """The default tool beside a foil that wins on ratio by dropping the page."""
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("first_300.py"))]
    # All the pages are on one host, which is ours.
    return {"tool": (DEFAULT_TOOL, _FOIL), "tools": {_FOIL: {"command": command}}, "per_host": 0}
