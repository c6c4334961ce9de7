"""The tokenizer stage of a sweep: spreads very large texts, and has a sample recounted."""

from contextlib import AsyncExitStack
from typing import Self

from wtb_async.runtime.tasks import task_group
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.tokens import CL100K
from wtb_async.tokens.counters import Counting, count_utf8
from wtb_async.tokens.cuts import cut
from wtb_async.tokens.recount import Recounter

_PART_BYTES = 2**20
_PART_TIMEOUT_S = 120


class Tokenizer:
    """Raises CounterMismatchError, from `check` or on a clean exit, if tiktoken disagrees."""

    def __init__(self, counting: Counting, pool: WorkerPool) -> None:
        self._counting = counting
        self._pool = pool
        self._recounter: Recounter | None = None
        self._background = AsyncExitStack()

    @property
    def recounted_texts(self) -> int:
        return self._recounter.recounted_texts if self._recounter else 0

    async def __aenter__(self) -> Self:
        self._tasks = await self._background.enter_async_context(task_group())
        if self._counting.counter == "native":
            self._recounter = Recounter()
            await self._tasks.start(self._recounter.run)
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._recounter:
            self._recounter.close()
        if error_type:
            self._tasks.cancel_scope.cancel()
        await self._background.aclose()
        # A mismatch outranks any other error, but must not swallow a cancellation.
        if self._recounter and issubclass(error_type or Exception, Exception):
            self._recounter.raise_if_faulty()

    def check(self, utf8: bytes, tokens: int) -> None:
        """Offer a count for the sample that tiktoken counts again."""
        if self._recounter:
            self._recounter.raise_if_faulty()
            self._recounter.offer(utf8, tokens)

    async def count(self, utf8: bytes) -> int:
        """Count on every core, where the encoding lets a text be cut."""
        counter, encoding = self._counting.counter, self._counting.encoding
        spans = iter(cut(utf8, _PART_BYTES) if encoding == CL100K else [(0, len(utf8))])
        counts: list[int] = []

        async def count_parts() -> None:
            for start, end in spans:
                arguments = utf8[start:end], counter, encoding
                tokens = await self._pool.call(count_utf8, *arguments, timeout_s=_PART_TIMEOUT_S)
                counts.append(tokens)

        async with task_group() as tasks:
            for _ in range(self._pool.size):
                tasks.start_soon(count_parts)
        return sum(counts)
