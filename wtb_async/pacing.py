"""Spacing calls out in time."""

import anyio


class Pacer:
    """Lets callers through evenly, first come first served. With no rate, only `hold` delays."""

    def __init__(self, rate_per_s: float | None) -> None:
        self._interval_s = 1 / rate_per_s if rate_per_s else 0.0
        self._next_s = 0.0
        self._turn = anyio.Lock(fast_acquire=True)

    async def wait(self) -> None:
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
