"""A folder of saved pages, with their scripts and styles."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from wtb_async.errors import SessionError
from wtb_async.net.inflate import inflate
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.session import Category
from wtb_async.runtime.limits import check_size, raise_if_exhausted
from wtb_async.runtime.tasks import stop_if_cancelled
from wtb_async.sources.archives.captures import DAMAGED, host_of, key_of
from wtb_async.sources.archives.mhtml import MAX_MHTML_BYTES, mhtml_parts
from wtb_async.sources.archives.unpacking import UnusableError
from wtb_async.sources.archives.wacz import HAR_ENDINGS, WARC_ENDINGS
from wtb_async.sources.urls import SAVED_ORIGIN, quoted, saved_url
from wtb_async.store.files import PLAN_FILE, RUN_FILE

MAX_FILES = 2_000_000
MAX_DEPTH = 64

_MHTML = "multipart/related"
# Only these are served to a page's scripts. `mimetypes` would differ from machine to machine.
_TYPES = {
    **dict.fromkeys(("js", "mjs"), "text/javascript"),
    **dict.fromkeys(("txt", "md"), "text/plain"),
    **dict.fromkeys(("jpg", "jpeg"), "image/jpeg"),
    **{ending: f"image/{ending}" for ending in ("png", "gif", "webp", "avif")},
    **{ending: f"font/{ending}" for ending in ("woff", "woff2", "ttf", "otf")},
    **{ending: f"application/{ending}" for ending in ("json", "wasm", "xml")},
    "css": "text/css",
    "svg": "image/svg+xml",
}
# wget keeps a query in a file's name, and its own copy of a page as NAME.orig.
_PAGE = re.compile(r"\.(?:(x?)html?|(mht)(?:ml)?)(?:\.gz|\?.*(?<!\.orig))?$", re.IGNORECASE)
_HAR_BODY = re.compile(r"(?:^|/)[0-9a-f]{40}\.\w+$")  # Playwright names one by its SHA-1
_HTTRACK_INDEX = re.compile(rb"<!-- Mirror and index made by HTTrack")
_PAGE_START = re.compile(rb"<!doctype html|<html[\s>]", re.IGNORECASE)
# Chrome saves app.js as app.js.download, in the user's language.
_ENDING = re.compile(r"\.(?:(js)\.[^.]{7,}|(\w+)(?:\.gz)?(?:\?.*)?)$", re.IGNORECASE)
# Where a browser puts the frames, scripts and styles of NAME.html.
_COMPANION = re.compile(
    r"(.+)[_.-](?:files?|filer|Dateien|fichiers|ficheiros|fitxers|archivos|arquivos|bestanden"
    r"|pliki|soubory|tiedostot|elemei|dosyalar)"
)


class _File(NamedTuple):
    path: str
    size_bytes: int
    changed_ns: int


class SavedPages:
    """A file's address is its path in the folder, so it is the same wherever the folder is."""

    def __init__(self, root: Path, max_bytes: int, notify: Callable[[str], None]) -> None:
        self.pages: list[str] = []
        self.archives: list[Path] = []  # to be read if there are no pages
        self._root = root.resolve()
        self._max_bytes = max_bytes
        self._files: dict[str, _File] = {}  # of the kinds that we read
        self._misnamed: list[str] = []  # pages by their content, but not by their name
        self._targets: dict[str, str] = {}  # of links
        self._bundled: dict[str, str] = {}  # the MHTML file that holds each URL
        self._seen_count = self._frame_count = 0
        self._walk(str(self._root), "", in_companion=False)
        # A link to another page, such as index.html, would count that page twice.
        paths = {self._files[name].path for name in self.pages}
        self.pages = sorted(name for name in self.pages if self._targets.get(name) not in paths)
        self.archives.sort()
        # A mirror has a folder for each host.
        self.hosts = {name.partition("/")[0] for name in self._files if "/" in name}
        if any(path.name.lower().endswith(HAR_ENDINGS) for path in self.archives):
            self.pages = [name for name in self.pages if not _HAR_BODY.search(name)]
        self._tell_what_is_left_out(notify)
        self.sha256 = self._digest() if self.pages else ""

    def _tell_what_is_left_out(self, notify: Callable[[str], None]) -> None:
        if count := self._frame_count:
            notify(f"frames in a browser's NAME_files folders are left out: {count:,}")
        if names := self._misnamed:
            notify(
                f"files that look like pages but do not end in .html, as {quoted(min(names))}, "
                f"are left out: {len(names):,}. Save them as HTML, as `wget -E` does"
            )
        if self.pages and self.archives:
            notify("its saved pages are measured, and its WARC and HAR files are left out")
        elif not (self.pages or self.archives):
            raise UnusableError("holds no HTML pages (.html, .htm or .mhtml), WARC or HAR files")

    def _walk(self, folder: str, prefix: str, *, in_companion: bool) -> None:
        if prefix.count("/") > MAX_DEPTH:
            raise UnusableError(f"is nested more than {MAX_DEPTH} folders deep")
        stop_if_cancelled()
        with os.scandir(folder) as found:
            entries = [each for each in found if not each.name.startswith((".", "__MACOSX"))]
        self._seen_count += len(entries)
        if self._seen_count > MAX_FILES:
            raise UnusableError(f"is too large: it has more than {MAX_FILES:,} files")
        names = {entry.name for entry in entries}
        if {RUN_FILE, PLAN_FILE} <= names:  # a run's folder, whose report is no saved page
            if prefix:
                return
            entries = [entry for entry in entries if entry.name != "report.html"]
        stems = {_PAGE.sub("", name) for name in names if _PAGE.search(name)}
        for entry in entries:
            name = prefix + unicodedata.normalize("NFC", entry.name)
            is_archive = name.lower().endswith(WARC_ENDINGS + HAR_ENDINGS)
            is_folder = entry.is_dir()
            if not (is_folder or is_archive or _type_of(entry.name)):
                is_copy = in_companion or name.endswith(".orig")
                if not is_copy and _has_near_start(entry, _PAGE_START, 512):
                    self._misnamed.append(name)
                continue
            if entry.is_symlink():
                self._targets[name] = os.path.realpath(entry.path)
                if not Path(self._targets[name]).is_relative_to(self._root):
                    raise UnusableError(f"has a link that leads outside it: {quoted(name)}")
            if not is_folder:
                self._add(entry, name, is_archive=is_archive, in_companion=in_companion)
            elif not entry.is_symlink():  # its files are found under their own path
                companion = (match := _COMPANION.fullmatch(entry.name)) and match[1] in stems
                self._walk(entry.path, f"{name}/", in_companion=in_companion or bool(companion))

    def _add(
        self, entry: os.DirEntry[str], name: str, *, is_archive: bool, in_companion: bool
    ) -> None:
        facts = entry.stat()
        if not stat.S_ISREG(facts.st_mode):
            raise UnusableError(f"holds {quoted(name)}, which is not an ordinary file")
        if name in self._files:
            raise UnusableError(f"holds two files whose names both read {quoted(name)}")
        if is_archive:
            self.archives.append(Path(entry.path))
            return
        self._files[name] = _File(entry.path, facts.st_size, facts.st_mtime_ns)
        if _PAGE.search(entry.name):
            if in_companion:
                self._frame_count += 1
            elif entry.name != "index.html" or not _has_near_start(entry, _HTTRACK_INDEX, 8192):
                self.pages.append(name)

    def sites(self) -> Iterator[tuple[str, ...]]:
        return ((saved_url(name), Category.GENERAL) for name in self.pages)

    def read(self, url: str) -> Response:
        name = self._bundled.get(key_of(url)) or self._name_of(url)
        body = self._bytes_of(name)
        if _type_of(name) == _MHTML:
            return self._part_of(name, body, url)
        headers = (("Content-Type", _type_of(name) or "text/html"),)
        return Response(url=url, http_status=200, headers=headers, body=body, fetched_with="replay")

    def _part_of(self, name: str, bundle: bytes, url: str) -> Response:
        try:
            page, *others = mhtml_parts(bundle)
        except UnusableError as error:
            raise SessionError(Code.NOT_ARCHIVED, DAMAGED, f"{name} {error}") from None
        parts = {key_of(part.url): part for part in others if part.url.startswith("http")}
        self._bundled |= {key: name for key in parts if not key.startswith(SAVED_ORIGIN)}
        self.hosts.update(map(host_of, parts))
        found = parts.get(key_of(url), page)
        check_size(len(found.body), self._max_bytes)
        found.url = url
        return found

    def _limit_bytes(self, name: str) -> int:
        return MAX_MHTML_BYTES if _type_of(name) == _MHTML else self._max_bytes

    def _bytes_of(self, name: str) -> bytes:
        file, max_bytes = self._files[name], self._limit_bytes(name)
        check_size(file.size_bytes, max_bytes)
        try:
            with open(file.path, "rb", buffering=0) as stream:  # noqa: PTH123
                facts = os.fstat(stream.fileno())
                if (facts.st_size, facts.st_mtime_ns) != file[1:]:
                    raise SessionError(Code.NOT_ARCHIVED, "Changed since the run began", name)
                body = stream.readall()
        except OSError as error:
            raise_if_exhausted(error)
            raise SessionError(Code.NOT_ARCHIVED, "Cannot be read", error.strerror or "") from None
        return inflate(body, "gzip", max_bytes)[0]

    def _name_of(self, url: str) -> str:
        if url.startswith(SAVED_ORIGIN):
            target = url.removeprefix(SAVED_ORIGIN).partition("#")[0]
            for spelling in target, target.partition("?")[0]:
                name = unicodedata.normalize("NFC", unquote(spelling, errors="surrogateescape"))
                for ending in "", ".gz", "index.html", ".css", ".html":  # wget adds the last two
                    if name + ending in self._files:
                        return name + ending
        raise SessionError(Code.NOT_ARCHIVED, "Not in the folder", url)

    def _digest(self) -> str:
        """Of the pages, scripts and styles. Notes and pictures may change beside them."""
        digest = hashlib.sha256()
        for name, file in sorted(self._files.items()):
            if _PAGE.search(name) or _type_of(name) in ("text/javascript", "text/css"):
                stop_if_cancelled()
                # One that is too large fails unread.
                fits = file.size_bytes <= self._limit_bytes(name)
                body = Path(file.path).read_bytes() if fits else b""
                digest.update(f"{saved_url(name)} {file.size_bytes}\n".encode())
                digest.update(body)
        return digest.hexdigest()


def _has_near_start(entry: os.DirEntry[str], mark: re.Pattern[bytes], size_bytes: int) -> bool:
    if entry.is_file(follow_symlinks=False):
        with suppress(OSError), Path(entry.path).open("rb") as file:
            return mark.search(file.read(size_bytes)) is not None
    return False


def _type_of(path: str) -> str | None:
    name = path.rpartition("/")[2]
    if page := _PAGE.search(name):
        return _MHTML if page[2] else "application/xhtml+xml" if page[1] else "text/html"
    ending = _ENDING.search(name)
    return _TYPES.get((ending[1] or ending[2]).lower()) if ending else None
