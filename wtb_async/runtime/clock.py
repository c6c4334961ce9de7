"""Deadlines that count work and leave out waiting for our own queues."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from time import monotonic
from typing import Any, Self

import anyio

from wtb_async.errors import SessionError
from wtb_async.records.failure import Code


@cache
def _scope_class() -> type[anyio.CancelScope]:
    """anyio would look its backend up again for each scope."""
    return type(anyio.CancelScope())


class Clock:
    """Cancels its block, and fails its session, once it has worked for `timeout_s`."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._scope = _scope_class()()
        self._pauses = 0
        self._worked_s = 0.0  # up to the last pause

    def __enter__(self) -> Self:
        self._scope.__enter__()
        self._resumed_s = monotonic()
        self._timer = asyncio.get_running_loop().call_later(self._timeout_s, self._check)
        return self

    def __exit__(self, *error: Any) -> None:
        self._timer.cancel()
        self._scope.__exit__(*error)
        if self._scope.cancelled_caught:
            raise timed_out(self._timeout_s)

    @property
    def elapsed_ms(self) -> float:
        return round(self._elapsed_s() * 10_000) / 10

    def charge(self, duration_s: float) -> None:
        """Add work that was timed elsewhere, under a deadline of its own."""
        self._worked_s += duration_s

    @contextmanager
    def paused(self) -> Iterator[Self]:
        """Keep the time spent in this block off the deadline."""
        self._worked_s, self._pauses = self._elapsed_s(), self._pauses + 1
        try:
            yield self
        finally:
            self._resumed_s, self._pauses = monotonic(), self._pauses - 1

    def _elapsed_s(self) -> float:
        return self._worked_s + (0 if self._pauses else monotonic() - self._resumed_s)

    def _check(self) -> None:
        """A pause leaves the timer alone, which is cheap, so it may go off early."""
        left_s = self._timeout_s - self._elapsed_s()
        if left_s <= 0 and not self._pauses:
            self._scope.cancel()
        else:
            self._timer = asyncio.get_running_loop().call_later(max(left_s, 0.005), self._check)


deadline = Clock


def timed_out(timeout_s: float) -> SessionError:
    return SessionError(Code.TIMEOUT, f"Timed out after {timeout_s:g} s")
