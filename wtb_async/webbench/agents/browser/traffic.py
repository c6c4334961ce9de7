"""A browser context's requests: whether its pages are still loading, and what came of them."""

from urllib.parse import urldefrag

import anyio
from playwright.async_api import BrowserContext, Error, Request, Response

from wtb_async.webbench.judging.blockers import Obstacle
from wtb_async.webbench.records import SITE_DOWN
from wtb_async.webbench.tasks.bounds import Bounds


class Traffic:
    def __init__(self, context: BrowserContext, bounds: Bounds) -> None:
        self.failure: Obstacle | None = None
        self.reached_site = False  # with anything but a request to show a page
        self._bounds = bounds
        self._pending: set[Request] = set()
        self._slow: set[Request] = set()
        self._answered: set[Request] = set()
        self._documents: dict[str, Response] = {}
        self._active_at_s = 0.0
        context.on("request", self._requested)
        context.on("response", self._responded)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)

    @property
    def navigating(self) -> bool:
        return any(map(_is_main_document, self._pending))

    def is_busy(self, quiet_s: float) -> bool:
        return bool(self._pending) or anyio.current_time() - self._active_at_s < quiet_s

    def stir(self) -> None:
        self._active_at_s = anyio.current_time()

    def set_aside(self) -> bool:
        """Stop waiting for the open requests, which may stay open for ever. True if any is."""
        self._slow, self._pending = self._pending, set()
        return bool(self._slow)

    def await_slow(self) -> None:
        self._pending |= self._slow

    def forget_answered_pages(self) -> None:
        """A page whose script tried to leave stops loading, and its request never ends."""
        self._pending -= self._answered

    def document(self, url: str) -> Response | None:
        return self._documents.get(urldefrag(url).url)

    def _requested(self, request: Request) -> None:
        if request.resource_type in ("document", "script", "xhr", "fetch"):
            self._pending.add(request)
        if request.method != "GET" or not request.is_navigation_request():
            self.reached_site |= self._bounds.holds(request.url)

    def _responded(self, response: Response) -> None:
        if response.request.is_navigation_request():
            self._documents[urldefrag(response.url).url] = response
            self._answered.add(response.request)

    def _ended(self, request: Request) -> None:
        if request in self._pending:
            self.stir()
        for requests in (self._pending, self._slow, self._answered):
            requests.discard(request)
        failure = request.failure
        if failure and "ERR_ABORTED" not in failure and _is_main_document(request):
            # The site did answer these, and perhaps only to a URL that the agent made up.
            chosen = failure.endswith(("RESPONSE_CODE_FAILURE", "TOO_MANY_REDIRECTS"))
            self.failure = Obstacle(SITE_DOWN, failure, only_at_start=chosen)


def _is_main_document(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # a pop-up that has no frame yet
        return True
