"""An MHTML file: one page with its frames, styles and pictures, as a browser saves it."""

import email
import re
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial

from wtb_async.records.response import Response
from wtb_async.sources.archives.captures import Capture, date_of
from wtb_async.sources.archives.unpacking import Extent, UnusableError
from wtb_async.sources.urls import saved_url

MAX_MHTML_BYTES = 256 << 20
_START = re.compile(r"(?:[ \t]*\S.*\n)*?(?:MIME-Version:|Content-Type: *multipart/related)", re.I)


def is_mhtml(start: str) -> bool:
    return _START.match(start) is not None


def mhtml_parts(data: bytes) -> list[Response]:
    """The page, and then its other parts, each under the address that it states."""
    message = email.message_from_bytes(data)
    if message.defects:
        raise UnusableError("is a damaged or cut MHTML file")
    captured_at = None
    with suppress(ValueError):
        captured_at = date_of(parsedate_to_datetime(str(message["Date"])).isoformat())
    parts = [part for part in message.walk() if not part.is_multipart()]
    if root_id := message.get_param("start"):
        parts.sort(key=lambda part: part["Content-ID"] != root_id)
    if not parts or "html" not in parts[0].get_content_type():
        raise UnusableError("is an MHTML file with no HTML page in it")
    return [
        Response(
            url="".join(str(part.get("Content-Location", "")).split()).partition("#")[0],
            http_status=200,
            headers=(("Content-Type", " ".join(str(part.get("Content-Type", "")).split())),),
            body=body if isinstance(body := part.get_payload(decode=True), bytes) else b"",
            fetched_with="replay",
            captured_at=captured_at,
        )
        for part in parts
    ]


def mhtml_captures(extent: Extent, name: str) -> Iterator[Capture]:
    data = bytearray()
    for _, piece in extent.pieces():
        data += piece
        if len(data) > MAX_MHTML_BYTES:
            raise UnusableError(f"is too large: MHTML may hold {MAX_MHTML_BYTES:,} bytes")
    page, *_ = parts = mhtml_parts(bytes(data))
    if not page.url.startswith(("http://", "https://")):
        page.url = saved_url(name)
    for part in parts:
        read = partial(lambda found, _: found, part)
        yield Capture(part.url, read, part.captured_at, part is page, is_part=part is not page)
