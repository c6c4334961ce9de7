"""The two calls that the engine makes, each in a worker process."""

import msgspec

from wtb_async.errors import SessionError
from wtb_async.inspection.decoding import decode
from wtb_async.records.codes import Code
from wtb_async.records.response import Headers, Response


class Inspected(msgspec.Struct, kw_only=True):
    charset: str
    utf8: bytes | None  # the text to count; None when the body is that already
    title: str | None = None
    reference: bytes = b""  # all that `inspect_output` needs to know of the page


class Kept(msgspec.Struct):
    content: float | None = None
    links: float | None = None


def warm_up() -> None:
    """Runs once in each worker, so that imports are off the first page's clock."""


def inspect_baseline(response: Response) -> Inspected:
    """Raises SessionError unless the response is content."""
    _check(response.http_status, response.body)
    charset, text = decode(response)
    utf8 = text.encode(errors="replace")
    return Inspected(charset=charset, utf8=None if utf8 == response.body else utf8)


def inspect_output(
    output: bytes, http_status: int | None, headers: Headers, reference: bytes
) -> Kept:
    """Raises SessionError unless a tool's output is content."""
    _check(http_status, output)
    return Kept()


def _check(http_status: int | None, body: bytes) -> None:
    if http_status is not None and not 200 <= http_status < 300:
        raise SessionError(Code.HTTP_STATUS, f"HTTP {http_status}")
    if not body.strip():
        raise SessionError(Code.EMPTY, "Empty output")
