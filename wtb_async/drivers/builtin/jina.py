"""Jina's Reader API, with its cache off."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import msgspec
from yarl import URL

from wtb_async.drivers.api_base import ApiDriver, base_url, check_headers, describe_self_hosting
from wtb_async.drivers.base import Output, Request
from wtb_async.drivers.browser import navigation_failure
from wtb_async.drivers.options import describe_options, expand_values, read_options
from wtb_async.errors import SessionError, SiteError, ToolError
from wtb_async.net.api_client import Reply, read_key
from wtb_async.records.run import Identity

_HOSTED = "r.jina.ai"
_FRESH = {"X-No-Cache": "true", "DNT": "1"}
_TARGET_ERROR = re.compile(rb"^(?:Warning: )?Target URL returned error (\d{3})", re.MULTILINE)
_CACHED = re.compile(rb"^(?:Warning: )?This is a cached snapshot", re.MULTILINE)
_UNRESOLVED = re.compile(rb"Domain \S+ could not be resolved")


class _Options(msgspec.Struct):
    base_url: str = ""
    headers: dict[str, str] = {}


class Jina(ApiDriver):
    concurrency = 2

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)
        check_headers(self._options.headers)

    async def identify(self) -> Identity:
        base = base_url(self._options.base_url, "JINA_API_URL", f"https://{_HOSTED}")
        key = read_key("JINA_API_KEY")
        self._base = str(base).rstrip("/")
        login = {"Authorization": f"Bearer {key}"} if key else {}
        self._headers = _FRESH | login | expand_values(self._options.headers)
        self.deviations = describe_options(self._options.headers, "header")
        if base.host == _HOSTED:
            self.rate_per_minute = 200 if key else 20
        else:
            self.deviations.append(describe_self_hosting(base))
        return Identity("jina", "", "https://github.com/jina-ai/reader", "Apache-2.0")

    async def render(self, request: Request) -> Output:
        # Reader decodes its path once. Left as they are, a query would be read as its own
        # options, and "/../" would be resolved on the way.
        target = quote(request.url, safe=":" if "/." in request.url else ":/")
        url = URL(f"{self._base}/{target}", encoded=True)
        reply = await self._client.call(
            "GET", url, headers=self._headers, max_bytes=request.max_bytes
        )
        if reply.status != 200:
            raise _failure(reply)
        # Only what stands above the page is Reader's own: a page may quote such a warning.
        head, marker, _ = reply.body.partition(b"Markdown Content:\n")
        head = head if marker else b""
        if failed := _TARGET_ERROR.search(head):
            return Output(reply.body, int(failed[1]))
        if _CACHED.search(head) and self._headers["X-No-Cache"] == "true":
            raise ToolError("Reader answered from its cache, though it was told not to")
        return Output(reply.body)


def _failure(reply: Reply) -> SessionError:
    # The error is JSON or plain text, as the Accept header has it.
    detail = reply.describe()
    if reply.status == 403 and b"OperationNotAllowedError" in reply.body:
        return ToolError(detail)  # Reader refuses for an hour a URL that keeps failing
    if reply.status == 400 and _UNRESOLVED.search(reply.body):
        return SiteError(detail, unresolved=True)
    reply.raise_if_refused()
    if reply.status == 422:  # the page did not load
        return navigation_failure(detail)
    if reply.status == 451:  # Reader has blocked this site
        return ToolError(detail)
    return reply.rejection()
