"""Spacing calls out in time, and repeating those that a vendor's API turns away."""

import math
from collections.abc import Awaitable, Callable
from itertools import count
from time import monotonic
from typing import TypeVar

import anyio

from wtb_async.errors import AccountError, VendorBusyError, VendorFaultError

T = TypeVar("T")

# How long a vendor's API is waited for.
PAUSES_S: tuple[float, ...] = (1, 2, 4, 8, 16)
MAX_RETRY_AFTER_S = 120
# While other calls get through, a busy API is not given up on, up to this many calls a page.
_MAX_CALLS = 30


class Pacer:
    """Lets callers through evenly, first come first served. With no rate, only `hold` delays."""

    def __init__(self, rate_per_s: float | None) -> None:
        self._interval_s = 1 / rate_per_s if rate_per_s else 0.0
        self._next_s = 0.0
        self._turn = anyio.Lock(fast_acquire=True)

    async def wait(self) -> None:
        if not (self._interval_s or self._next_s):
            return
        async with self._turn:
            arrived_s = monotonic()
            while (early_s := self._next_s - monotonic()) > 0:
                await anyio.sleep(early_s)
            # Timers fire late by up to a few milliseconds, which must not lower a high rate.
            due_s = max(self._next_s, arrived_s - min(self._interval_s, 0.002))
            self._next_s = max(due_s, monotonic() - 0.005) + self._interval_s

    def hold(self, duration_s: float) -> None:
        """Let nobody through for this long."""
        self._next_s = max(self._next_s, monotonic() + duration_s)


class Retrier:
    """Paces the calls to one API, and waits out its refusals, boundedly."""

    def __init__(self, rate_per_s: float | None = None) -> None:
        self._pacer = Pacer(rate_per_s)
        self._served_from_s = -math.inf  # when the latest call that succeeded began

    @property
    def has_served(self) -> bool:
        return self._served_from_s > -math.inf

    async def wait(self, pause_s: float | None) -> None:
        if pause_s:
            await anyio.sleep(pause_s)
        await self._pacer.wait()

    async def call(
        self, attempt: Callable[[], Awaitable[T]], wait: Callable[[float | None], Awaitable[None]]
    ) -> T:
        """Raises AccountError if the API stays busy, and VendorFaultError if it keeps breaking.

        `wait` runs before each attempt. It wraps `self.wait`, and is given None the first time.
        """
        refusals, refused_since_s, own_pause_s = 0, math.inf, None
        for calls in count(1):
            await wait(own_pause_s)
            began_s = monotonic()
            try:
                result = await attempt()
                break
            except VendorBusyError as error:
                asked_s, faulty = error.retry_after_s, isinstance(error, VendorFaultError)
                others_served = self._served_from_s >= refused_since_s
                if not refusals or (others_served and not faulty and calls < _MAX_CALLS):
                    refusals, refused_since_s = 0, monotonic()
                if (asked_s or 0) > MAX_RETRY_AFTER_S:
                    raise AccountError(f"it asks for a wait of {asked_s:,.0f} s; {error}") from None
                if refusals == len(PAUSES_S):
                    if isinstance(error, VendorFaultError):
                        error.others_served = others_served
                        raise
                    raise AccountError(f"waiting did not help; {error}") from None
                wait_s = PAUSES_S[refusals] if asked_s is None else asked_s
                refusals += 1
                # One page that breaks the API must not hold up the others.
                own_pause_s = wait_s if faulty and asked_s is None else 0
                self._pacer.hold(wait_s - own_pause_s)
        self._served_from_s = max(self._served_from_s, began_s)
        return result
