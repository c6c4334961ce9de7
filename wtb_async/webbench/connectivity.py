"""Telling a dead site from a machine that is offline."""

from collections.abc import Iterable

from wtb_async.errors import LocalError
from wtb_async.net.addresses import UnreachableError, resolve
from wtb_async.net.environment import proxy_for
from wtb_async.net.outage import accepts_connections, is_remote
from wtb_async.net.urls import request_url
from wtb_async.webbench.selection import site_name

_WITNESSES = 5
_MIN_WITNESSES = 2


class Connectivity:
    """Asks only hosts that the run uses anyway, with a connection on which nothing is sent."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._urls = {site_name(url): url for url in urls}
        self._answered: set[str] = set()

    def answered(self, url: str) -> None:
        # The latest to answer are asked first.
        site = site_name(url)
        self._urls.pop(site, None)
        self._urls[site] = url
        self._answered.add(site)

    async def confirm(self, url: str) -> None:
        """Raises LocalError if the failure to reach `url` seems to be this machine's."""
        if not is_remote(url) or await accepts_connections(url):
            return
        own = site_name(url)
        others = [site for site, other in self._urls.items() if site != own and is_remote(other)]
        witnesses = others[::-1][:_WITNESSES]
        for site in witnesses:
            if await accepts_connections(self._urls[site]):
                return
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
