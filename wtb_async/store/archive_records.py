"""Turning a baseline or a tool's output into one compressed WARC record."""

import hashlib
import io
import re
import zlib
from datetime import UTC, datetime
from urllib.parse import quote

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from wtb_async import __version__
from wtb_async.page.notices.signatures import vendors
from wtb_async.records.response import Response
from wtb_async.records.session import RENDERING, Session

ARCHIVE_FORMAT = 1
# Our extension fields. Their values are percent-encoded.
LISTED_URL = "WTB-URL"
FINAL_URL = "WTB-Final-URL"
INDEX = "WTB-Index"
CATEGORY = "WTB-Category"
TOOL = "WTB-Tool"

# What reading and judging a page need. Any other header may hold a cookie or a key.
_KEPT_HEADERS = {"content-type", "content-range"}
_COMPRESSION_LEVEL = 4  # a third of the default's time, for a tenth more bytes


def info_record() -> bytes:
    buffer = io.BytesIO()
    writer = _writer(buffer)
    fields = {"software": f"wtb-async/{__version__}", "wtb-format": str(ARCHIVE_FORMAT)}
    writer.write_record(writer.create_warcinfo_record("pages.warc.gz", fields))
    return _member(buffer)


def response_record(session: Session, response: Response) -> tuple[bytes, str]:
    """The record, and the digest that ties the session to it."""
    kept = _KEPT_HEADERS.union(*(vendor.headers for vendor in vendors()))
    headers = [(name, _one_line(value)) for name, value in response.headers if name.lower() in kept]
    headers.append(("Content-Length", str(len(response.body))))
    fields = {
        FINAL_URL: quote(response.url, safe=":/?=&"),
        INDEX: str(session.index),
        CATEGORY: quote(session.category, safe=" &"),
        "WARC-Date": _warc_date(response.captured_at or session.started_at),
    }
    head = StatusAndHeaders(f"{response.http_status} ", headers, protocol="HTTP/1.1")
    return _record("response", session, response.body, fields, head)


def output_record(session: Session, output: bytes) -> tuple[bytes, str]:
    """The record, and the digest that ties the session to it."""
    fields = {TOOL: session.tool, "Content-Type": "text/plain; charset=utf-8"}
    return _record("conversion", session, output, fields, None)


def rendering_record(session: Session, html: bytes) -> tuple[bytes, str]:
    fields = {TOOL: RENDERING, "Content-Type": "text/html; charset=utf-8"}
    return _record("conversion", session, html, fields, None)


def _record(
    kind: str,
    session: Session,
    payload: bytes,
    fields: dict[str, str],
    head: StatusAndHeaders | None,
) -> tuple[bytes, str]:
    buffer = io.BytesIO()
    writer = _writer(buffer)
    scheme, _, rest = session.url.partition(":")
    record = writer.create_warc_record(
        # WARC readers look for an HTTP head only after a scheme in lower case.
        quote(f"{scheme.lower()}:{rest}", safe="%/:?#[]@!$&'()*+,;="),
        kind,
        payload=io.BytesIO(payload),
        length=len(payload),
        warc_headers_dict={LISTED_URL: quote(session.url, safe=":/?=&"), **fields},
        http_headers=head,
    )
    writer.write_record(record)
    return _member(buffer), hashlib.sha256(payload).hexdigest()


def _writer(buffer: io.BytesIO) -> WARCWriter:
    return WARCWriter(buffer, gzip=False, warc_version="1.1")


def _member(buffer: io.BytesIO) -> bytes:
    return zlib.compress(buffer.getbuffer(), _COMPRESSION_LEVEL, wbits=31)


def _one_line(value: str) -> str:
    return re.sub(r"[^\t -~]", lambda match: f"%{ord(match[0]):02X}", value)


def _warc_date(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
