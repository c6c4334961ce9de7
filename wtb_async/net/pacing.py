"""Spacing calls out in time."""

import anyio

# How long a vendor's API is waited for.
PAUSES_S: tuple[float, ...] = (1, 2, 4, 8, 16)
MAX_RETRY_AFTER_S = 120


def pause_s(refusals: int, asked_s: float | None) -> float | None:
    """The wait after a call's `refusals`-th refusal, from 1; None when it is time to give up."""
    if refusals > len(PAUSES_S) or (asked_s or 0) > MAX_RETRY_AFTER_S:
        return None
    return PAUSES_S[refusals - 1] if asked_s is None else asked_s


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
            arrived_s = anyio.current_time()
            while (early_s := self._next_s - anyio.current_time()) > 0:
                await anyio.sleep(early_s)
            # Timers fire late by up to a few milliseconds, which must not lower a high rate.
            due_s = max(self._next_s, arrived_s - min(self._interval_s, 0.002))
            self._next_s = max(due_s, anyio.current_time() - 0.005) + self._interval_s

    def hold(self, duration_s: float) -> None:
        """Let nobody through for this long."""
        self._next_s = max(self._next_s, anyio.current_time() + duration_s)
