"""Running tasks together, and asking them to wind down."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import anyio
from anyio.abc import TaskGroup


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """Like anyio's, but raises the first error itself: later ones only follow from it."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
    except ExceptionGroup as group:
        error: Exception = group
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from error.__cause__


def stop_if_cancelled() -> None:
    """For long work in a run's thread, so that Ctrl-C is heard. Elsewhere it does nothing."""
    with suppress(anyio.NoEventLoopError):
        anyio.from_thread.check_cancelled()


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
