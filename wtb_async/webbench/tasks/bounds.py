"""Which URLs an agent may open: its task's site, and those that the user allows."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin

from w3lib.html import get_meta_refresh
from yarl import URL

from wtb_async.errors import InputError
from wtb_async.net.domains import is_public, literal_address, registered_domain
from wtb_async.sources.urls import normalise_url
from wtb_async.webbench.records import Task

_MAX_REFRESH_DELAY_S = 10  # a start page that refreshes later than this has landed

# Every published task has this sentence. In a few, its domain is not the start URL's.
_RULE = re.compile(r"Only use (\S+) to achieve the task")


class RefusedError(Exception):
    """An action that the agent may not take."""


class Place(NamedTuple):
    """A domain with its subdomains."""

    domain: str
    ports: tuple[int | None, ...]  # empty for any

    def holds(self, url: URL) -> bool:
        host = _host(url)
        below = host.endswith(f".{self.domain}") and literal_address(host) is None
        return (below or host == self.domain) and (not self.ports or url.port in self.ports)

    def __str__(self) -> str:
        return f"{self.domain}:{self.ports[0]}" if len(self.ports) == 1 else self.domain


class Refresh(NamedTuple):
    url: str
    delay_s: float


def read_allowed(given: Iterable[str]) -> list[Place]:
    """The values of `--allow-domain`."""
    places = []
    for name in re.findall(r"[^,\s]+", ",".join(given)):
        try:
            url = URL(normalise_url(name.removeprefix("*.")))
        except ValueError as error:
            raise InputError(f"--allow-domain: {error}") from None
        ports = () if url.explicit_port is None else (url.port,)
        places.append(Place(_without_www(_host(url)), ports))
    return places


class Bounds:
    """The sites of the start URL, of where that lands, and of the task's "Only use" sentence."""

    def __init__(self, task: Task, allowed: Sequence[Place] = ()) -> None:
        self.added = [*allowed]  # what the task itself does not name
        self._named: list[Place] = []
        for url in (task.url, *_RULE.findall(task.task)):
            with suppress(ValueError):
                self._named.append(_site_of(URL(normalise_url(url))))

    def holds(self, url: str) -> bool:
        parsed = _web_url(url)
        return bool(parsed and any(place.holds(parsed) for place in (*self._named, *self.added)))

    def follow(self, page_url: str, link: str) -> str:
        """The whole URL of a link that the agent may open."""
        with suppress(ValueError):
            if self.holds(url := urljoin(page_url, link)):
                return url
        raise RefusedError("that URL is not on the task's site")

    def may_land_on(self, url: str) -> bool:
        """A start URL may lead anywhere, but a public site never to a private address."""
        parsed = _web_url(url)
        private_start = any(_is_private(place.domain) for place in self._named[:1])
        return bool(parsed and (private_start or not _is_private(_host(parsed)))) or self.holds(url)

    def land_on(self, url: str) -> None:
        if self.may_land_on(url) and not self.holds(url):
            self.added.append(_site_of(URL(url)))

    def refresh_to_elsewhere(self, start_page: str | bytes, url: str) -> Refresh | None:
        """The meta refresh of a start page that is only a stub for another site."""
        with suppress(ValueError):
            delay_s, onward = get_meta_refresh(start_page, url)
            soon = (delay_s or 0) <= _MAX_REFRESH_DELAY_S
            if onward and soon and self.may_land_on(onward) and not self.holds(onward):
                return Refresh(onward, delay_s or 0)
        return None


def _web_url(text: str) -> URL | None:
    with suppress(ValueError):
        url = URL(text)
        if url.scheme in ("http", "https") and url.raw_host and url.port:
            return url
    return None


def _host(url: URL) -> str:
    return (url.raw_host or "").rstrip(".")


def _is_private(host: str) -> bool:
    address = literal_address(host)
    return address is not None and not is_public(address)


def _without_www(domain: str) -> str:
    """`nhs.uk` is a public suffix, which makes `www.nhs.uk` a registered domain of its own."""
    return re.sub(r"^www\.(?=.+\.)", "", domain)


def _site_of(url: URL) -> Place:
    """Another port is another service, except that a named site has both usual ones."""
    usual = url.port in (80, 443) and literal_address(_host(url)) is None
    domain = _without_www(registered_domain(str(url.origin())))
    return Place(domain, (80, 443) if usual else (url.port,))
