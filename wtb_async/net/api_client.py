"""What any client of a vendor's API needs: one bounded call, and when to repeat it."""

import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, Self

import aiohttp
import orjson
from yarl import URL

from wtb_async import __version__
from wtb_async.errors import (
    AccountError,
    ForbiddenError,
    InputError,
    RejectedError,
    VendorBusyError,
    VendorFaultError,
)
from wtb_async.net.environment import proxy_for, tls_context
from wtb_async.runtime.limits import raise_if_exhausted
from wtb_async.runtime.secrets import declare_secret, redact
from wtb_async.runtime.transfers import read_limited

_CONNECT_TIMEOUT_S = 10
_EXCERPT_CHARS = 300
_MIN_KEY_CHARS = 6  # masking a placeholder such as "1" would garble every message


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # names in any case
    body: bytes

    def json(self) -> Any:
        """The parsed body, or None when it is not JSON."""
        try:
            return orjson.loads(self.body)
        except orjson.JSONDecodeError:
            return None

    def describe(self) -> str:
        """The status and the start of the body, on one line and without secrets."""
        # Masked before it is cut, or half a key would get through.
        text = redact(self.body.decode(errors="replace"))[: 4 * _EXCERPT_CHARS]
        words = "".join(char if char.isprintable() else " " for char in text).split()
        return f"HTTP {self.status}: {' '.join(words)[:_EXCERPT_CHARS]}".removesuffix(": ")

    def rejection(self, problem: str = "the API answered") -> RejectedError:
        return RejectedError(f"{problem} {self.describe()}")

    def raise_if_refused(self) -> None:
        """Raise for the statuses that speak of the account or the API, and not of the request."""
        if self.status == 401:
            raise AccountError(f"the API refuses the key ({self.describe()})")
        if self.status == 403:
            raise ForbiddenError(self.describe())
        if self.status == 402:
            raise AccountError(f"the account has no credit left ({self.describe()})")
        if self.status == 407:
            raise AccountError(f"the proxy wants a login ({self.describe()})")
        if 300 <= self.status < 400:
            raise AccountError(f"the API redirects, so check its URL (HTTP {self.status})")
        if self.status == 429 or self.status >= 500:
            asked_s = retry_after_s(self.headers)
            busy = self.status == 429 or (self.status == 503 and asked_s is not None)
            kind = VendorBusyError if busy else VendorFaultError
            raise kind(f"the API answered {self.describe()}", asked_s)


class VendorClient:
    """Calls APIs with no cookies and no .netrc. It follows no redirect, so a key stays put."""

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": f"wtb-async/{__version__}"},
            timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_TIMEOUT_S),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def call(
        self,
        method: str,
        url: str | URL,
        *,
        max_bytes: int,
        headers: Mapping[str, str] | None = None,
        json: object = None,
    ) -> Reply:
        """One request, whatever its status. The caller sets the deadline.

        Raises VendorBusyError when no reply comes, and SessionError past `max_bytes`.
        """
        url = URL(url)
        proxy = proxy_for(url)
        if proxy and proxy.scheme not in ("http", "https"):
            raise AccountError(f"an API cannot be called through a {proxy.scheme} proxy")
        secure = "https" in (url.scheme, proxy and proxy.scheme)
        body = None if json is None else aiohttp.JsonPayload(json)
        try:
            async with self._session.request(
                method,
                url,
                headers=headers,
                data=body,
                proxy=proxy,
                ssl=self._tls if secure else True,
                allow_redirects=False,
            ) as reply:
                content = await read_limited(reply.content.iter_any(), max_bytes)
                return Reply(reply.status, reply.headers, content)
        except (aiohttp.ClientError, OSError) as error:
            raise _translate(error, url) from None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context()


def _translate(error: Exception, url: URL) -> Exception:
    raise_if_exhausted(error)
    detail = redact(" ".join(str(error).split()) or type(error).__name__)
    if isinstance(error, aiohttp.ClientSSLError):
        return AccountError(f"TLS with {url.origin()} failed: {detail}")
    if isinstance(
        error, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError | TimeoutError
    ):
        return VendorBusyError(f"{url.origin()} cannot be reached: {detail}")
    return VendorFaultError(f"{url.origin()} broke off its reply: {detail}")


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """The wait that a Retry-After header asks for, in seconds or as a date."""
    value = next((v.strip() for name, v in headers.items() if name.lower() == "retry-after"), "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        due = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return max(0.0, (due.replace(tzinfo=due.tzinfo or UTC) - datetime.now(UTC)).total_seconds())


def read_key(variable: str) -> str:
    """A key from the environment, masked in all our text from now on. Empty when it is unset."""
    key = os.environ.get(variable, "").strip()
    if not key.isprintable():
        raise InputError(f"{variable} holds a character that no key has")
    if len(key) >= _MIN_KEY_CHARS:
        declare_secret(key)
    return key


def api_url(text: str, origin: str) -> URL:
    """Check the URL of an API. `origin` names the setting or variable that it came from."""
    try:
        url = URL(text.strip())
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError
    except ValueError:
        raise InputError(f"{origin} must be a URL that starts with http:// or https://") from None
    if url.user or url.password:
        raise InputError(f"{origin} must not hold a login; keys come from the environment")
    return url
