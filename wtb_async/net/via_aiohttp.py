"""One request through aiohttp's protocol and parser, sent as curl would send it.

A ClientSession would cost three times as much, for pooling and cookies that a fetch must not have.
"""

import asyncio
import errno
import re
import socket
import ssl
from base64 import b64encode
from typing import Any

import aiohttp
from aiohappyeyeballs import start_connection
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError, RawResponseMessage
from yarl import URL

from wtb_async.errors import LocalError, SessionError
from wtb_async.net.addresses import UnreachableError, resolve
from wtb_async.net.request import Hop, UnparsedError, location, note_connected
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.runtime.limits import check_size, raise_if_exhausted
from wtb_async.runtime.transfers import read_limited

_MAX_HEADER_BYTES = 102_400  # curl's limit
_MAX_HEADERS = 5000
_BUFFERED_BYTES = 2**16  # for a fetch that waits for memory, of which there may be thousands
_NEXT_ADDRESS_S = 0.25
_NO_TIMEOUT_S = 1e6  # the fetch has one clock over all its hops
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,16}[ \t]*(?:;.{0,200})?\r\n")
_NO_ROUTE = {errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH, errno.ETIMEDOUT}


async def request(hop: Hop, tls: ssl.SSLContext | None) -> Response:
    url, proxy = hop.url, hop.proxy
    target, headers = url.raw_path_qs, _login("Authorization", url) | hop.headers
    connection = await _Connection.open(hop)
    try:
        if proxy and proxy.scheme == "https":
            await connection.secure(proxy, tls)
        if proxy and url.scheme == "https":
            await connection.tunnel(url, proxy)
        elif proxy:
            target = f"http://{url.host_port_subcomponent}{target}"
            headers = _login("Proxy-Authorization", proxy) | headers
        if url.scheme == "https":
            await connection.secure(url, tls)
        head, body = await connection.ask(f"GET {target}", url.host_port_subcomponent, headers)
        return await _read(hop, head, body, connection.protocol)
    except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
        raise _classify(error) from None
    finally:
        connection.protocol.abort()  # a polite TLS goodbye would wait for the server
        connection.transport.abort()


class _Handler(ResponseHandler):
    def connection_made(self, transport: Any) -> None:
        self.transport = transport  # aiohttp would set TCP_NODELAY, which the loop has done


class _Connection:
    def __init__(self, transport: asyncio.Transport, protocol: ResponseHandler) -> None:
        self.transport, self.protocol = transport, protocol

    @classmethod
    async def open(cls, hop: Hop) -> "_Connection":
        """Connects only to addresses that the guard saw, so a second look-up cannot differ."""
        loop, peer = asyncio.get_running_loop(), hop.proxy or hop.url
        addresses = await resolve(peer.raw_host or "") if hop.proxy else hop.addresses
        place: dict[str, Any] = {"host": str(addresses[0]), "port": peer.port}
        try:
            if len(addresses) > 1:
                families = {4: socket.AF_INET, 6: socket.AF_INET6}
                choices: list[Any] = [
                    (families[each.version], socket.SOCK_STREAM, 0, "", (str(each), peer.port))
                    for each in addresses
                ]
                won = await start_connection(choices, happy_eyeballs_delay=_NEXT_ADDRESS_S)
                place = {"sock": won}
            opened = await loop.create_connection(lambda: _Handler(loop), **place)
        except OSError as error:
            raise_if_exhausted(error)
            if error.errno == errno.EADDRNOTAVAIL and all(a.version == 4 for a in addresses):
                raise LocalError("This machine ran out of local ports") from None
            detail = f"Cannot connect to {peer.raw_host}:{peer.port}: {error}"
            conclusive = hop.proxy is None and error.errno not in _NO_ROUTE
            raise UnreachableError(
                Code.CONNECT, "Connection failed", detail, conclusive=conclusive
            ) from None
        note_connected()
        return cls(*opened)

    async def secure(self, peer: URL, tls: ssl.SSLContext | None) -> None:
        assert tls
        loop, name = asyncio.get_running_loop(), (peer.raw_host or "").rstrip(".")
        inner = _Handler(loop)
        try:
            transport = await loop.start_tls(
                self.protocol.transport or self.transport,
                inner,
                tls,
                server_hostname=name,
                ssl_handshake_timeout=_NO_TIMEOUT_S,
            )
            if transport is None:
                raise ConnectionResetError("the server closed the connection")
        except ssl.CertificateError as error:
            raise SessionError(Code.TLS, "Invalid TLS certificate", f"{name}: {error}") from None
        except (OSError, RuntimeError) as error:
            raise_if_exhausted(error)
            raise SessionError(Code.TLS, "TLS handshake failed", f"{name}: {error!r}") from None
        inner.connection_made(transport)
        self.protocol = inner

    async def tunnel(self, url: URL, proxy: URL) -> None:
        authority, login = (
            f"{url.host_subcomponent}:{url.port}",
            _login("Proxy-Authorization", proxy),
        )
        head, _ = await self.ask(f"CONNECT {authority}", authority, login)
        if not 200 <= head.code < 300:
            detail = f"HTTP {head.code} for CONNECT {authority}"
            raise UnreachableError(Code.CONNECT, "The proxy refused", detail, conclusive=False)

    async def ask(
        self, action: str, host: str | None, headers: dict[str, str]
    ) -> tuple[RawResponseMessage, aiohttp.StreamReader]:
        protocol = self.protocol
        protocol.set_response_params(
            skip_payload=action.startswith("CONNECT"),
            read_until_eof=True,
            auto_decompress=False,
            read_bufsize=_BUFFERED_BYTES,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
        )
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        if protocol.transport and not protocol.transport.is_closing():
            protocol.transport.write(f"{action} HTTP/1.1\r\nHost: {host}\r\n{lines}\r\n".encode())
        while True:
            head, body = await protocol.read()
            if not 100 <= head.code < 200 or head.code == 101:
                return head, body


def _login(header: str, url: URL) -> dict[str, str]:
    if url.raw_user is None and url.raw_password is None:
        return {}
    pair = f"{url.user or ''}:{url.password or ''}"
    return {header: f"Basic {b64encode(pair.encode()).decode()}"}


async def _read(
    hop: Hop, head: RawResponseMessage, body: aiohttp.StreamReader, protocol: ResponseHandler
) -> Response:
    headers = tuple([(k.decode("latin-1"), v.decode("latin-1")) for k, v in head.raw_headers])
    response = Response(url=str(hop.url), http_status=head.code, headers=headers, body=b"")
    if location(response):
        return response
    codings = [value.lower() for value in head.headers.getall("Transfer-Encoding", ())]
    if codings not in ([], ["chunked"]):
        # aiohttp would leave the chunk sizes, or the compression, in the body.
        raise UnparsedError(Code.PROTOCOL, "Unusual transfer coding", repr(codings))
    length = head.headers.get("Content-Length")
    check_size(int(length or 0), hop.max_bytes)

    def pass_on_parse_error(closed: asyncio.Future[None] | None = None) -> None:
        if closed and not closed.cancelled():
            closed.exception()  # or asyncio would log it as unseen
        # aiohttp closes the connection on a bad chunk, but leaves the reader waiting.
        error = protocol.exception()
        if isinstance(error, HttpProcessingError) and not body.is_eof():
            body.set_exception(error)

    if not body.is_eof():
        pass_on_parse_error()
        if closed := protocol.closed:
            closed.add_done_callback(pass_on_parse_error)
    response.body = await read_limited(body.iter_any(), hop.max_bytes)
    if codings and _CHUNK_SIZE.match(response.body):
        # A blank that aiohttp trims from the header can still keep its parser from unchunking.
        raise UnparsedError(Code.PROTOCOL, "Unusual transfer coding", "chunk sizes in the body")
    # With no length to go by, aiohttp takes a reset for the end of the page.
    framed = length is not None or codings
    if not framed and isinstance(error := protocol.exception(), aiohttp.ClientOSError):
        raise error
    return response


def _classify(error: Exception) -> Exception:
    raise_if_exhausted(error)
    detail = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, aiohttp.ServerDisconnectedError):
        # With part of a head in hand, the message is the parser's and not a string.
        kind = SessionError if isinstance(error.message, str) else UnparsedError
        return kind(Code.PROTOCOL, "The server closed the connection without a reply")
    if isinstance(error, aiohttp.ClientPayloadError | OSError):
        return SessionError(Code.PROTOCOL, "The reply was cut short", detail)
    return UnparsedError(Code.PROTOCOL, "Malformed HTTP reply", detail)
