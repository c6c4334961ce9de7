"""Counting and measuring an archived run's pages and outputs again, with no tool and no network."""

import heapq
import shutil
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import count, groupby
from pathlib import Path
from typing import BinaryIO

import anyio
import msgspec

from wtb_async import __version__
from wtb_async.drivers.base import Driver, Request
from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine import shared_pages
from wtb_async.engine.config import findable
from wtb_async.engine.pipeline import Pipeline
from wtb_async.engine.run_folder import (
    check_archive,
    library_versions,
    refuse_used_folder,
    tokenizer_sha256,
)
from wtb_async.engine.work import Finding, Hooks, Job
from wtb_async.errors import InputError, SessionError
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.failure import Code, Side
from wtb_async.records.response import Response
from wtb_async.records.run import Identity
from wtb_async.records.session import JOURNAL_FORMAT, RENDERING, Session, Site
from wtb_async.runtime.clock import Clock
from wtb_async.runtime.tasks import Drain
from wtb_async.sources.base import Source
from wtb_async.store.archive import ArchiveIndex, Evidence
from wtb_async.store.files import ARCHIVE_FILE, PLAN_FILE, SESSIONS_FILE, exclusive, replacing
from wtb_async.store.journal import Journal, encode_session
from wtb_async.store.manifest import write_manifest
from wtb_async.tokens.counters import choose_counter

# What is made anew. The rest of a session tells how and when it was fetched, and stays.
_RESCORED = (
    *("format", "status", "failure", "html_tokens", "tool_tokens", "rendered_tokens"),
    *("counter", "title", "text_digest", "measures_version", "lost", "scores"),
)


async def rescore(
    folder: Path, out: Path, encoding: str | None, notify: Callable[[str], None]
) -> Journal:
    """`folder` is only read. A session that failed stays a failure."""
    journal = Journal(folder)
    if not journal.run.settings.archive:
        raise InputError(f"{folder} was run without --archive, so it kept no outputs to score")
    stored = msgspec.structs.replace(
        journal.run.settings, encoding=findable(encoding or journal.run.settings.encoding)
    )
    counter = await anyio.to_thread.run_sync(choose_counter, "auto", stored.encoding, notify)
    settings = msgspec.structs.replace(stored, archive=False, counter=counter, workers=None)
    source = _Archive(await anyio.to_thread.run_sync(check_archive, journal))
    if settings.rendered:
        source.renderer = _Outputs(source, RENDERING)
    tools = [ReadyTool(tool, _Outputs(source, tool.key)) for tool in journal.run.tools]
    with exclusive(out):
        refuse_used_folder(out, journal.run)
        with replacing(out / SESSIONS_FILE) as stream:

            async def write(finding: Finding) -> None:
                assert isinstance(finding, Session)
                anew = {name: getattr(finding, name) for name in _RESCORED}
                stream.write(encode_session(msgspec.structs.replace(source.take(finding), **anew)))

            _copy_superseded(journal, stream)
            pipeline = Pipeline(settings, tools, source, Hooks(write, Drain(), _unreadable))
            await pipeline.run(source.jobs(journal, stream))
        for name in (PLAN_FILE, ARCHIVE_FILE):
            with replacing(out / name) as stream, (folder / name).open("rb") as original:
                shutil.copyfileobj(original, stream)
        run = msgspec.structs.replace(
            journal.run,
            format=JOURNAL_FORMAT,
            settings=stored,
            tokenizer_sha256=tokenizer_sha256(stored.encoding),
            versions=journal.run.versions
            | library_versions(stored.encoding)
            | {"wtb-async": journal.run.versions.get("wtb-async", "")},
            counter_fault=None,
            rescored_with=__version__,
            sittings=[msgspec.structs.replace(s, recounted_texts=0) for s in journal.run.sittings],
        )
        for sitting in run.sittings[-1:]:
            sitting.recounted_texts = pipeline.recounted_texts
        write_manifest(out, run)
        if shared := shared_pages.find(rescored := Journal(out)):
            shared_pages.fail(rescored, shared)
    return Journal(out)


def _unreadable(_tool: str, reason: str) -> None:
    raise InputError(reason)


def _copy_superseded(journal: Journal, stream: BinaryIO) -> None:
    """Failures that a retry replaced stay on record, so that the retry is still disclosed."""
    for session in journal.attempts():
        after = journal.next_attempt(session.tool, session.index, retry_failed=True)
        if session.failure and after != session.attempt + 1:
            stream.write(encode_session(_uncounted(session)))


def _uncounted(session: Session) -> Session:
    return msgspec.structs.replace(
        session,
        format=JOURNAL_FORMAT,
        measures_version=MEASURES_VERSION,
        html_tokens=None,
        rendered_tokens=None,
        counter=None,
    )


class _Archive(Source):
    """Serves the sessions in hand. A job's URL is only a key, as a retry may have its own page."""

    def __init__(self, index: ArchiveIndex) -> None:
        super().__init__()
        self._index = index
        self.in_hand: dict[str, dict[str, Session]] = {}

    async def jobs(self, journal: Journal, stream: BinaryIO) -> AsyncIterator[Job]:
        keys = map(str, count())
        for sessions in _by_page(journal):
            due = {}
            for session in sessions:
                if session.failure and session.failure.side is not Side.TOOL:
                    stream.write(encode_session(_uncounted(session)))
                else:
                    due[session.tool] = session
            if due:
                self.in_hand[key := next(keys)] = due
                yield Job(sessions[0].index, Site(key), tuple((tool, 1) for tool in due))

    def take(self, finding: Session) -> Session:
        session = self.in_hand[finding.url].pop(finding.tool)
        if not self.in_hand[finding.url]:
            del self.in_hand[finding.url]
        return session

    def any_of(self, key: str) -> Session:
        return next(iter(self.in_hand[key].values()))

    async def read(self, session: Session, tool: str | None, sha256: str | None) -> Evidence:
        if sha256 is None:
            raise SessionError(Code.NOT_ARCHIVED, "Not in the archive")
        offset = self._index.offset_of(session.url, tool, sha256)
        assert offset is not None  # `check_archive` has seen to that
        return await anyio.to_thread.run_sync(self._index.read, offset)

    async def fetch(self, url: str, clock: Clock | None = None) -> Response:
        session = self.any_of(url)
        response = (await self.read(session, None, session.html_sha256)).response
        assert response
        response.url = session.final_url or session.url
        return response


def _by_page(journal: Journal) -> Iterator[list[Session]]:
    """The sessions that count, grouped by the baseline that they share."""
    streams = (journal.sessions(tool.key) for tool in journal.run.tools)
    for _, of_site in groupby(heapq.merge(*streams, key=lambda s: s.index), lambda s: s.index):
        groups: dict[object, list[Session]] = {}
        for session in of_site:
            groups.setdefault((session.html_sha256, session.rendered_sha256), []).append(session)
        yield from groups.values()


class _Outputs(Driver):
    """Stands in for a tool, with what it gave the first time."""

    fetches = False

    def __init__(self, archive: _Archive, key: str) -> None:
        self._archive, self._key = archive, key

    async def identify(self) -> Identity:
        return Identity(self._key)

    async def render(self, request: Request) -> bytes:
        if self._key == RENDERING:
            session = self._archive.any_of(request.url)
            sha256 = session.rendered_sha256
        else:
            session = self._archive.in_hand[request.url][self._key]
            sha256 = session.output_sha256
            if failure := session.failure:
                raise SessionError(failure.code, failure.reason, failure.detail)
        with request.off_clock():
            return (await self._archive.read(session, self._key, sha256)).payload
