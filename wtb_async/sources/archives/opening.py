"""Telling what a path holds, by its content, and indexing it. The pages stay on disk."""

import hashlib
import stat
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from w3lib.encoding import html_to_unicode

from wtb_async.errors import InputError
from wtb_async.runtime.tasks import stop_if_cancelled
from wtb_async.sources.archives.captures import Archive, Capture
from wtb_async.sources.archives.folder import SavedPages
from wtb_async.sources.archives.har import FindBody, har_captures
from wtb_async.sources.archives.mhtml import is_mhtml, mhtml_captures
from wtb_async.sources.archives.unpacking import Extent, Unpacker, UnusableError, file_extent
from wtb_async.sources.archives.wacz import WARC_ENDINGS, open_package
from wtb_async.sources.archives.warc import WarcIndex

MAX_ARCHIVE_BYTES = 64 << 30


def open_pages(path: Path, max_bytes: int, notify: Callable[[str], None]) -> Archive | SavedPages:
    try:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            return _Opener(notify).open([path], max_bytes)
        if not stat.S_ISDIR(mode):
            raise UnusableError("is neither a folder nor an ordinary file")
        folder = SavedPages(path, max_bytes, notify)
        if folder.pages:
            return folder
        return _Opener(notify).open(folder.archives, max_bytes, in_folder=True)
    except UnusableError as error:
        raise InputError(f"{path} {error}") from None
    except (EOFError, zlib.error):
        raise InputError(f"{path} is a damaged or cut gzip file") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}") from None


class _Opener:
    """Gathers the captures of one or more files into one archive."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._unpacker = Unpacker()
        self._warcs = WarcIndex(self._unpacker, notify)
        self._captures: list[Capture] = []
        self._page_urls: list[str] = []
        self._bodies: set[Path] = set()  # the files that lie beside a HAR

    def open(self, paths: list[Path], max_bytes: int, *, in_folder: bool = False) -> Archive:
        if sum(path.stat().st_size for path in paths) > MAX_ARCHIVE_BYTES:
            raise UnusableError(f"is too large: the limit is {MAX_ARCHIVE_BYTES:,} bytes")
        for path in paths:
            try:
                self._add(path)
            except UnusableError as error:
                where = f"has {path.name}, which " if in_folder else ""
                raise UnusableError(f"{where}{error}") from None
        sha256 = _sha256([*paths, *sorted(self._bodies)])
        captures = [*self._warcs.captures(), *self._captures]
        archive = Archive(captures, self._page_urls, sha256, max_bytes)
        if count := archive.unlisted_count:
            self._notify(f"HTML responses that its list of pages lacks are left out: {count:,}")
        return archive

    def _add(self, path: Path) -> None:
        extent = file_extent(path)
        start = html_to_unicode(None, extent.plain_head[:4096])[1].lstrip()
        if start.startswith("PK"):
            with open_package(path, self._unpacker) as package:
                for name in package.warcs:
                    self._warcs.add(package.extent(name), name)
                for har in package.hars:
                    self._add_har(package.extent(har), package.beside(har))
                self._page_urls += package.page_urls()
        elif start.startswith("WARC/") or (not start and path.name.endswith(WARC_ENDINGS)):
            self._warcs.add(extent)
        elif start.startswith("{"):
            self._add_har(extent, lambda name: self._body_in(path.parent, name))
        elif start.startswith("<"):
            raise UnusableError("is HTML or XML: --replay takes a page's folder, --sites a sitemap")
        elif is_mhtml(start):
            self._captures += mhtml_captures(extent, path.name)
        else:
            advice = "unpack any other archive first, and give a list of URLs to --sites"
            cause = f"is not a WARC, WACZ, HAR or MHTML file; {advice}"
            raise UnusableError(cause if extent.size_bytes else "is empty")

    def _add_har(self, extent: Extent, find_body: FindBody) -> None:
        self._captures += har_captures(extent, find_body, self._unpacker, self._notify)

    def _body_in(self, folder: Path, name: str) -> Extent | None:
        if not (name.isprintable() and (path := folder / name).is_file()):
            return None
        if not path.resolve().is_relative_to(folder.resolve()):
            raise UnusableError(f"names a file outside its folder: {name!r}")
        self._bodies.add(path)
        return file_extent(path)


def _sha256(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                stop_if_cancelled()
                digest.update(chunk)
    return digest.hexdigest()
