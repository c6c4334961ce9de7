"""Writing files so that a crash, a full disk or a second run loses nothing."""

import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from wtb_async.errors import InputError, LocalError

RUN_FILE = "run.json"
PLAN_FILE = "plan.ndjson"
SESSIONS_FILE = "sessions.ndjson"
EVIDENCE_FILE = "evidence.ndjson"
ARCHIVE_FILE = "pages.warc.gz"

_OPENING_BYTES = 4096


def cannot_write(path: Path, error: OSError) -> LocalError:
    return LocalError(f"Cannot write {path}: {error.strerror or error}")


def refuse_foreign(path: Path, sign: bytes | None = None) -> None:
    """Raises InputError unless we may write at `path`. Call it before any work is done.

    We may if nothing would be lost, or if the file is ours: `sign`, which every release wrote
    near the start of such a file, is there. A name alone proves nothing.
    """
    try:
        if not os.path.lexists(path):
            return
        if path.is_file():
            with path.open("rb") as stream:
                opening = stream.read(_OPENING_BYTES)
            if not opening or (sign and sign in opening):
                return
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None
    raise InputError(
        f"{path} is in the way: this command did not write it, and will not replace it. "
        "Move it, or choose another folder."
    )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file under another name, and rename it into place once it is whole."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


@contextmanager
def exclusive(folder: Path, lock_name: str = ".lock") -> Iterator[None]:
    """Create `folder` if need be and keep other runs out of it. A kill releases the lock."""
    import filelock

    refuse_foreign(folder / lock_name)  # taking the lock empties the file
    lock = filelock.FileLock(folder / lock_name, blocking=False, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another run is using {folder}") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a folder: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


class AppendOnlyFile(ABC):
    """The one writer of a file. Each record reaches the kernel before `write` returns."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._file = path.open("a+b", buffering=0)
            self._mend()
        except OSError as error:
            raise cannot_write(path, error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file, suppress(OSError):
            os.fsync(self._file.fileno())

    def write(self, record: bytes) -> None:
        rest = memoryview(record)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise cannot_write(self._path, error) from error

    @abstractmethod
    def _mend(self) -> None:
        """Drop what a kill or a full disk left of the last record."""
