"""`pages.warc.gz`, which has one gzip member for each record, so that it survives a kill."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from string import punctuation
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

from warcio.archiveiterator import WARCIterator
from warcio.recordbuilder import RecordBuilder
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from wtb_async import __version__
from wtb_async.errors import InputError
from wtb_async.page.notices.signatures import vendors
from wtb_async.records.response import Response
from wtb_async.records.session import RENDERING, Session
from wtb_async.runtime.secrets import redact
from wtb_async.store.files import AppendOnlyFile

_FORMAT = 1
# Our extension fields. Their values are percent-encoded.
LISTED_URL = "WTB-URL"
FINAL_URL = "WTB-Final-URL"
INDEX = "WTB-Index"
CATEGORY = "WTB-Category"
GROUP = "WTB-Group"
TOOL = "WTB-Tool"

# What reading and judging a page need. Any other header may hold a cookie or a key.
_KEPT_HEADERS = {"content-type", "content-range"}
_COMPRESSION_LEVEL = 4  # a third of the default's time, for a tenth more bytes
_BLOCK_BYTES = 1 << 15
_PRINTABLE = f" {punctuation}"
_builder = RecordBuilder(warc_version="1.1")


class DamagedArchiveError(InputError):
    pass


def info_record() -> bytes:
    fields = {"software": f"wtb-async/{__version__}", "wtb-format": str(_FORMAT)}
    return _member(_builder.create_warcinfo_record("pages.warc.gz", fields))


def response_record(session: Session, response: Response) -> tuple[bytes, str]:
    """The record, and the digest that ties the session to it."""
    headers = [
        (name, quote(value, _PRINTABLE, errors="replace"))
        for name, value in _useful(response.headers)
    ]
    headers.append(("Content-Length", str(len(response.body))))
    captured_at = (response.captured_at or session.started_at).astimezone(UTC)
    fields = {
        FINAL_URL: quote(response.url, safe=":/?=&"),
        INDEX: str(session.index),
        CATEGORY: quote(session.category, safe=" &"),
        **({GROUP: quote(session.group)} if session.group else {}),
        "WARC-Date": f"{captured_at:%Y-%m-%dT%H:%M:%SZ}",
    }
    head = StatusAndHeaders(f"{response.http_status} ", headers, protocol="HTTP/1.1")
    return _record("response", session, response.body, fields, head)


def _useful(headers: Iterable[tuple[str, str]], *also: str) -> list[tuple[str, str]]:
    kept = _KEPT_HEADERS.union(also, *(vendor.headers for vendor in vendors()))
    return [(name, value) for name, value in headers if name.lower() in kept]


def output_record(session: Session, output: bytes) -> tuple[bytes, str]:
    fields = {TOOL: session.tool, "Content-Type": "text/plain; charset=utf-8"}
    return _record("conversion", session, output, fields, None)


def rendering_record(session: Session, html: bytes) -> tuple[bytes, str]:
    fields = {TOOL: RENDERING, "Content-Type": "text/html; charset=utf-8"}
    return _record("conversion", session, html, fields, None)


def _record(
    kind: str, session: Session, payload: bytes, fields: dict[str, str], head: Any
) -> tuple[bytes, str]:
    scheme, _, rest = session.url.partition(":")
    # WARC readers look for an HTTP head only after a scheme in lower case.
    uri = quote(f"{scheme.lower()}:{rest}", safe="%/:?#[]@!$&'()*+,;=")
    fields = {LISTED_URL: quote(session.url, safe=":/?=&"), **fields}
    record = _builder.create_warc_record(
        uri, kind, io.BytesIO(payload), len(payload), warc_headers_dict=fields, http_headers=head
    )
    return _member(record), hashlib.sha256(payload).hexdigest()


def _member(record: Any) -> bytes:
    WARCWriter(buffer := io.BytesIO(), gzip=False).write_record(record)
    return zlib.compress(buffer.getbuffer(), _COMPRESSION_LEVEL, wbits=31)


def whole_members(path: Path, start: int = 0) -> Iterator[tuple[int, int, bytes]]:
    """The start, end and content of each member. One that the file cuts short is left out."""
    with path.open("rb") as stream:
        stream.seek(start)
        while True:
            inflater, parts = zlib.decompressobj(wbits=31), []
            try:
                while not inflater.eof and (block := stream.read(_BLOCK_BYTES)):
                    parts.append(inflater.decompress(block))
            except zlib.error as error:
                message = f"{path} is damaged in the record at byte {start:,}: {error}"
                raise DamagedArchiveError(message) from None
            if not inflater.eof:
                return
            end = stream.seek(stream.tell() - len(inflater.unused_data))
            yield start, end, b"".join(parts)
            start = end


def copy_archive(path: Path, stream: BinaryIO) -> None:
    """Its whole records, less the headers that earlier releases kept and we have no use for."""
    with path.open("rb") as original:
        for start, end, content in whole_members(path):
            member, record = original.read(end - start), next(WARCIterator(io.BytesIO(content)))
            head = record.http_headers
            if head and (kept := _useful(head.headers, "content-length")) != head.headers:
                head.headers = kept
                record.rec_headers.remove_header("WARC-Block-Digest")
                record.length = None  # has the writer work out both anew
                member = _member(record)
            stream.write(member)


class ArchiveWriter(AppendOnlyFile):
    def _mend(self) -> None:
        size_bytes = max((end for _, end, _ in whole_members(self._path)), default=0)
        self._file.truncate(size_bytes)
        if not size_bytes:
            self.write(info_record())


@dataclass(frozen=True)
class Record:
    """An archived baseline, or a tool's output."""

    url: str  # as listed
    tool: str | None  # None for a baseline
    sha256: str
    payload: bytes
    response: Response | None


def read_archive(path: Path, url: str | None = None) -> Iterator[Record]:
    """Every baseline and output, or those of one listed URL."""
    return (each for _, each in _located(path) if url in (None, each.url))


class ArchiveIndex:
    """Where each record is. It holds no payloads. `offsets_by_url` are those of one `tool`."""

    def __init__(self, path: Path, tool: str | None = None) -> None:
        self._path = path
        self._offsets: dict[bytes, int] = {}
        self.offsets_by_url: dict[str, int] = {}
        for offset, each in _located(path) if path.exists() else ():
            self._offsets[_key(each.url, each.tool, each.sha256)] = offset
            if tool and each.tool == tool:
                self.offsets_by_url[each.url] = offset

    def offset_of(self, url: str, tool: str | None, sha256: str) -> int | None:
        return self._offsets.get(_key(url, tool, sha256))

    def read(self, offset: int) -> Record:
        return next(_located(self._path, offset))[1]


def is_ours(path: Path) -> bool:
    """Whether the file begins as a run's own archive does."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as records:
        return b"wtb-format: " in records.read(1024)
    return False


def _key(url: str, tool: str | None, sha256: str) -> bytes:
    return hashlib.sha256(f"{url} {tool or ''} {sha256}".encode()).digest()[:16]


def _located(path: Path, start: int = 0) -> Iterator[tuple[int, Record]]:
    for offset, _, record in whole_members(path, start):
        try:
            yield from ((offset, each) for each in _parse(record))
        except Exception as error:  # warcio's errors have no common root
            where = f"{path} is damaged in the record at byte {offset:,}"
            detail = " ".join(redact(str(error)).split())[:300]
            raise DamagedArchiveError(f"{where}: {detail}") from None


def _parse(records: bytes) -> Iterator[Record]:
    for record in WARCIterator(io.BytesIO(records), check_digests=True):
        payload = record.raw_stream.read()
        url = unquote(record.rec_headers.get_header(LISTED_URL, ""))
        if record.digest_checker.problems:
            raise ValueError(f"its own digest does not match the record of {url or 'the run'}")
        if not url:
            continue
        response = record.http_headers and Response(
            url=url,
            http_status=int(record.http_headers.get_statuscode()),
            headers=tuple(record.http_headers.headers),
            body=payload,
        )
        digest = hashlib.sha256(payload).hexdigest()
        yield Record(url, record.rec_headers.get_header(TOOL), digest, payload, response or None)
