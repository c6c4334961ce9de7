"""A pool of worker processes in which a crash or a hang costs one call.

The standard library's pool cannot kill one worker, and one crash breaks all of it.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext, suppress
from subprocess import PIPE
from typing import Any, Self, TypeVar, cast

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from wtb_async.errors import LocalError, SessionError
from wtb_async.records.failure import Code
from wtb_async.runtime.programs import child, describe_exit
from wtb_async.runtime.worker import LENGTH, frame

T = TypeVar("T")

_START_TIMEOUT_S = 120
_WORKER_ENV = {
    # By default glibc returns each page-sized buffer to the kernel, then faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(16 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(48 * 2**20),
    # The pool already has a process for each core.
    "OPENBLAS_NUM_THREADS": "1",
}
_BROKEN = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class CallError(Exception):
    """The function raised in its worker, which is still sound."""


class _Worker:
    def __init__(self, process: Process, custody: AsyncExitStack) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self.ready = False
        self._calls = process.stdin
        self._replies = BufferedByteReceiveStream(process.stdout)
        self._custody = custody

    async def send(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        with suppress(*_BROKEN):  # `receive` reports the death
            await self._calls.send(b"".join(frame((function, arguments))))

    async def receive(self) -> tuple[str, Any]:
        try:
            (size_bytes,) = LENGTH.unpack(await self._replies.receive_exactly(LENGTH.size))
            outcome: tuple[str, Any] = pickle.loads(await self._replies.receive_exactly(size_bytes))
        except _BROKEN:
            how = describe_exit(await self.process.wait())
            raise SessionError(Code.CRASH, "A worker process crashed", how) from None
        return outcome

    async def retire(self) -> None:
        """End an idle worker, which quits when its input closes."""
        with anyio.move_on_after(0.2 if self.ready else 0, shield=True), suppress(*_BROKEN):
            await self._calls.aclose()
            await self.process.wait()
        await self.kill()

    async def kill(self) -> None:
        await self._custody.aclose()


class WorkerPool:
    """Runs module-level functions in up to `size` processes. Cancelling a call kills its worker.

    `warm_up` runs once in each worker, off every clock: the place for slow imports.
    """

    def __init__(
        self,
        size: int,
        *,
        warm_up: Callable[[], object] = int,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.size = size
        self._warm_up = warm_up
        self._env = env or {}
        self._vacancies = anyio.Semaphore(size, fast_acquire=True)
        self._idle: deque[_Worker] = deque()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as tasks:
                while self._idle:
                    tasks.start_soon(self._idle.pop().retire)

    async def start(self, count: int) -> None:
        """Start workers ahead of the first call, without waiting for them to warm up."""
        while len(self._idle) < min(count, self.size):
            self._idle.append(await self._spawn())

    async def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        off_clock: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> T:
        """Call `function` in a worker. The wait for a ready worker happens inside `off_clock`."""
        async with AsyncExitStack() as lease:
            with off_clock():
                await lease.enter_async_context(self._vacancies)
                worker = await self._ready_worker()
            try:
                await worker.send(function, arguments)
                kind, value = await worker.receive()
            except BaseException:
                await worker.kill()
                raise
            self._idle.append(worker)
        if kind == "refused":
            raise SessionError(*value)
        if kind == "raised":
            raise CallError(value)
        return cast(T, value)

    async def _ready_worker(self) -> _Worker:
        while self._idle and self._idle[-1].process.returncode is not None:
            await self._idle.pop().kill()
        worker = self._idle.pop() if self._idle else await self._spawn()
        if worker.ready:
            return worker
        try:
            with anyio.fail_after(_START_TIMEOUT_S):
                kind, value = await worker.receive()
            if kind != "returned":
                raise CallError(value)
        except BaseException as error:
            await worker.kill()
            if isinstance(error, Exception):
                raise LocalError(f"A worker process could not start: {error!r}") from error
            raise
        worker.ready = True
        return worker

    async def _spawn(self) -> _Worker:
        search_path = os.pathsep.join(filter(None, sys.path))
        env = {**_WORKER_ENV, **os.environ, **self._env, "PYTHONPATH": search_path}
        argv = [sys.executable, "-P", "-m", "wtb_async.runtime.worker"]
        custody = AsyncExitStack()
        with anyio.CancelScope(shield=True):
            worker = _Worker(
                await custody.enter_async_context(child(argv, env=env, stdin=PIPE)), custody
            )
            await worker.send(self._warm_up, ())
        return worker
