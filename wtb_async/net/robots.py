"""Asking a site's robots.txt before fetching from it, as RFC 9309 describes."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

import anyio
from protego import Protego
from yarl import URL

from wtb_async.errors import SessionError
from wtb_async.net.addresses import UnreachableError
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.settings import USER_AGENT

_PRODUCT_TOKEN = USER_AGENT.partition("/")[0]
_MAX_PARSED_BYTES = 512 * 1024
_ORIGINS_REMEMBERED = 1024
_UNREADABLE = "robots.txt could not be read, so the page was not fetched"
_AGENT_LINE = re.compile(r"\s*user[- ]?agent(?:\s*:|\s)\s*([^#\s][^#]*)", re.IGNORECASE)
_INDEX_RULE = re.compile(r"^(\s*allow\s*:).*/index\.html\s*(?:#.*)?$", re.IGNORECASE)
_QUERY = re.compile(r"[?=].*")


class _Rules:
    """Protego, held to the RFC where it departs from it."""

    def __init__(self, text: str) -> None:
        lines = [_plain_slashes(_with_our_token(line)) for line in text.splitlines()]
        # To Protego, `Allow: /index.html` also frees `/`. It can match only a URL that holds it.
        others = [_INDEX_RULE.sub(r"\1", line) for line in lines]
        self._all = Protego.parse("\n".join(lines))
        self._others = self._all if others == lines else Protego.parse("\n".join(others))

    def allows(self, url: URL) -> bool:
        rules = self._all if "/index.html" in unquote(url.raw_path_qs) else self._others
        return rules.can_fetch(_plain_slashes(str(url)), _PRODUCT_TOKEN)


@dataclass
class _Origin:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    rules: _Rules | SessionError | None = None


class Robots:
    def __init__(self, fetch: Callable[[str], Awaitable[Response]]) -> None:
        self._fetch = fetch
        self._origin_of = lru_cache(_ORIGINS_REMEMBERED)(lambda _: _Origin())

    async def check(self, url: URL) -> bool:
        """Raise SessionError unless `url` may be fetched. True if the answer took a request."""
        robots_url = f"{url.origin()}/robots.txt"
        origin = self._origin_of(robots_url)
        waited = origin.rules is None
        async with origin.lock:
            if origin.rules is None:
                origin.rules = await self._read(robots_url)
        if isinstance(origin.rules, SessionError):
            raise SessionError(origin.rules.code, origin.rules.reason, origin.rules.detail)
        if not origin.rules.allows(url):
            raise SessionError(Code.ROBOTS, "Disallowed by robots.txt", str(url))
        return waited

    async def _read(self, robots_url: str) -> _Rules | SessionError:
        try:
            response = await self._fetch(robots_url)
        except SessionError as error:
            if isinstance(error, UnreachableError) or error.code in (Code.TIMEOUT, Code.TLS):
                raise  # the site is down, and that is the truer reason
            if error.code is Code.REDIRECT:
                return _Rules("")
            return SessionError(Code.ROBOTS, _UNREADABLE, str(error))
        if response.http_status >= 500:
            return SessionError(Code.ROBOTS, _UNREADABLE, f"HTTP {response.http_status}")
        body = response.body[:_MAX_PARSED_BYTES] if response.http_status < 300 else b""
        return await anyio.to_thread.run_sync(_Rules, body.decode("utf-8-sig", "replace"))


def _with_our_token(line: str) -> str:
    """Protego applies a group named by any prefix of our token, so other names are replaced."""
    if not (agent := _AGENT_LINE.match(line)) or agent[1].strip() == "*":
        return line
    token = re.split(r"[^A-Za-z_-]", agent[1].lstrip("*"))[0]
    return f"User-agent: {_PRODUCT_TOKEN if token.lower() == _PRODUCT_TOKEN.lower() else 'other'}"


def _plain_slashes(text: str) -> str:
    """In a query, unlike a path, `%2F` is the same as `/`."""
    return _QUERY.sub(lambda query: re.sub("%2[fF]", "/", query[0]), text)
