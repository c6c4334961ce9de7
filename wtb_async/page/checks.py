"""The two calls that the engine makes, each in a worker process.

The main process imports this module too, so the parser and the tables are imported late.
"""

import gc

import msgspec

from wtb_async.page.decoding import decode
from wtb_async.records.response import Headers, Response

_SCRATCH_BYTES = 16_000_000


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
    # Having freed one large block, glibc reuses memory instead of mapping it for each page.
    bytes(_SCRATCH_BYTES)
    from wtb_async.page import verdicts  # noqa: F401

    gc.freeze()  # or each collection walks every imported module again


def inspect_baseline(response: Response) -> Inspected:
    """Raises SessionError unless the response is content."""
    from wtb_async.page.verdicts import judge_page

    charset, text = decode(response)
    unchanged = charset == "utf-8" and "\ufffd" not in text and response.body[:1] != b"\xef"
    utf8 = response.body if unchanged else text.encode(errors="replace")
    title, reference = judge_page(response, utf8)
    return Inspected(
        charset=charset,
        utf8=None if utf8 == response.body else utf8,
        title=title or None,
        reference=msgspec.msgpack.encode(reference),
    )


def inspect_output(
    output: bytes, http_status: int | None, headers: Headers, reference: bytes
) -> Kept:
    """Raises SessionError unless a tool's output is content."""
    from wtb_async.page.kept import Reference
    from wtb_async.page.verdicts import judge_output

    page = msgspec.msgpack.decode(reference, type=Reference) if reference else Reference()
    return Kept(*judge_output(output, http_status, headers, page))
