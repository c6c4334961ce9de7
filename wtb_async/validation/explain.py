"""One site's sessions, with the evidence behind their numbers."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from wtb_async.errors import InputError
from wtb_async.page.decoding import decode
from wtb_async.records.session import Session
from wtb_async.sources.urls import normalise_url, saved_url, url_key
from wtb_async.store.archive import Evidence, read_evidence
from wtb_async.store.files import ARCHIVE_FILE
from wtb_async.store.journal import Journal

_SHOWN_APART = {"format", "index", "url", "tool", "attempt", "status", "timings", "failure"}


def explain(journal: Journal, url: str, tool: str | None, *, with_html: bool) -> Iterator[str]:
    """Blocks of text. They hold text from pages and tools, as it is."""
    keys = [each.key for each in journal.run.tools]
    if tool is not None and tool not in keys:
        raise InputError(f"The run has no tool {tool!r}, only {', '.join(keys)}")
    index, url = _find(journal, url)
    sessions = [s for s in journal.attempts() if s.index == index and tool in (None, s.tool)]
    if not sessions:
        raise InputError(f"{url} is planned, but has not been measured")
    archive = journal.folder / ARCHIVE_FILE
    archived = journal.run.settings.archive and archive.exists()
    evidence = {(e.tool, e.sha256): e for e in read_evidence(archive, url)} if archived else {}
    shown: set[str | None] = {None}
    for session in sessions:
        yield "\n".join(_session_lines(session))
        if session.html_sha256 not in shown:
            shown.add(session.html_sha256)
            yield _baseline_block(evidence.get((None, session.html_sha256 or "")), with_html)
        if session.output_sha256:
            output = evidence.get((session.tool, session.output_sha256))
            text = output.payload.decode(errors="replace") if output else "(not in the archive)"
            yield f"--- Output of {session.tool} ---\n{text}"
    if not archived:
        yield "The page and the output were not kept. Run with --archive to see them here."


def _find(journal: Journal, url: str) -> tuple[int, str]:
    wanted = url
    with suppress(ValueError):
        wanted = url_key(normalise_url(url))
    similar: list[str] = []
    for index, site in journal.sites():
        if url_key(site.url) in (wanted, saved_url(url)):
            return index, site.url
        if url.rpartition("://")[2].rstrip("/") in site.url and len(similar) < 3:
            similar.append(site.url)
    hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
    raise InputError(f"{url} is not a site of this run.{hint}")


def _session_lines(session: Session) -> Iterator[str]:
    yield f"=== {session.url}: {session.tool}, attempt {session.attempt}: {session.status} ==="
    facts = {}
    if failure := session.failure:
        facts = {"reason": failure.published_reason, "code": failure.code}
        facts["evidence"] = failure.detail
    elif session.ratio is not None:
        facts["ratio"] = f"{session.html_tokens} / {session.tool_tokens} = {session.ratio:.1f}"
    fields = msgspec.structs.asdict(session)
    facts |= {name: value for name, value in fields.items() if name not in _SHOWN_APART}
    for name, value in (facts | msgspec.structs.asdict(session.timings)).items():
        if value not in (None, ""):
            yield f"{name:<14} {' '.join(str(value).split())}"


def _baseline_block(baseline: Evidence | None, with_html: bool) -> str:
    if baseline is None or baseline.response is None:
        return "--- Baseline ---\n(not in the archive)"
    response = baseline.response
    lines = [f"HTTP {response.http_status}", *(f"{k}: {v}" for k, v in response.headers)]
    body = f"\n\n{decode(response)[1]}" if with_html else ""
    return "--- Baseline ---\n" + "\n".join(lines) + body
