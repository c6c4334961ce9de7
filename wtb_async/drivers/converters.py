"""Libraries that convert the baseline's body, run in worker processes that can be killed."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib import metadata
from typing import Any

from wtb_async.drivers.base import Driver, Request
from wtb_async.errors import ToolError
from wtb_async.inspection.decoding import decode
from wtb_async.limits import check_size
from wtb_async.machine import cores
from wtb_async.processes.pool import CallError, WorkerPool
from wtb_async.records.response import Response
from wtb_async.records.run import Identity
from wtb_async.tokens.counters import to_utf8


class Converter(Driver):
    fetches = False

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.concurrency = cores()

    @staticmethod
    @abstractmethod
    def convert(html: str) -> str:
        """Runs in a worker process."""

    @classmethod
    def _warm_up(cls) -> None:
        cls.convert("<p>Ready.</p>")

    @classmethod
    def _convert_response(cls, response: Response, max_bytes: int) -> bytes:
        output = to_utf8(cls.convert(decode(response)[1]))
        check_size(len(output), max_bytes)
        return output

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with WorkerPool(self.concurrency, warm_up=self._warm_up) as self._pool:
            await self._pool.start(min(cores(), 4))
            yield

    async def render(self, request: Request) -> bytes:
        try:
            return await self._pool.call(
                self._convert_response,
                request._response,
                request.max_bytes,
                off_clock=request.off_clock,
            )
        except CallError as error:
            raise ToolError(str(error)) from None


class HtmlToMarkdown(Converter):
    async def identify(self) -> Identity:
        return Identity(
            "html-to-markdown",
            metadata.version("html-to-markdown"),
            "https://github.com/xberg-io/html-to-markdown",
            "MIT",
        )

    @staticmethod
    def convert(html: str) -> str:
        import html_to_markdown

        return html_to_markdown.convert(html).content or ""
