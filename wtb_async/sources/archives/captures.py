"""An archive's captures of each URL, and the choice among them."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from wtb_async.errors import SessionError
from wtb_async.net.request import MAX_REDIRECTS, location
from wtb_async.net.urls import request_url
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.session import UNDATED, Category
from wtb_async.runtime.limits import check_size

CUT_SHORT = "Cut short in the archive"
DAMAGED = "Damaged in the archive"

_PAGE_TYPES = ("text/html", "application/xhtml")
_NOT_PAGES = ("/robots.txt", "/favicon.ico")  # crawlers ask for these, and get HTML errors
# A broken link to one of these gets an HTML error too.
_ASSET = re.compile(r"[^/]*//[^/]*/[^?]*\.(?:css|js|png|jpe?g|gif|svg|webp|ico|woff2?)(?:\?|$)")
_RANGE = re.compile(r"\s*bytes[ =]0-(\d{1,18})/(\d{1,18})\s*", re.IGNORECASE)


@dataclass(slots=True)
class Capture:
    """What is known of a response without its body, which `read` gets, given a limit in bytes."""

    url: str
    read: Callable[[int], Response]
    captured_at: datetime | None
    is_page: bool  # of a redirect: it was asked for as a page
    leads_to: str | None = None  # the key of a redirect's target
    empty: bool = False
    flaw: str | None = None  # why it cannot be measured
    # Only in our own archives, which keep each site's last response under its listed URL.
    listed_as: tuple[int, str, str] | None = None  # its place, category and group
    is_part: bool = False  # a browser asked for it for another page: as a frame, or by a script
    method: str = "GET"  # the reply to any other is only for a page's scripts
    read_sent: Callable[[], bytes] = bytes  # the request's body

    @property
    def whole(self) -> bool:
        return not (self.flaw or self.empty)


def capture_of(head: Response, read: Callable[[int], Response], *, empty: bool) -> Capture:
    """`head` is the response less its body."""
    url = head.url.partition("#")[0]
    if target := location(head):
        with suppress(ValueError):
            leads_to = str(request_url(target, request_url(url.encode())))
            # A redirect to the same URL only sets a cookie.
            circular = leads_to == key_of(url)
            asked = not url.endswith(_NOT_PAGES)
            return Capture(url, read, head.captured_at, asked, leads_to, empty=circular)
    kind = (head.header("content-type") or ("" if empty else "text/html")).lower()
    is_asset = url.endswith(_NOT_PAGES) or (head.http_status >= 400 and _ASSET.match(url))
    is_page = kind.startswith(_PAGE_TYPES) and not is_asset
    flaw = "Only a fragment is in the archive" if _is_partial(head) else None
    return Capture(url, read, head.captured_at, is_page, None, empty, flaw)


def _is_partial(head: Response) -> bool:
    span = _RANGE.fullmatch(head.header("content-range") or "")
    return head.http_status == 206 and not (span and int(span[1]) + 1 == int(span[2]))


def asks_for_page(headers: Iterable[tuple[str, str]], resource_type: str | None = None) -> bool:
    """False where a browser marked the request as one for a frame, or as a script's."""
    named = {name.lower(): value.lower() for name, value in headers}
    kinds = {named.get("sec-fetch-dest"), resource_type and resource_type.lower()}
    return kinds <= {"document", None, ""} and named.get("x-requested-with") != "xmlhttprequest"


def codings_of(head: Response) -> str:
    """Several Content-Encoding lines are one list."""
    return ",".join(value for name, value in head.headers if name.lower() == "content-encoding")


def date_of(text: str | None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat((text or "").strip().upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None


def key_of(url: str) -> str:
    with suppress(ValueError):
        return str(request_url(url.encode()))
    return url


def host_of(key: str) -> str:
    """With any port."""
    return key.partition("//")[2].partition("/")[0]


class Archive:
    """Of several captures of one URL, the latest whole one is used."""

    def __init__(
        self, captures: Iterable[Capture], page_urls: Iterable[str], sha256: str, max_bytes: int
    ) -> None:
        """`page_urls` is the archive's own list of pages, if it has one."""
        self.sha256 = sha256
        self._max_bytes = max_bytes
        self._captures: dict[str, list[Capture]] = {}
        self._replies: dict[tuple[str, str], list[Capture]] = {}
        for capture in captures:
            if capture.method == "GET":
                self._captures.setdefault(key_of(capture.url), []).append(capture)
            elif not (capture.flaw or capture.leads_to):
                self._replies.setdefault((capture.method, key_of(capture.url)), []).append(capture)
        for rivals in self._captures.values():
            # A site may answer a script's request for a page's URL with only a piece of the page.
            rivals.sort(key=lambda one: (not one.is_part, one.whole, one.captured_at or UNDATED))
            rivals.reverse()  # so that the later in the file wins a tie
        self.hosts = set(map(host_of, [*self._captures, *(key for _, key in self._replies)]))
        best = [rivals[0] for rivals in self._captures.values()]
        ours = sorted((each.listed_as, each.url) for each in best if each.listed_as)
        self.has_ours = bool(ours)
        found = {url: listed_as[1:] for listed_as, url in ours}
        # A page is named by where it ended: the redirects before it may be those of a login.
        for each in best:
            if each.is_page and not (each.is_part or each.leads_to):
                found.setdefault(each.url, ("", ""))
        self._sites = {self._ending(url): ("", "") for url in page_urls} or found
        self.unlisted_count = len(found.keys() - self._sites.keys())

    def sites(self) -> Iterator[tuple[str, ...]]:
        return (
            (url, category or Category.GENERAL, group)
            for url, (category, group) in self._sites.items()
        )

    def _ending(self, url: str) -> str:
        with suppress(SessionError):
            return self._last_hop(key_of(url))[0].url
        return url

    def read(self, url: str) -> Response:
        """Some cuts and all damage show only in the body, so an earlier capture may yet win."""
        outcomes: list[Response | SessionError] = []
        rivals = self._last_hop(key_of(url))
        for capture in rivals:
            stands_in = capture.whole and capture.is_part == rivals[0].is_part
            if outcomes and (capture.leads_to or not stands_in):
                continue
            try:
                if capture.flaw:
                    raise SessionError(Code.NOT_ARCHIVED, capture.flaw)
                response = capture.read(self._max_bytes)
                check_size(len(response.body), self._max_bytes)
                if response.body:
                    return response
                outcomes.append(response)
            except SessionError as error:
                if error.code is Code.TOO_LARGE:
                    raise
                outcomes.append(error)
        if isinstance(outcomes[0], SessionError):
            raise outcomes[0]
        return outcomes[0]

    def reply_to(self, method: str, url: str, sent: bytes) -> Response | None:
        """Where one URL was sent several bodies, only the reply to the same one will do."""
        by_body = {each.read_sent(): each for each in self._replies.get((method, key_of(url)), ())}
        capture = by_body.popitem()[1] if len(by_body) == 1 else by_body.get(sent)
        return capture.read(self._max_bytes) if capture else None

    def _last_hop(self, key: str) -> list[Capture]:
        for _ in range(MAX_REDIRECTS + 1):
            if (rivals := self._captures.get(key)) is None:
                raise SessionError(Code.NOT_ARCHIVED, "Not in the archive", key)
            if rivals[0].leads_to is None:
                return rivals
            key = rivals[0].leads_to
        raise SessionError(Code.REDIRECT, f"More than {MAX_REDIRECTS} redirects", key)
