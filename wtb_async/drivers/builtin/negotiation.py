"""Asking the site itself for Markdown, with the Accept header."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from wtb_async.drivers.base import Driver, Output, Request
from wtb_async.errors import SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.page.html.decoding import decode
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity
from wtb_async.records.settings import Settings

_VERSION = "1.0.0"  # changes only with the request or its reading, so that older runs resume
_MARKDOWN = "text/markdown"


class MarkdownNegotiation(Driver):
    concurrency = 8

    async def identify(self) -> Identity:
        source = "https://www.rfc-editor.org/rfc/rfc7763"
        return Identity("markdown-negotiation", _VERSION, source, "Apache-2.0")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._fetchers: dict[tuple[int, bool], Fetcher] = {}
        with ExitStack() as self._resources:
            yield

    async def render(self, request: Request) -> Output:
        response = await self._fetcher(request).fetch(request.url, accept=_MARKDOWN)
        media_type = (response.header("content-type") or "").partition(";")[0].strip().lower()
        if media_type != _MARKDOWN and 200 <= response.http_status < 300:
            detail = f"it answered with {media_type or 'no content type'}"
            raise SessionError(Code.TOOL_ERROR, "The site does not offer Markdown", detail)
        return Output(decode(response)[1], response.http_status, dict(response.headers))

    def _fetcher(self, request: Request) -> Fetcher:
        """Kept for the run, because loading the certificates is slow."""
        limits = request.max_bytes, request.allow_private
        if limits not in self._fetchers:
            settings = Settings(max_bytes=request.max_bytes, allow_private=request.allow_private)
            self._fetchers[limits] = self._resources.enter_context(Fetcher(settings))
        return self._fetchers[limits]
