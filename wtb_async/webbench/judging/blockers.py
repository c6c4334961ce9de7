"""Naming what stands in an agent's way, with the sweep's own checks."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from wtb_async.drivers.calling import Rendered
from wtb_async.errors import SessionError
from wtb_async.page.inspect import inspect_baseline, inspect_output
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.runtime.worker_pool import CallError, WorkerPool
from wtb_async.tokens.counters import to_utf8
from wtb_async.webbench.records import AUTH_REQUIRED, CAPTCHA, SITE_DOWN

_INSPECT_TIMEOUT_S = 30
_NO_REPLY = (Code.DNS, Code.CONNECT, Code.TLS, Code.TIMEOUT, Code.PROTOCOL)
_BY_CODE = {Code.CHALLENGE: CAPTCHA, Code.LOGIN_WALL: AUTH_REQUIRED, Code.PARKED: SITE_DOWN}
_BY_STATUS = {401: AUTH_REQUIRED, 402: "paywall", 451: "geo_block"}


class Obstacle(NamedTuple):
    blocker: str
    reason: str
    # A missing page is the site's failure only at the start: later, the agent chose the URL.
    only_at_start: bool = False


def from_failed_fetch(error: SessionError) -> Obstacle:
    return Obstacle(SITE_DOWN, str(error), only_at_start=error.code not in _NO_REPLY)


async def recognise(pool: WorkerPool, response: Response) -> Obstacle | None:
    """What is wrong with a page. A check that breaks finds nothing, and the judge still looks."""
    with suppress(SessionError, CallError):
        return await pool.call(_obstacle, response, timeout_s=_INSPECT_TIMEOUT_S)
    return None


async def recognise_shown(
    pool: WorkerPool, url: str, html: str, status: int, headers: Mapping[str, str] | None = None
) -> Obstacle | None:
    """The same, for a page as a browser holds it."""
    headers = {**(headers or {}), "content-type": "text/html; charset=utf-8"}
    return await recognise(
        pool,
        Response(url=url, http_status=status, headers=tuple(headers.items()), body=to_utf8(html)),
    )


async def is_content(pool: WorkerPool, output: Rendered) -> bool:
    with suppress(SessionError, CallError):
        await pool.call(inspect_output, *output, b"", timeout_s=_INSPECT_TIMEOUT_S)
        return True
    return False


def _obstacle(response: Response) -> Obstacle | None:
    status = response.http_status
    try:
        inspect_baseline(response)
    except SessionError as error:
        if blocker := _BY_CODE.get(error.code) or _BY_STATUS.get(status):
            return Obstacle(blocker, error.reason)
        if status >= 400 or error.code is Code.ERROR_PAGE:
            return Obstacle(SITE_DOWN, error.reason, only_at_start=status < 500 and status != 429)
    return None
