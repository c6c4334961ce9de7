"""Letting a tool that fetches for itself read frozen pages, and nothing else.

Each session has a server on loopback. A browser opens the page's own URL with that server as its
proxy, so origins are as they were. For any other tool the server also stands in for the page's
origin. Paths stay as they were, and no page is rewritten.
"""

import dataclasses
import os
import ssl
import zlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import anyio
import certifi
import trustme
from anyio.streams.buffered import BufferedByteStream
from anyio.streams.tls import TLSStream
from yarl import URL

from wtb_async.drivers.base import Driver, Output, Request
from wtb_async.errors import SessionError
from wtb_async.net.proxy import TUNNEL_OPEN, listening, read_head
from wtb_async.net.urls import request_url
from wtb_async.page.html.decoding import decode
from wtb_async.records.response import Response
from wtb_async.records.run import Identity
from wtb_async.runtime.cleanup import scratch_folder
from wtb_async.runtime.secrets import without_credentials
from wtb_async.sources.base import FrozenSource
from wtb_async.sources.urls import SAVED_ORIGIN
from wtb_async.tokens.counters import to_utf8

_STEADY_PORTS = range(20_000, 32_000)  # below those that a system hands out
_PORT_PATIENCE_S = 10
_MAX_SENT_BYTES = 2**24
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_TRUST_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Replayed(Driver):
    def __init__(self, driver: Driver, source: FrozenSource) -> None:
        self._driver = driver
        self._source = source
        self.concurrency = driver.concurrency
        self.rate_per_minute = driver.rate_per_minute

    async def identify(self) -> Identity:
        return await self._driver.identify()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with scratch_folder() as folder:
            # Only this run's tools trust its authority, whose key is never written.
            self._trusted = folder / "trusted.pem"
            usual = Path(os.environ.get("SSL_CERT_FILE") or certifi.where()).read_bytes()
            self._trusted.write_bytes(_authority().cert_pem.bytes() + usual)
            async with self._driver.running():
                yield

    async def render(self, request: Request) -> Output:
        async with AsyncExitStack() as resources:
            with request.off_clock():
                server = _Server(await self._source.fetch(request.url), self._source)
                ours = await self._listen(server, resources)
            url, stands_in = server.page_url, self._driver.replay_at != "own url"
            frozen = dataclasses.replace(
                request,
                url=f"http://{ours}{url.raw_path_qs}" if stands_in else str(url),
                replayed=True,
                proxy=f"http://{ours}",
                env=self._environment(f"http://{ours}"),
            )
            rendered = await self._driver.render(frozen)
        output = rendered if isinstance(rendered, Output) else Output(rendered)
        content = to_utf8(output.content) if isinstance(output.content, str) else output.content
        # A tool that writes links in full would otherwise be counted on our port number.
        theirs = url.host_port_subcomponent or ""
        content = content.replace(f"http://{ours}".encode(), f"{url.scheme}://{theirs}".encode())
        return dataclasses.replace(output, content=content.replace(ours.encode(), theirs.encode()))

    async def _listen(self, server: "_Server", resources: AsyncExitStack) -> str:
        if self._driver.replay_at == "steady port":
            port = _STEADY_PORTS[zlib.crc32(str(server.page_url).encode()) % len(_STEADY_PORTS)]
            for _ in range(_PORT_PATIENCE_S * 10):  # another session may have it for a moment
                with suppress(OSError):
                    return await resources.enter_async_context(listening(server.handle, port))
                await anyio.sleep(0.1)
        return await resources.enter_async_context(listening(server.handle))

    def _environment(self, proxy: str) -> dict[str, str]:
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        env = dict.fromkeys(_PROXY_VARIABLES, proxy)
        env["no_proxy"] = ",".join(filter(None, ["127.0.0.1,localhost", exempt]))
        env |= {name.upper(): value for name, value in env.items()}
        return env | dict.fromkeys(_TRUST_VARIABLES, str(self._trusted))


class _Server:
    def __init__(self, page: Response, source: FrozenSource) -> None:
        self._source = source
        self.page_url = request_url(without_credentials(page.url).encode())
        self._ends = {self.page_url.human_repr(): page}  # where redirects have led

    async def handle(self, client: BufferedByteStream) -> None:
        head, origin = await read_head(client), str(self.page_url.origin())
        if head.method == "CONNECT":
            host = head.target.removesuffix(":443")
            if host not in self._source.hosts and host != self.page_url.raw_authority:
                await client.send(b"HTTP/1.1 404 \r\n\r\n")  # most hosts, so spare the handshake
                return
            origin = f"https://{host}"
            await client.send(TUNNEL_OPEN)
            tls = _tls_for(URL(origin).raw_host or "")
            client = BufferedByteStream(
                await TLSStream.wrap(client, ssl_context=tls, standard_compatible=False)
            )
            head = await read_head(client)
        target = origin + head.target if head.target.startswith("/") else head.target
        size_bytes = min(int(head.headers.get("Content-Length", 0)), _MAX_SENT_BYTES)
        sent = await client.receive_exactly(size_bytes)
        url = request_url(target.encode("latin-1"))
        status, headers, body = await self._answer(head.method, url, sent)
        # An archive may have lost the headers by which another origin allowed the request.
        headers |= {
            "Access-Control-Allow-Origin": head.headers.get("Origin", "*"),
            "Access-Control-Allow-Headers": head.headers.get("Access-Control-Request-Headers", "*"),
            "Access-Control-Allow-Methods": head.headers.get("Access-Control-Request-Method", "*"),
            "Access-Control-Allow-Credentials": "true",
            "Content-Length": str(len(body)),
            "Connection": "close",
        }
        lines = [f"HTTP/1.1 {status} ", *(f"{name}: {value}" for name, value in headers.items())]
        await client.send("\r\n".join([*lines, "", ""]).encode("latin-1", "replace"))
        if body and head.method != "HEAD":
            await client.send(body)

    async def _answer(
        self, method: str, url: URL, sent: bytes
    ) -> tuple[int, dict[str, str], bytes]:
        if method == "OPTIONS":
            return 200, {}, b""
        is_get = method in ("GET", "HEAD")
        found = self._ends.get(url.human_repr()) if is_get else None
        for spelling in () if found else self._spellings(url):
            with suppress(SessionError):
                found = await (
                    self._source.fetch(spelling)
                    if is_get
                    else anyio.to_thread.run_sync(self._source.reply_to, method, spelling, sent)
                )
                end = request_url(found.url.encode())
                # A module's imports are relative to where its redirects end.
                if end.human_repr() != request_url(spelling.encode()).human_repr():
                    self._ends[end.human_repr()] = found
                    is_near = end.origin() == url.origin()
                    return 307, {"Location": end.raw_path_qs if is_near else str(end)}, b""
                break
        if found is None:
            return 404, {}, b""
        kind = "".join(filter(str.isprintable, found.header("content-type") or "text/html"))
        # A saved file has lost its header, and a browser would guess otherwise than we do.
        if found.url.startswith(SAVED_ORIGIN) and kind.startswith("text/") and ";" not in kind:
            kind += "; charset=utf-8" if decode(found)[0] == "utf-8" else ""
        return found.http_status, {"Content-Type": kind}, found.body

    def _spellings(self, url: URL) -> list[str]:
        """`//host/path` may have had the other scheme, and a mirror has a folder for each host.

        So any folder above a saved page may be the root of its site.
        """
        rest = str(url).partition("://")[2]
        other_scheme = "https" if url.scheme == "http" else "http"
        spellings = [str(url), f"{other_scheme}://{rest}", SAVED_ORIGIN + rest]
        if str(url).startswith(SAVED_ORIGIN):
            roots = accumulate(f"{name}/" for name in self.page_url.raw_parts[1:-1])
            spellings += [SAVED_ORIGIN + root + url.raw_path_qs[1:] for root in roots]
        return spellings


@lru_cache(maxsize=1)
def _authority() -> trustme.CA:
    return trustme.CA()


@lru_cache(maxsize=256)
def _tls_for(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        certificate = _authority().issue_cert(host)
    except ValueError:  # a name that no certificate may hold, such as one with an underscore
        certificate = _authority().issue_cert("replay.invalid")
    certificate.configure_cert(context)
    return context
