"""Telling a dead site from a dead network, with no traffic to anyone outside the list.

A site that did not answer is held back, and recorded only once the network is known to have
worked since. If it never is, the run stops and those sites stay due.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from urllib.parse import urlsplit

import anyio
from yarl import URL

from wtb_async.errors import LocalError, SessionError
from wtb_async.net.addresses import UnreachableError, resolve
from wtb_async.net.domains import is_public, literal_address, registered_domain
from wtb_async.net.environment import proxy_for
from wtb_async.net.urls import request_url
from wtb_async.records.failure import Code
from wtb_async.records.session import Session

# A name that does not exist is everyday in a long list; silence from many hosts is not.
_SILENT_WEIGHT = 16
_SUSPICION_LIMIT = 256
_MIN_SITES_FOR_OUTAGE = 3
_PROBE_TIMEOUT_S = 5
_WITNESSES = 5
_MIN_WITNESSES = 2
_REMEMBERED = 64


@dataclass(frozen=True)
class _Held:
    sessions: list[Session]
    failed_at_s: float
    weight: int
    cause: str


class NetworkWatch:
    def __init__(
        self, record: Callable[[Session], Awaitable[None]], answered_before: Iterable[str] = ()
    ) -> None:
        self._record = record
        self._held: deque[_Held] = deque()
        self._answered = Witnesses(answered_before)
        self._local_answer = False
        self._in_flight = 0
        self._verdict = anyio.Lock()

    @contextmanager
    def fetching(self) -> Iterator[None]:
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    async def answered(self, url: str, started_at_s: float) -> None:
        """A reply proves that the network worked when its fetch began."""
        if not is_remote(url):
            self._local_answer = True
            return
        self._answered.answered(url)
        await self._release(started_at_s)

    async def failed(self, url: str, error: SessionError, sessions: list[Session]) -> None:
        unanswered = isinstance(error, UnreachableError) or error.code is Code.TIMEOUT
        if not (unanswered and is_remote(url)):
            for session in sessions:
                await self._record(session)
            return
        weight = 1 if isinstance(error, UnreachableError) and error.conclusive else _SILENT_WEIGHT
        cause = sessions[0].failure.detail if sessions[0].failure else ""
        self._held.append(_Held(sessions, anyio.current_time(), weight, cause or error.reason))
        async with self._verdict:
            if sum(held.weight for held in self._held) >= _SUSPICION_LIMIT:
                # The other slots queue up here, so no new fetch starts meanwhile.
                while self._in_flight and not self._answered:
                    await anyio.sleep(0.05)
                await self._confirm()

    async def finish(self) -> None:
        if not self._held:
            return
        too_few_to_tell = len(self._held) < _MIN_SITES_FOR_OUTAGE
        if not self._answered and (self._local_answer or too_few_to_tell):
            await self._release(anyio.current_time())
        else:
            await self._confirm()

    async def _confirm(self) -> None:
        asked_at_s = anyio.current_time()
        if await self._answered.any_reachable():
            await self._release(asked_at_s)
            return
        if self._held:
            raise LocalError(
                f"No network, it seems: {len(self._held)} sites in a row could not be reached "
                f"({self._held[-1].cause}). They are not recorded as failures. "
                "Check the connection and any proxy"
            )

    async def _release(self, worked_at_s: float) -> None:
        while self._held and self._held[0].failed_at_s <= worked_at_s:
            for session in self._held.popleft().sessions:
                await self._record(session)


def is_remote(url: str) -> bool:
    address = literal_address(urlsplit(url).hostname or "")
    return address is None or is_public(address) or proxy_for(URL(url, encoded=True)) is not None


async def accepts_connections(url: str) -> bool:
    """Connect to a host that has answered before, and send nothing."""
    target = request_url(url.encode())
    peer = proxy_for(target) or target
    with anyio.move_on_after(_PROBE_TIMEOUT_S), suppress(SessionError):
        for address in await resolve(peer.raw_host or ""):
            with suppress(OSError):
                async with await anyio.connect_tcp(address, peer.port or 0):
                    return True
    return False


class Witnesses:
    """Hosts that the run uses anyway. A connection to one, with nothing sent, shows a network."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        self._urls = {registered_domain(url): url for url in urls if is_remote(url)}
        self._answered: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._urls)

    def answered(self, url: str) -> None:
        if is_remote(url):
            site = registered_domain(url)
            self._urls.pop(site, None)  # the latest to answer are asked first
            self._urls[site] = url
            self._answered.add(site)
            if len(self._answered) > _REMEMBERED:
                self._answered.discard(oldest := next(iter(self._urls)))
                del self._urls[oldest]

    def _latest(self, but: str = "") -> list[str]:
        return list(islice((site for site in reversed(self._urls) if site != but), _WITNESSES))

    async def any_reachable(self, but: str = "") -> bool:
        for url in [self._urls[site] for site in self._latest(but)]:
            if await accepts_connections(url):
                return True
        return False

    async def confirm(self, url: str) -> None:
        """Raises LocalError if the failure to reach `url` seems to be this machine's."""
        if not is_remote(url) or await accepts_connections(url):
            return
        own = registered_domain(url)
        if await self.any_reachable(but=own):
            return
        witnesses = self._latest(but=own)
        enough = len(witnesses) >= _MIN_WITNESSES or self._answered.intersection(witnesses)
        if enough or await _resolver_is_silent(url):
            raise LocalError(
                f"No network, it seems: {', '.join([own, *witnesses])} cannot be reached. "
                "Check the connection and any proxy"
            )


async def _resolver_is_silent(url: str) -> bool:
    target = request_url(url.encode())
    try:
        await resolve((proxy_for(target) or target).raw_host or "")
    except UnreachableError as error:
        return not error.conclusive
    return False
