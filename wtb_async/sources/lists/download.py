"""Fetching a site list or a sitemap, through the guards that a baseline goes through."""

from collections.abc import Iterable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, suppress

import msgspec
from anyio.from_thread import start_blocking_portal

from wtb_async.errors import SessionError
from wtb_async.net.addresses import check_addresses
from wtb_async.net.domains import literal_address
from wtb_async.net.fetcher import Fetcher
from wtb_async.net.pacing import Pacer
from wtb_async.net.urls import request_url
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.tasks import stop_if_cancelled
from wtb_async.sources.base import Source
from wtb_async.sources.lists.sitemap import MAX_SITEMAP_BYTES
from wtb_async.sources.tables import Entry, LineError
from wtb_async.sources.urls import normalise_url, quoted


class Downloader:
    """Lists are read outside any event loop, so it has one of its own, which `resources` ends."""

    def __init__(self, settings: Settings, source: Source | None, resources: ExitStack) -> None:
        self._settings = settings = msgspec.structs.replace(settings, max_bytes=MAX_SITEMAP_BYTES)
        self._pacer = Pacer(settings.rate)
        frozen = source if source and not source.live else None
        self._origin = frozen or resources.enter_context(Fetcher(settings, self._pacer))
        self._portal = resources.enter_context(start_blocking_portal())

    def download(self, url: str) -> Response:
        """Raises SessionError."""
        reply = self._portal.start_task_soon(self._fetch, url)
        try:
            while not wait([reply], timeout=0.1).done:
                stop_if_cancelled()
        finally:
            reply.cancel()
        response = reply.result()
        if response.http_status != 200:
            raise SessionError(Code.HTTP_STATUS, f"HTTP {response.http_status}")
        return response

    async def _fetch(self, url: str) -> Response:
        await self._pacer.wait()
        with deadline(self._settings.timeout) as clock:
            return await self._origin.fetch(url, clock)

    def guarded(self, entries: Iterable[Entry], list_url: str) -> Iterator[Entry]:
        """A fetch trusts a private address that is spelt out, but these the user did not write."""
        trusted = self._settings.allow_private or isinstance(self._origin, Source)
        list_host = _host(list_url)
        for entry in entries:
            if not trusted and (address := literal_address(host := _host(entry[1]))) is not None:
                try:
                    check_addresses(host, [address], list_host)
                except SessionError as error:
                    cause = f"{quoted(entry[1])} is a private address: {error.detail}"
                    raise LineError(entry[0], cause) from None
            yield entry


def _host(url: str) -> str:
    """As a fetch would take it. An unusable URL has none, and is refused later."""
    with suppress(ValueError):
        return request_url(normalise_url(url).encode()).raw_host or ""
    return ""
