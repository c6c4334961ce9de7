"""Whose fault a failure is, when it could be this machine's.

Such a failure stands only if the machine is known to have been healthy meanwhile. Otherwise the
attempt is made again, once the trouble has passed and with fewer others beside it.
"""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from time import monotonic, time
from typing import TypeVar

import anyio

from wtb_async.errors import LocalError, SessionError, WtbError
from wtb_async.net.addresses import UnreachableError
from wtb_async.net.outage import Witnesses, accepts_connections, is_remote, no_network
from wtb_async.records.failure import Code, Trouble
from wtb_async.runtime.limits import temporary_folder_is_full
from wtb_async.runtime.tasks import Drain
from wtb_async.runtime.transfers import TRANSFER, Traffic, Transfer

T = TypeVar("T")

PATIENCE_S = 60  # for trouble to pass, before the run stops
_MAX_ATTEMPTS = 8
_CROWDED_ATTEMPTS = 3  # the next one has the link to itself
_CHECK_SPACING_S = 0.05
_SLOW_LOOKUP_S = 1
# The other failures come with a reply, which shows that the way there and back was open.
_DOUBTED = {
    Code.DNS,
    Code.CONNECT,
    Code.TLS,
    Code.TIMEOUT,
    Code.PROTOCOL,
    Code.TOOL_ERROR,
    Code.CRASH,
}


class UndecidedError(WtbError):
    """Nothing shows yet whether the network works, or the run is winding down."""

    def __init__(self, cause: WtbError | None) -> None:
        super().__init__(str(cause))
        self.cause = cause


class Blame:
    def __init__(self, timeout_s: float, drain: Drain, answered_before: Iterable[str] = ()) -> None:
        self.traffic = Traffic(late_s=timeout_s / 3)
        self.witnesses = Witnesses(answered_before)
        self.throttle = _Throttle()
        # Fetches' time on the link and the resolver, and the wall time that was set aside.
        self.spent_s: dict[str, float] = defaultdict(float)
        self._drain = drain
        self._pulse_s = max(0.2, min(2, timeout_s / 4))
        self._awake_s = math.inf  # by the wall clock, which also runs while the machine sleeps
        # When each ended. It lasts until a check finds it gone, however soon it really passed.
        self._troubled_s = dict.fromkeys(Trouble, -math.inf)
        self._set_aside_s = -math.inf
        self._sound_s = {False: -math.inf, True: -math.inf}  # a passed check's start, by its kind
        self._unsound_s = -math.inf  # a failed check's end
        self._checking = anyio.Lock()

    async def watch(self) -> None:
        """Runs beside the attempts, and notes the trouble that would leave no other trace."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._watch_network)
            while True:
                self._note_sleep()
                self._note(Trouble.SHORTAGE, temporary_folder_is_full())
                self.traffic.machine.sample()
                await anyio.sleep(self._pulse_s / 4)

    async def attempt(
        self,
        url: str | None,
        work: Callable[[], Awaitable[T]],
        on_repeat: Callable[[Trouble], None],
        looks_wrong: Callable[[T], bool] | None = None,
    ) -> T:
        """What `work` gives, or its failure once that is known not to be ours.

        `url` is None for work that needs no network. A result that `looks_wrong` is doubted too,
        since a tool may print nothing, or an apology, when it is offline.
        """
        excuses: list[Trouble] = []
        while True:
            error: WtbError | None = None
            sound = False
            if url:
                await self.throttle.enter(alone=excuses.count(Trouble.LINK) >= _CROWDED_ATTEMPTS)
            transfer = self.traffic.begin(url)
            token = TRANSFER.set(transfer)
            try:
                result, sound = await work(), True
            except (SessionError, LocalError) as failure:
                error = failure
            finally:
                TRANSFER.reset(token)
                company = self._end(transfer, sound=sound)
            if error is None and not (looks_wrong and looks_wrong(result)):
                return result
            trouble = await self._excuse(transfer, error, excuses)
            if trouble is None:
                if error:
                    raise error
                return result
            if self._drain.requested:
                raise UndecidedError(error)
            if len(excuses) == _MAX_ATTEMPTS:
                raise LocalError(f"This machine's trouble does not pass: {error or trouble}")
            if url and trouble is not Trouble.SLEEP:
                self.throttle.back_off(transfer.began_s, company)
            since_s, self._set_aside_s = max(transfer.began_s, self._set_aside_s), monotonic()
            self.spent_s["set-aside"] += self._set_aside_s - since_s
            excuses.append(trouble)
            on_repeat(trouble)

    def _end(self, transfer: Transfer, *, sound: bool) -> int:
        """The number of attempts that were using the network, this one among them."""
        self.traffic.end(transfer)
        if not transfer.url:
            return 0
        if transfer.clock:
            self.spent_s[Trouble.LINK] += transfer.receiving_s
            self.spent_s[Trouble.RESOLVER] += transfer.lookup_s
            if sound or transfer.size_bytes or (transfer.connected and transfer.direct):
                self.witnesses.answered(transfer.url)
        brisk = transfer.receiving_s < self.traffic.late_s / 2
        return self.throttle.leave(grow=sound and brisk and transfer.lookup_s < _SLOW_LOOKUP_S)

    async def _excuse(
        self, transfer: Transfer, error: WtbError | None, excuses: list[Trouble]
    ) -> Trouble | None:
        """The trouble of ours that may explain a failure. Returns once that has passed."""
        code = error.code if isinstance(error, SessionError) else None
        of_tool = transfer.clock is None
        self._note(Trouble.SHORTAGE, temporary_folder_is_full())
        lacked_room = error and of_tool and self._seen(transfer, Trouble.SHORTAGE)
        if lacked_room or isinstance(error, LocalError):
            await self._outlast_shortage(error, excuses.count(Trouble.SHORTAGE))
            return Trouble.SHORTAGE
        if code and code not in _DOUBTED:
            return None
        self._note_sleep()
        if error and self._seen(transfer, Trouble.SLEEP):
            return Trouble.SLEEP
        if error and transfer.url and transfer.was_crowded():
            return Trouble.LINK
        was_held_up = transfer.waited_s > 1 and Trouble.SHORTAGE not in excuses
        if was_held_up and code in (Code.PROTOCOL, Code.TIMEOUT):
            return Trouble.SHORTAGE  # the server may have given up, or backed off, as we waited
        if not (transfer.url and is_remote(transfer.url)):
            return None
        if code is Code.TIMEOUT and of_tool and transfer.was_crowded_unseen():
            return Trouble.LINK

        silent = isinstance(error, UnreachableError) and not error.conclusive
        of_resolver = transfer.lookup_s >= _SLOW_LOOKUP_S or (silent and code is Code.DNS)
        await self._await_network(error, of_resolver)
        if transfer.direct and not transfer.connected:
            # Nothing was sent, so asking once more costs the site nothing.
            if len(excuses) < _MAX_ATTEMPTS / 2 and await accepts_connections(transfer.url):
                return Trouble.RESOLVER if of_resolver or code is Code.DNS else Trouble.OUTAGE
            await self._await_network(error, of_resolver)
        return self._seen(transfer, Trouble.RESOLVER, Trouble.OUTAGE)

    def _seen(self, transfer: Transfer, *troubles: Trouble) -> Trouble | None:
        return next((each for each in troubles if self._troubled_s[each] >= transfer.began_s), None)

    def _note(self, trouble: Trouble, is_present: bool) -> None:
        ended_s = min(self._troubled_s[trouble], monotonic())
        self._troubled_s[trouble] = math.inf if is_present else ended_s

    async def _outlast_shortage(self, error: WtbError | None, times: int) -> None:
        with anyio.move_on_after(PATIENCE_S), self._drain.cuts_short():
            await anyio.sleep(0.1 * 2**times)
            while temporary_folder_is_full():
                await anyio.sleep(0.2)
        if temporary_folder_is_full() and not self._drain.requested:
            raise LocalError(
                f"The temporary folder (TMPDIR) is full{f': {error}' if error else ''}"
            )

    async def _await_network(self, error: WtbError | None, of_resolver: bool) -> None:
        """Return once a check that began after now has passed."""
        since_s = monotonic()
        async with self._checking:
            while self._sound_s[of_resolver] < since_s:
                hopeless = self._unsound_s >= since_s and not self.witnesses.has_answered
                if not hopeless and await self._check(of_resolver):
                    return
                if self._drain.requested or not self.witnesses.has_answered:
                    raise UndecidedError(error)
                if monotonic() > since_s + PATIENCE_S:
                    raise no_network(
                        f"for {PATIENCE_S} s, no site could be reached ({error}). "
                        "They are not recorded as failures"
                    )
                await anyio.sleep(0.5)

    async def _check(self, of_resolver: bool) -> bool:
        if not self.witnesses:
            return False
        await anyio.sleep(max(0, max(self._sound_s.values()) + _CHECK_SPACING_S - monotonic()))
        began_s = monotonic()
        no_names = of_resolver and not await self.witnesses.resolver_works()
        if no_names or not await self.witnesses.any_reachable():
            self._note(Trouble.RESOLVER if no_names else Trouble.OUTAGE, True)
            self._unsound_s = monotonic()
            return False
        self._note(Trouble.OUTAGE, False)
        self._note(Trouble.RESOLVER, False)
        self._sound_s[False] = self._sound_s[of_resolver] = began_s
        return True

    async def _watch_network(self) -> None:
        """While attempts wait and nothing arrives, only a check can tell a dead link."""
        while True:
            await anyio.sleep(self._pulse_s)
            quiet_s = monotonic() - self._pulse_s
            if max(self.traffic.heard_s, *self._sound_s.values()) < quiet_s and any(
                each.began_s < quiet_s and each.url and is_remote(each.url)
                for each in self.traffic.active
            ):
                async with self._checking:
                    await self._check(of_resolver=False)

    def _note_sleep(self) -> None:
        now_s = time()
        if now_s - self._awake_s > max(1, self._pulse_s):
            self._troubled_s[Trouble.SLEEP] = monotonic()
        self._awake_s = now_s


class _Throttle:
    """A limit on the attempts at once. It falls after trouble, and recovers with brisk replies."""

    def __init__(self) -> None:
        self.lowest: int | None = None
        self._limit = math.inf
        self._active = 0
        self._alone = False
        self._lowered_s = -math.inf
        self._waiting: deque[tuple[asyncio.Future[None], bool]] = deque()

    async def enter(self, *, alone: bool) -> None:
        if not (self._waiting or alone or self._alone) and self._active < self._limit:
            self._active += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((turn, alone))
        self._admit()
        await turn  # only the end of the run cancels this

    def leave(self, *, grow: bool) -> int:
        self._limit += grow and bool(self._waiting)
        self._active, self._alone = self._active - 1, False
        company = self._active + 1
        self._admit()
        return company

    def back_off(self, began_s: float, company: int) -> None:
        # Attempts that began under the old limit say nothing of the new one.
        if began_s > self._lowered_s:
            self._limit = limit = max(1, int(min(self._limit, max(company, self._active))) // 4)
            self._lowered_s, self.lowest = monotonic(), min(self.lowest or limit, limit)

    def _admit(self) -> None:
        while self._waiting and not self._alone:
            turn, alone = self._waiting[0]
            if self._active >= (1 if alone else self._limit):
                return
            self._waiting.popleft()
            if not turn.done():
                self._active, self._alone = self._active + 1, alone
                turn.set_result(None)
