"""`pages.warc.gz`, which has one gzip member for each record, so that it survives a kill."""

import hashlib
import io
import zlib
from collections.abc import Iterator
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


@dataclass(frozen=True)
class Member:
    start: int
    end: int
    record: bytes


def whole_members(path: Path) -> Iterator[Member]:
    """Each member whose checksum holds. One that the file's end cuts short is left out."""
    start = 0
    with path.open("rb") as stream:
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
            yield Member(start, end, b"".join(parts))
            start = end


def whole_size(path: Path) -> int:
    """The size of the archive, less a torn last record."""
    return max((member.end for member in whole_members(path)), default=0) if path.exists() else 0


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
    for member in whole_members(path):
        try:
            yield from (each for each in _parse(member.record) if url in (None, each.url))
        except Exception as error:  # warcio's errors have no common root
            where = f"{path} is damaged in the record at byte {member.start:,}"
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
