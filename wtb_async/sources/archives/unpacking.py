"""Reaching the bytes of an archive in place, or in a temporary file, within limits."""

import io
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from wtb_async.errors import InputError, LocalError
from wtb_async.runtime.tasks import stop_if_cancelled

GZIP_MAGIC = b"\x1f\x8b"
MAX_RECORDS = 5_000_000
MAX_EXPANSION = 100  # HTML packs to about a sixth
CHUNK_BYTES = 1 << 14
_FREE_BYTES = 256 << 20
_RECORD_BYTES = 4096  # reading a record takes about as long as unpacking this much


class UnusableError(Exception):
    """Why an archive is refused. The message follows the archive's name."""


@dataclass(frozen=True, slots=True)
class Extent:
    """A stretch of a file on disk."""

    read_at: Callable[[int, int], bytes]
    start: int
    size_bytes: int
    unpacked: bool = False

    def chunks(self, offset: int = 0) -> Iterator[bytes]:
        while chunk := self.read_at(
            self.start + offset, min(CHUNK_BYTES, self.size_bytes - offset)
        ):
            offset += len(chunk)
            yield chunk

    def pieces(self, offset: int = 0) -> Iterator[tuple[int | None, bytes]]:
        return _pieces(self.chunks(offset))

    @property
    def plain_head(self) -> bytes:
        return next(self.pieces(), (None, b""))[1]


def file_extent(path: Path) -> Extent:
    def read_at(offset: int, size_bytes: int) -> bytes:
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                file.seek(offset)
                return file.read(size_bytes)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}") from None

    return Extent(read_at, 0, path.stat().st_size)


class Unpacker:
    """Holds what had to be unpacked of one archive, and refuses one that swells out of measure."""

    def __init__(self) -> None:
        self._credit_bytes = _FREE_BYTES
        self._record_count = 0
        self._lock = threading.Lock()

    def spend(self, plain_bytes: int, packed_bytes: int = 0) -> None:
        self._credit_bytes += MAX_EXPANSION * packed_bytes - plain_bytes
        if self._credit_bytes < 0:
            raise UnusableError(f"is too large: it unpacks to over {MAX_EXPANSION} times its size")

    def count_record(self) -> None:
        self.spend(_RECORD_BYTES)
        self._record_count += 1
        if self._record_count > MAX_RECORDS:
            raise UnusableError(f"is too large: it has more than {MAX_RECORDS:,} records")

    def metered(self, extent: Extent) -> Iterator[tuple[int | None, bytes]]:
        """As `pieces`, from the start and within the limit."""

        def packed() -> Iterator[bytes]:
            for chunk in extent.chunks():
                stop_if_cancelled()
                self.spend(0, 0 if extent.unpacked else len(chunk))
                yield chunk

        for offset, piece in _pieces(packed()):
            self.spend(len(piece))
            yield offset, piece

    def store(self, chunks: Iterable[bytes]) -> Extent:
        start, size_bytes = self.file.seek(0, io.SEEK_END), 0
        for chunk in chunks:
            try:
                with self._lock:
                    self.file.seek(start + size_bytes)
                    size_bytes += self.file.write(chunk)
                    self.file.flush()
            except OSError as error:
                place = tempfile.gettempdir()
                raise LocalError(f"Cannot unpack into {place}: {error.strerror}") from None
        return Extent(self._read_at, start, size_bytes, unpacked=True)

    @cached_property
    def file(self) -> IO[bytes]:
        """It has no name, so that even a killed run leaves nothing behind."""
        file = tempfile.TemporaryFile(prefix="wtb-async-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _read_at(self, offset: int, size_bytes: int) -> bytes:
        with self._lock:
            self.file.seek(offset)
            return self.file.read(size_bytes)


def _pieces(chunks: Iterator[bytes]) -> Iterator[tuple[int | None, bytes]]:
    """The plain bytes of a file, gzipped or not, with the offset of any at which one can start.

    The gzip module does not tell where its members start. Raises EOFError and zlib.error.
    """
    packed, offset = next(chunks, b""), 0
    if not packed.startswith(GZIP_MAGIC):
        while packed:
            yield offset, packed
            packed, offset = next(chunks, b""), offset + len(packed)
    while packed:
        member = zlib.decompressobj(16 + zlib.MAX_WBITS)
        start: int | None = offset
        while not member.eof:
            if not (packed := packed or next(chunks, b"")):
                raise EOFError
            plain = member.decompress(packed, 1 << 20)
            rest = member.unused_data if member.eof else member.unconsumed_tail
            packed, offset = rest, offset + len(packed) - len(rest)
            if plain:
                yield start, plain
                start = None
        packed = packed or next(chunks, b"")


class PieceReader:
    """A stream over `pieces`, for warcio, whose own has no limits and reads past damage."""

    _MAX_HEAD_BYTES = 1 << 18

    def __init__(self, extent: Extent, pieces: Iterator[tuple[int | None, bytes]]) -> None:
        self._pieces = pieces
        self._gzipped = extent.read_at(extent.start, len(GZIP_MAGIC)) == GZIP_MAGIC
        self._piece = io.BytesIO()
        self._piece_offset: int | None = None
        self._piece_bytes = self._head_bytes = 0

    def at_record(self) -> bool:
        """Passes the blank lines after a record. False at the end."""
        self._head_bytes = 0
        while self._fill():
            if self._piece.read(1) not in b"\r\n":
                self._piece.seek(-1, io.SEEK_CUR)
                return True
            self._count_head(1)
        return False

    @property
    def offset(self) -> int | None:
        """Where in the file to start reading to get here, if that can be done."""
        if self._piece_offset is None or (self._gzipped and self._piece.tell()):
            return None
        return self._piece_offset + self._piece.tell()

    def tell(self) -> int:
        """warcio asks this only to measure a head."""
        return self._head_bytes

    def read(self, size_bytes: int) -> bytes:
        parts = []
        while size_bytes > 0 and self._fill():
            parts.append(self._piece.read(size_bytes))
            size_bytes -= len(parts[-1])
        return b"".join(parts)

    def readline(self, size_bytes: int = _MAX_HEAD_BYTES) -> bytes:
        line, size_bytes = b"", min(size_bytes, self._MAX_HEAD_BYTES)
        while not line.endswith(b"\n") and len(line) < size_bytes and self._fill():
            line += self._piece.readline(size_bytes - len(line))
        self._count_head(len(line))
        return line

    def _count_head(self, size_bytes: int) -> None:
        self._head_bytes += size_bytes
        if self._head_bytes >= self._MAX_HEAD_BYTES:
            raise ValueError(f"a record's headers are longer than {self._MAX_HEAD_BYTES:,} bytes")

    def _fill(self) -> bool:
        if self._piece.tell() >= self._piece_bytes:
            self._piece_offset, piece = next(self._pieces, (None, b""))
            self._piece, self._piece_bytes = io.BytesIO(piece), len(piece)
        return self._piece_bytes > 0
