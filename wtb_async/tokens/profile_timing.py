"""Timing two passes over the pages, in processes that have counted nothing before."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import NamedTuple

from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens.counters import Counter, count_utf8


class Timed(NamedTuple):
    size_bytes: int
    tokens: int
    latency_s: float


class Pass(NamedTuple):
    wall_s: float
    pages: list[Timed]


class Timing(NamedTuple):
    start_s: float
    cold: Pass
    warm: Pass


async def time_threads(pages: list[bytes], counter: Counter, workers: int) -> Timing:
    async with WorkerPool(1) as fresh_process:
        return await fresh_process.call(_time_threads_here, pages, counter, workers)


def _time_threads_here(pages: list[bytes], counter: Counter, workers: int) -> Timing:
    all_started = threading.Barrier(workers)

    def load(_: int) -> None:
        all_started.wait()  # so that no thread takes two turns
        count_utf8(b"", counter)

    def count(page: bytes) -> Timed:
        started_s = perf_counter()
        return Timed(len(page), count_utf8(page, counter), perf_counter() - started_s)

    def one_pass() -> Pass:
        started_s = perf_counter()
        timed = list(threads.map(count, pages))
        return Pass(perf_counter() - started_s, timed)

    started_s = perf_counter()
    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(load, range(workers)))
        return Timing(perf_counter() - started_s, one_pass(), one_pass())


async def time_processes(pages: list[bytes], counter: Counter, workers: int) -> Timing:
    """Latencies include sending each page to its process."""
    started_s = perf_counter()
    async with WorkerPool(workers, warm_up=partial(count_utf8, b"", counter)) as pool:
        await _pool_pass(pool, [b""] * workers, counter)
        start_s = perf_counter() - started_s
        cold = await _pool_pass(pool, pages, counter)
        return Timing(start_s, cold, await _pool_pass(pool, pages, counter))


async def _pool_pass(pool: WorkerPool, pages: list[bytes], counter: Counter) -> Pass:
    waiting = enumerate(pages)
    timed: dict[int, Timed] = {}

    async def work() -> None:
        for index, page in waiting:
            sent_s = perf_counter()
            tokens = await pool.call(count_utf8, page, counter)
            timed[index] = Timed(len(page), tokens, perf_counter() - sent_s)

    started_s = perf_counter()
    async with task_group() as tasks:
        for _ in range(pool.size):
            tasks.start_soon(work)
    return Pass(perf_counter() - started_s, [timed[index] for index in range(len(pages))])
