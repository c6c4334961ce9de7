"""One page that answers for many unrelated sites is not their content.

It is a captive portal's, a filter's or a parking service's. No single session shows that, so the
journal is searched for such pages once it is written.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import sha256
from itertools import islice
from urllib.parse import urlsplit

import msgspec

from wtb_async.engine.stages.refusals import spread_urls
from wtb_async.errors import LocalError, SessionError
from wtb_async.net.domains import literal_address, registered_domain
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.failure import Code, Side
from wtb_async.records.session import Failure, Session
from wtb_async.records.settings import PROTOCOL_TIMEOUT_S, Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.secrets import without_credentials
from wtb_async.runtime.worker_pool import CallError, WorkerPool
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
            places = (_led_away(each.url, each.final_url) for each in sessions)
            homes = set(map(_owner, filter(None, places)))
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
    """Raises LocalError unless some other listed site gives a page of its own now.

    A sweep that was ended early may have recorded none, so sites that are due are asked too.
    """
    proven = islice((each.url for each in journal.attempts() if _has_page(each)), _PROBES)
    indexes = {each.index for each in shared}
    spread = spread_urls(journal, shared[0].tool, retry_failed=False, but=indexes)
    async with WorkerPool(1) as workers:
        marks_now = partial(_marks_now, source, workers, journal.run.settings)
        known = {mark for each in shared for mark in _marks(each)}
        known.update(await marks_now(shared[0].url))  # a portal's page may show the time
        for url in dict.fromkeys([*proven, *spread]):
            if (marks := await marks_now(url)) and known.isdisjoint(marks):
                return
    raise LocalError(
        f"A captive portal or a filter, it seems: one page answered for {len(shared):,} unrelated "
        f"sites, such as {shared[0].url}, and none of them is recorded. Sign in to the network or "
        f"use another, then go on with --out {journal.folder} --resume."
    )


async def _marks_now(
    source: Source, workers: WorkerPool, settings: Settings, url: str
) -> list[str]:
    """Empty if the site gives no content."""
    from wtb_async.page.inspect import inspect_baseline

    await source.pacer.wait()
    try:
        with deadline(settings.timeout) as clock:
            response = await source.fetch(url, clock)
        page = await workers.call(inspect_baseline, response, timeout_s=PROTOCOL_TIMEOUT_S)
        digest = page.text_digest
    except CallError:
        return []
    except SessionError as error:
        if not (settings.rendered and error.code is Code.SCRIPT_SHELL):
            return []
        digest = sha256(response.body).hexdigest()
    return _page_marks(digest, url, without_credentials(response.url))


def _rewrite(journal: Journal, change: Callable[[Session], Session | None]) -> None:
    with replacing(journal.folder / SESSIONS_FILE) as stream:
        stream.writelines(map(encode_session, filter(None, map(change, journal.attempts()))))


def _has_page(session: Session) -> bool:
    return not session.failure or session.failure.side is Side.TOOL


def _marks(session: Session) -> list[str]:
    if not _has_page(session):
        return []
    digest = session.rendered_sha256 or session.text_digest or session.html_sha256
    return _page_marks(digest, session.url, session.final_url)


def _page_marks(digest: str | None, url: str, final_url: str | None) -> list[str]:
    """What tells a page: its text, and where it lies if that is on another site."""
    place = _led_away(url, final_url)
    return list(filter(None, [digest, place and "".join(urlsplit(place)[1:3])]))


def _led_away(url: str, final_url: str | None) -> str | None:
    is_away = final_url and final_url != url and _owner(final_url) != _owner(url)
    return final_url if is_away else None


def _owner(url: str) -> str:
    """`example` for both example.com and www.example.co.uk, which may well share a page."""
    domain = registered_domain(url)
    return domain if literal_address(domain) else domain.partition(".")[0]
