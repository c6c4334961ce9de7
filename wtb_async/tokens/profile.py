"""Trying each way to count, and choosing the best."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Literal

from msgspec import Struct

from wtb_async.errors import CounterMismatchError
from wtb_async.runtime.limits import cores
from wtb_async.tokens import CL100K
from wtb_async.tokens.counters import Counter, choose_counter
from wtb_async.tokens.profile_timing import Pass, Timed, Timing, time_processes, time_threads

Mode = Literal["threads", "processes"]
_MODES: tuple[Mode, ...] = ("threads", "processes")
_SIZE_BANDS = {
    "under 10 kB": (0, 10**4),
    "10 to 100 kB": (10**4, 10**5),
    "100 kB to 1 MB": (10**5, 10**6),
    "1 MB and over": (10**6, math.inf),
}
# More workers are recommended only if fewer fall below this share of the best speed.
_NEAR_BEST = 0.9
_SHORTEST_SOUND_PASS_S = 0.005


class Speed(Struct):
    mb_per_s: float
    tokens_per_s: int
    p50_ms: float
    p95_ms: float
    p99_ms: float


class Trial(Struct):
    counter: Counter
    mode: Mode
    workers: int
    start_ms: float  # starting the workers and loading the counter
    cold: Speed  # the first pass, with empty caches
    warm: Speed  # the same pages again


class SizeBand(Struct):
    """The pages of one size, on one thread."""

    counter: Counter
    size: str
    pages: int
    cold: Speed
    warm: Speed


class Recommendation(Struct):
    counter: Counter
    workers: int


class Profile(Struct, kw_only=True):
    """As `wtb-async profile --json` prints it."""

    format: int = 1
    cores: int
    pages: int
    size_bytes: int
    tokens: int
    trials: list[Trial]
    by_size: list[SizeBand]
    recommended: Recommendation
    notes: list[str]


async def measure_profile(
    pages: list[bytes], notes: list[str], max_workers: int, announce: Callable[[str], object]
) -> Profile:
    counters: list[Counter] = ["tiktoken"]
    if choose_counter("auto", CL100K, notes.append) == "native":
        counters.insert(0, "native")
    worker_counts = sorted({max_workers, *(2**n for n in range(max_workers.bit_length()))})

    timings: dict[tuple[Counter, Mode, int], Timing] = {}
    for counter, mode, workers in product(counters, _MODES, worker_counts):
        announce(f"Timing {counter}, {mode}: {workers}")
        time = time_threads if mode == "threads" else time_processes
        timings[counter, mode, workers] = await time(pages, counter, workers)
    if min(timing.cold.wall_s for timing in timings.values()) < _SHORTEST_SOUND_PASS_S:
        notes.append("There is too little text for steady figures. Give more pages.")

    trials = [
        Trial(*setup, round(timing.start_s * 1000, 1), _speed(timing.cold), _speed(timing.warm))
        for setup, timing in timings.items()
    ]
    return Profile(
        cores=cores(),
        pages=len(pages),
        size_bytes=sum(map(len, pages)),
        tokens=agreed_tokens(timings.values()),
        trials=trials,
        by_size=[band for c in counters for band in _by_size(c, timings[c, "threads", 1])],
        recommended=recommend(trials),
        notes=notes,
    )


def agreed_tokens(timings: Iterable[Timing]) -> int:
    passes = (each for timing in timings for each in (timing.cold, timing.warm))
    counts = {tuple(page.tokens for page in each.pages) for each in passes}
    if len(counts) > 1:
        raise CounterMismatchError(
            "The counters disagree on these pages. Use --counter tiktoken, and please report it."
        )
    return sum(counts.pop())


def recommend(trials: Iterable[Trial]) -> Recommendation:
    """Goes by threads and the cold pass, as real work counts each page once, on a thread."""
    threaded = [trial for trial in trials if trial.mode == "threads"]
    enough = _NEAR_BEST * max(trial.cold.mb_per_s for trial in threaded)
    choice = min(
        (trial for trial in threaded if trial.cold.mb_per_s >= enough),
        key=lambda trial: (trial.workers, -trial.cold.mb_per_s),
    )
    return Recommendation(choice.counter, choice.workers)


def _by_size(counter: Counter, timing: Timing) -> Iterator[SizeBand]:
    for size, (least, limit) in _SIZE_BANDS.items():
        cold, warm = (
            [page for page in each.pages if least <= page.size_bytes < limit]
            for each in (timing.cold, timing.warm)
        )
        if cold:
            yield SizeBand(counter, size, len(cold), _serial_speed(cold), _serial_speed(warm))


def _serial_speed(pages: list[Timed]) -> Speed:
    return _speed(Pass(sum(page.latency_s for page in pages), pages))


def _speed(timed: Pass) -> Speed:
    latencies_ms = sorted(round(page.latency_s * 1000, 3) for page in timed.pages)
    # By nearest rank, so that each is the time of a real page.
    percentiles = (latencies_ms[math.ceil(len(latencies_ms) * p / 100) - 1] for p in (50, 95, 99))
    return Speed(
        round(sum(page.size_bytes for page in timed.pages) / timed.wall_s / 1e6, 2),
        round(sum(page.tokens for page in timed.pages) / timed.wall_s),
        *percentiles,
    )
