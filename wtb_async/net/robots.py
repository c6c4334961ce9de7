"""Asking a site's robots.txt before fetching from it, as RFC 9309 describes."""

import re
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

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


@dataclass
class _Origin:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    rules: Protego | SessionError | None = None


class Robots:
    def __init__(self, fetch: Callable[[str], Awaitable[Response]]) -> None:
        self._fetch = fetch
        self._origins: OrderedDict[str, _Origin] = OrderedDict()

    async def check(self, url: URL) -> bool:
        """Raise SessionError unless `url` may be fetched. True if the answer took a request."""
        robots_url = f"{url.origin()}/robots.txt"
        origin = self._origins.setdefault(robots_url, _Origin())
        self._origins.move_to_end(robots_url)
        if len(self._origins) > _ORIGINS_REMEMBERED:
            self._origins.popitem(last=False)
        waited = origin.rules is None
        async with origin.lock:
            if origin.rules is None:
                origin.rules = await self._read(robots_url)
        if isinstance(origin.rules, SessionError):
            raise SessionError(origin.rules.code, origin.rules.reason, origin.rules.detail)
        if not origin.rules.can_fetch(str(url), _PRODUCT_TOKEN):
            raise SessionError(Code.ROBOTS, "Disallowed by robots.txt", str(url))
        return waited

    async def _read(self, robots_url: str) -> Protego | SessionError:
        try:
            response = await self._fetch(robots_url)
        except SessionError as error:
            if isinstance(error, UnreachableError) or error.code in (Code.TIMEOUT, Code.TLS):
                raise  # the site is down, and that is the truer reason
            if error.code is Code.REDIRECT:
                return Protego.parse("")
            return SessionError(Code.ROBOTS, _UNREADABLE, str(error))
        if response.http_status >= 500:
            return SessionError(Code.ROBOTS, _UNREADABLE, f"HTTP {response.http_status}")
        body = response.body[:_MAX_PARSED_BYTES] if response.http_status < 300 else b""
        return await anyio.to_thread.run_sync(_parse, body.decode("utf-8-sig", "replace"))


def _parse(text: str) -> Protego:
    """Protego applies a group named by any prefix of our token, so other names are replaced."""
    lines = text.splitlines()
    for number, line in enumerate(lines):
        if (agent := _AGENT_LINE.match(line)) and agent[1].strip() != "*":
            token = re.split(r"[^A-Za-z_-]", agent[1].lstrip("*"))[0]
            is_ours = token.lower() == _PRODUCT_TOKEN.lower()
            lines[number] = f"User-agent: {_PRODUCT_TOKEN if is_ours else 'other'}"
    return Protego.parse("\n".join(lines))
