"""A proxy on loopback for one session of a tool, and the one that guards a browser's addresses."""

import base64
import io
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from http.client import HTTPException, HTTPMessage, parse_headers
from typing import NamedTuple

import anyio
from anyio.abc import ByteStream, SocketAttribute
from anyio.streams.buffered import BufferedByteStream
from yarl import URL

from wtb_async.errors import SessionError
from wtb_async.net.addresses import check_addresses, resolve
from wtb_async.net.domains import literal_address
from wtb_async.net.environment import proxy_for, tls_context
from wtb_async.net.urls import request_url
from wtb_async.runtime.tasks import task_group

TUNNEL_OPEN = b"HTTP/1.1 200 OK\r\n\r\n"

_MAX_HEAD_BYTES = 2**18
_HANG_UPS = (
    *(anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream),
    *(anyio.IncompleteRead, anyio.DelimiterNotFound, HTTPException, OSError, ValueError),
)


class Head(NamedTuple):
    method: str
    target: str
    headers: HTTPMessage


async def read_head(client: BufferedByteStream) -> Head:
    line, _, rest = (await client.receive_until(b"\r\n\r\n", _MAX_HEAD_BYTES)).partition(b"\r\n")
    method, target, _ = line.decode("latin-1").split(" ")
    return Head(method, target, parse_headers(io.BytesIO(rest)))


@asynccontextmanager
async def listening(
    handle: Callable[[BufferedByteStream], Awaitable[None]], port: int = 0
) -> AsyncIterator[str]:
    """Serves each connection for the length of the block. Gives its `host:port`."""

    async def serve(client: ByteStream) -> None:
        with suppress(*_HANG_UPS):
            async with client:
                await handle(BufferedByteStream(client))

    listener = await anyio.create_tcp_listener(local_host="127.0.0.1", local_port=port)
    async with listener, task_group() as tasks:
        tasks.start_soon(listener.serve, serve)
        yield f"127.0.0.1:{listener.extra(SocketAttribute.local_port)}"
        tasks.cancel_scope.cancel()


def address_guard(listed_url: str) -> AbstractAsyncContextManager[str]:
    """A proxy that holds all that a page asks for to the baseline's rule on private addresses."""
    return listening(partial(_forward, request_url(listed_url.encode()).raw_host or ""))


async def _forward(listed_host: str, client: BufferedByteStream) -> None:
    method, target, headers = await read_head(client)
    is_tunnel = method == "CONNECT"
    url = URL(f"https://{target}" if is_tunnel else target, encoded=True)
    upstream = proxy_for(url)
    # A refusal is a closed connection: a browser would show an error's body as the page.
    with suppress(SessionError):
        async with await _connect(url, upstream, listed_host) as server:
            if is_tunnel and not upstream:
                await client.send(TUNNEL_OPEN)
            else:
                await server.send(_passed_on(Head(method, target, headers), upstream))
            async with task_group() as tasks:
                tasks.start_soon(_copy, client, server)
                await _copy(server, client)
                tasks.cancel_scope.cancel()


async def _connect(url: URL, upstream: URL | None, listed_host: str) -> ByteStream:
    host = url.raw_host or ""
    if upstream:  # it does its own look-ups
        check_addresses(host, [*filter(None, [literal_address(host)])], listed_host)
        tls = tls_context() if upstream.scheme == "https" else None
        return await anyio.connect_tcp(upstream.host or "", upstream.port or 0, ssl_context=tls)  # type: ignore[arg-type]
    check_addresses(host, addresses := await resolve(host), listed_host)
    for address in addresses[:-1]:
        with suppress(OSError), anyio.move_on_after(2):
            return await anyio.connect_tcp(address, url.port or 0)
    return await anyio.connect_tcp(addresses[-1], url.port or 0)


def _passed_on(head: Head, upstream: URL | None) -> bytes:
    """One request a connection, since the next may be for another host."""
    target = head.target if upstream else "/" + head.target.split("/", 3)[-1]
    lines = [f"{head.method} {target} HTTP/1.1"]
    hop_only = ("connection", "proxy-connection")
    lines += (f"{k}: {v}" for k, v in head.headers.items() if k.lower() not in hop_only)
    if head.method != "CONNECT":
        lines.append("Connection: close")
    if upstream and upstream.user:
        login = base64.b64encode(f"{upstream.user}:{upstream.password or ''}".encode())
        lines.append(f"Proxy-Authorization: Basic {login.decode()}")
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


async def _copy(source: ByteStream, sink: ByteStream) -> None:
    async for chunk in source:
        await sink.send(chunk)
