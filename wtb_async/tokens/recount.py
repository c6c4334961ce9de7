"""Checking a sample of a run's native counts against tiktoken."""

import math
import os
import sys
from functools import partial

import anyio
from anyio.abc import TaskStatus

from wtb_async.errors import CounterMismatchError, LocalError, SessionError, WtbError
from wtb_async.runtime.worker_pool import CallError, WorkerPool
from wtb_async.tokens.counters import count_utf8

_FIRST_SAMPLE_BYTES = 256 * 1024
_LATER_SAMPLE_BYTES = 32 * 1024
_TIMEOUT_S = 120
_TRIES = 3

# A whole text with the count that the run got for it, or an excerpt that is yet to be counted.
_Sample = tuple[bytes, int | None]


class Recounter:
    """Samples the 1st, 2nd, 4th, 8th... text, so the cost hardly grows with the run.

    tiktoken holds the GIL while it loads. In a process of its own it loads once, and stalls
    neither the event loop nor a page's worker.
    """

    def __init__(self) -> None:
        self.recounted_texts = 0
        self._texts_seen = 0
        self._fault: WtbError | None = None
        # No function of this module, which would have the worker import asyncio.
        self._pool = WorkerPool(1, warm_up=partial(count_utf8, b"", "tiktoken"))
        if sys.platform != "win32":  # it takes the time that the sweep leaves idle
            self._pool.warm_ups.insert(0, partial(os.nice, 10))
        self._offers, self._samples = anyio.create_memory_object_stream[_Sample](math.inf)

    def offer(self, text: bytes, native_tokens: int) -> None:
        if not text:
            return
        self._texts_seen += 1
        if self._texts_seen.bit_count() != 1:
            return
        limit_bytes = _FIRST_SAMPLE_BYTES if self._texts_seen == 1 else _LATER_SAMPLE_BYTES
        if len(text) <= limit_bytes:
            self._offers.send_nowait((text, native_tokens))
        else:
            start = (len(text) - limit_bytes) // 2  # pages differ most in the middle
            self._offers.send_nowait((text[start : start + limit_bytes], None))

    def raise_if_faulty(self) -> None:
        if self._fault:
            raise self._fault

    def close(self) -> None:
        """Let `run` end once it has checked what is waiting."""
        self._offers.close()

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        async with self._samples, self._pool:
            await self._pool.start(1)  # loads while the first pages are fetched
            task_status.started()
            async for sample in self._samples:
                try:
                    await self._check(*sample)
                except WtbError as fault:
                    self._fault = self._fault or fault

    async def _check(self, text: bytes, native_tokens: int | None) -> None:
        if native_tokens is None:
            native_tokens = await anyio.to_thread.run_sync(count_utf8, text, "native")
        true_tokens = await self._ask_tiktoken(text)
        self.recounted_texts += 1
        if native_tokens != true_tokens:
            raise CounterMismatchError(
                f"The native counter found {native_tokens:,} tokens where tiktoken finds "
                f"{true_tokens:,}"
            )

    async def _ask_tiktoken(self, text: bytes) -> int:
        for _ in range(_TRIES):
            try:
                return await self._pool.call(count_utf8, text, "tiktoken", timeout_s=_TIMEOUT_S)
            except (CallError, LocalError, SessionError) as error:
                cause = str(error)
        raise LocalError(f"tiktoken could not check the native counter ({cause})")
