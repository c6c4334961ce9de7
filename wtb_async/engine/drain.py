"""A request to finish the work in flight and start no more."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio


class Drain:
    def __init__(self) -> None:
        self.requested = False
        self._waits: set[anyio.CancelScope] = set()

    def request(self) -> None:
        self.requested = True
        for scope in self._waits:
            scope.cancel()

    @contextmanager
    def cuts_short(self) -> Iterator[None]:
        """A block that only waits to start work, and so ends as soon as a drain is requested."""
        with anyio.CancelScope() as scope:
            if self.requested:
                scope.cancel()
            self._waits.add(scope)
            try:
                yield
            finally:
                self._waits.discard(scope)
