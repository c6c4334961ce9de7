"""Any HTTP API that takes a URL, as a `[tools.NAME]` table describes it."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal
from urllib.parse import quote

import msgspec
from yarl import URL

from wtb_async.drivers.api_base import ApiDriver, check_headers
from wtb_async.drivers.base import Output, Request
from wtb_async.drivers.options import expand, expand_values, map_text, read_options
from wtb_async.errors import InputError, SiteError
from wtb_async.net.api_client import Reply, api_url
from wtb_async.net.domains import literal_address
from wtb_async.records.run import Identity

_PLACE = "{url}"
_MARK = "wtb-async-url-goes-here"  # comes through a URL's normalisation unchanged
_as_data = partial(quote, safe="")


class _Options(msgspec.Struct):
    url: str
    method: Literal["GET", "POST", "PUT"] | None = None
    headers: dict[str, str] = {}
    json: dict[str, Any] | None = None
    output_field: str = ""
    status_field: str = ""
    site_statuses: list[int] = []
    hosted: bool | None = None


class HttpApi(ApiDriver):
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = api = read_options(options, _Options)
        check_headers(api.headers)
        if _PLACE not in api.url and _PLACE not in str(api.json):
            raise InputError("put {url} where the page's URL goes, in `url` or in `json`")
        if api.status_field and not api.output_field:
            raise InputError("`status_field` goes with `output_field`")
        self._method = api.method or ("GET" if api.json is None else "POST")

    async def identify(self) -> Identity:
        api = self._options
        address, mark, query = api.url.replace(_PLACE, _MARK).partition("?")
        url = api_url(expand(address) + mark + expand(query, _as_data), "`url`")
        if _MARK in str(url.origin()) or _MARK in url.fragment:
            raise InputError("in `url`, {url} may stand only in the path or the query")
        self._url = str(url)
        self._headers = expand_values(api.headers)
        # Expanded before any page's URL is put in, so that a URL cannot name a variable.
        self._json = map_text(msgspec.to_builtins(api.json), expand)
        host = literal_address(url.host or "")
        self.hosted = not (host and host.is_loopback) if api.hosted is None else api.hosted
        return Identity("")

    async def render(self, request: Request) -> Output:
        api = self._options
        reply = await self._client.call(
            self._method,
            URL(self._url.replace(_MARK, _as_data(request.url)), encoded=True),
            headers=self._headers,
            json=map_text(self._json, lambda text: text.replace(_PLACE, request.url)),
            max_bytes=request.max_bytes,
        )
        if reply.status in api.site_statuses:
            raise SiteError(reply.describe(), http_status=reply.status)
        reply.raise_if_refused()
        if reply.status >= 400:
            raise reply.rejection()
        return self._unwrap(reply) if api.output_field else Output(reply.body)

    def _unwrap(self, reply: Reply) -> Output:
        api, document = self._options, reply.json()
        content, status = _field(document, api.output_field), _field(document, api.status_field)
        if api.status_field and not str(status).isdecimal():
            raise reply.rejection(f"no number at `{api.status_field}` in")
        http_status = int(status) if api.status_field else None
        if isinstance(content, str):
            return Output(content, http_status)
        if http_status and http_status >= 400:
            return Output("", http_status)
        raise reply.rejection(f"no text at `{api.output_field}` in")


def _field(document: Any, path: str) -> Any:
    """The value at a path such as `data.0.text`, or None."""
    for step in path.split("."):
        if isinstance(document, list):
            document = dict(zip(map(str, range(len(document))), document, strict=True))
        document = document.get(step) if isinstance(document, dict) else None
    return document
