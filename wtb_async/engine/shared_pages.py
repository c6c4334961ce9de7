"""One page that answers for many unrelated sites is not their content.

It is a captive portal's, a filter's or a parking service's. No single session shows that, so the
journal is searched for such pages once it is written.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

import msgspec

from wtb_async.errors import LocalError, SessionError
from wtb_async.net.domains import literal_address, registered_domain
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.failure import Code, Side
from wtb_async.records.session import Failure, Session
from wtb_async.runtime.clock import deadline
from wtb_async.sources.base import Source
from wtb_async.store.files import SESSIONS_FILE, replacing
from wtb_async.store.journal import Journal, encode_session

_MANY_SITES = 5
_SITES_IN_A_ROW = 16
_PROBES = 3
_SLOTS_PER_SITE = 32


class OnePageError(Exception):
    """Site after site has given the same page."""


class Streak:
    """Ends a sweep early, so that a portal does not use up a long list or a paid tool's credit."""

    def __init__(self) -> None:
        self._owners: dict[str, set[str]] = {}

    def __call__(self, session: Session) -> None:
        if marks := _marks(session):
            self._owners = {mark: self._owners.get(mark, set()) for mark in marks}
            for owners in self._owners.values():
                owners.add(_owner(session.url))
                if len(owners) >= _SITES_IN_A_ROW:
                    raise OnePageError


def find(journal: Journal) -> list[Session]:
    """A session of each site whose page is that of many unrelated sites."""
    if journal.measures_versions != {MEASURES_VERSION}:
        return []  # an older run keeps its verdicts until it is rescored

    def one_per_site() -> Iterator[Session]:
        seen = bytearray(journal.run.site_count)
        for tool in journal.run.tools:
            for session in journal.sessions(tool.key):
                if not seen[session.index] and _has_page(session):
                    seen[session.index] = True
                    yield session

    # Counting in a table of bytes first keeps memory flat, and mostly ends the search.
    counts = bytearray(_SLOTS_PER_SITE * journal.run.site_count + 1)
    for session in one_per_site():
        for mark in _marks(session):
            slot = hash(mark) % len(counts)
            counts[slot] = min(counts[slot] + 1, _MANY_SITES)
    if _MANY_SITES not in counts:
        return []
    alike: dict[str, list[Session]] = defaultdict(list)
    for session in one_per_site():
        for mark in _marks(session):
            if counts[hash(mark) % len(counts)] == _MANY_SITES:
                alike[mark].append(session)
    shared: dict[int, Session] = {}
    for sessions in alike.values():
        if len({_owner(each.url) for each in sessions}) >= _MANY_SITES:
            # The site that the others redirect to does own the page.
            homes = {_owner(url) for each in sessions if (url := _led_away(each))}
            shared |= {each.index: each for each in sessions if _owner(each.url) not in homes}
    return list(shared.values())


def failed(journal: Journal) -> Journal:
    """The journal, with baseline failures for the sessions of the sites that `find` gives."""
    if not (sites := {each.index for each in find(journal)}):
        return journal
    reason = "The same page as many unrelated sites"

    def judged(session: Session) -> Session:
        if session.index not in sites or not _has_page(session):
            return session
        return msgspec.structs.replace(
            session,
            status="failure",
            failure=Failure(Side.BASELINE, Code.SHARED_PAGE, reason, session.title or ""),
            html_tokens=None,
            tool_tokens=None,
            charged_tokens=None,
            rendered_tokens=None,
            lost=(),
            scores={},
        )

    _rewrite(journal, judged)
    return Journal(journal.folder)


def set_aside(journal: Journal, shared: list[Session]) -> None:
    """Make these sites due again, and those whose certificates a portal would have failed."""
    sites, since = {each.index for each in shared}, min(each.started_at for each in shared)

    def kept(session: Session) -> Session | None:
        untrusted = session.failure and session.failure.code is Code.TLS
        is_void = session.index in sites or (untrusted and session.started_at >= since)
        return None if is_void else session

    _rewrite(journal, kept)


async def check_network(journal: Journal, shared: list[Session], source: Source) -> None:
    """Raises LocalError unless a site that had a page of its own still has it."""
    sessions = (each for each in journal.attempts() if _has_page(each))
    for _, session in zip(range(_PROBES), sessions, strict=False):
        await source.pacer.wait()
        try:
            with deadline(journal.run.settings.timeout) as clock:
                response = await source.fetch(session.url, clock)
        except SessionError:
            continue
        # A page changes a little between two fetches, and so may a portal's.
        off_by = [abs(len(response.body) - (each.html_bytes or 0)) for each in (session, *shared)]
        if off_by[0] <= min(off_by[1:]):
            return
    raise LocalError(
        f"A captive portal or a filter, it seems: one page answered for {len(shared):,} unrelated "
        f"sites, such as {shared[0].url}, and none of them is recorded. Sign in to the network or "
        f"use another, then go on with --out {journal.folder} --resume."
    )


def _rewrite(journal: Journal, change: Callable[[Session], Session | None]) -> None:
    with replacing(journal.folder / SESSIONS_FILE) as stream:
        stream.writelines(map(encode_session, filter(None, map(change, journal.attempts()))))


def _has_page(session: Session) -> bool:
    return not session.failure or session.failure.side is Side.TOOL


def _marks(session: Session) -> list[str]:
    """What tells its page: its text, and where it lies if that is on another site."""
    if not _has_page(session):
        return []
    marks = [session.rendered_sha256 or session.text_digest or session.html_sha256]
    if url := _led_away(session):
        marks.append("".join(urlsplit(url)[1:3]))
    return list(filter(None, marks))


def _led_away(session: Session) -> str | None:
    url = session.final_url
    return url if url and url != session.url and _owner(url) != _owner(session.url) else None


def _owner(url: str) -> str:
    """`example` for both example.com and www.example.co.uk, which may well share a page."""
    domain = registered_domain(url)
    return domain if literal_address(domain) else domain.partition(".")[0]
