"""A ZIP of archives: a WACZ, or Playwright's HAR with its bodies. Nothing is unpacked by name."""

import posixpath
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec

from wtb_async.runtime.tasks import stop_if_cancelled
from wtb_async.sources.archives.unpacking import (
    CHUNK_BYTES,
    Extent,
    Unpacker,
    UnusableError,
    file_extent,
)
from wtb_async.sources.urls import quoted

WARC_ENDINGS = (".warc", ".warc.gz")
HAR_ENDINGS = (".har", ".har.gz")
_MAX_MEMBERS = 100_000
_MAX_LINE_BYTES = 16 << 20  # a line of the page list may hold the page's whole text
_PAGE_LISTS = ("pages/pages.jsonl", "pages/extraPages.jsonl")
_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z][A-Za-z0-9+.-]*:|(?:^|[/\\])\.\.(?:[/\\]|$)")
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field


class _Resource(msgspec.Struct):
    path: str = ""


class _Manifest(msgspec.Struct):
    resources: list[_Resource] = []


class _ListedPage(msgspec.Struct):
    url: str = ""


@contextmanager
def open_package(path: Path, unpacker: Unpacker) -> Iterator["Package"]:
    try:
        with zipfile.ZipFile(path) as members:
            yield Package(members, file_extent(path), unpacker)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise UnusableError(f"is a damaged or cut WACZ or ZIP file: {error}") from None
    except RecursionError:
        raise UnusableError("holds JSON that is nested too deeply") from None


class Package:
    def __init__(self, members: zipfile.ZipFile, whole: Extent, unpacker: Unpacker) -> None:
        _check_members(members, whole.size_bytes)
        self._zip = members
        self._whole = whole
        self._unpacker = unpacker
        names = sorted(name for name in members.NameToInfo if not name.startswith("__MACOSX/"))
        self.warcs = [name for name in names if name.lower().endswith(WARC_ENDINGS)]
        self.hars = [name for name in names if name.lower().endswith(HAR_ENDINGS)]
        if not (self.warcs or self.hars):
            raise UnusableError("is a ZIP with no WARC or HAR in it; unpack it and give the folder")

    def extent(self, name: str) -> Extent:
        def chunks() -> Iterator[bytes]:
            with self._zip.open(name) as file:
                while chunk := file.read(16 * CHUNK_BYTES):
                    stop_if_cancelled()
                    yield chunk

        member = self._zip.getinfo(name)
        if member.compress_type == zipfile.ZIP_DEFLATED:
            # zipfile gives no more than is declared.
            self._unpacker.spend(member.file_size, member.compress_size)
            return self._unpacker.store(chunks())
        for _ in chunks():
            pass  # reading checks its CRC
        header = self._whole.read_at(member.header_offset, _LOCAL_HEADER.size)
        start = member.header_offset + len(header) + sum(_LOCAL_HEADER.unpack(header))
        return Extent(self._whole.read_at, start, member.compress_size)

    def beside(self, har: str) -> Callable[[str], Extent | None]:
        @cache
        def find(name: str) -> Extent | None:
            name = posixpath.join(posixpath.dirname(har), name)
            return self.extent(name) if name in self._zip.NameToInfo else None

        return find

    def page_urls(self) -> Iterator[str]:
        """The URLs that a WACZ lists as its pages."""
        for member in filter(None, map(self._zip.NameToInfo.get, _PAGE_LISTS)):
            self._unpacker.spend(member.file_size, member.compress_size)
            with self._zip.open(member) as file:
                while line := file.readline(_MAX_LINE_BYTES):
                    self._unpacker.count_record()
                    if line.strip() and (url := msgspec.json.decode(line, type=_ListedPage).url):
                        yield url.partition("#")[0]


def _check_members(package: zipfile.ZipFile, size_bytes: int) -> None:
    members = package.infolist()
    if len(members) > _MAX_MEMBERS:
        raise UnusableError(f"is too large: it has more than {_MAX_MEMBERS:,} files")
    if sum(member.compress_size for member in members) > size_bytes:
        raise zipfile.BadZipFile("its files overlap")
    for member in members:
        name = quoted(member.filename)
        if _OUTSIDE.search(member.filename) or stat.S_ISLNK(member.external_attr >> 16):
            raise UnusableError(f"names a path outside itself, or a link: {name}")
        if member.filename.lower().endswith((".wacz", ".zip")):
            raise UnusableError(f"has another archive nested in it, {name}; unpack that first")
        if member.flag_bits & 1:
            raise UnusableError("is locked with a password")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnusableError(f"packs {name} by a method other than deflate; unpack it first")
    if "datapackage.json" in package.NameToInfo:
        with package.open("datapackage.json") as file:
            listed = msgspec.json.decode(file.read(_MAX_LINE_BYTES), type=_Manifest)
        for name in (resource.path for resource in listed.resources):
            if _OUTSIDE.search(name):
                raise UnusableError(f"names a path outside itself: {quoted(name)}")
            if name.endswith(WARC_ENDINGS) and name not in package.NameToInfo:
                raise zipfile.BadZipFile(f"{quoted(name)} is missing")
