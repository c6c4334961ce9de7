"""Indexing WARC files, and reading one record of them."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote

import msgspec
from warcio.recordloader import ArcWarcRecordLoader

from wtb_async.errors import SessionError, WtbError
from wtb_async.net.inflate import inflate
from wtb_async.records.failure import Code
from wtb_async.records.response import Headers, Response
from wtb_async.runtime.limits import check_size
from wtb_async.runtime.secrets import redact
from wtb_async.sources.archives.captures import (
    CUT_SHORT,
    DAMAGED,
    Capture,
    asks_for_page,
    capture_of,
    codings_of,
    date_of,
)
from wtb_async.sources.archives.unpacking import Extent, PieceReader, Unpacker, UnusableError
from wtb_async.sources.urls import SAVED_ORIGIN, quoted, saved_url
from wtb_async.store.archive import CATEGORY, FINAL_URL, GROUP, INDEX, LISTED_URL

_CHUNK_HEAD = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?\n")
_INTERIM = re.compile(r"1(?!01)\d\d\b")


class _Loader(ArcWarcRecordLoader):  # type: ignore[misc]
    def wrap_digest_verifying_stream(
        self, stream: Any, kind: str, fields: Any, *more: Any, **named: Any
    ) -> Any:
        # Crawlers disagree on what a payload digest covers, but not on the block's.
        fields.remove_header("WARC-Payload-Digest")
        digest = _as_base32(fields.get_header("WARC-Block-Digest", ""))
        fields.replace_header("WARC-Block-Digest", digest)
        return super().wrap_digest_verifying_stream(stream, kind, fields, *more, **named)

    def load_http_headers(self, kind: str, url: str, stream: Any, length: int | None) -> Any:
        head = super().load_http_headers(kind, url, stream, length)
        while head and kind == "response" and _INTERIM.match(head.statusline) and stream.limit:
            head = self.http_parser.parse(stream)
        return head


def _as_base32(digest: str) -> str:
    """The one spelling that warcio checks rightly; empty for an algorithm that we lack."""
    name, _, value = digest.partition(":")
    name = re.sub(r"^sha-", "sha", name.strip().lower()).replace("-", "_")
    if name not in hashlib.algorithms_guaranteed or name.startswith("shake"):
        return ""
    value = value.strip().rstrip("=")
    size_bytes = hashlib.new(name, usedforsecurity=False).digest_size
    raw = bytes(size_bytes)  # what cannot be decoded matches nothing
    with suppress(ValueError):
        if len(value) == 2 * size_bytes:
            raw = bytes.fromhex(value)
        elif len(value) * 5 // 8 == size_bytes:
            raw = base64.b32decode(value + "=" * (-len(value) % 8), casefold=True)
        else:
            raw = base64.urlsafe_b64decode(f"{value}==")
    return f"{name}:{base64.b32encode(raw).decode()}"


_LOADER = _Loader(verify_http=False, arc2warc=False)


class _PackedWholeError(Exception):
    """A record starts inside a gzip member, so it cannot be reached in place."""


@dataclass(slots=True)
class _Record:
    capture: Capture
    ids: tuple[str, ...]  # its own, and those of the records made with it
    names: tuple[str, ...]  # by which a revisit may cite it; of a revisit, those that it cites
    revisit: Response | None  # a revisit's own head


class WarcIndex:
    """The records of one or more files, since a revisit may cite a record of another."""

    def __init__(self, unpacker: Unpacker, notify: Callable[[str], None]) -> None:
        self._unpacker = unpacker
        self._notify = notify
        self._records: list[_Record] = []
        self._not_gets: set[str] = set()
        self._not_pages: set[str] = set()

    def add(self, extent: Extent, name: str = "") -> None:
        """`name` tells it from the other files of its archive."""
        try:
            self._records += self._index(extent, name)
        except _PackedWholeError:
            plain = (piece for _, piece in self._unpacker.metered(extent))
            self._records += self._index(self._unpacker.store(plain), name)

    def captures(self) -> Iterator[Capture]:
        records = [each for each in self._records if self._not_gets.isdisjoint(each.ids)]
        cited = {name for each in records if each.revisit for name in each.names}
        originals: dict[str, Capture] = {}
        for each in records:
            for name in () if each.revisit else cited.intersection(each.names):
                if each.capture.whole or name not in originals:
                    originals[name] = each.capture
        for each in records:
            if each.revisit and not each.capture.leads_to:
                original = next((originals[name] for name in each.names if name in originals), None)
                _follow_revisit(each.capture, each.revisit, original)
            each.capture.is_part |= not self._not_pages.isdisjoint(each.ids)
            yield each.capture

    def _index(self, extent: Extent, name: str) -> list[_Record]:
        stream = PieceReader(extent, self._unpacker.metered(extent))
        found: list[_Record] = []
        number, ours = 1, False
        try:
            while stream.at_record():
                if (offset := stream.offset) is None:
                    raise _PackedWholeError
                self._unpacker.count_record()
                record = _next_record(stream)
                if record.rec_type == "warcinfo":
                    ours = b"wtb-format" in record.raw_stream.read(1024)
                kept = self._describe(record, partial(_read, extent, offset))
                while record.raw_stream.read(1 << 20):
                    pass
                if record.raw_stream.limit:
                    raise EOFError
                found += [kept] if kept else []
                number += 1
        except (_PackedWholeError, UnusableError, WtbError):
            raise
        except Exception as error:  # warcio's errors have no common root
            where = f"record {number:,} of {quoted(name)}" if name else f"record {number:,}"
            if not isinstance(error, EOFError):
                detail = ascii(" ".join(redact(str(error)).split())[:120])
                raise UnusableError(f"is damaged at {where}: {detail}") from None
            if not ours:
                raise UnusableError(f"is cut short at {where}") from None
            # That is how a killed run leaves its archive.
            self._notify(f"it is cut short at {where}; the pages before that are used")
        return found

    def _describe(self, record: Any, read: Callable[[int], Response]) -> _Record | None:
        field = record.rec_headers.get_header
        ids = tuple(filter(None, (field("WARC-Record-ID"), field("WARC-Concurrent-To"))))
        if record.rec_type == "request" and record.http_headers:
            if record.http_headers.protocol.upper() != "GET":
                self._not_gets.update(ids)
            elif not asks_for_page(record.http_headers.headers):
                self._not_pages.update(ids)
        if (head := _head(record)) is None:
            return None
        size_bytes = record.raw_stream.limit
        is_revisit = record.rec_type == "revisit"
        if listed_url := unquote(field(LISTED_URL, "")):
            listed_as = int(field(INDEX)), unquote(field(CATEGORY)), unquote(field(GROUP, ""))
            capture = Capture(listed_url, read, None, True, None, not size_bytes, None, listed_as)
        else:
            capture = capture_of(head, read, empty=not (size_bytes or is_revisit))
            capture.is_part = not asks_for_page((), field("WARC-Resource-Type"))
        digest = field("WARC-Payload-Digest", "").lower()
        if is_revisit:
            cited_url = field("WARC-Refers-To-Target-URI", head.url).strip("<>")
            names = [digest, field("WARC-Refers-To")]
            names.append(f"{cited_url} {date_of(field('WARC-Refers-To-Date'))}")
            # By URL alone, we might take another version than the digest stands for.
            if not digest or head.http_status == 304:
                names.append(cited_url)
        else:
            names = [digest, field("WARC-Record-ID"), f"{head.url} {head.captured_at}", head.url]
            cut = field("WARC-Truncated") or field("WARC-Segment-Number")
            if (cut or size_bytes < _promised_bytes(head)) and not capture.leads_to:
                capture.flaw = capture.flaw or CUT_SHORT
        return _Record(capture, ids, tuple(filter(None, names)), head if is_revisit else None)


def _follow_revisit(capture: Capture, head: Response, original: Capture | None) -> None:
    if original is None:
        capture.flaw = "Its body is in another archive"
        return
    capture.read = partial(_revisited, head, original.read)
    capture.flaw, capture.empty = capture.flaw or original.flaw, original.empty
    if head.http_status in (0, 304):
        capture.is_page, capture.leads_to = original.is_page, original.leads_to


def _revisited(head: Response, read: Callable[[int], Response], max_bytes: int) -> Response:
    original = read(max_bytes)
    if head.http_status in (0, 304):
        return msgspec.structs.replace(original, url=head.url, captured_at=head.captured_at)
    return msgspec.structs.replace(head, body=original.body, inflated=original.inflated)


def _next_record(stream: PieceReader, *, check_digests: bool = False) -> Any:
    first_line = stream.readline()
    if not first_line.endswith(b"\n") and b"WARC/".startswith(first_line[:5]):
        raise EOFError
    record = _LOADER.parse_record_stream(stream, first_line, "warc", check_digests=check_digests)
    if not record.rec_headers.get_header("Content-Length", "").strip().isdecimal():
        raise ValueError("it has no length") if stream.read(1) else EOFError
    return record


def _head(record: Any) -> Response | None:
    """The response less its body, if the record stands for one."""
    field = record.rec_headers.get_header
    url = unquote(field(FINAL_URL, "")) or field("WARC-Target-URI", "")
    headers: Headers = ()
    if record.rec_type == "resource" and url.lower().startswith(("http:", "https:", "file:")):
        status, headers = "200", (("Content-Type", field("Content-Type", "text/html")),)
        if url.lower().startswith("file:"):
            url = saved_url(unquote(url[5:]).lstrip("/"))
    elif record.rec_type in ("response", "revisit") and record.http_headers:
        status = record.http_headers.get_statuscode()
        # warcio reads a head as UTF-8; a Response holds one character for each byte.
        headers = tuple((k, v.encode().decode("latin-1")) for k, v in record.http_headers.headers)
    elif record.rec_type == "revisit":
        status = "0"
    else:
        return None
    return Response(
        url=url,
        http_status=int(status) if status.isdecimal() else 0,
        headers=headers,
        body=b"",
        fetched_with="replay",
        # Archiving a saved page does not tell when it was saved.
        captured_at=None if url.startswith(SAVED_ORIGIN) else date_of(field("WARC-Date")),
    )


def _read(extent: Extent, offset: int, max_bytes: int) -> Response:
    try:
        stream = PieceReader(extent, extent.pieces(offset))
        record = _next_record(stream, check_digests=True)
        response = _head(record)
        assert response is not None
        # Chunk framing may add to what is stored; the exact limit is applied by the archive.
        check_size(record.raw_stream.limit // 2 - 64, max_bytes)
        stored = record.raw_stream.read()
    except WtbError:
        raise
    except Exception as error:
        raise SessionError(Code.NOT_ARCHIVED, DAMAGED, str(error)) from None
    body = _unframed(stored, response)
    if body is None or record.raw_stream.limit:
        raise SessionError(Code.NOT_ARCHIVED, CUT_SHORT)
    if record.digest_checker.problems:
        raise SessionError(Code.NOT_ARCHIVED, DAMAGED, "digest mismatch")
    response.body, response.inflated = inflate(body, codings_of(response), max_bytes)
    return response


def _is_chunked(head: Response) -> bool:
    return "chunked" in (head.header("transfer-encoding") or "").lower()


def _promised_bytes(head: Response) -> int:
    promised = (head.header("content-length") or "").strip()[:18]
    has_body = head.http_status != 304 and not _is_chunked(head)
    return int(promised) if has_body and promised.isdecimal() else 0


def _unframed(stored: bytes, head: Response) -> bytes | None:
    """The body that curl would have given; None if it is cut short.

    warcio's own reader leaves a trailer, or a broken chunk, in the body without a word.
    """
    if not (_is_chunked(head) and _CHUNK_HEAD.match(stored)):
        return stored  # some crawlers unframe a body and keep its header
    chunks: list[bytes] = []
    position = 0
    while chunk := _CHUNK_HEAD.match(stored, position):
        if not (size_bytes := int(chunk[1], 16)):
            return b"".join(chunks)
        position = min(chunk.end() + size_bytes, len(stored))
        chunks.append(stored[chunk.end() : position])
    return None
