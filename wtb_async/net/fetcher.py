"""A whole fetch: redirects, guards and the choice of transport."""

import shutil
import ssl
from contextlib import ExitStack, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Self

import anyio
from yarl import URL

from wtb_async.errors import InputError, LocalError, SessionError
from wtb_async.net import via_curl
from wtb_async.net.addresses import UnreachableError, check_addresses, resolve
from wtb_async.net.domains import Address, literal_address
from wtb_async.net.environment import proxy_for, tls_context
from wtb_async.net.inflate import inflate
from wtb_async.net.pacing import Pacer
from wtb_async.net.request import MAX_REDIRECTS, Hop, UnparsedError, location
from wtb_async.net.urls import request_url
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.settings import USER_AGENT, Settings
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.clock import Clock, deadline
from wtb_async.runtime.transfers import TRANSFER


class Fetcher:
    """Fetches as `curl -sL` does. Nothing is carried from one fetch to the next."""

    def __init__(self, settings: Settings, pacer: Pacer | None = None) -> None:
        self._settings = settings
        self._pacer = pacer or Pacer(None)
        self._curl = shutil.which("curl")
        self._resources = ExitStack()
        # Bounds what a run of compression bombs can hold in memory at once.
        self._inflaters = anyio.CapacityLimiter(2)
        self._robots = None
        if settings.respect_robots:
            from wtb_async.net.robots import Robots

            self._robots = Robots(self._fetch_robots)

    def __enter__(self) -> Self:
        # aiohttp is slow to import, and a replay needs none of it.
        from wtb_async.net.via_aiohttp import request

        self._via_aiohttp = request
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    async def fetch(self, url: str, clock: Clock | None = None, accept: str = "*/*") -> Response:
        """The last response of `url`'s redirects, whatever its status. Raises SessionError.

        The caller paces the first request; `clock` is paused while a redirect waits its turn.
        """
        return await self._follow(url, clock, accept, polite=True)

    async def _fetch_robots(self, url: str) -> Response:
        with deadline(self._settings.timeout) as clock:
            return await self._follow(url, clock, "*/*", polite=False)

    async def _follow(
        self, url: str, clock: Clock | None, accept: str, *, polite: bool
    ) -> Response:
        off_clock = clock.paused if clock else nullcontext
        target = self._parse(url.encode(), None)
        listed_host = target.raw_host or ""
        headers = {"Accept": accept, "User-Agent": USER_AGENT}
        used_curl, transfer = False, TRANSFER.get()
        for _ in range(MAX_REDIRECTS + 1):
            proxy = proxy_for(target)
            if transfer:
                transfer.url, transfer.direct, transfer.connected = str(target), not proxy, False
            addresses = await self._addresses(target, proxy, listed_host)
            if self._robots and polite:
                with off_clock():
                    if await self._robots.check(target):
                        await self._pacer.wait()
            hop = Hop(target, addresses, proxy, headers, self._settings.max_bytes)
            response = await self._request(hop)
            if proxy and response.http_status == 407:
                detail = "HTTP 407: the proxy wants a login"
                raise UnreachableError(Code.CONNECT, "The proxy refused", detail, conclusive=False)
            used_curl |= response.fetched_with == "curl"
            if not (next_location := location(response)):
                response.fetched_with = "curl" if used_curl else "aiohttp"
                return await self._inflated(response)
            target = self._parse(next_location, target)
            with off_clock():
                await self._pacer.wait()
        raise SessionError(Code.REDIRECT, f"More than {MAX_REDIRECTS} redirects", str(target))

    @staticmethod
    def _parse(reference: bytes, base: URL | None) -> URL:
        try:
            return request_url(reference, base)
        except ValueError as error:
            reason = "Redirect to an unusable URL" if base else "Unusable URL"
            detail = f"{reference.decode(errors='replace')}: {error}"
            raise SessionError(Code.REDIRECT, reason, detail) from None

    async def _addresses(self, target: URL, proxy: URL | None, listed_host: str) -> list[Address]:
        host = target.raw_host or ""
        # A proxy does the look-up, and this machine may have no DNS of its own.
        unseen = proxy is not None and literal_address(host) is None
        addresses = [] if unseen else await resolve(host)
        if not self._settings.allow_private:
            check_addresses(host, addresses, listed_host)
        return addresses

    async def _request(self, hop: Hop) -> Response:
        socks = hop.proxy is not None and hop.proxy.scheme not in ("http", "https")
        if self._settings.baseline == "aiohttp" and not socks:
            secure = "https" in (hop.url.scheme, hop.proxy and hop.proxy.scheme)
            try:
                return await self._via_aiohttp(hop, self._tls if secure else None)
            except UnparsedError as error:
                if not self._curl:
                    detail = f"{error.detail} (curl might accept it, but is not installed)"
                    raise SessionError(error.code, error.reason, detail) from None
        if not self._curl:
            raise InputError("--baseline curl and SOCKS proxies need the program curl on PATH")
        return await via_curl.request(hop, self._curl, self._scratch)

    async def _inflated(self, response: Response) -> Response:
        codings = [value for key, value in response.headers if key.lower() == "content-encoding"]
        if codings:
            response.body, response.inflated = await anyio.to_thread.run_sync(
                inflate,
                response.body,
                ",".join(codings),
                self._settings.max_bytes,
                limiter=self._inflaters,
            )
        return response

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context()

    @cached_property
    def _scratch(self) -> Path:
        try:
            return self._resources.enter_context(scratch_folder())
        except OSError as error:
            raise LocalError(f"No temporary folder can be made: {error}") from None
