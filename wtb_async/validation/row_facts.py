"""What the rules need to know of a result's rows: one pass, and about 30 bytes kept a row."""

from array import array
from collections import Counter
from collections.abc import Iterable

from wtb_async.net.domains import registered_domain
from wtb_async.records.result import Row
from wtb_async.sources.categories import find_category
from wtb_async.sources.urls import quoted, url_key
from wtb_async.validation.outcome import Tally
from wtb_async.validation.places import locate

_PLACEHOLDERS = frozenset(("unknown", "none", "null", "na", "tbd", "todo", "unspecified", ""))
_DIGESTS_PER_BUCKET = 64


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
    def __init__(self, rows: Iterable[Row], row_count: int) -> None:
        self.attempted: Counter[str] = Counter()  # by category
        self.succeeded: Counter[str] = Counter()
        self.unexplained = Tally()
        self.not_public = Tally()
        self.repeated = Tally()
        self.nearly_repeated = Tally()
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
            self.not_public.add(f"{quoted(url)} ({objection})")
        self._domains.add(domain or url)
        key = url_key(url) if domain else url
        alike = self._loose_urls.again(key.partition("://")[2].removeprefix("www.").rstrip("/"))
        if self._urls.again(key):
            self.repeated.add(quoted(url))
        elif alike:
            self.nearly_repeated.add(quoted(url))
