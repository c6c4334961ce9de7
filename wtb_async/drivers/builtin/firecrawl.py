"""Firecrawl's v2 scrape API, hosted or self-hosted, with its cache off."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from wtb_async.drivers.api_base import ApiDriver, base_url, describe_self_hosting
from wtb_async.drivers.base import Output, Request
from wtb_async.drivers.options import describe_options, expand, map_text, read_options
from wtb_async.errors import (
    InputError,
    SessionError,
    SiteError,
    ToolError,
    ToolUnavailableError,
    VendorBusyError,
)
from wtb_async.net.api_client import Reply, read_key, retry_after_s
from wtb_async.records.failure import Code
from wtb_async.records.run import Identity

_HOSTED = "api.firecrawl.dev"
_FRESH = {"maxAge": 0, "storeInCache": False}
_SITE_CODES = ("SCRAPE_DNS_RESOLUTION_ERROR", "SCRAPE_SITE_ERROR", "SCRAPE_SSL_ERROR")
# A 403 is about the key, unless it is about the site.
_UNSUPPORTED_SITE = re.compile(r"(this|the) (web)?site|URL is blocked|blocklist", re.IGNORECASE)
_RETRY_AFTER = re.compile(r"retry after ([0-9]+)s", re.IGNORECASE)


class _Options(msgspec.Struct):
    base_url: str = ""
    options: dict[str, Any] = {}


class _Metadata(msgspec.Struct, rename="camel"):
    status_code: int | None = None


class _Page(msgspec.Struct):
    markdown: str | None = None
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class _Scraped(msgspec.Struct):
    success: bool = False
    data: _Page | None = None
    error: str | None = None
    code: str | None = None


class Firecrawl(ApiDriver):
    table_keys = ("base_url",)
    concurrency = 2  # with the rate below, the free plan

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = read_options(options, _Options)
        if fixed := self._options.options.keys() & {"url", "formats"}:
            raise InputError(f"`options.{min(fixed)}` cannot be changed")

    async def identify(self) -> Identity:
        base = base_url(self._options.base_url, "FIRECRAWL_API_URL", f"https://{_HOSTED}")
        key = read_key("FIRECRAWL_API_KEY")
        self.deviations = describe_options(self._options.options)
        if base.host != _HOSTED:
            self.deviations.append(describe_self_hosting(base))
        elif key:
            self.rate_per_minute = 10
        else:
            raise ToolUnavailableError("set FIRECRAWL_API_KEY, or FIRECRAWL_API_URL if self-hosted")
        self._url = re.sub(r"(/v2(/scrape)?)?/*$", "", str(base)) + "/v2/scrape"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._body = _FRESH | map_text(self._options.options, expand)
        return Identity("firecrawl", "", "https://github.com/firecrawl/firecrawl", "AGPL-3.0")

    async def render(self, request: Request) -> Output:
        reply = await self._client.call(
            "POST",
            self._url,
            headers=self._headers,
            json={"url": request.url, **self._body},
            max_bytes=request.max_bytes,
        )
        try:
            scraped = msgspec.convert(reply.json(), _Scraped)
        except msgspec.ValidationError:
            scraped = _Scraped()
        if reply.status == 200 and scraped.success and scraped.data:
            status = scraped.data.metadata.status_code or None
            # With a 304 its browser had the page already, and the Markdown is whole.
            return Output(scraped.data.markdown or "", 200 if status == 304 else status)
        raise _failure(reply, scraped.code or "", scraped.error or "")


def _failure(reply: Reply, code: str, message: str) -> Exception:
    detail = reply.describe()
    if code == "SCRAPE_TIMEOUT" or reply.status == 408:
        return SessionError(Code.TIMEOUT, "The tool gave up waiting", detail)
    if code in _SITE_CODES:
        return SiteError(detail)
    # These come as a 500, but speak of the page: another call would fetch it again.
    if code.startswith("SCRAPE_"):
        return ToolError(detail)
    if code == "unsafe_domain_blocked" or (
        reply.status == 403 and _UNSUPPORTED_SITE.search(message)
    ):
        return ToolError(detail)
    asked = _RETRY_AFTER.search(message)
    if reply.status == 429 and asked and retry_after_s(reply.headers) is None:
        return VendorBusyError(f"the API answered {detail}", float(asked[1]))
    reply.raise_if_refused()
    return reply.rejection()
