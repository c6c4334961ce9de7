"""An append-only file of JSON lines that survives being cut off in the middle of a line."""

import codecs
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
import orjson

from wtb_async.errors import InputError
from wtb_async.store.files import AppendOnlyFile

T = TypeVar("T")

_BLOCK_BYTES = 1 << 16


class Appender(AppendOnlyFile):
    def append(self, record: object) -> None:
        self.write(msgspec.json.encode(record) + b"\n")

    def _mend(self) -> None:
        start = self._file.seek(0, os.SEEK_END)
        tail = b""
        while start and b"\n" not in tail:
            size_bytes = min(start, _BLOCK_BYTES)
            start = self._file.seek(start - size_bytes)
            tail = self._file.read(size_bytes) + tail
        whole, newline, last = tail.rpartition(b"\n")
        if _is_torn(last.removeprefix(codecs.BOM_UTF8)):
            self._file.truncate(start + len(whole) + len(newline))
        elif last:
            self._file.write(b"\n")


def read_records(path: Path, kind: type[T]) -> Iterator[tuple[int, T]]:
    """Each record with its offset. A torn last line is left out; other damage is an error."""
    return read_lines(path, msgspec.json.Decoder(kind).decode)


def read_lines(path: Path, decode: Callable[[bytes], T]) -> Iterator[tuple[int, T]]:
    try:
        with path.open("rb") as stream:
            offset = stream.seek(3 if stream.read(3) == codecs.BOM_UTF8 else 0)
            for number, line in enumerate(stream, 1):
                try:
                    if not line.isspace():
                        yield offset, decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                    if line.endswith(b"\n") or not _is_torn(line):
                        raise InputError(f"{path}, line {number}, is damaged: {error}") from None
                offset += len(line)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None


def _is_torn(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return bool(line)
    return False
