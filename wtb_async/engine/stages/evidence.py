"""Keeping each tool's worst outputs, and marking those that stay among the worst.

Most are ousted within a moment, so marking waits a little. A kill costs that moment's evidence.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import anyio

from wtb_async.engine.stages.inspector import Inspector
from wtb_async.errors import SessionError
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.session import Session
from wtb_async.runtime.tasks import task_group
from wtb_async.store.evidence import Worst, standing_of

_WAIT_S = 2
_MAX_HELD_BYTES = 32 * 2**20


class Keeper:
    def __init__(self, inspector: Inspector, sink: Callable[[MarkedPage], Awaitable[None]]) -> None:
        self._inspector, self._sink = inspector, sink
        self._worst = Worst()
        self._held: dict[tuple[str, int], tuple[Session, bytes, bytes]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        ended = anyio.Event()

        async def keep_marking() -> None:
            while self._held or not ended.is_set():
                with anyio.move_on_after(_WAIT_S):
                    await ended.wait()
                await self._mark_held()

        async with task_group() as tasks:
            tasks.start_soon(keep_marking)
            yield
            ended.set()

    def is_worst(self, marked: MarkedPage) -> bool:
        return (marked.tool, marked.index) in self._worst

    async def offer(self, session: Session, output: bytes, reference: bytes) -> None:
        if self._worst.offer(session.tool, session.index, standing_of(session)):
            self._held = {key: each for key, each in self._held.items() if key in self._worst}
            self._held[session.tool, session.index] = session, output, reference
            if sum(len(a) + len(b) for _, a, b in self._held.values()) > _MAX_HELD_BYTES:
                await self._mark_held()

    async def _mark_held(self) -> None:
        held, self._held = self._held, {}
        async with task_group() as tasks:
            for each in held.values():
                tasks.start_soon(self._mark, *each)

    async def _mark(self, session: Session, output: bytes, reference: bytes) -> None:
        with suppress(SessionError):  # its scores and quotes stand without it
            if marked := await self._inspector.mark(session, output, reference):
                await self._sink(marked)
