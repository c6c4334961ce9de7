"""A WACZ: the ZIP of WARC files that browser-based crawlers save. Nothing is unpacked by name."""

import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from wtb_async.sources.archives.unpacking import (
    CHUNK_BYTES,
    Extent,
    Unpacker,
    UnusableError,
    file_extent,
)
from wtb_async.sources.archives.warc import WarcIndex
from wtb_async.sources.base import stop_if_cancelled
from wtb_async.sources.urls import quoted

WARC_ENDINGS = (".warc", ".warc.gz")
_MAX_MEMBERS = 100_000
_MAX_LINE_BYTES = 16 << 20  # a line of the page list may hold the page's whole text
_PAGE_LISTS = ("pages/pages.jsonl", "pages/extraPages.jsonl")
_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z][A-Za-z0-9+.-]*:|(?:^|[/\\])\.\.(?:[/\\]|$)")
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field


class _Resource(msgspec.Struct):
    path: str = ""


class _Package(msgspec.Struct):
    resources: list[_Resource] = []


class _Page(msgspec.Struct):
    url: str = ""


def index_wacz(path: Path, index: WarcIndex, unpacker: Unpacker) -> list[str]:
    """Adds its WARC files to `index`, and returns the URLs that it lists as pages."""
    try:
        with zipfile.ZipFile(path) as package:
            whole = file_extent(path)
            _check_members(package, whole.size_bytes)
            for member in _warcs(package):
                index.add(_extent(package, member, whole, unpacker), member.filename)
            return list(dict.fromkeys(_page_urls(package, unpacker)))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise UnusableError(f"is a damaged or cut WACZ or ZIP file: {error}") from None
    except RecursionError:
        raise UnusableError("holds JSON that is nested too deeply") from None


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
            listed = msgspec.json.decode(file.read(_MAX_LINE_BYTES), type=_Package)
        for name in (resource.path for resource in listed.resources):
            if _OUTSIDE.search(name):
                raise UnusableError(f"names a path outside itself: {quoted(name)}")
            if name.endswith(WARC_ENDINGS) and name not in package.NameToInfo:
                raise zipfile.BadZipFile(f"{quoted(name)} is missing")


def _warcs(package: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    warcs = [
        member
        for name, member in sorted(package.NameToInfo.items())
        if name.lower().endswith(WARC_ENDINGS) and not name.startswith("__MACOSX/")
    ]
    if not warcs:
        raise UnusableError("is a ZIP file with no WARC file in it; unpack it and give the folder")
    return warcs


def _extent(
    package: zipfile.ZipFile, member: zipfile.ZipInfo, whole: Extent, unpacker: Unpacker
) -> Extent:
    def chunks() -> Iterator[bytes]:
        with package.open(member) as file:
            while chunk := file.read(16 * CHUNK_BYTES):
                stop_if_cancelled()
                yield chunk

    if member.compress_type == zipfile.ZIP_DEFLATED:
        unpacker.earn(member.compress_size)
        unpacker.spend(member.file_size)  # zipfile gives no more than is declared
        return unpacker.store(chunks())
    for _ in chunks():
        pass  # reading checks its CRC
    lengths = _LOCAL_HEADER.unpack(whole.read_at(member.header_offset, _LOCAL_HEADER.size))
    start = member.header_offset + _LOCAL_HEADER.size + sum(lengths)
    return Extent(whole.read_at, start, member.compress_size)


def _page_urls(package: zipfile.ZipFile, unpacker: Unpacker) -> Iterator[str]:
    for member in filter(None, map(package.NameToInfo.get, _PAGE_LISTS)):
        unpacker.earn(member.compress_size)
        unpacker.spend(member.file_size)
        with package.open(member) as file:
            while line := file.readline(_MAX_LINE_BYTES):
                unpacker.count_record()
                if line.strip() and (url := msgspec.json.decode(line, type=_Page).url):
                    yield url.partition("#")[0]
