"""Deciding whether an API that turns pages down objects to those pages or to every call."""

from collections.abc import Awaitable, Callable, Container, Iterator, Sequence
from itertools import islice
from time import monotonic

import anyio

from wtb_async.drivers.calling import DoubtfulError, ToolCaller
from wtb_async.errors import SessionError
from wtb_async.net.domains import host_of
from wtb_async.records.session import Session
from wtb_async.runtime.clock import deadline
from wtb_async.sources.base import Source
from wtb_async.store.journal import Journal

_TEST_PAGES = 8


class Refusals:
    """Holds a tool's doubtful failures until the API serves another page, or stops the tool."""

    def __init__(
        self,
        caller: ToolCaller,
        source: Source,
        test_urls: Callable[[str], Sequence[str]],
        record: Callable[[Session], Awaitable[None]],
    ) -> None:
        self._caller = caller
        self._source = source
        self._test_urls = test_urls
        self._record = record
        self._held: list[tuple[Session, DoubtfulError]] = []
        self._served_url: str | None = None
        self._spread: Sequence[str] | None = None
        self._patience = 1
        self._testing = anyio.Lock()

    async def served(self, url: str, began_s: float) -> None:
        self._served_url, self._patience = url, 1
        await self._confirm(began_s)

    async def refused(self, failed: Session, error: DoubtfulError) -> None:
        """Raises ToolStoppedError once the API is found to serve nobody."""
        self._held.append((failed, error))
        async with self._testing:
            if len(self._held) >= error.in_a_row * self._patience:
                await self._test(stop_if_untested=True)

    async def finish(self) -> None:
        """Settle what is held when no page is left. Raises ToolStoppedError as `refused` does."""
        if self._held:
            await self._test(stop_if_untested=any(error.of_key for _, error in self._held))

    def forget(self) -> None:
        """The tool has stopped, so the held sessions stay due."""
        self._held.clear()

    async def _test(self, *, stop_if_untested: bool) -> None:
        stop, error = stop_if_untested, self._held[-1][1]
        for url in await self._candidates():
            if not await self._may_visit(url):
                continue
            began_s = monotonic()
            if await self._caller.serves(url):
                self._patience *= 2  # a long run of refused pages costs only a few tests
                await self._confirm(began_s)
                return
            stop = True
        if stop and self._held:
            raise self._caller.stop(error.verdict)
        await self._confirm(monotonic())

    async def _candidates(self) -> list[str]:
        if not self._caller.driver.fetches:
            return []
        if self._spread is None:
            self._spread = await anyio.to_thread.run_sync(self._test_urls, self._caller.key)
        refused = {session.url for session, _ in self._held}
        hosts = set(map(host_of, refused))
        urls = [self._served_url] if self._served_url else []
        urls += sorted(self._spread, key=lambda url: host_of(url) in hosts)
        return [url for url in dict.fromkeys(urls) if url not in refused]

    async def _may_visit(self, url: str) -> bool:
        """A tool is sent only where the baseline's guards, such as robots.txt, let us go."""
        if url == self._served_url:
            return True
        await self._source.pacer.wait()
        try:
            with deadline(self._caller.timeout_s) as clock:
                await self._source.fetch(url, clock)
        except SessionError:
            return False
        return True

    async def _confirm(self, began_s: float) -> None:
        """A call that began before a key was revoked says nothing of the refusals since."""
        held, self._held, confirmed = self._held, [], []
        for session, error in held:
            if error.of_key and error.at_s > began_s:
                self._held.append((session, error))
            else:
                confirmed.append(session)
        for session in confirmed:
            await self._record(session)


def spread_urls(
    journal: Journal, tool: str, *, retry_failed: bool, but: Container[int] = ()
) -> list[str]:
    """A few URLs that are due or have succeeded, each from its own part of the list."""

    def urls() -> Iterator[str]:
        for index, site in journal.sites():
            due = journal.next_attempt(tool, index, retry_failed=retry_failed)
            is_sound = due or not journal.next_attempt(tool, index, retry_failed=True)
            if is_sound and index not in but:
                yield site.url

    count, rest = sum(1 for _ in urls()), urls()
    chosen: list[str] = []
    for number in range(_TEST_PAGES):
        size = count * (number + 1) // _TEST_PAGES - count * number // _TEST_PAGES
        if part := list(islice(rest, size))[::-1]:
            # Each resume picks other pages, so that an unlucky choice does not stand for good.
            turn = len(journal.run.sittings) * (1 + size * 3 // 8) % size
            part, hosts = part[turn:] + part[:turn], set(map(host_of, chosen))
            chosen.append(next((url for url in part if host_of(url) not in hosts), part[0]))
    return chosen[::-1]
