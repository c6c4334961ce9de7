"""Frozen pages in place of the web: a folder of saved pages, or a WARC, WACZ or HAR file."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from wtb_async.errors import InputError, SessionError
from wtb_async.records.response import Response
from wtb_async.sources.archives.captures import Archive
from wtb_async.sources.archives.opening import open_pages
from wtb_async.sources.base import FrozenSource
from wtb_async.sources.urls import is_url, quoted


class Replay(FrozenSource):
    def __init__(self, path: Path, max_bytes: int, notify: Callable[[str], None]) -> None:
        super().__init__()
        self._path = path
        self._notify: Callable[[str], None] = lambda message: notify(f"{path}: {message}")
        self._pages = open_pages(path, max_bytes, self._notify)
        self.sha256, self.hosts = self._pages.sha256, self._pages.hosts
        self.html_only = isinstance(self._pages, Archive) and self._pages.has_ours

    def sites(self) -> Iterator[tuple[str, ...]]:
        found, unusable = False, []
        for url, *kinds in self._pages.sites():
            if is_url(url):
                found = True
                yield url, *kinds
            else:
                unusable.append(url)
        if unusable:
            example = quoted(unusable[0])
            self._notify(
                f"pages with an unusable URL, as {example}, are left out: {len(unusable):,}"
            )
        if not found:
            raise InputError(f"{self._path} holds no HTML pages")

    def reply_to(self, method: str, url: str, sent: bytes) -> Response:
        found = isinstance(self._pages, Archive) and self._pages.reply_to(method, url, sent)
        return found or super().reply_to(method, url, sent)

    def _read(self, url: str) -> Response:
        if url in self.addresses:
            with suppress(SessionError):  # a run's own archive has the page under its masked name
                return self._pages.read(self.addresses[url])
        return self._pages.read(url)
