"""What this machine offers, how to tell when it has run out, and the limit on sizes."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wtb_async.errors import LocalError, SessionError
from wtb_async.records.failure import Code

_CGROUPS = Path("/sys/fs/cgroup")
_MAX_DEFAULT_WORKERS = 16
_EXHAUSTED = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.ENOSPC, errno.EAGAIN}


def cores() -> int:
    """The cores that this process may use, within its container's CPU limit."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min(len(os.sched_getaffinity(0)), *_cpu_quotas(), sys.maxsize)


def worker_count(asked: int | None) -> int:
    return asked or min(cores(), _MAX_DEFAULT_WORKERS)


def _cpu_quotas() -> Iterator[int]:
    """In whole cores: those of our control group and its parents, in either version."""
    places = [(_CGROUPS / "cpu" / "cpu.cfs_quota_us", _CGROUPS / "cpu" / "cpu.cfs_period_us")]
    own = Path("/")
    with suppress(OSError):
        own /= Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    for files in [*places, *([_CGROUPS / f".{each}/cpu.max"] for each in (own, *own.parents))]:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                yield -(-quota // period)


@contextmanager
def taking_turns() -> Iterator[None]:
    """On full cores, a woken thread waits for its turn, and then does more in one go."""
    with ExitStack() as undo:
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


def allow_open_files(wanted: int) -> int:
    """Raise the open-file limit toward `wanted`, and return the limit in force."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    if soft < wanted:
        reachable = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (reachable, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def temporary_folder_is_full() -> bool:
    try:
        # tempfile.gettempdir() would pass over a full folder, which a tool does not.
        usage = shutil.disk_usage(os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp")
    except OSError:
        return False
    return usage.free < min(usage.total, 2**20)


def raise_if_exhausted(error: BaseException) -> None:
    """Turn a shortage of files, memory or processes into our own error."""
    if isinstance(error, OSError) and error.errno in _EXHAUSTED:
        raise LocalError(f"This machine ran short: {os.strerror(error.errno)}") from error


def check_size(size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise SessionError(Code.TOO_LARGE, f"Larger than the limit of {max_bytes:,} bytes")
