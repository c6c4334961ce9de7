"""What the rules need to know of a result: its rows, and the run that made it."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from wtb_async.net.domains import is_public, literal_address, registered_domain
from wtb_async.records.result import Row
from wtb_async.records.run import Tool
from wtb_async.records.session import Session
from wtb_async.reports.method import is_replayed
from wtb_async.reports.result_file import result_head, to_row
from wtb_async.sources.categories import find_category
from wtb_async.sources.urls import normalise_url, quoted, url_key
from wtb_async.store.journal import Journal
from wtb_async.validation.findings import Examples

_ORIGIN = re.compile(r"https?://[^/?#]*", re.IGNORECASE)
# Reserved by RFC 2606, 6762, 7686, 8375 and 9476 or by ICANN, or private by custom.
_PRIVATE_ENDINGS = (
    *(".test", ".example", ".invalid", ".local", ".onion", ".arpa", ".alt", ".internal"),
    *(".lan", ".home", ".corp", ".intranet", ".private", ".localdomain"),
)
_PLACEHOLDERS = frozenset(("unknown", "none", "null", "na", "tbd", "todo", "unspecified", ""))
_DIGESTS_PER_BUCKET = 64


class Destination(NamedTuple):
    """What a URL's spelling alone says about where it leads."""

    origin: str  # empty when the URL is not usable
    objection: str | None = None  # why it cannot be public


def locate(url: str) -> Destination:
    origin = _ORIGIN.match(url)
    if origin is None:
        return Destination("", "not an http or https URL")
    try:
        normalise_url(url)
        return _locate_origin(origin[0])
    except ValueError:
        return Destination("", "holds a login" if "@" in origin[0] else "not a usable URL")


@lru_cache(maxsize=1024)
def _locate_origin(origin: str) -> Destination:
    host = urlsplit(origin).hostname or ""
    if not host.isascii():
        host = host.encode("idna").decode()
        origin = f"https://{host}"
    host = host.rstrip(".")
    if (address := literal_address(host)) is not None:
        return Destination(origin, None if is_public(address) else "a private address")
    nameless = "." not in host or host.rpartition(".")[2].isdigit()
    private = nameless or host.endswith(_PRIVATE_ENDINGS)
    return Destination(origin, "a private or reserved name" if private else None)


def is_stated(text: str | None) -> bool:
    """False for a blank, and for a word such as "unknown" that stands in for one."""
    return "".join(filter(str.isalnum, text or "")).casefold() not in _PLACEHOLDERS


class _Seen:
    """A set of texts that keeps an 8-byte digest of each."""

    def __init__(self, expected: int) -> None:
        self._buckets = [bytearray() for _ in range(expected // _DIGESTS_PER_BUCKET + 1)]

    def again(self, text: str) -> bool:
        """Add a text, and say whether it was there already."""
        number = hash(text)
        bucket = self._buckets[number % len(self._buckets)]
        digest = number.to_bytes(8, signed=True)
        if digest in bucket:
            return True
        bucket += digest
        return False


class _Majority:
    """Finds the text that is more than half of those added (the Boyer-Moore vote)."""

    def __init__(self) -> None:
        self._digests = array("q")
        self._candidate, self._lead = "", 0

    def add(self, text: str) -> None:
        self._digests.append(hash(text))
        if not self._lead:
            self._candidate = text
        self._lead += 1 if text == self._candidate else -1

    def winner(self) -> tuple[str, int] | None:
        count = self._digests.count(hash(self._candidate))
        return (self._candidate, count) if count * 2 > len(self._digests) else None


class RowFacts:
    """Gathered in one pass over a result's rows, keeping about 30 bytes a row."""

    def __init__(self, rows: Iterable[Row], row_count: int) -> None:
        self.attempted: Counter[str] = Counter()  # by category
        self.succeeded: Counter[str] = Counter()
        self.unexplained = Examples()
        self.not_public = Examples()
        self.repeated = Examples()
        self.nearly_repeated = Examples()
        self._urls, self._loose_urls = _Seen(row_count), _Seen(row_count)
        self._domains = _Majority()
        for row in rows:
            self._note_result(row)
            self._note_url(row.url)
        self.main_domain = self._domains.winner()

    def _note_result(self, row: Row) -> None:
        # Another spelling of a category must not get it round the cap.
        category = find_category(row.category) or row.category
        self.attempted[category] += 1
        if row.status == "success":
            self.succeeded[category] += 1
        elif not is_stated(row.failure_reason):
            self.unexplained.add(quoted(row.url))

    def _note_url(self, url: str) -> None:
        origin, objection = locate(url)
        domain = origin and registered_domain(origin)
        if objection:
            self.not_public.add(lambda: f"{quoted(url)} ({objection})")
        self._domains.add(domain or url)
        key = url_key(url) if domain else url
        alike = self._loose_urls.again(key.partition("://")[2].removeprefix("www.").rstrip("/"))
        if self._urls.again(key):
            self.repeated.add(quoted(url))
        elif alike:
            self.nearly_repeated.add(quoted(url))


class RunFacts:
    """Filled in as `rows` is read, so that one pass over the journal serves every rule."""

    def __init__(self, journal: Journal, tool: Tool) -> None:
        self.journal = journal
        self.tool = tool
        self.done = journal.done(tool.key)
        self.oldest: datetime | None = None  # when a page was fetched from its site
        self.newest: datetime | None = None
        self.last_started_at: datetime | None = None
        self.replayed = is_replayed(journal.run)
        self.undated = 0  # replayed pages with no capture date
        self.led_private = Examples()
        self.unplanned: list[Session] = []  # those that are not of the plan's site
        self.dropped = Examples()  # planned sites that something else has replaced or removed

    def rows(self) -> Iterator[Row]:
        """The rows that the result file should have. Read it once."""
        plan = self.journal.sites()
        for session in self.journal.sessions(self.tool.key):
            site = next((site for index, site in plan if index == session.index), None)
            if site is None or (site.url, site.category) != (session.url, session.category):
                self.unplanned.append(session)
                self.dropped.add(f"{quoted((site or session).url)} (altered in the journal)")
            self._note_date(session)
            moved = session.final_url if session.final_url != session.url else None
            if moved and self.journal.run.settings.allow_private and locate(moved).objection:
                self.led_private.add(f"{quoted(session.url)} (leads to {quoted(moved)})")
            yield to_row(session)

    def _note_date(self, session: Session) -> None:
        self.replayed |= session.fetched_with == "replay"
        if self.replayed and session.captured_at is None and session.failure is None:
            self.undated += 1
        started_at, fetched_at = session.started_at, session.fetched_at
        self.oldest = min(self.oldest or fetched_at, fetched_at)
        self.newest = max(self.newest or fetched_at, fetched_at)
        self.last_started_at = max(self.last_started_at or started_at, started_at)


class Facts(NamedTuple):
    """Everything that the rules judge one result by."""

    sections: Mapping[str, Any]  # the result's top-level keys that have the right shape
    rows: RowFacts | None  # None when `results` does not
    run: RunFacts | None  # None without a journal
    as_of: datetime
    tokenizer_justification: str | None = None


def journal_facts(
    journal: Journal, tool: Tool, as_of: datetime, tokenizer_justification: str | None = None
) -> Facts:
    """The facts of the result file that the journal gives."""
    run = RunFacts(journal, tool)
    rows = RowFacts(run.rows(), run.done)
    return Facts(result_head(journal.run, tool), rows, run, as_of, tokenizer_justification)
