"""The parent's side of the reaper: tells it what to clean up if we die."""

import atexit
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_lock = threading.Lock()
_reaper: subprocess.Popen[bytes] | None = None
_holders = 0


@contextmanager
def reaper_running() -> Iterator[None]:
    """Keep one reaper alive for this block. Blocks nest; the last to end stops it."""
    global _reaper, _holders
    with _lock:
        if _reaper is None and sys.platform != "win32":
            _reaper = subprocess.Popen(
                [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _stop_reaper()


@contextmanager
def watched_group(group_id: int) -> Iterator[None]:
    """Have this process group killed if we die inside the block."""
    with reaper_running():
        _tell(b"+%d" % group_id)
        try:
            yield
        finally:
            _tell(b"-%d" % group_id)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder that goes away with the block, or with us."""
    with (
        reaper_running(),
        tempfile.TemporaryDirectory(prefix="wtb-async-", ignore_cleanup_errors=True) as folder,
    ):
        _tell(b"=" + os.fsencode(folder))
        yield Path(folder)


def _tell(line: bytes) -> None:
    if _reaper and _reaper.stdin:
        with suppress(BrokenPipeError):
            _reaper.stdin.write(line + b"\n")


@atexit.register
def _stop_reaper() -> None:
    global _reaper
    if _reaper:
        _reaper.communicate()
        _reaper = None
