"""A pool of worker processes in which a crash or a hang costs one call.

The standard library's pool cannot kill one worker, and one crash breaks all of it. Those of anyio
and Pebble cost the main process seven times as much for a call that carries a page.
"""

import asyncio
import math
import os
import pickle
import random
import socket
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from operator import attrgetter
from subprocess import DEVNULL
from time import perf_counter
from typing import Any, Self, TypeVar, cast

import anyio

from wtb_async.errors import LocalError, SessionError
from wtb_async.records.failure import Code
from wtb_async.runtime.cleanup import watched_group
from wtb_async.runtime.clock import timed_out
from wtb_async.runtime.programs import describe_exit, kill_tree
from wtb_async.runtime.worker import HEAD, TAIL, frame, warm_up

T = TypeVar("T")

_START_TIMEOUT_S = 120
_EXIT_GRACE_S = 2
_TICK_S = 1
_MAX_FAILED_STARTS = 3
_RANDOM = random.Random()
# A busy worker is sent further calls while it holds less than this, so it never waits for us.
_QUEUED_BYTES = 512 * 1024
# Code that runs many times in a row stays in the processor's caches, and is up to twice as fast.
# So small calls wait this long for others, and their replies are read as seldom.
_GATHERING_S = 0.02
_FEW_CALLS = 4
_SMALL_BYTES = 32 * 1024
_WORKER_ENV = {
    # By default glibc returns each page-sized buffer to the kernel, then faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(16 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(48 * 2**20),
    # The pool already has a process for each core.
    "OPENBLAS_NUM_THREADS": "1",
}


class CallError(Exception):
    """The function raised in its worker, which is still sound."""


class _Call:
    def __init__(self, parts: tuple[object, ...], timeout_s: float) -> None:
        self.tag = _RANDOM.getrandbits(64)
        self.message = frame(self.tag, parts)
        self.size_bytes = sum(map(len, self.message))
        self.kind = id(parts[0])
        self.timeout_s = self.left_s = timeout_s
        self.ended: asyncio.Future[tuple[Any, float]] = asyncio.Future()  # its outcome and time

    def end(self, outcome: object, worked_s: float) -> None:
        if not self.ended.done():
            self.ended.set_result((outcome, worked_s))


class _Exit(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.happened = asyncio.Event()

    def process_exited(self) -> None:
        self.happened.set()


class _Worker(asyncio.Protocol):
    """Works off its calls in order, over a socket. The first is its warm-up."""

    def __init__(self, pool: "WorkerPool") -> None:
        self._pool = pool
        self._loop = asyncio.get_running_loop()
        self.process: asyncio.SubprocessTransport | None = None
        self._channel: asyncio.Transport | None = None
        self._closed = asyncio.Event()
        self._received = bytearray()
        self._timer: asyncio.TimerHandle | None = None
        self._began_s = self._counted_s = 0.0
        self._tick_s = math.inf
        self._warm_up = _Call((warm_up, pool.warm_ups), _START_TIMEOUT_S)
        self.calls = deque([self._warm_up])
        self.ready = False
        self.gone = self._loop.create_task(self._live())

    def load(self) -> int:
        return len(self.calls) - (not self.ready)

    def send(self, calls: list[_Call]) -> None:
        was_idle = not self.calls
        self.calls += calls
        if self._channel and not self._channel.is_closing():
            self._channel.writelines([piece for call in calls for piece in call.message])
            if was_idle:
                self._begin_call()

    def stop(self, error: Exception | None = None) -> None:
        """Kill it. `error` ends the call in hand, and the calls behind go to other workers."""
        if self not in self._pool.workers:
            return
        self._pool.workers.remove(self)
        if self._timer:
            self._timer.cancel()
        if self.process:
            kill_tree(self.process.get_pid(), self.process.get_returncode() is None)
        if error and not self.ready:
            self.calls.popleft()
            self._pool.failed_starts += 1
            for call in self.calls:
                if self._pool.failed_starts >= _MAX_FAILED_STARTS:
                    call.end(LocalError(f"A worker process could not start: {error}"), 0)
        elif error and self.calls:
            self.calls.popleft().end(error, perf_counter() - self._began_s)
        unbegun = [call for call in self.calls if call is not self._warm_up]
        self.calls.clear()
        self._pool.waiting.extendleft(reversed(unbegun))
        self._pool.dispatch()

    async def _live(self) -> None:
        try:
            with ExitStack() as custody:
                self.process, exit_ = await self._start(custody)
                pid = self.process.get_pid()
                custody.enter_context(watched_group(pid))
                if self not in self._pool.workers:
                    kill_tree(pid, running=True)
                await exit_.happened.wait()
                # Ends its descendants, so that the socket closes once the last replies are read.
                kill_tree(pid, running=False)
                with anyio.move_on_after(_EXIT_GRACE_S):
                    await self._closed.wait()
                how = describe_exit(self.process.get_returncode() or 0)
                self.stop(SessionError(Code.CRASH, "A worker process crashed", how))
        except OSError as error:
            self.stop(error)

    async def _start(self, custody: ExitStack) -> tuple[asyncio.SubprocessTransport, _Exit]:
        search_path = os.pathsep.join(filter(None, [self._pool.env.get("PYTHONPATH"), *sys.path]))
        env = {**_WORKER_ENV, **os.environ, **self._pool.env, "PYTHONPATH": search_path}
        argv = [sys.executable, "-P", "-c", "from wtb_async.runtime.worker import serve; serve()"]
        ours, theirs = socket.socketpair()
        with theirs:
            # A whole page then fits, so that the worker need not wait for our next turn.
            for end in ours, theirs:
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2 * _QUEUED_BYTES)
            channel, _ = await self._loop.create_unix_connection(lambda: self, sock=ours)
            custody.callback(channel.abort)
            process, exit_ = await self._loop.subprocess_exec(
                _Exit,
                *argv,
                env=env,
                stdin=theirs.fileno(),
                stdout=DEVNULL,
                stderr=DEVNULL,
                start_new_session=True,
            )
        custody.callback(process.close)
        self._channel = channel
        for call in self.calls:
            channel.writelines(call.message)
        self._begin_call()
        return process, exit_

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        worked_s = 0.0
        while len(received) >= HEAD.size:
            tag, size = HEAD.unpack_from(received)
            end = HEAD.size + size + TAIL.size
            is_due = self.calls and tag == self.calls[0].tag
            if is_due and len(received) < end:
                break
            if not is_due or TAIL.unpack_from(received, end - TAIL.size)[0] != tag:
                received.clear()
                stray = "something wrote to the socket that carries its replies"
                self.stop(SessionError(Code.CRASH, "A worker process crashed", stray))
                return
            kind, value, worked_s = pickle.loads(memoryview(received)[HEAD.size : end])
            del received[:end]
            if kind != "returned":
                value = SessionError(*value) if kind == "refused" else CallError(value)
                if not self.ready:
                    self.stop(value)
                    return
            if not self.ready:
                self.ready, self._pool.failed_starts = True, 0
            self.calls.popleft().end(value, worked_s)
            self._begin_call()
        if self._channel and worked_s and len(self.calls) > _FEW_CALLS:
            self._channel.pause_reading()
            ahead_s = len(self.calls) * worked_s / 2  # soon enough to keep it in work
            self._loop.call_later(min(ahead_s, _GATHERING_S), self._resume_reading)
        self._pool.dispatch()

    def _resume_reading(self) -> None:
        if self._channel and not self._channel.is_closing():
            self._channel.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()

    def _begin_call(self) -> None:
        self._began_s = self._counted_s = perf_counter()
        if self.calls and self.calls[0].ended.cancelled():
            self.stop()
        elif self.calls and self._tick_s > self.calls[0].timeout_s / 4:
            self._count_down()

    def _count_down(self) -> None:
        """In short ticks, so that a stop or a sleep of this machine costs a call only one.

        The ticks go on from call to call, since a timer for each would cost too much.
        """
        if self._timer:
            self._timer.cancel()
        now_s, tick_s, self._tick_s = perf_counter(), self._tick_s, math.inf
        if self.calls:
            call = self.calls[0]
            call.left_s -= min(tick_s, now_s - self._counted_s)
            if call.left_s <= 0.001:
                self.stop(timed_out(call.timeout_s))
                return
            self._counted_s, self._tick_s = now_s, min(call.left_s, call.timeout_s / 4, _TICK_S)
            self._timer = self._loop.call_later(self._tick_s, self._count_down)

    def retire(self) -> None:
        """An idle worker quits when its input closes, which is cheaper than a kill."""
        if self._channel and not self.calls:
            self._channel.close()
            self._loop.call_later(0.2, self.stop)
        else:
            self.stop()


class WorkerPool:
    """Runs module-level functions in up to `size` processes. Cancelling a call kills its worker.

    `warm_up` runs once in each worker, off every clock: the place for slow imports. A worker
    holds up to `depth` calls at once, which suits calls that are short and never wait.
    """

    def __init__(
        self,
        size: int,
        *,
        warm_up: Callable[[], object] = int,
        env: Mapping[str, str] | None = None,
        depth: int = 1,
    ) -> None:
        self.size = size
        self.depth = depth
        self.warm_ups = [warm_up]
        self.env = dict(env or {})
        self.failed_starts = 0  # in a row
        self.workers: list[_Worker] = []
        self.waiting: deque[_Call] = deque()
        self._gathered: list[_Call] = []
        self._exits: set[asyncio.Future[None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.size = 0
        for worker in list(self.workers):
            worker.retire()
        if self._exits:
            with anyio.CancelScope(shield=True):
                await asyncio.wait(self._exits, timeout=_EXIT_GRACE_S)

    async def start(self, count: int) -> None:
        """Start workers ahead of the first call, without waiting for them to warm up."""
        while len(self.workers) < min(count, self.size):
            self._spawn()
        await anyio.lowlevel.checkpoint()

    async def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        timeout_s: float = math.inf,
        charge: Callable[[float], object] | None = None,
    ) -> T:
        """Raises SessionError for a refusal, a crash or a time-out, and else CallError.

        The wait for a worker is not on the clock. `charge` is told the seconds that were.
        """
        call = _Call((function, *arguments), timeout_s)
        if self.depth == 1 or call.size_bytes > _SMALL_BYTES:
            self.waiting.append(call)
            self.dispatch()
        else:
            if not self._gathered:
                asyncio.get_running_loop().call_later(_GATHERING_S, self._release)
            self._gathered.append(call)
        try:
            outcome, worked_s = await call.ended
        except asyncio.CancelledError:
            for worker in self.workers:
                if worker.calls and worker.calls[0] is call:
                    worker.stop()
                    break
            raise
        if charge:
            charge(worked_s)
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    def _release(self) -> None:
        self.waiting += sorted(self._gathered, key=attrgetter("kind"))
        self._gathered.clear()
        self.dispatch()

    def dispatch(self) -> None:
        while self.waiting and self.size:
            worker = min(self.workers, key=_Worker.load, default=None)
            if worker is None or (worker.load() and len(self.workers) < self.size):
                worker = self._spawn()
            load, held_bytes = worker.load(), sum([call.size_bytes for call in worker.calls])
            share = -(-(len(self.waiting) + sum(map(_Worker.load, self.workers))) // self.size)
            calls: list[_Call] = []
            while (
                self.waiting
                and load < min(share, self.depth)
                and (load < 2 or held_bytes < _QUEUED_BYTES)
            ):
                if not (call := self.waiting.popleft()).ended.done():
                    calls.append(call)
                    load, held_bytes = load + 1, held_bytes + call.size_bytes
            if not calls:
                return
            worker.send(calls)

    def _spawn(self) -> _Worker:
        worker = _Worker(self)
        self.workers.append(worker)
        self._exits.add(worker.gone)
        worker.gone.add_done_callback(self._exits.discard)
        return worker
