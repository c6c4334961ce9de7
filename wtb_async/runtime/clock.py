"""Deadlines that count work and leave out waiting for our own queues."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from wtb_async.errors import SessionError
from wtb_async.records.failure import Code


class Clock:
    def __init__(self, scope: anyio.CancelScope) -> None:
        self._scope = scope
        self._started_s = anyio.current_time()

    @property
    def elapsed_ms(self) -> float:
        return round((anyio.current_time() - self._started_s) * 1000, 1)

    def charge(self, duration_s: float) -> None:
        """Add work that was timed elsewhere, under a deadline of its own."""
        self._started_s -= duration_s

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep the time spent in this block off the deadline."""
        paused_at_s, due_s = anyio.current_time(), self._scope.deadline
        started_s = self._started_s
        self._scope.deadline = math.inf
        try:
            yield
        finally:
            waited_s = anyio.current_time() - paused_at_s
            self._started_s = started_s + waited_s
            self._scope.deadline = due_s + waited_s


@contextmanager
def deadline(timeout_s: float) -> Iterator[Clock]:
    """Cancel the block, and fail its session, once it has worked for `timeout_s`."""
    with anyio.move_on_after(timeout_s) as scope:
        yield Clock(scope)
    if scope.cancelled_caught:
        raise timed_out(timeout_s)


def timed_out(timeout_s: float) -> SessionError:
    return SessionError(Code.TIMEOUT, f"Timed out after {timeout_s:g} s")
