"""`pages.warc.gz` as a row of gzip members, one a record, which is what lets it survive a kill."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wtb_async.archive.records import info_record
from wtb_async.errors import InputError
from wtb_async.journal.files import AppendOnlyFile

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
