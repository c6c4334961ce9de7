"""The bytes that are on their way in: a bound on their memory, and whether they fill the link."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from time import monotonic

from wtb_async.runtime.clock import Clock
from wtb_async.runtime.limits import check_size

BUDGET_BYTES = 160 * 2**20
# When part-read bodies fill the budget, so many may still finish, or none ever would.
_PASSES = 4
# Below this, all the slow transfers together are a trickle that fills no link.
_MIN_FULL_BYTES_PER_S = 8_000
_TELLING_BYTES = 32_000
_CROWD = 3
_FULL_SHARE = 0.6  # of the machine's best rate: a link with room to spare carries bursts


class Transfer:
    """One attempt to fetch a page or to have a tool render it."""

    def __init__(self, traffic: "Traffic", url: str | None) -> None:
        self.url = url  # of the latest request; None when the attempt needs no network
        self.began_s = monotonic()
        self.clock: Clock | None = None  # set to make the transfer wait for memory, off this clock
        self.direct = False  # true when we connect to the site ourselves, with no proxy
        self.connected = False
        self.lookup_s = 0.0
        self.receiving_s = 0.0  # from its first byte to its latest
        self.waited_s = 0.0  # for memory
        self.size_bytes = 0
        self.late_bytes = 0
        self._traffic = traffic
        self._first_byte_s = 0.0
        self._late_before = traffic.late_bytes, traffic.late_ended
        self._unseen_before = traffic.machine.latest, traffic.slow_ended, traffic.brisk_ended

    async def received(self, size_bytes: int) -> None:
        traffic, now_s = self._traffic, monotonic()
        self._first_byte_s = self._first_byte_s or now_s
        self.receiving_s = now_s - self._first_byte_s - self.waited_s
        self.size_bytes += size_bytes
        traffic.heard_s = now_s
        if self.receiving_s > traffic.late_s:
            self.late_bytes += size_bytes
            traffic.late_bytes += size_bytes
        if self.clock:
            traffic.partial_bytes += size_bytes
            if traffic.is_full:
                await traffic.wait_for_room(self)
                self.waited_s += monotonic() - now_s

    def was_crowded(self) -> bool:
        """Whether our other transfers may have taken the bandwidth that this one lacked.

        A full link makes every transfer slow, while a slow site slows only its own.
        """
        traffic, lasted_s = self._traffic, monotonic() - self.began_s
        theirs_bytes = traffic.late_bytes - self._late_before[0] - self.late_bytes
        if lasted_s < traffic.late_s / 2 or theirs_bytes < _MIN_FULL_BYTES_PER_S * lasted_s:
            return False
        shared_rate = (theirs_bytes + self.late_bytes) / lasted_s
        if any(at_s >= self.began_s and rate > 8 * shared_rate for at_s, rate in traffic.rates):
            return False
        others = traffic.late_ended - self._late_before[1] - bool(self.late_bytes)
        others += sum(bool(each.late_bytes) for each in traffic.active)
        return others >= _CROWD or self.late_bytes >= theirs_bytes / 8

    def was_crowded_unseen(self) -> bool:
        """The same for a tool, such as a browser, whose downloads we cannot see.

        Most attempts were slow, and the machine was receiving at about its best rate all along.
        """
        traffic, (sample, slow_before, brisk_before) = self._traffic, self._unseen_before
        slow = traffic.slow_ended - slow_before
        slow += sum(each.is_slow for each in traffic.active if each.url)
        if slow < max(_CROWD, traffic.brisk_ended - brisk_before):
            return False
        rate = traffic.machine.rate_since(sample)
        return rate >= max(_MIN_FULL_BYTES_PER_S, _FULL_SHARE * traffic.machine.best_rate)

    @property
    def is_slow(self) -> bool:
        return monotonic() - self.began_s > self._traffic.late_s


class MachineTraffic:
    """The bytes that all of this machine's interfaces receive. Rates are in bytes a second."""

    def __init__(self) -> None:
        self.is_watched = False
        self.latest: tuple[float, int] | None = None  # a time, and the bytes until then
        self.best_rate = 0.0

    def sample(self) -> None:
        if self.is_watched:
            import psutil

            before = self.latest
            with suppress(OSError):  # a sandbox may hide the counters
                interfaces = psutil.net_io_counters(pernic=True).values()
                self.latest = monotonic(), sum(each.bytes_recv for each in interfaces)
            self.best_rate = max(self.best_rate, self.rate_since(before))

    def rate_since(self, sample: tuple[float, int] | None) -> float:
        if not (sample and self.latest) or sample == self.latest:
            return 0
        return (self.latest[1] - sample[1]) / (self.latest[0] - sample[0])


# Set for the length of an attempt, so that whatever reads a body can report to it.
TRANSFER: ContextVar[Transfer | None] = ContextVar("transfer", default=None)


async def read_limited(chunks: AsyncIterable[bytes], max_bytes: int) -> bytes:
    """Read a stream to its end, giving up as soon as it passes the limit."""
    parts: list[bytes] = []
    size_bytes, transfer = 0, TRANSFER.get()
    try:
        async for chunk in chunks:
            size_bytes += len(chunk)
            check_size(size_bytes, max_bytes)
            parts.append(chunk)
            if transfer:
                await transfer.received(len(chunk))
        return b"".join(parts)
    finally:
        parts.clear()  # a traceback would keep them alive


class Traffic:
    """All of a run's transfers. One that receives for longer than `late_s` is late."""

    def __init__(self, late_s: float) -> None:
        self.late_s = late_s
        self.active: set[Transfer] = set()
        self.heard_s = 0.0
        self.late_bytes = 0
        self.late_ended = 0
        self.slow_ended = self.brisk_ended = 0  # attempts on the network, by their whole time
        self.machine = MachineTraffic()
        self.rates: deque[tuple[float, float]] = deque(maxlen=256)  # start, and bytes a second
        self.partial_bytes = 0
        self._held_bytes = 0  # in whole pages, which the later stages will let go
        self._passes: set[Transfer] = set()
        self._waiting: deque[tuple[Transfer | None, asyncio.Future[None]]] = deque()

    @property
    def is_full(self) -> bool:
        return self.partial_bytes + self._held_bytes > BUDGET_BYTES

    def begin(self, url: str | None) -> Transfer:
        transfer = Transfer(self, url)
        self.active.add(transfer)
        return transfer

    def end(self, transfer: Transfer) -> None:
        self.active.discard(transfer)
        self._passes.discard(transfer)
        self.late_ended += bool(transfer.late_bytes)
        if transfer.url:
            self.slow_ended += (is_slow := transfer.is_slow)
            self.brisk_ended += not is_slow
        if transfer.size_bytes >= _TELLING_BYTES:
            lasted_s = max(monotonic() - transfer.began_s, 1e-6)
            self.rates.append((transfer.began_s, transfer.size_bytes / lasted_s))
        if transfer.clock:
            self.partial_bytes -= transfer.size_bytes
            if self._waiting:  # not at once: a whole page is about to be held
                asyncio.get_running_loop().call_soon(self._wake)

    def hold(self, size_bytes: int) -> None:
        self._held_bytes += size_bytes

    def let_go(self, size_bytes: int) -> None:
        self._held_bytes -= size_bytes
        self._wake()

    async def wait_for_room(self, transfer: Transfer | None = None) -> None:
        """With no transfer, the wait is to begin one."""
        if transfer in self._passes or self._admits(transfer):
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((transfer, turn))
        with transfer.clock.paused() if transfer and transfer.clock else nullcontext():
            await turn

    def _admits(self, transfer: Transfer | None) -> bool:
        if not self.is_full:
            return True
        if transfer and len(self._passes) < _PASSES and self._held_bytes < BUDGET_BYTES / 2:
            self._passes.add(transfer)
            return True
        return False

    def _wake(self) -> None:
        for _ in range(len(self._waiting)):
            transfer, turn = waiter = self._waiting.popleft()
            if turn.done():
                continue
            if self._admits(transfer):
                turn.set_result(None)
            else:
                self._waiting.append(waiter)
