"""Running a coroutine from the command line: one Ctrl-C drains, a second quits."""

import asyncio
import gc
import importlib.util
import os
import signal
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import click

from wtb_async.commands import EXIT_INTERRUPTED
from wtb_async.runtime.tasks import Drain

T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_QUIT_GRACE_S = 3
_SCRATCH_BYTES = 4 * 2**20


def run_async(work: Callable[[], Awaitable[T]]) -> T:
    # The imports live as long as we do, and a sweep makes many short-lived objects.
    gc.freeze()
    gc.set_threshold(20_000)
    # Having freed one large block, glibc reuses memory instead of mapping it for each page.
    bytes(_SCRATCH_BYTES)
    has_uvloop = importlib.util.find_spec("uvloop") is not None
    try:
        return anyio.run(work, backend_options={"use_uvloop": has_uvloop})
    finally:
        gc.freeze()  # spares the exit a walk over all that was imported since


def run_interruptibly(
    work: Callable[[Drain], Awaitable[T]], notice: Callable[[str], None]
) -> tuple[T, bool]:
    """The work's result, and whether it was interrupted. A second signal exits with 130."""
    drain = Drain()
    signals_seen = 0

    async def guarded() -> T:
        loop = asyncio.get_running_loop()

        def begin_drain() -> None:
            notice("Finishing the work in flight. Press Ctrl-C again to quit at once.")
            drain.request()

        def on_signal(*_: object) -> None:
            nonlocal signals_seen
            signals_seen += 1
            loop.call_soon_threadsafe(begin_drain if signals_seen == 1 else scope.cancel)
            if signals_seen == 2:
                # For a loop that is stuck, as on a pipe. The reaper then ends the children.
                last_resort = threading.Timer(_QUIT_GRACE_S, os._exit, [EXIT_INTERRUPTED])
                last_resort.daemon = True
                last_resort.start()

        scope = anyio.CancelScope()
        previous = [signal.signal(number, on_signal) for number in _SIGNALS]
        try:
            with scope:
                return await work(drain)
        finally:
            for number, handler in zip(_SIGNALS, previous, strict=True):
                signal.signal(number, handler)
        raise click.exceptions.Exit(EXIT_INTERRUPTED)

    return run_async(guarded), signals_seen > 0
