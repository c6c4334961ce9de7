"""Whether this machine is online, found out with no request and no host from outside the run."""

import errno
import socket
import uuid
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import anyio
from yarl import URL

from wtb_async.errors import LocalError, SessionError
from wtb_async.net.addresses import UnreachableError, resolve
from wtb_async.net.domains import host_of, is_public, literal_address, registered_domain
from wtb_async.net.environment import proxy_for
from wtb_async.net.urls import request_url

_PROBE_TIMEOUT_S = 5
_ASKED = 5
_REMEMBERED = 64
_MIN_WITNESSES = 2


class Witnesses:
    """Hosts that the run uses anyway. A connection to one, with nothing sent, shows a network."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        self._urls = {registered_domain(url): url for url in urls if is_remote(url)}
        self.has_answered = False

    def __len__(self) -> int:
        return len(self._urls)

    def answered(self, url: str) -> None:
        if is_remote(url):
            site = registered_domain(url)
            self._urls.pop(site, None)
            self._urls[site] = url
            self.has_answered = True
            if len(self._urls) > _REMEMBERED:
                del self._urls[next(iter(self._urls))]

    def latest(self, but: str = "") -> list[str]:
        """A URL each of the sites that answered last."""
        urls = (url for site, url in reversed(self._urls.items()) if site != but)
        return list(islice(urls, _ASKED))

    async def any_reachable(self, but: str = "") -> bool:
        reached, one_failed = False, anyio.Event()

        async def ask(url: str, turn: int) -> None:
            nonlocal reached
            # One connection is usually enough. If not, hurry, or a short outage would pass unseen.
            with anyio.move_on_after(0.2 * turn):
                await one_failed.wait()
            if await accepts_connections(url):
                reached = True
                self.answered(url)
                tasks.cancel_scope.cancel()
            else:
                one_failed.set()

        async with anyio.create_task_group() as tasks:
            for turn, url in enumerate(self.latest(but)):
                tasks.start_soon(ask, url, turn)
        return reached

    async def resolver_works(self) -> bool:
        """Asks for a name that no cache can hold. That it does not exist is a sound answer."""
        hosts = (host for host in map(host_of, self.latest()) if literal_address(host) is None)
        for host in islice(hosts, 2):
            with anyio.move_on_after(_PROBE_TIMEOUT_S):
                try:
                    await resolve(f"wtb-{uuid.uuid4().hex[:12]}.{host}")
                except UnreachableError as error:
                    if not error.conclusive:
                        continue
                return True
        return all(literal_address(host_of(url)) for url in self.latest())

    async def confirm(self, url: str) -> None:
        """Raises LocalError if the failure to reach `url` seems to be this machine's."""
        own = registered_domain(url)
        if not is_remote(url) or await accepts_connections(url) or await self.any_reachable(own):
            return
        others = [registered_domain(other) for other in self.latest(but=own)]
        enough = len(others) >= _MIN_WITNESSES or (others and self.has_answered)
        if enough or await is_cut_off(url):
            raise no_network(f"{', '.join([own, *others])} cannot be reached")


def no_network(evidence: str) -> LocalError:
    return LocalError(f"No network, it seems: {evidence}. Check the connection and any proxy")


def is_remote(url: str) -> bool:
    address = literal_address(host_of(url))
    return address is None or is_public(address) or proxy_for(URL(url, encoded=True)) is not None


async def accepts_connections(url: str) -> bool:
    """Connect, and send nothing."""
    peer = _peer(url)
    with anyio.move_on_after(_PROBE_TIMEOUT_S), suppress(SessionError):
        for address in await resolve(peer.raw_host or ""):
            with suppress(OSError):
                async with await anyio.connect_tcp(address, peer.port or 0):
                    return True
    return False


async def is_cut_off(url: str) -> bool:
    """Whether the way to `url` ends here: the resolver is silent, or there is no route at all."""
    try:
        addresses = await resolve(_peer(url).raw_host or "")
    except UnreachableError as error:
        return not error.conclusive
    for address in addresses:
        family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        try:
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.connect((str(address), 9))  # only picks a route: no packet is sent
        except OSError as error:
            if error.errno != errno.EHOSTUNREACH:
                continue
        return False
    return True


def _peer(url: str) -> URL:
    target = request_url(url.encode())
    return proxy_for(target) or target
