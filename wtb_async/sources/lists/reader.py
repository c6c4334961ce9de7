"""Getting a site list from a file or a URL, telling its format, and following a sitemap index."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import msgspec
from anyio.from_thread import BlockingPortal, start_blocking_portal

from wtb_async.errors import InputError, SessionError
from wtb_async.net.addresses import check_addresses
from wtb_async.net.domains import literal_address
from wtb_async.net.fetcher import Fetcher
from wtb_async.net.inflate import inflate
from wtb_async.net.pacing import Pacer
from wtb_async.net.urls import request_url
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.secrets import declare_literals
from wtb_async.runtime.tasks import stop_if_cancelled
from wtb_async.runtime.text_files import Decoded, decode_text, read_bytes
from wtb_async.sources.base import Source
from wtb_async.sources.lists import links, sitemap
from wtb_async.sources.lists.json_text import is_json, json_entries
from wtb_async.sources.lists.table import table_entries
from wtb_async.sources.tables import Entry, LineError, naming_the_line
from wtb_async.sources.urls import FileNameError, has_scheme, normalise_url, quoted, url_key

MAX_LIST_BYTES = 512 << 20
MAX_SITEMAPS = 1000
MAX_INDEX_DEPTH = 3
# Both top-level domains and the endings of files.
_EITHER_ENDINGS = (".md", ".py", ".sh", ".zip", ".pl", ".rs")
_FENCED = re.compile(r"(\s*+)```\w*(\n.*\n)```\s*", re.DOTALL)  # as copied from a chat

Part = tuple[str, Iterable[Entry]]  # one document's name, and its rows


class ListReader:
    """Reads one list. It opens no connection unless the list is a URL or names a sitemap."""

    def __init__(
        self, settings: Settings, source: Source | None, notify: Callable[[str], None]
    ) -> None:
        self._settings = msgspec.structs.replace(settings, max_bytes=sitemap.MAX_SITEMAP_BYTES)
        self._frozen = source if source and not source.live else None
        self._pacer = Pacer(settings.rate)
        self._notify = notify
        self._resources = ExitStack()
        self._sitemaps: set[str] = set()
        self._read_bytes = 0

    def parts(self, place: str) -> Generator[Part, None, None]:
        if has_scheme(place):
            declare_literals(place)  # its query may hold a key
            try:
                self._sitemaps.add(url_key(normalise_url(place)))
            except ValueError as error:
                raise InputError(str(error)) from None
        elif Path(place).is_dir():
            raise InputError(f"{place} is a directory; give saved pages to `run --replay`")
        with self._resources:
            yield from self._parts(place, depth=0)

    def _parts(self, place: str, depth: int) -> Iterator[Part]:
        with naming_the_line(place):
            is_index, entries = self._entries(place)
            if has_scheme(place):
                entries = self._guarded(entries, place)
            else:
                entries = _without_local_files(entries, Path(place).parent)
            children = list(self._new_sitemaps(entries, depth)) if is_index else []
        if not is_index:
            yield place, entries
        for url in children:
            yield from self._parts(url, depth + 1)

    def _entries(self, place: str) -> tuple[bool, Iterable[Entry]]:
        """Whether the document is an index of sitemaps, and its rows."""

        def notify(message: str) -> None:
            self._notify(f"{place}: {message}")

        (text, guessed_encoding), url = self._read(place)
        if fenced := _FENCED.fullmatch(text):
            text = fenced[1] + fenced[2]
        is_index = False
        entries: Iterable[Entry]
        if links.is_html_list(text):
            if url:
                raise InputError(f"{place} is an HTML page, not a sitemap or a site list")
            entries = links.bookmark_entries(text, notify)
        elif sitemap.is_markup(text):
            is_index, entries = sitemap.read_sitemap(text, url, notify)
        elif is_json(text):
            entries = json_entries(text, notify)
        elif links.is_markdown(text):
            entries = links.markdown_entries(text, url, notify)
        else:
            entries = table_entries(text, notify)
        return is_index, _ascii_only(entries, guessed_encoding) if guessed_encoding else entries

    def _new_sitemaps(self, entries: Iterable[Entry], depth: int) -> Iterator[str]:
        for line, url, *_ in entries:
            if not url.lower().startswith(("http://", "https://")):
                raise LineError(line, f"an index may name only http and https URLs: {quoted(url)}")
            try:
                key = url_key(normalise_url(url))
            except ValueError as error:
                raise LineError(line, str(error)) from None
            if key in self._sitemaps:
                continue
            if depth >= MAX_INDEX_DEPTH:
                raise LineError(line, f"sitemap indexes are nested over {MAX_INDEX_DEPTH} deep")
            if len(self._sitemaps) >= MAX_SITEMAPS:
                advice = "give one of them instead"
                raise LineError(line, f"there are more than {MAX_SITEMAPS:,} sitemaps; {advice}")
            self._sitemaps.add(key)
            yield url

    def _read(self, place: str) -> tuple[Decoded, str]:
        """Its text, and the URL that it came from, if any."""
        try:
            if has_scheme(place):
                response = self._download(place)
                data, url = response.body, response.url
            else:
                data, url = read_bytes(Path(place), MAX_LIST_BYTES), ""
            data, _ = inflate(data, "gzip", sitemap.MAX_SITEMAP_BYTES)
        except SessionError as error:
            raise InputError(f"Cannot read {place}: {error}") from None
        self._read_bytes += len(data)
        if self._read_bytes > MAX_LIST_BYTES:
            raise InputError(f"The sitemaps up to {place} hold over {MAX_LIST_BYTES:,} bytes")
        return decode_text(data, place), url

    @cached_property
    def _portal(self) -> BlockingPortal:
        """Lists are read outside any event loop, so it has one of its own."""
        if not self._frozen:
            self._fetcher = self._resources.enter_context(Fetcher(self._settings, self._pacer))
        return self._resources.enter_context(start_blocking_portal())

    def _download(self, url: str) -> Response:
        """Through the guards that a baseline goes through. Raises SessionError."""
        reply = self._portal.start_task_soon(self._fetch, url)
        try:
            while not wait([reply], timeout=0.1).done:
                stop_if_cancelled()
        finally:
            reply.cancel()
        response = reply.result()
        if response.http_status != 200:
            raise SessionError(Code.HTTP_STATUS, f"HTTP {response.http_status}")
        return response

    async def _fetch(self, url: str) -> Response:
        await self._pacer.wait()
        with deadline(self._settings.timeout) as clock:
            return await (self._frozen or self._fetcher).fetch(url, clock)

    def _guarded(self, entries: Iterable[Entry], list_url: str) -> Iterator[Entry]:
        """A fetch trusts a private address that is spelt out, but these the user did not write."""
        trusted = self._settings.allow_private or self._frozen
        list_host = _host(list_url)
        for entry in entries:
            if not trusted and (address := literal_address(host := _host(entry[1]))) is not None:
                try:
                    check_addresses(host, [address], list_host)
                except SessionError as error:
                    cause = f"{quoted(entry[1])} is a private address: {error.detail}"
                    raise LineError(entry[0], cause) from None
            yield entry


def _host(url: str) -> str:
    """As a fetch would take it. An unusable URL has none, and is refused later."""
    with suppress(ValueError):
        return request_url(normalise_url(url).encode()).raw_host or ""
    return ""


def _ascii_only(entries: Iterable[Entry], encoding: str) -> Iterator[Entry]:
    for entry in entries:
        if not entry[1].strip().isascii():
            cause = f"the file is not UTF-8, so the letters in {quoted(entry[1])} are only a guess"
            raise LineError(entry[0], f"{cause} ({encoding}); save it as UTF-8")
        yield entry


def _without_local_files(entries: Iterable[Entry], folder: Path) -> Iterator[Entry]:
    """`notes.md` could be a site in Moldova, unless there is such a file, or all are like it."""
    count = documents = line = 0
    for count, entry in enumerate(entries, 1):  # noqa: B007
        line, name, *_ = entry
        doubtful = name.endswith(_EITHER_ENDINGS) and "/" not in name and len(name) < 64
        if doubtful and ((folder / name).is_file() or Path(name).is_file()):
            raise LineError(line, str(FileNameError(name)))
        documents += doubtful and name.endswith((".md", ".py"))
        yield entry
    if documents == count > 1:
        advice = "if they are sites, write https:// before them"
        raise LineError(line, f"every entry looks like a file name, as {quoted(name)}; {advice}")
