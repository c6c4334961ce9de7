"""An agent that reads pages through one of the sweep's tools, and follows links."""

import itertools
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from urllib.parse import urljoin

import anyio
from anyio.streams.memory import MemoryObjectSendStream

from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.items import Trial
from wtb_async.engine.tool_pool import ToolPool
from wtb_async.errors import AccountError, SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.net.pacing import Pacer
from wtb_async.records.response import Response
from wtb_async.records.session import Category, Session
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.tasks import Drain, task_group
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.webbench.agents.base import Agent, Attempt
from wtb_async.webbench.agents.stepping import Stepper, View
from wtb_async.webbench.blockers import Obstacle, from_failed_fetch, is_content, recognise
from wtb_async.webbench.bounds import Bounds
from wtb_async.webbench.models import Model
from wtb_async.webbench.records import CAPTCHA, SITE_DOWN


class Reader(Agent):
    name = "reader"

    def __init__(
        self, ready: ReadyTool, settings: Settings, model: Model, inspectors: WorkerPool
    ) -> None:
        self.tool = ready.tool.key
        self._key = ready.tool.key
        self.fetches = ready.driver.fetches
        self.inspectors = inspectors
        self._settings, self._model = settings, model
        self._fetcher = Fetcher(settings)
        self._numbers = itertools.count()
        self._waiting: dict[int, MemoryObjectSendStream[Trial | SessionError]] = {}
        self._pool = ToolPool(
            ready,
            settings,
            site_pacer=Pacer(settings.rate),
            drain=Drain(),
            hand_on=self._rendered,
            record=self._failed,
            on_stop=self._stop,
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._fetcher:
            async with self._pool.driver.running(), task_group() as tasks:
                tasks.start_soon(self._pool.stage.run)
                yield
                tasks.cancel_scope.cancel()

    async def execute(self, attempt: Attempt) -> None:
        await Stepper(attempt, self._model, _Reading(self, Bounds(attempt.trace.task))).run()

    async def fetch(self, url: str) -> Response:
        with deadline(self._settings.timeout) as clock:
            return await self._fetcher.fetch(url, clock)

    async def render(self, response: Response) -> Trial:
        """The tool's output for a page that the address guard has let through."""
        session = Session(
            index=next(self._numbers),
            url=response.url,
            category=Category.GENERAL,
            tool=self._key,
            started_at=datetime.now(UTC),
        )
        send, receive = anyio.create_memory_object_stream[Trial | SessionError](1)
        self._waiting[session.index] = send
        try:
            with send, receive:
                await self._pool.stage.put(Trial(session, reference=b"", response=response))
                outcome = await receive.receive()
        finally:
            del self._waiting[session.index]
        if isinstance(outcome, SessionError):
            raise outcome
        return outcome

    async def _rendered(self, trial: Trial) -> None:
        if waiting := self._waiting.get(trial.session.index):
            waiting.send_nowait(trial)

    async def _failed(self, session: Session) -> None:
        if (failure := session.failure) and (waiting := self._waiting.get(session.index)):
            waiting.send_nowait(SessionError(failure.code, failure.reason, failure.detail))

    def _stop(self, tool: str, reason: str) -> None:
        raise AccountError(f"{tool} cannot go on: {reason}")


class _Reading:
    actions: Mapping[str, str] = {
        "navigate": "read the page at the URL in `target`, such as a link of the current page",
        "back": "return to the page before",
    }

    def __init__(self, reader: Reader, bounds: Bounds) -> None:
        self._reader, self._bounds = reader, bounds
        self._history: list[View] = []

    async def act(self, action: str, target: str, text: str) -> tuple[str, View]:
        if action == "back":
            if len(self._history) == 1:
                return "Failed: this is the first page", self._history[-1]
            self._history.pop()
            return "Done", self._history[-1]
        try:
            url = urljoin(self._history[-1].url, target) if self._history else target
        except ValueError:
            url = ""
        if self._history and not self._bounds.holds(url):
            return "Refused: that URL is not on the task's site", self._history[-1]
        outcome, view = await self._open(url)
        self._history.append(view)
        return outcome, view

    async def _open(self, url: str) -> tuple[str, View]:
        try:
            response = await self._reader.fetch(url)
        except SessionError as error:
            return f"Failed: {error}", View(url, "", from_failed_fetch(error))
        if not self._bounds.holds(response.url):
            reason = f"it leads off the task's site, to {response.url}"
            return f"Refused: {reason}", View(url, "", Obstacle(SITE_DOWN, reason, True))
        inspectors = self._reader.inspectors
        obstacle = await recognise(inspectors, response)
        try:
            trial = await self._reader.render(response)
        except SessionError as error:
            return f"Failed: {error}", View(response.url, "", obstacle)
        # A tool that fetches for itself may get past the challenge that we met.
        challenged = obstacle is not None and obstacle.blocker == CAPTCHA
        if challenged and self._reader.fetches and await is_content(inspectors, trial):
            obstacle = None
        outcome = f"Done. {obstacle.reason}" if obstacle else "Done"
        return outcome, View(response.url, trial.output.decode(errors="replace"), obstacle)
