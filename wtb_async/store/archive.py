"""`pages.warc.gz`, which has one gzip member for each record, so that it survives a kill."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from warcio.archiveiterator import WARCIterator

from wtb_async.errors import InputError
from wtb_async.records.response import Response
from wtb_async.store.archive_records import LISTED_URL, TOOL, info_record
from wtb_async.store.files import AppendOnlyFile

_BLOCK_BYTES = 1 << 15


class DamagedArchiveError(InputError):
    pass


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


def whole_size(path: Path) -> int:
    """The size of the archive, less a torn last record."""
    return max((end for _, end, _ in whole_members(path)), default=0) if path.exists() else 0


class ArchiveWriter(AppendOnlyFile):
    def _mend(self) -> None:
        self._file.truncate(size_bytes := whole_size(self._path))
        if not size_bytes:
            self.write(info_record())


@dataclass(frozen=True)
class Evidence:
    """An archived baseline, or a tool's output."""

    url: str  # as listed
    tool: str | None  # None for a baseline
    sha256: str
    payload: bytes
    response: Response | None


def read_evidence(path: Path, url: str | None = None) -> Iterator[Evidence]:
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

    def read(self, offset: int) -> Evidence:
        return next(_located(self._path, offset))[1]


def is_ours(path: Path) -> bool:
    """Whether the file begins as a run's own archive does."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as records:
        return b"wtb-format: " in records.read(1024)
    return False


def _key(url: str, tool: str | None, sha256: str) -> bytes:
    return hashlib.sha256(f"{url} {tool or ''} {sha256}".encode()).digest()[:16]


def _located(path: Path, start: int = 0) -> Iterator[tuple[int, Evidence]]:
    for offset, _, record in whole_members(path, start):
        try:
            yield from ((offset, each) for each in _parse(record))
        except Exception as error:  # warcio's errors have no common root
            where = f"{path} is damaged in the record at byte {offset:,}"
            raise DamagedArchiveError(f"{where}: {' '.join(str(error).split())[:300]}") from None


def _parse(records: bytes) -> Iterator[Evidence]:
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
        yield Evidence(url, record.rec_headers.get_header(TOOL), digest, payload, response or None)
