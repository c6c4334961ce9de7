"""Frozen pages from a WARC file, in place of the web."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import anyio
from warcio.archiveiterator import WARCIterator

from wtb_async.errors import InputError, SessionError
from wtb_async.net.inflate import inflate
from wtb_async.net.request import MAX_REDIRECTS, location
from wtb_async.net.urls import request_url
from wtb_async.records.failure import Code
from wtb_async.records.response import Response
from wtb_async.records.session import Category
from wtb_async.runtime.clock import Clock
from wtb_async.runtime.limits import check_size
from wtb_async.sources.base import Source
from wtb_async.sources.urls import is_url
from wtb_async.store.archive_records import CATEGORY, FINAL_URL, INDEX, LISTED_URL

_PAGE_TYPES = ("text/html", "application/xhtml")
_NOT_PAGES = ("/robots.txt", "/favicon.ico")  # crawlers ask for these, and get HTML errors
_CHUNK_HEAD = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?\n")


@dataclass(frozen=True, slots=True)
class _Entry:
    url: str
    offset: int
    is_page: bool
    leads_to: str | None  # the key of a redirect's target
    # Only in our own archives, which keep each site's last response under its listed URL.
    listed_as: tuple[int, str] | None


class Replay(Source):
    """Indexes a WARC's responses. Of several for one URL, the last is used."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        super().__init__()
        self.path = path
        self._max_bytes = max_bytes
        self._entries: dict[str, _Entry] = {}
        try:
            with path.open("rb") as stream:
                self.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
                stream.seek(0)
                self._index(WARCIterator(stream))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}") from None
        except Exception as error:  # warcio's errors have no common root
            detail = ascii(" ".join(str(error).split())[:400])
            raise InputError(f"{path} is not a WARC file, or is cut short: {detail}") from None
        if not self._entries:
            raise InputError(f"{path} holds no HTTP responses")

    def sites(self) -> Iterator[tuple[str, str]]:
        """The archive's pages with their categories. A redirect stands for where it leads."""
        ours = (entry for entry in self._entries.values() if entry.listed_as)
        for entry in sorted(ours, key=lambda entry: entry.listed_as or ()):
            assert entry.listed_as
            yield entry.url, entry.listed_as[1]
        targets = {entry.leads_to for entry in self._entries.values()}
        for key, entry in self._entries.items():
            if not entry.listed_as and key not in targets:
                with suppress(SessionError):
                    if self._last_hop(entry.url).is_page and is_url(entry.url):
                        yield entry.url, Category.GENERAL

    async def fetch(self, url: str, clock: Clock | None = None) -> Response:
        # A slow disk is no site's time-out, and must not lead to a check of the network.
        with clock.paused() if clock else nullcontext():
            return await anyio.to_thread.run_sync(self._read, self._last_hop(url))

    def _index(self, records: Any) -> None:
        for record in records:
            if record.rec_type != "response" or not record.http_headers:
                continue
            fields = record.rec_headers
            listed_url = unquote(fields.get_header(LISTED_URL, ""))
            url = listed_url or fields.get_header("WARC-Target-URI")
            head = _head(record, url)
            leads_to = None
            if not listed_url and (target := location(head)):
                with suppress(ValueError):
                    leads_to = str(request_url(target, request_url(url.encode())))
            kind = (head.header("content-type") or "text/html").lower()
            is_page = kind.startswith(_PAGE_TYPES) and not url.endswith(_NOT_PAGES)
            listed_as = None
            if listed_url:
                listed_as = int(fields.get_header(INDEX)), unquote(fields.get_header(CATEGORY))
            offset = records.get_record_offset()
            self._entries[_key(url)] = _Entry(url, offset, is_page, leads_to, listed_as)

    def _last_hop(self, url: str) -> _Entry:
        key = _key(url)
        for _ in range(MAX_REDIRECTS + 1):
            if (entry := self._entries.get(key)) is None:
                raise SessionError(Code.NOT_ARCHIVED, "Not in the archive", key)
            if entry.leads_to is None:
                return entry
            key = entry.leads_to
        raise SessionError(Code.REDIRECT, f"More than {MAX_REDIRECTS} redirects", key)

    def _read(self, entry: _Entry) -> Response:
        with self._record_at(entry.offset) as record:
            fields = record.rec_headers
            response = _head(record, unquote(fields.get_header(FINAL_URL, "")) or entry.url)
            # Chunk framing may add to what is stored; the exact limit is applied below.
            check_size(record.raw_stream.limit // 2 - 64, self._max_bytes)
            body = _unframed(record.raw_stream.read(), response)
            if body is None or fields.get_header("WARC-Truncated") or record.raw_stream.limit:
                raise SessionError(Code.NOT_ARCHIVED, "Cut short in the archive")
            check_size(len(body), self._max_bytes)
            # Crawlers disagree on what a payload digest covers, but not on the block's.
            if any("block" in problem for problem in record.digest_checker.problems):
                raise SessionError(Code.NOT_ARCHIVED, "Damaged in the archive", "digest mismatch")
            captured_at = datetime.fromisoformat(fields.get_header("WARC-Date"))
        codings = response.header("content-encoding") or ""
        response.body, response.inflated = inflate(body, codings, self._max_bytes)
        response.captured_at = captured_at.replace(tzinfo=captured_at.tzinfo or UTC)
        return response

    @contextmanager
    def _record_at(self, offset: int) -> Iterator[Any]:
        try:
            stream = self.path.open("rb")
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}") from None
        with stream:
            stream.seek(offset)
            try:
                yield next(WARCIterator(stream, check_digests=True))
            except SessionError:
                raise
            except Exception as error:
                raise SessionError(
                    Code.NOT_ARCHIVED, "Damaged in the archive", str(error)
                ) from None


def _head(record: Any, url: str) -> Response:
    status = record.http_headers.get_statuscode()
    return Response(
        url=url,
        http_status=int(status) if status.isdecimal() else 0,
        # warcio reads a head as UTF-8; a Response holds one character for each byte.
        headers=tuple((k, v.encode().decode("latin-1")) for k, v in record.http_headers.headers),
        body=b"",
        fetched_with="replay",
    )


def _unframed(stored: bytes, head: Response) -> bytes | None:
    """The body that curl would have given; None if it is cut short.

    warcio's own reader leaves a trailer, or a broken chunk, in the body without a word.
    """
    if "chunked" not in (head.header("transfer-encoding") or "").lower():
        promised = (head.header("content-length") or "").strip()
        return None if promised.isdecimal() and len(stored) < int(promised) else stored
    if not _CHUNK_HEAD.match(stored):
        return stored  # some crawlers unframe a body and keep its header
    chunks: list[bytes] = []
    position = 0
    while chunk := _CHUNK_HEAD.match(stored, position):
        if not (size_bytes := int(chunk[1], 16)):
            return b"".join(chunks)
        position = min(chunk.end() + size_bytes, len(stored))
        chunks.append(stored[chunk.end() : position])
    return None


def _key(url: str) -> str:
    try:
        return str(request_url(url.encode()))
    except ValueError:
        return url
