"""One request through aiohttp, set up to behave as curl does."""

import errno
import re
import socket
import ssl
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError

from wtb_async.errors import LocalError, SessionError
from wtb_async.net.addresses import UnreachableError, resolve
from wtb_async.net.request import Hop, UnparsedError, location, note_connected
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.runtime.limits import check_size, raise_if_exhausted, read_limited

_MAX_HEADER_BYTES = 102_400  # curl's limit
_MAX_HEADERS = 5000
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,16}[ \t]*(?:;.{0,200})?\r\n")
_NO_TIMEOUT = aiohttp.ClientTimeout(total=None)  # the fetch has one clock over all its hops
_NO_ROUTE = {errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH, errno.ETIMEDOUT}


class _Pinned(AbstractResolver):
    """Answers with the addresses that the guard saw, so a second look-up cannot differ."""

    def __init__(self, hop: Hop) -> None:
        self._hop = hop

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in (await resolve(host) if self._hop.proxy else self._hop.addresses)
        ]

    async def close(self) -> None:
        pass


class _Connector(aiohttp.TCPConnector):
    """Keeps hold of its one connection's protocol, which alone knows how the reply ended."""

    protocol: ResponseHandler | None = None

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        connection = await super().connect(*args, **kwargs)
        self.protocol = connection.protocol
        note_connected()
        return connection


async def request(hop: Hop, tls: ssl.SSLContext | None) -> Response:
    connector = _Connector(limit=0, resolver=_Pinned(hop), use_dns_cache=False, ssl=tls or True)
    session = aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=["Accept-Encoding"],
        auto_decompress=False,
        timeout=_NO_TIMEOUT,
        max_line_size=_MAX_HEADER_BYTES,
        max_field_size=_MAX_HEADER_BYTES,
        max_headers=_MAX_HEADERS,
        read_bufsize=2**15,
    )
    session._retry_connection = False  # a session is one fetch; there is no public switch
    try:
        async with session.get(
            hop.url, headers=hop.headers, proxy=hop.proxy, allow_redirects=False
        ) as reply:
            assert connector.protocol is not None
            return await _read(hop, reply, connector.protocol)
    except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
        raise _classify(error, hop) from None
    finally:
        if connector.protocol is not None:
            connector.protocol.abort()  # a polite TLS goodbye would wait for the server
        await session.close()


async def _read(hop: Hop, reply: aiohttp.ClientResponse, protocol: ResponseHandler) -> Response:
    headers = tuple(
        (key.decode("latin-1"), value.decode("latin-1")) for key, value in reply.raw_headers
    )
    response = Response(url=str(hop.url), http_status=reply.status, headers=headers, body=b"")
    if location(response):
        return response
    codings = [value.lower() for key, value in headers if key.lower() == "transfer-encoding"]
    if codings not in ([], ["chunked"]):
        # aiohttp would leave the chunk sizes, or the compression, in the body.
        raise UnparsedError(Code.PROTOCOL, "Unusual transfer coding", repr(codings))
    check_size(reply.content_length or 0, hop.max_bytes)

    def pass_on_parse_error(_: object = None) -> None:
        # aiohttp closes the connection on a bad chunk, but leaves the reader waiting.
        error = protocol.exception()
        if isinstance(error, HttpProcessingError) and not reply.content.is_eof():
            reply.content.set_exception(error)

    pass_on_parse_error()
    if closed := protocol.closed:
        closed.add_done_callback(pass_on_parse_error)
        closed.add_done_callback(lambda future: future.cancelled() or future.exception())
    response.body = await read_limited(reply.content.iter_any(), hop.max_bytes)
    if codings and _CHUNK_SIZE.match(response.body):
        # A blank that aiohttp trims from the header can still keep its parser from unchunking.
        raise UnparsedError(Code.PROTOCOL, "Unusual transfer coding", "chunk sizes in the body")
    # With no length to go by, aiohttp takes a reset for the end of the page.
    framed = reply.content_length is not None or codings
    if not framed and isinstance(error := protocol.exception(), aiohttp.ClientOSError):
        raise error
    return response


def _classify(error: Exception, hop: Hop) -> Exception:
    raise_if_exhausted(error)
    detail = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return UnreachableError(Code.CONNECT, "The proxy refused", detail, conclusive=False)
    if isinstance(error, aiohttp.ClientSSLError):
        note_connected()
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return SessionError(Code.TLS, "Invalid TLS certificate", detail)
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        return SessionError(Code.TLS, "TLS handshake failed", detail)
    if isinstance(error, aiohttp.ClientConnectorError):
        if error.errno == errno.EADDRNOTAVAIL and all(a.version == 4 for a in hop.addresses):
            return LocalError("This machine ran out of local ports")
        conclusive = hop.proxy is None and error.errno not in _NO_ROUTE
        return UnreachableError(Code.CONNECT, "Connection failed", detail, conclusive=conclusive)
    if isinstance(error, aiohttp.ServerDisconnectedError):
        # With part of a head in hand, the message is the parser's and not a string.
        kind = SessionError if isinstance(error.message, str) else UnparsedError
        return kind(Code.PROTOCOL, "The server closed the connection without a reply")
    if isinstance(error, aiohttp.ClientPayloadError | OSError):
        return SessionError(Code.PROTOCOL, "The reply was cut short", detail)
    return UnparsedError(Code.PROTOCOL, "Malformed HTTP reply", detail)
