"""The evidence for any page of an archived run, made as a sweep makes it for the worst."""

from functools import partial

from wtb_async.errors import SessionError
from wtb_async.page.inspect import inspect_baseline, mark_output
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.response import Response
from wtb_async.records.session import RENDERING, Session
from wtb_async.runtime.secrets import known_secrets, redact
from wtb_async.store.archive import read_evidence
from wtb_async.store.files import ARCHIVE_FILE
from wtb_async.store.journal import Journal
from wtb_async.tokens.budget import first_tokens
from wtb_async.tokens.counters import Counting


def from_archive(journal: Journal, session: Session) -> MarkedPage | None:
    """None unless the archive has the session's output, and a page with content."""
    path, settings = journal.folder / ARCHIVE_FILE, journal.run.settings
    if not (session.output_sha256 and path.exists()):
        return None
    records = {(each.tool, each.sha256): each for each in read_evidence(path, session.url)}
    served = records.get((None, session.html_sha256 or ""))
    output = records.get((session.tool, session.output_sha256))
    if not (served and (response := served.response) and output):
        return None
    response.url = session.final_url or session.url
    if shown := records.get((RENDERING, session.rendered_sha256 or "")):
        headers = (("Content-Type", "text/html; charset=utf-8"),)
        response = Response(url=response.url, http_status=200, headers=headers, body=shown.payload)
    try:
        reference = inspect_baseline(response, journal.label(session.index)).reference
    except SessionError:
        return None
    counting, head = Counting.of("auto", settings.encoding), output.payload
    head = first_tokens(head, settings.budget, counting) if settings.budget else head
    marked = MarkedPage(index=session.index, tool=session.tool, started_at=session.started_at)
    return mark_output(
        marked, head, reference, counting.tokens, partial(redact, secrets=known_secrets())
    )
