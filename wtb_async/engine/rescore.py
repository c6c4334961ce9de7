"""Counting and measuring an archived run's pages and outputs again, with no tool and no network."""

import heapq
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import anyio
import msgspec

from wtb_async import __version__
from wtb_async.drivers.calling import Rendered
from wtb_async.engine import shared_pages
from wtb_async.engine.config import findable
from wtb_async.engine.run_folder import (
    check_archive,
    library_versions,
    refuse_used_folder,
    tokenizer_sha256,
)
from wtb_async.engine.stages.evidence import Keeper
from wtb_async.engine.stages.inspector import Inspector
from wtb_async.engine.stages.stage import Stage
from wtb_async.engine.stages.work import FetchedPage, Job, fail, new_session
from wtb_async.errors import InputError, SessionError
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.failure import Code, Side
from wtb_async.records.session import JOURNAL_FORMAT, RENDERING, Session, Site
from wtb_async.runtime.tasks import task_group
from wtb_async.sources.truth import Truth, grouped
from wtb_async.store.archive import ArchiveIndex, Record, copy_archive
from wtb_async.store.evidence import write_marked
from wtb_async.store.files import ARCHIVE_FILE, PLAN_FILE, SESSIONS_FILE, exclusive, replacing
from wtb_async.store.journal import Journal, encode_session
from wtb_async.store.manifest import digest_plan, write_manifest
from wtb_async.tokens.counters import choose_counter

_PAGES_PER_WORKER = 4
# What is made anew. The rest of a session tells how and when it was fetched, and stays.
_RESCORED = (
    *("format", "status", "failure", "html_tokens", "tool_tokens", "rendered_tokens"),
    *("counter", "title", "text_digest", "measures_version", "lost", "scores", "charged_tokens"),
    *("group", "label_gaps", "page_lacks"),
)


async def rescore(
    folder: Path,
    out: Path,
    encoding: str | None,
    notify: Callable[[str], None],
    *,
    budget: int | None = None,
    truth: Path | None = None,
) -> Journal:
    """`folder` is only read. A failure stays one. A `budget` of 0 lifts the run's own."""
    journal = Journal(folder)
    if not journal.run.settings.archive:
        raise InputError(f"{folder} was run without --archive, so it kept no outputs to score")
    stored = msgspec.structs.replace(
        journal.run.settings, encoding=findable(encoding or journal.run.settings.encoding)
    )
    if budget is not None:
        stored = msgspec.structs.replace(stored, budget=budget or None)
    labels = await anyio.to_thread.run_sync(Truth, truth) if truth else None
    listed = journal.whole_list()
    plan = list(grouped(labels.attach(listed, notify) if labels else listed))
    counter = await anyio.to_thread.run_sync(choose_counter, "auto", stored.encoding, notify)
    inspector = Inspector(msgspec.structs.replace(stored, counter=counter, workers=None))
    archive = await anyio.to_thread.run_sync(check_archive, journal)
    with exclusive(out):
        refuse_used_folder(out, journal.run)
        with replacing(out / SESSIONS_FILE) as stream:
            _copy_superseded(journal, plan, stream)
            scorer = _Scorer(inspector, archive, plan, stream, rendered=stored.rendered)
            await scorer.run(journal)
        with replacing(out / PLAN_FILE) as stream:
            _, sites_sha256 = digest_plan(plan, stream)
        with replacing(out / ARCHIVE_FILE) as stream:
            await anyio.to_thread.run_sync(copy_archive, folder / ARCHIVE_FILE, stream)
        run = msgspec.structs.replace(
            journal.run,
            format=JOURNAL_FORMAT,
            settings=stored,
            sites_sha256=sites_sha256,
            tokenizer_sha256=tokenizer_sha256(stored.encoding),
            versions=journal.run.versions
            | library_versions(stored.encoding)
            | {"wtb-async": journal.run.versions.get("wtb-async", "")},
            counter_fault=None,
            rescored_with=__version__,
            sittings=[msgspec.structs.replace(s, recounted_texts=0) for s in journal.run.sittings],
        )
        if labels:
            run.settings = msgspec.structs.replace(stored, truth=str(truth))
            run.truth_sha256, run.unused_labels = labels.sha256, labels.unused
        for sitting in run.sittings[-1:]:
            sitting.recounted_texts = inspector.tokenizer.recounted_texts
        write_manifest(out, run)
        rescored = shared_pages.failed(Journal(out))
        write_marked(rescored, scorer.marked)
    return rescored


def _copy_superseded(journal: Journal, plan: list[Site], stream: BinaryIO) -> None:
    """Failures that a retry replaced stay on record, so that the retry is still disclosed."""
    for session in journal.attempts():
        after = journal.next_attempt(session.tool, session.index, retry_failed=True)
        if session.failure and after != session.attempt + 1:
            stream.write(encode_session(_uncounted(session, plan)))


def _uncounted(session: Session, plan: list[Site]) -> Session:
    return msgspec.structs.replace(
        session,
        format=JOURNAL_FORMAT,
        measures_version=MEASURES_VERSION,
        group=plan[session.index].group,
        html_tokens=None,
        rendered_tokens=None,
        counter=None,
    )


class _Scorer:
    """Takes each stored page the way of a sweep, with the archive for the web and the tools."""

    def __init__(
        self,
        inspector: Inspector,
        archive: ArchiveIndex,
        plan: list[Site],
        stream: BinaryIO,
        *,
        rendered: bool,
    ) -> None:
        self._inspector, self._archive, self._stream = inspector, archive, stream
        self._plan, self._rendered = plan, rendered
        self._keeper = Keeper(inspector, self._keep)
        self.marked: list[MarkedPage] = []

    async def _keep(self, marked: MarkedPage) -> None:
        self.marked = [*filter(self._keeper.is_worst, self.marked), marked]

    async def run(self, journal: Journal) -> None:
        stage = Stage(
            "rescore", self._score, slots=_PAGES_PER_WORKER * self._inspector.workers.size
        )
        async with self._inspector.running(), self._keeper.running(), task_group() as tasks:
            tasks.start_soon(stage.run)
            for sessions in _by_page(journal):
                await stage.put(sessions)
            stage.close()

    async def _score(self, sessions: list[Session]) -> None:
        due = [each for each in sessions if not each.failure or each.failure.side is Side.TOOL]
        self._stream.writelines(
            encode_session(_uncounted(s, self._plan)) for s in sessions if s not in due
        )
        if not due:
            return
        shared, reference = await self._read(due[0])
        for old in due:
            new = msgspec.structs.replace(shared, failure=shared.failure or old.failure)
            output = None
            try:
                if not new.failure or old.output_sha256:
                    output = await self._output(old, old.tool, old.output_sha256)
                if output and not new.failure:
                    await self._inspector.measure(new, output, reference)
            except SessionError as error:
                fail(new, Side.TOOL, error)
            anew = {name: getattr(new, name) for name in _RESCORED}
            self._stream.write(encode_session(new := msgspec.structs.replace(old, **anew)))
            if output:
                await self._keeper.offer(new, output.utf8, reference)

    async def _read(self, old: Session) -> tuple[Session, bytes]:
        """What the page's sessions share, and its reference."""
        job = Job(old.index, self._plan[old.index], ())
        shared = new_session(job)
        try:
            response = (await self._stored(old, None, old.html_sha256)).response
            assert response
            response.url, shared.html_bytes = old.final_url or old.url, len(response.body)
            await self._inspector.read(page := FetchedPage(job, shared, response))
            if self._rendered:
                rendering = self._output(old, RENDERING, old.rendered_sha256)
                await self._inspector.read_rendering(page, rendering)
        except SessionError as error:
            return fail(shared, Side.BASELINE, error), b""
        return shared, page.reference

    async def _output(self, old: Session, tool: str, sha256: str | None) -> Rendered:
        return Rendered((await self._stored(old, tool, sha256)).payload, None, ())

    async def _stored(self, old: Session, tool: str | None, sha256: str | None) -> Record:
        if sha256 is None:
            raise SessionError(Code.NOT_ARCHIVED, "Not in the archive")
        offset = self._archive.offset_of(old.url, tool, sha256)
        assert offset is not None  # `check_archive` has seen to that
        return await anyio.to_thread.run_sync(self._archive.read, offset)


def _by_page(journal: Journal) -> Iterator[list[Session]]:
    """The sessions that count, grouped by the baseline that they share."""
    streams = (journal.sessions(tool.key) for tool in journal.run.tools)
    for _, of_site in groupby(heapq.merge(*streams, key=lambda s: s.index), lambda s: s.index):
        groups: dict[object, list[Session]] = {}
        for session in of_site:
            groups.setdefault((session.html_sha256, session.rendered_sha256), []).append(session)
        yield from groups.values()
