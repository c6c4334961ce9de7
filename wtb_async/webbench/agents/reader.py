"""An agent that reads pages through one of the sweep's tools, and follows links."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import anyio

from wtb_async.drivers.calling import DoubtfulError, Rendered, ToolCaller
from wtb_async.drivers.registry import ReadyTool
from wtb_async.errors import SessionError
from wtb_async.net.fetcher import Fetcher
from wtb_async.net.pacing import Pacer
from wtb_async.page.html.decoding import to_counted_text
from wtb_async.records.response import Response
from wtb_async.records.settings import Settings
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.tasks import Drain
from wtb_async.runtime.worker_pool import WorkerPool
from wtb_async.webbench.agents.base import Agent, Attempt, Controls, View
from wtb_async.webbench.agents.model_loop import ModelLoop
from wtb_async.webbench.judging.blockers import Obstacle, from_failed_fetch, is_content, recognise
from wtb_async.webbench.models import Model
from wtb_async.webbench.records import CAPTCHA, SITE_DOWN
from wtb_async.webbench.tasks.bounds import Bounds, RefusedError

_STUB_BYTES = 20_000


class Reader(Agent):
    name = "reader"

    def __init__(
        self, ready: ReadyTool, settings: Settings, model: Model, inspectors: WorkerPool
    ) -> None:
        self.tool = ready.tool.key
        self.fingerprint = f"{ready.tool.identity.version} {ready.tool.fingerprint}".strip()
        self.fetches = ready.driver.fetches
        self.inspectors = inspectors
        self._timeout_s, self._model = settings.timeout, model
        self._fetcher = Fetcher(settings)
        self._caller = ToolCaller(ready, settings, inspectors, Pacer(settings.rate), Drain())
        self._slots = anyio.Semaphore(ready.driver.concurrency)
        self._served_url = ""
        self._doubts = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with self._fetcher:
            async with self._caller.running():
                yield

    async def execute(self, attempt: Attempt) -> None:
        await ModelLoop(attempt, self._model, _Reading(self, attempt.bounds)).run()

    async def fetch(self, url: str) -> Response:
        with deadline(self._timeout_s) as clock:
            return await self._fetcher.fetch(url, clock)

    async def render(self, response: Response) -> Rendered:
        """The tool's output for a page that the address guard has let through."""
        html = None if self.fetches else to_counted_text(response)[1]
        async with self._slots:
            try:
                output = await self._caller.call(response.url, html)
            except DoubtfulError as error:
                # A task cannot wait for later pages, so a doubt about the key is settled now.
                self._doubts += 1
                if error.of_key or self._doubts >= error.in_a_row:
                    if not (self._served_url and await self._caller.serves(self._served_url)):
                        raise self._caller.stop(error.verdict) from None
                    self._doubts = 0
                raise
        self._served_url, self._doubts = response.url if self.fetches else "", 0
        return output


class _Reading(Controls):
    actions: Mapping[str, str] = {
        "navigate": "read the page at the URL in `target`, such as a link of the current page",
        "back": "return to the page before",
    }

    def __init__(self, reader: Reader, bounds: Bounds) -> None:
        self._reader, self._bounds = reader, bounds
        self._history: list[View] = []

    async def open(self, url: str) -> tuple[str, View]:
        outcome, view = await self._open(url)
        self._history.append(view)
        return outcome, view

    async def act(self, action: str, target: str, text: str) -> tuple[str, View]:
        if action == "back":
            if len(self._history) == 1:
                return "Failed: this is the first page", self._history[-1]
            self._history.pop()
            return "Done", self._history[-1]
        try:
            return await self.open(self._bounds.follow(self._history[-1].url, target))
        except RefusedError as error:
            return f"Refused: {error}", self._history[-1]

    async def _arrive(self, url: str) -> Response:
        """The start page, past any stub that only refreshes to another site."""
        response = await self._reader.fetch(url)
        if refresh := self._bounds.refresh_to_elsewhere(response.body[:_STUB_BYTES], response.url):
            response = await self._reader.fetch(refresh.url)
        self._bounds.land_on(response.url)
        return response

    async def _open(self, url: str) -> tuple[str, View]:
        try:
            response = await (self._reader.fetch(url) if self._history else self._arrive(url))
        except SessionError as error:
            return f"Failed: {error}", View(url, "", from_failed_fetch(error))
        if not self._bounds.holds(response.url):
            reason = f"it leads off the task's site, to {response.url}"
            return f"Refused: {reason}", View(url, "", Obstacle(SITE_DOWN, reason, True))
        inspectors = self._reader.inspectors
        obstacle = await recognise(inspectors, response)
        try:
            output = await self._reader.render(response)
        except SessionError as error:
            return f"Failed: {error}", View(response.url, "", obstacle)
        # A tool that fetches for itself may get past the challenge that we met.
        challenged = obstacle is not None and obstacle.blocker == CAPTCHA
        if challenged and self._reader.fetches and await is_content(inspectors, output):
            obstacle = None
        outcome = f"Done. {obstacle.reason}" if obstacle else "Done"
        return outcome, View(response.url, output.utf8.decode(errors="replace"), obstacle)
