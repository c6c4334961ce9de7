"""Where a run's pages come from: the live web, frozen pages, or a run's own archive."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Container, Iterable, Iterator
from contextlib import asynccontextmanager, nullcontext

import anyio
import msgspec

from wtb_async.drivers.base import Driver
from wtb_async.drivers.registry import ReadyTool
from wtb_async.errors import SessionError
from wtb_async.net.pacing import Pacer
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.session import Site
from wtb_async.runtime.clock import Clock
from wtb_async.runtime.secrets import URL_MASK, knowing, without_credentials


class Source(ABC):
    """All that the engine knows of its pages' origin."""

    live = False  # true when it visits sites, so that politeness and outages matter
    sha256: str | None = None  # of frozen pages, so that a resumed run is held to the same ones
    html_only = False  # true of a run's own archive, which has no scripts or styles
    renderer: Driver | None = None  # gives the reference in place of the served HTML

    def __init__(self, rate_per_s: float | None = None) -> None:
        self.pacer = Pacer(rate_per_s)  # spaces the requests that reach sites, the tools' too
        self.addresses: dict[str, str] = {}  # the whole URL of each page whose name masks a part

    @abstractmethod
    async def fetch(self, url: str, clock: Clock | None = None) -> Response:
        """The last response of `url`'s redirects, whatever its status. Raises SessionError."""

    def sites(self) -> Iterator[tuple[str, ...]] | None:
        """Its own URLs with their categories and any groups, for a run that is given no list."""
        return None

    def named(self, sites: Iterable[Site]) -> Iterator[Site]:
        """The sites under names that hold no credential, and that still tell them apart."""
        counts: Counter[str] = Counter()
        for site in sites:
            if (name := without_credentials(site.url)) != site.url:
                counts[name] += 1
                if counts[name] > 1:
                    name = without_credentials(site.url, f"{URL_MASK}-{counts[name]}")
                self.addresses[name] = site.url
                yield msgspec.structs.replace(site, url=name)
            else:
                yield site

    def adapt(self, ready: ReadyTool) -> ReadyTool:
        """The tool, set up so that it reads this source's pages if it fetches for itself."""
        return ready

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Holds whatever its fetches share, for the length of a run."""
        with knowing(self.addresses):
            yield


class FrozenSource(Source):
    """Pages on disk, which a tool that fetches for itself is served on loopback."""

    hosts: Container[str] = ()  # those that a page may load from

    @abstractmethod
    def _read(self, url: str) -> Response:
        """As `fetch`, in a thread."""

    def reply_to(self, method: str, url: str, sent: bytes) -> Response:
        """What a script got for a request other than a GET. Raises SessionError."""
        raise SessionError(Code.NOT_ARCHIVED, "Not in the archive", url)

    async def fetch(self, url: str, clock: Clock | None = None) -> Response:
        # A slow disk is no site's time-out, and must not lead to a check of the network.
        with clock.paused() if clock else nullcontext():
            return await anyio.to_thread.run_sync(self._read, url)

    def adapt(self, ready: ReadyTool) -> ReadyTool:
        if not ready.driver.fetches:
            return ready
        from wtb_async.sources.replay_server import Replayed

        return ReadyTool(ready.tool, Replayed(ready.driver, self))
