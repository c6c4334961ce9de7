"""Frozen pages in place of the web: a folder of saved pages, or a WARC, WACZ or HAR file."""

import hashlib
import stat
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import anyio
from w3lib.encoding import html_to_unicode

from wtb_async.errors import InputError
from wtb_async.records.response import Response
from wtb_async.runtime.clock import Clock
from wtb_async.sources.archives.captures import Archive
from wtb_async.sources.archives.folder import Listing, SavedPages
from wtb_async.sources.archives.har import har_captures
from wtb_async.sources.archives.unpacking import (
    MAX_ARCHIVE_BYTES,
    Unpacker,
    UnusableError,
    file_extent,
    pieces,
)
from wtb_async.sources.archives.wacz import index_wacz
from wtb_async.sources.archives.warc import WarcIndex
from wtb_async.sources.base import Source, stop_if_cancelled
from wtb_async.sources.urls import is_url, quoted


class Replay(Source):
    def __init__(
        self, path: Path, pages: Archive | SavedPages, notify: Callable[[str], None]
    ) -> None:
        super().__init__()
        self.sha256 = pages.sha256
        self._path = path
        self._pages = pages
        self._notify = notify

    def sites(self) -> Iterator[tuple[str, str]]:
        found, unusable = False, []
        for url, category in self._pages.sites():
            if is_url(url):
                found = True
                yield url, category
            else:
                unusable.append(url)
        if unusable:
            example = quoted(unusable[0])
            self._notify(
                f"pages with an unusable URL, as {example}, are left out: {len(unusable):,}"
            )
        if not found:
            raise InputError(f"{self._path} holds no HTML pages")

    async def fetch(self, url: str, clock: Clock | None = None) -> Response:
        # A slow disk is no site's time-out, and must not lead to a check of the network.
        with clock.paused() if clock else nullcontext():
            return await anyio.to_thread.run_sync(self._pages.read, url)


def open_replay(path: Path, max_bytes: int, notify: Callable[[str], None]) -> Replay:
    """Indexes the pages, which stay on disk. A file's content decides its format."""

    def notify_of_path(message: str) -> None:
        notify(f"{path}: {message}")

    try:
        mode = path.stat().st_mode
        if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
            raise UnusableError("is neither a folder nor an ordinary file")
        opener = _open_folder if stat.S_ISDIR(mode) else _open_file
        return Replay(path, opener(path, max_bytes, notify_of_path), notify_of_path)
    except UnusableError as error:
        raise InputError(f"{path} {error}") from None
    except (EOFError, zlib.error):
        raise InputError(f"{path} is a damaged or cut gzip file") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}") from None


def _open_folder(path: Path, max_bytes: int, notify: Callable[[str], None]) -> Archive | SavedPages:
    listing = Listing(path)
    if listing.pages:
        return SavedPages(listing, max_bytes, notify)
    if not listing.warcs:
        cause = "holds no HTML pages (.html or .htm, gzipped or not) and no WARC file"
        raise UnusableError(
            f"{cause}; {listing.describe_misnamed()}" if listing.misnamed else cause
        )
    _check_size(listing.warcs)
    index = WarcIndex(Unpacker(), max_bytes, notify)
    for warc in listing.warcs:
        index.add(file_extent(warc), warc.name)
    return Archive(index.captures(), _sha256(listing.warcs))


def _open_file(path: Path, max_bytes: int, notify: Callable[[str], None]) -> Archive:
    _check_size([path])
    extent, unpacker = file_extent(path), Unpacker()
    index = WarcIndex(unpacker, max_bytes, notify)
    if extent.head.startswith(b"PK"):
        page_urls = index_wacz(path, index, unpacker)
        archive = Archive(index.captures(), _sha256([path]))
        if left_out := archive.keep_to(page_urls):
            notify(
                f"HTML responses that its list of pages does not name are left out: {left_out:,}"
            )
        return archive
    _, head = next(pieces(extent.chunks()), (None, b""))
    start = html_to_unicode(None, head[:1024])[1].lstrip()
    if start.startswith("{"):
        return Archive(har_captures(extent, head, unpacker, max_bytes), _sha256([path]))
    if start.startswith("<"):
        raise UnusableError("is HTML or XML: --replay takes a page's folder, --sites a sitemap")
    if not start.startswith("WARC/"):
        advice = "unpack any other archive first, and give a list of URLs to --sites"
        raise UnusableError(f"is not a WARC, WACZ or HAR file; {advice}" if head else "is empty")
    index.add(extent)
    return Archive(index.captures(), _sha256([path]))


def _check_size(paths: Sequence[Path]) -> None:
    if sum(path.stat().st_size for path in paths) > MAX_ARCHIVE_BYTES:
        raise UnusableError(f"is too large: the limit is {MAX_ARCHIVE_BYTES:,} bytes")


def _sha256(paths: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                stop_if_cancelled()
                digest.update(chunk)
    return digest.hexdigest()
