"""Recounting the archive with tiktoken, and holding the journal and the results to it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wtb_async.engine.run_folder import tokenizer_sha256
from wtb_async.errors import InputError
from wtb_async.page.html.decoding import decode
from wtb_async.records.session import RENDERING, Session
from wtb_async.reports.result_file import result_path
from wtb_async.runtime.limits import cores
from wtb_async.store.archive import DamagedArchiveError, Record, read_archive
from wtb_async.store.files import ARCHIVE_FILE
from wtb_async.store.journal import Journal
from wtb_async.store.manifest import read_manifest
from wtb_async.tokens import MAX_DEFAULT_WORKERS
from wtb_async.tokens.counters import choose_counter, count_utf8, to_utf8
from wtb_async.tokens.files import in_threads
from wtb_async.validation.facts import RunFacts
from wtb_async.validation.journal_check import every_difference

_Key = tuple[str, str | None, str]  # URL, tool (None for the baseline), SHA-256


class _Recount(NamedTuple):
    tokens: int
    size_bytes: int
    http_status: int | None


@dataclass
class Verification:
    records: int = 0
    sessions: int = 0
    finished: bool = False
    differences: list[str] = field(default_factory=list)


def verify(folder: Path) -> Verification:
    run = read_manifest(folder)
    settings = run.settings
    archive = folder / ARCHIVE_FILE
    if not settings.archive:
        raise InputError(f"{folder} was run without --archive, so there is nothing to recount")
    choose_counter("tiktoken", settings.encoding, lambda _: None)
    if tokenizer_sha256(settings.encoding) != run.tokenizer_sha256:
        raise InputError(f"The tokenizer {settings.encoding} is not the one that the run used")
    found = Verification()
    try:
        journal = Journal(folder)
    except InputError as error:
        return Verification(differences=[str(error)])
    found.finished = journal.finished
    try:
        recounts = _recount(archive, settings.encoding)
    except (DamagedArchiveError, OSError) as error:
        found.differences.append(str(error))
    else:
        found.records = sum(map(len, recounts.values()))
        for session in journal.attempts():
            if not (journal.run.counter_fault and session.counter == "native"):
                found.sessions += 1
                found.differences += _against_archive(session, recounts)
    for tool in journal.run.tools:
        found.differences += every_difference(RunFacts(journal, tool))
    expected = {result_path(folder, tool) for tool in journal.run.tools}
    for stranger in sorted(set(folder.glob("result-*.json")) - expected):
        found.differences.append(f"{stranger.name}: the journal has no such tool")
    return found


def _recount(archive: Path, encoding: str) -> dict[_Key, set[_Recount]]:
    def count(record: Record) -> tuple[_Key, _Recount]:
        response = record.response
        utf8 = to_utf8(decode(response)[1]) if response else record.payload
        tokens = count_utf8(utf8, "tiktoken", encoding)
        http_status = response.http_status if response else None
        recount = _Recount(tokens, len(record.payload), http_status)
        return (record.url, record.tool, record.sha256), recount

    # One body can have two counts, if a retry got it with another charset.
    recounts: dict[_Key, set[_Recount]] = defaultdict(set)
    for key, recount in in_threads(count, read_archive(archive), min(cores(), MAX_DEFAULT_WORKERS)):
        recounts[key].add(recount)
    return recounts


def _against_archive(session: Session, recounts: dict[_Key, set[_Recount]]) -> Iterator[str]:
    where = f"{session.url} ({session.tool}, attempt {session.attempt})"
    if session.failure and session.tool_tokens is not None:
        yield f"{where}: marked as a failure, but it has both counts"
    for side, tool, sha256, tokens, size_bytes in (
        ("html", None, session.html_sha256, session.html_tokens, session.html_bytes),
        ("tool", session.tool, session.output_sha256, session.tool_tokens, session.tool_bytes),
        ("rendered", RENDERING, session.rendered_sha256, session.rendered_tokens, None),
    ):
        if sha256 is None and tokens is None:
            continue
        candidates = recounts.get((session.url, tool, sha256 or ""))
        if not candidates:
            what = "output" if tool else "baseline"
            yield f"{where}: the archive has no {what} with the journal's digest {sha256}"
            continue
        stated = _Recount(tokens or 0, size_bytes or 0, None if tool else session.http_status)
        best = max(candidates, key=lambda c: (c.http_status == stated.http_status, c == stated))
        for name, ours, archived in (
            (f"{side}_tokens", tokens, best.tokens),
            (f"{side}_bytes", size_bytes, best.size_bytes),
            ("http_status", stated.http_status, best.http_status),
        ):
            if ours is not None and ours != archived:
                yield f"{where}: {name} is {ours} in the journal, and {archived} in the archive"
