"""Reading pages and measuring outputs, for a sweep and for a rescore alike.

Each is one call to a worker process, which also counts the tokens. A very large text is cut and
spread over all the workers.
"""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from time import perf_counter
from typing import TypeVar

import msgspec

from wtb_async.drivers.calling import Rendered
from wtb_async.engine.stages import worker_calls
from wtb_async.engine.stages.work import FetchedPage, HarnessError
from wtb_async.errors import SessionError
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.failure import Code
from wtb_async.records.session import RENDERING_HEADERS, Loss, Session, Timings
from wtb_async.records.settings import PROTOCOL_TIMEOUT_S, Settings
from wtb_async.runtime.cleanup import reaper_running
from wtb_async.runtime.limits import worker_count
from wtb_async.runtime.secrets import (
    URL_MASK,
    about_page,
    known_secrets,
    redact,
    without_credentials,
)
from wtb_async.runtime.worker_pool import CallError, WorkerPool
from wtb_async.store.evidence import standing_of
from wtb_async.tokens.counters import Counting
from wtb_async.tokens.stage import Tokenizer

T = TypeVar("T")

_CALLS_PER_WORKER = 64
_NOT_QUOTED = "its text holds a secret, and is not quoted"


def _quotable(session: Session, text: str | None) -> str | None:
    """A page's links may hold credentials, and it may repeat that of its own URL.

    A quote's last word may be half of that one.
    """
    if not text or URL_MASK not in f"{session.url} {session.final_url}":
        return without_credentials(text) if text and ("=" in text or "@" in text) else text
    with about_page(session.url):
        return re.sub(r"\S+…$", "…", redact(text))


def _holds_secret(session: Session, utf8: bytes) -> bool:
    with about_page(session.url):
        return any(each.encode(errors="replace") in utf8 for each in known_secrets())


class Inspector:
    """Each method fills in a session, or raises SessionError."""

    def __init__(self, settings: Settings) -> None:
        self._counting = counting = Counting.of(settings.counter, settings.encoding)
        self._budget = settings.budget
        self._will_render = settings.rendered
        warm_up = partial(worker_calls.warm_up, counting, settings.budget)
        size = worker_count(settings.workers)
        self.workers = WorkerPool(size, warm_up=warm_up, depth=_CALLS_PER_WORKER)
        self.tokenizer = Tokenizer(counting, self.workers)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with reaper_running():
            async with self.workers:
                await self.workers.start(4)
                async with self.tokenizer:
                    yield

    async def read(self, page: FetchedPage) -> None:
        session, response, body = page.session, page.response, page.response.body
        served = response.url, response.http_status, response.headers, body
        label = page.job.site.label
        found, session.html_sha256, count = await self._call(
            session, body, worker_calls.measure_page, *served, self._will_render, label
        )
        session.charset, session.title = found.charset, _quotable(session, found.title)
        session.text_digest, page.reference = found.text_digest, found.reference
        session.label_gaps, session.page_lacks = found.label_gaps, found.page_lacks
        page.html = body if found.utf8 is None else found.utf8
        session.html_tokens = await self._tokens(session, page.html, count)

    async def read_rendering(
        self, page: FetchedPage, rendering: Awaitable[Rendered]
    ) -> bytes | None:
        """Make it the reference. If it is no content, a served page that has some remains so."""
        session = page.session
        try:
            html, status, _ = await rendering
            shown = page.response.url, status or 200, RENDERING_HEADERS, html
            found, sha256, count = await self._call(
                session, html, worker_calls.measure_page, *shown, False, page.job.site.label
            )
            session.rendered_tokens = await self._tokens(session, html, count)
        except SessionError as error:
            if page.reference:
                return None
            session.html_tokens = None
            detail = f"rendered: {error}"
            raise SessionError(Code.SCRIPT_SHELL, "Empty script shell", detail) from None
        session.title, session.rendered_sha256 = _quotable(session, found.title), sha256
        page.reference, session.label_gaps = found.reference, found.label_gaps
        session.page_lacks = found.page_lacks
        return html

    async def measure(self, session: Session, output: Rendered, reference: bytes) -> None:
        measured, count = await self._call(
            session, output.utf8, worker_calls.measure_output, *output, reference
        )
        session.tool_tokens = await self._tokens(session, output.utf8, count)
        session.status, (session.scores, lost) = "success", measured
        session.lost = tuple(Loss(each.kind, _quotable(session, each.text) or "") for each in lost)
        session.charged_tokens = self._budget and min(self._budget, session.tool_tokens)

    async def mark(self, session: Session, output: bytes, reference: bytes) -> MarkedPage | None:
        marked = MarkedPage(index=session.index, tool=session.tool, started_at=session.started_at)
        marked.standing = standing_of(session)
        with about_page(session.url):
            arguments = marked, output, reference, known_secrets()
        untimed = msgspec.structs.replace(session, timings=Timings())
        return await self._call(untimed, output, worker_calls.mark, *arguments)

    async def _call(
        self, session: Session, judged: bytes, function: Callable[..., T], *arguments: object
    ) -> T:
        """`judged` is the page or the output that the call is about."""
        # Ample even with no compiler, and whatever --timeout is.
        patience_s = 2 * PROTOCOL_TIMEOUT_S + (len(judged) + (session.html_bytes or 0)) / 10_000
        charge = partial(session.timings.add, "inspect_ms")
        try:
            return await self.workers.call(
                function, *arguments, timeout_s=patience_s, charge=charge
            )
        except CallError as error:
            raise HarnessError(Code.CRASH, "Inspection failed", str(error)) from None
        except SessionError as error:
            if error.code in (Code.CRASH, Code.TIMEOUT):
                raise HarnessError(error.code, "Inspection failed", str(error)) from None
            # A verdict's quotes are cut and lower-cased, so a secret could not be found in them.
            if error.code is not Code.HTTP_STATUS and _holds_secret(session, judged):
                raise SessionError(error.code, error.reason, _NOT_QUOTED) from None
            raise

    async def _tokens(self, session: Session, utf8: bytes, count: worker_calls.Count) -> int:
        tokens, spent_s = count
        started_s = perf_counter() - spent_s
        session.counter = self._counting.counter
        session.timings.add("inspect_ms", -spent_s)
        try:
            tokens = await self.tokenizer.count(utf8) if tokens is None else tokens
        except (CallError, SessionError) as error:
            code = error.code if isinstance(error, SessionError) else Code.CRASH
            raise HarnessError(code, "Counting failed", str(error)) from None
        finally:
            session.timings.add("tokenize_ms", perf_counter() - started_s)
        if not tokens:  # a tokenizer may drop every character that it does not know
            raise HarnessError(Code.CRASH, "Counting failed", "the tokenizer gives no token")
        self.tokenizer.check(utf8, tokens)
        return tokens
