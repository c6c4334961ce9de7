"""The source that a run's settings ask for: the live web, or a replay."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from wtb_async.net.fetcher import Fetcher
from wtb_async.records.response import Response
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import Clock
from wtb_async.sources.base import Source


class LiveWeb(Source):
    live = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.rate)
        self._fetcher = Fetcher(settings, self.pacer)

    async def fetch(self, url: str, clock: Clock | None = None) -> Response:
        return await self._fetcher.fetch(self.addresses.get(url, url), clock)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._fetcher:
            async with super().running():
                yield


async def open_source(settings: Settings, notify: Callable[[str], None] = lambda _: None) -> Source:
    source: Source
    if settings.replay is None:
        source = LiveWeb(settings)
    else:
        from wtb_async.sources.replay import Replay

        path = Path(settings.replay)
        source = await anyio.to_thread.run_sync(Replay, path, settings.max_bytes, notify)
    if settings.rendered:
        from wtb_async.sources.renderings import open_renderer

        source.renderer = await open_renderer(settings)
    return source
