"""What the benchmarks share: options, inputs, measuring a process tree, and printing."""

import argparse
import gzip
import os
import platform
import resource
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

import psutil

from wtb_async.records.session import Session
from wtb_async.store.journal import decode_session

T = TypeVar("T")

# -P: time the installed copy, also from inside a clone.
ENGINE = (sys.executable, "-P", "-m", "wtb_async")
_SAMPLE_INTERVAL_S = 0.1
# Finding a process's children reads the whole process table, so it is done less often.
_SAMPLES_PER_SCAN = 5
# tiktoken names a cached file by the SHA-1 of the address it came from.
_VOCABULARY_CACHE_NAME = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float  # summed RSS, so memory that processes share counts once for each
    main_cpu_s: float  # of the first process alone


def measure(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Usage:
    """Run a command to its end. If it fails, show what it printed and exit."""
    with tempfile.TemporaryFile() as output:
        cpu_before_s = _reaped_cpu_s()
        started_s = time.perf_counter()
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, **(env or {})},
        ) as process:
            sampler = _TreeSampler(process.pid)
            sampler.start()
            status = process.wait()
            wall_s = time.perf_counter() - started_s
            sampler.stop()
        if status:
            output.seek(0)
            printed = output.read()[-4000:].decode(errors="replace")
            sys.exit(f"{shlex.join(map(str, command))} exited with {status}:\n{printed}")
    # Both are lower bounds: the kernel's leaves out workers that nobody waited for, and the
    # samples leave out each process's last moments.
    cpu_s = max(_reaped_cpu_s() - cpu_before_s, sum(sampler.cpu_s_by_pid.values()))
    return Usage(wall_s, cpu_s, sampler.peak_bytes / 1e6, sampler.cpu_s_by_pid.get(process.pid, 0))


def _reaped_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class _TreeSampler(threading.Thread):
    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.peak_bytes = 0
        self.cpu_s_by_pid: dict[int, float] = {}
        self._root = psutil.Process(pid)
        self._finished = threading.Event()

    def run(self) -> None:
        tree = [self._root]
        while True:
            with suppress(psutil.Error):
                tree = [self._root, *self._root.children(recursive=True)]
            for _ in range(_SAMPLES_PER_SCAN):
                self._sample(tree)
                if self._finished.wait(_SAMPLE_INTERVAL_S):
                    return

    def _sample(self, tree: Iterable[psutil.Process]) -> None:
        rss_bytes = 0
        for process in tree:
            with suppress(psutil.Error):
                rss_bytes += process.memory_info().rss
                times = process.cpu_times()
                self.cpu_s_by_pid[process.pid] = times.user + times.system
        self.peak_bytes = max(self.peak_bytes, rss_bytes)

    def stop(self) -> None:
        self._finished.set()
        self.join()


def median_usage(runs: Iterable[Usage]) -> Usage:
    return Usage(*map(median, zip(*runs, strict=True)))


def alternating(items: Sequence[T], repeat: int) -> Iterator[T]:
    """The items forwards, then backwards, and so on, so that none always runs first."""
    for round_number in range(repeat):
        yield from reversed(items) if round_number % 2 else items


@contextmanager
def offline_tiktoken() -> Iterator[dict[str, str]]:
    """Yield the environment in which tiktoken finds the bundled vocabulary already cached."""
    packed = files("wtb_async").joinpath("tokens/cl100k_base.tiktoken.gz").read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _VOCABULARY_CACHE_NAME).write_bytes(gzip.decompress(packed))
        yield {"TIKTOKEN_CACHE_DIR": folder}


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_repeat_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repeat",
        type=positive_int,
        default=1,
        metavar="N",
        help="run N rounds in alternating order and give medians",
    )


def add_release_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--release",
        type=Path,
        metavar="PYTHON",
        help="also time the wtb-async that is installed for this interpreter",
    )


def add_pages_option(parser: argparse.ArgumentParser) -> None:
    data = os.environ.get("WTB_DATA")
    parser.add_argument(
        "--pages",
        type=Path,
        default=Path(data, "pages") if data else None,
        metavar="DIR",
        help="a folder of NAME.html.gz files (default: $WTB_DATA/pages)",
    )


def find_pages(folder: Path | None) -> dict[str, Path]:
    """The saved pages by name, in name order."""
    if folder is None:
        sys.exit("Give --pages DIR, or set WTB_DATA.")
    paths = sorted(folder.glob("*.html.gz"))
    if not paths:
        sys.exit(f"{folder} holds no *.html.gz files.")
    return {path.name.removesuffix(".html.gz"): path for path in paths}


def page_bytes(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())


def read_sessions(out: Path) -> Iterator[Session]:
    with (out / "sessions.ndjson").open("rb") as journal:
        yield from map(decode_session, journal)


def describe_outcome(sessions: Iterable[Session]) -> str:
    """How many sessions succeeded, and how many failed for each cause."""
    causes = Counter(f"{s.failure.side} {s.failure.code}" if s.failure else "" for s in sessions)
    successes = causes.pop("", 0)
    listed = ", ".join(f"{count} {cause}" for cause, count in sorted(causes.items()))
    return f"{successes} succeeded, {causes.total()} failed" + (f": {listed}." if listed else ".")


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def hardware_line() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    return (
        f"{processor}, {core_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table that is also aligned for a terminal, then the hardware."""
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for label, *figures in (header, rule, *body):
        cells = [label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(f"\n{hardware_line()}")
