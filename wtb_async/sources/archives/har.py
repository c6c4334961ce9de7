"""A HAR file, as a browser's network panel saves it."""

import base64
import codecs
import json
import mmap
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated

import msgspec
from w3lib.encoding import http_content_type_encoding, read_bom

from wtb_async.errors import SessionError
from wtb_async.net.inflate import inflate
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.session import UNDATED
from wtb_async.runtime.limits import check_size
from wtb_async.sources.archives.captures import (
    CUT_SHORT,
    DAMAGED,
    Capture,
    asks_for_page,
    capture_of,
    codings_of,
    date_of,
    key_of,
)
from wtb_async.sources.archives.unpacking import Extent, Unpacker, UnusableError

FindBody = Callable[[str], Extent | None]  # gives the file of that name beside the HAR

MAX_HAR_BYTES = 1 << 30
# Scripts can make half of a surrogate pair, which browsers write out and msgspec refuses.
_ESCAPE = re.compile(rb"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|u([dD][89a-fA-F]..))")
_NO_TEXT = (b"null", b'""')


class _Header(msgspec.Struct):
    name: str
    value: str | int | float | None = ""


class _Request(msgspec.Struct):
    url: str
    method: Annotated[str, msgspec.Meta(pattern=r"^\s*[A-Za-z_-]*\s*$")] = "GET"
    headers: list[_Header] | None = None
    sent: msgspec.Raw = msgspec.field(default=msgspec.Raw(b"null"), name="postData")


class _Content(msgspec.Struct, rename="camel"):
    size: float | None = None
    mime_type: str | None = None
    encoding: str | None = None
    text: msgspec.Raw = msgspec.Raw(b"null")  # a place in the mapped file, not a copy
    file: str | None = msgspec.field(default=None, name="_file")  # Playwright's, in place of text


class _Response(msgspec.Struct):
    status: int
    headers: list[_Header] | None = None
    content: _Content | None = None
    redirect_url: str | None = msgspec.field(default=None, name="redirectURL")


class _Entry(msgspec.Struct):
    request: _Request
    response: _Response | None = None
    started: str | None = msgspec.field(default=None, name="startedDateTime")
    resource_type: str | None = msgspec.field(default=None, name="_resourceType")
    pageref: str | int | None = None
    frame: str | int | None = msgspec.field(default=None, name="_frameref")


class _Visit(msgspec.Struct):
    id: str | int | None = None
    title: str | None = None  # in many browsers, the URL


class _Log(msgspec.Struct):
    entries: list[_Entry]
    pages: list[_Visit] | None = None


class _Har(msgspec.Struct):
    log: _Log


def har_captures(
    extent: Extent, find_body: FindBody, unpacker: Unpacker, notify: Callable[[str], None]
) -> list[Capture]:
    try:
        stored = unpacker.store(_as_utf8(extent, unpacker))
        mapped = mmap.mmap(unpacker.file.fileno(), 0)
        for escape in _ESCAPE.finditer(mapped, stored.start):
            if escape[1]:
                mapped[escape.start(1) : escape.end(1)] = b"fffd"
        log = msgspec.json.decode(memoryview(mapped)[stored.start :], type=_Har, strict=False).log
    except UnicodeError:
        raise UnusableError("is not UTF-8, as a HAR file must be; save it as UTF-8") from None
    except msgspec.ValidationError as error:
        raise UnusableError(f"is JSON, but not a HAR file: {error}") from None
    except msgspec.DecodeError as error:
        raise UnusableError(f"is a damaged or cut HAR file: {error}") from None
    except RecursionError:
        raise UnusableError("is nested too deeply for a HAR file") from None
    found = [(e, each) for e in log.entries if (each := _capture(e, find_body))]
    if frame_count := _mark_frames(found, log.pages or []):
        notify(f"frames, and other HTML that a page asked for, are left out: {frame_count:,}")
    captures = [capture for _, capture in found]
    if hasattr(mmap, "MADV_DONTNEED"):
        mapped.madvise(mmap.MADV_DONTNEED)
    pages = [capture for capture in captures if capture.is_page and not capture.leads_to]
    if pages and all(capture.empty for capture in pages):
        advice = "export it with content, and keep any files that came with it beside it"
        raise UnusableError(f"is a HAR file without its pages' content; {advice}")
    return captures


def _mark_frames(found: list[tuple[_Entry, Capture]], visits: list[_Visit]) -> int:
    """An item of `log.pages` has one document, and the rest are its frames. Returns how many.

    Playwright's item is a tab, whose pages share a frame. A browser's own mark comes first.
    """
    titles = {visit.id: key_of(visit.title or "") for visit in visits}
    documents: dict[str | int | None, list[tuple[_Entry, Capture]]] = {}
    for entry, capture in sorted(found, key=lambda pair: date_of(pair[0].started) or UNDATED):
        if entry.pageref in titles and capture.is_page and not capture.is_part:
            documents.setdefault(entry.pageref, []).append((entry, capture))
    frame_count = 0
    for visit, pairs in documents.items():
        titled = [pair for pair in pairs if key_of(pair[1].url) == titles.get(visit)]
        top_entry, top = (titled or pairs)[0]
        keys: set[str | None] = {key_of(top.url)}
        for entry, capture in pairs:
            marked = any(h.name.lower() == "sec-fetch-dest" for h in entry.request.headers or ())
            in_top_frame = entry.frame is not None and entry.frame == top_entry.frame
            if marked or in_top_frame or key_of(capture.url) in keys:
                keys.add(capture.leads_to)
            else:
                capture.is_part = True
                frame_count += not capture.leads_to
    return frame_count


def _as_utf8(extent: Extent, unpacker: Unpacker) -> Iterator[bytes]:
    size_bytes = 0
    plain = (piece for _, piece in unpacker.metered(extent))
    for text in codecs.iterdecode(plain, read_bom(extent.plain_head)[0] or "utf-8"):
        chunk = (text if size_bytes else text.removeprefix("\ufeff")).encode()
        size_bytes += len(chunk)
        if max(size_bytes, extent.size_bytes) > MAX_HAR_BYTES:
            raise UnusableError(f"is too large: a HAR file may hold {MAX_HAR_BYTES:,} bytes")
        yield chunk


def _pairs(headers: list[_Header] | None) -> list[tuple[str, str]]:
    # A Response holds one character for each byte.
    return [(h.name, str(h.value or "").encode().decode("latin-1")) for h in headers or ()]


def _capture(entry: _Entry, find_body: FindBody) -> Capture | None:
    request, response = entry.request, entry.response
    url = request.url.strip().partition("#")[0]
    if response is None or response.status < 200 or not url.lower().startswith(("http:", "https:")):
        return None
    content = response.content or _Content()
    file = find_body(content.file) if content.file else None
    empty = not file and len(content.text) <= 4 and bytes(content.text) in _NO_TEXT
    headers = [
        (name, value) for name, value in _pairs(response.headers) if not name.startswith(":")
    ]
    named = {name.lower() for name, _ in headers}
    for name, value in ("Content-Type", content.mime_type), ("Location", response.redirect_url):
        if value and name.lower() not in named:
            headers += _pairs([_Header(name, value)])
    head = Response(
        url=url,
        # With a 304, browsers write the body from their cache.
        http_status=200 if response.status == 304 and not empty else response.status,
        headers=tuple(headers),
        body=b"",
        fetched_with="replay",
        captured_at=date_of(entry.started),
    )
    read = partial(_read_file, head, file) if file else partial(_read, head, content)
    capture = capture_of(head, read, empty=empty)
    capture.is_part = not asks_for_page(_pairs(request.headers), entry.resource_type)
    if empty and not capture.leads_to and content.size != 0:
        capture.flaw = "Its body is not in the archive"
    if (method := request.method.strip().upper()) != "GET":
        capture.method, capture.is_page = method, False
        with suppress(msgspec.DecodeError):
            sent = msgspec.json.decode(request.sent, type=_Content)
            capture.read_sent = partial(
                _read_sent, sent, find_body(sent.file) if sent.file else None
            )
    return capture


def _read_sent(sent: _Content, file: Extent | None) -> bytes:
    if file:
        return b"".join(file.chunks())
    return str(json.loads(bytes(sent.text)) or "").encode(errors="replace")


def _read_file(head: Response, file: Extent, max_bytes: int) -> Response:
    check_size(file.size_bytes, max_bytes)
    body = b"".join(file.chunks())
    with suppress(UnicodeError):
        return _with_text(head, body.decode())  # Chromium hands over text, and not its bytes
    return msgspec.structs.replace(head, body=body)


def _with_text(head: Response, text: str) -> Response:
    """The text is decoded already, whatever its header and its <meta> say."""
    kind = (head.header("content-type") or "text/html").partition(";")[0]
    others = (pair for pair in head.headers if pair[0].lower() != "content-type")
    headers = (*others, ("Content-Type", f"{kind}; charset=utf-8"))
    return msgspec.structs.replace(head, headers=headers, body=text.encode(errors="replace"))


def _read(head: Response, content: _Content, max_bytes: int) -> Response:
    check_size(len(content.text) // 6 - 1, max_bytes)  # an escape takes six bytes at most
    text = json.loads(bytes(content.text)) or ""
    if not isinstance(text, str):
        raise SessionError(Code.NOT_ARCHIVED, DAMAGED, "the body is not text")
    kind = head.header("content-type") or "text/html"
    if (content.encoding or "").strip().lower() == "base64":
        try:
            stored = base64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise SessionError(Code.NOT_ARCHIVED, DAMAGED, "the body is not base64") from None
        body, inflated = inflate(stored, codings_of(head), max_bytes)
        response = msgspec.structs.replace(head, body=body, inflated=inflated)
    elif "\ufffd" in text and http_content_type_encoding(kind) not in (None, "utf-8"):
        raise SessionError(Code.NOT_ARCHIVED, DAMAGED, "it was read in the wrong encoding")
    else:
        response = _with_text(head, text)
    # Browsers cut long bodies. The size alone is no proof, as it is of the original encoding.
    short = len(response.body) + len(codecs.BOM_UTF8) < (content.size or 0)
    if short and "html" in kind.lower() and b"</html" not in response.body[-4096:].lower():
        raise SessionError(Code.NOT_ARCHIVED, CUT_SHORT)
    return response
