"""Counting files and pipes of any size, a part at a time."""

import codecs
import os
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from typing import TypeVar, cast

from wtb_async.errors import InputError, WtbError
from wtb_async.tokens import CL100K
from wtb_async.tokens.counters import Counter, count_utf8, count_valid_utf8
from wtb_async.tokens.cuts import SEARCH_BYTES, find_cut

T = TypeVar("T")
R = TypeVar("R")

STDIN = "-"
MAX_UNCUT_BYTES = 256 * 2**20
_PART_BYTES = 256 * 1024


class FileCount:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tokens = 0
        self.is_utf8 = True
        self.has_byte_order_mark = False
        self.error: str | None = None  # if set, `tokens` means nothing


# A file's parts are followed by None.
_Part = tuple[FileCount, bytes | None]


def count_files(
    names: Iterable[str], counter: Counter, encoding: str = CL100K, workers: int = 1
) -> Iterator[FileCount]:
    """Each file's count, in order. `workers` threads share the parts of all the files."""
    count = partial(_count_part, counter, encoding)
    parts = _read_parts(names, may_cut=encoding == CL100K)
    for file, tokens in map(count, parts) if workers == 1 else in_threads(count, parts, workers):
        if tokens is None:
            yield file
        else:
            file.tokens += tokens


@contextmanager
def open_bytes(name: str) -> Iterator[BufferedIOBase]:
    """Standard input or a file, unpacked if its name ends in .gz. Failures are InputErrors."""
    try:
        if name == STDIN:
            if sys.stdin is None:
                raise InputError("Standard input is closed")
            yield cast(BufferedIOBase, sys.stdin.buffer)
        elif name.lower().endswith(".gz"):
            import gzip

            with gzip.open(name) as unpacked:
                yield unpacked
        else:
            with open(name, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
                yield file
    except (OSError, EOFError, zlib.error) as error:
        code = getattr(error, "errno", None)
        raise InputError(os.strerror(code) if code else f"Cannot unpack it: {error}") from None


def _read_parts(names: Iterable[str], *, may_cut: bool) -> Iterator[_Part]:
    buffer = memoryview(bytearray(_PART_BYTES))  # reused, as fresh memory is slow to fault in
    for name in names:
        file = FileCount(name)
        try:
            with open_bytes(name) as stream:
                for index, part in enumerate(_split(stream, buffer, may_cut=may_cut)):
                    file.has_byte_order_mark |= index == 0 and part.startswith(codecs.BOM_UTF8)
                    yield file, part
        except InputError as error:
            file.error = str(error)
        yield file, None


def _split(stream: BufferedIOBase, buffer: memoryview, *, may_cut: bool) -> Iterator[bytes]:
    held = bytearray()
    while (size := stream.readinto(buffer)) == len(buffer):
        point = find_cut(buffer, size - SEARCH_BYTES) if may_cut else None
        if point:
            yield b"".join((held, buffer[:point]))
            held.clear()
        held += buffer[point:]
        if len(held) > MAX_UNCUT_BYTES:
            raise InputError(f"Over {MAX_UNCUT_BYTES >> 20} MiB with no safe place to cut it")
    yield b"".join((held, buffer[:size]))


def _count_part(counter: Counter, encoding: str, part: _Part) -> tuple[FileCount, int | None]:
    file, data = part
    if data is None:
        return file, None
    try:
        try:
            return file, count_valid_utf8(data, counter, encoding)
        except UnicodeError:
            file.is_utf8 = False
            return file, count_utf8(data, counter, encoding)
    except WtbError as error:
        file.error = str(error)
        return file, 0


def in_threads(function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Like Executor.map, but reads only a few items ahead."""
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as threads:
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
