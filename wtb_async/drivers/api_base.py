"""What the drivers of HTTP APIs share."""

import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from yarl import URL

from wtb_async.drivers.base import Driver
from wtb_async.errors import InputError
from wtb_async.net.api_client import VendorClient, api_url

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class ApiDriver(Driver):
    hosted = True

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with VendorClient() as self._client:
            yield


def base_url(given: str, variable: str, default: str) -> URL:
    """From the table, else the variable, else the vendor's own."""
    origin = "`base_url`" if given else variable
    url = api_url(given or os.environ.get(variable, "").strip() or default, origin)
    if url.query_string or url.fragment:
        raise InputError(f"{origin} must not hold a query")
    return url


def describe_self_hosting(url: URL) -> str:
    return f"The tool was called at {url.origin()}, not at its vendor's hosted API."


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isprintable()):
            raise InputError(f"bad value for `headers`: {name!r} cannot be sent as a header")
