"""One site's sessions, with the evidence behind their numbers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from wtb_async.errors import InputError, SessionError
from wtb_async.page.html.decoding import decode, to_counted_text
from wtb_async.page.inspect import inspect_baseline, mark_output
from wtb_async.page.measures import MEASURES, MEASURES_VERSION
from wtb_async.page.measures.assessment import all_losses
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.purposes import READ
from wtb_async.records.response import Response
from wtb_async.records.session import RENDERING, RENDERING_HEADERS, Loss, Session
from wtb_async.reports.document import Block, Heading, Paragraph, html_fragment
from wtb_async.reports.failures import WHOSE_FAULT, reason_with_error
from wtb_async.reports.html_page import PageShell, asset, section
from wtb_async.reports.marked import as_html, as_text
from wtb_async.reports.table.columns import CONTENT, FIDELITY, net_ratio
from wtb_async.reports.wording import loss_title, percent
from wtb_async.runtime.secrets import known_secrets, redact, without_credentials
from wtb_async.sources.urls import normalise_url, saved_path, saved_url, url_key
from wtb_async.store.archive import Record, read_archive
from wtb_async.store.evidence import read_marked
from wtb_async.store.files import ARCHIVE_FILE, refuse_foreign, write_whole
from wtb_async.store.journal import Journal
from wtb_async.tokens.budget import first_tokens
from wtb_async.tokens.counters import Counting

_MARKED_TITLE = "What was lost, and what is clutter"
_SHOWN_APART = {
    *("format", "index", "url", "tool", "attempt", "status"),
    *("timings", "failure", "scores", "lost"),
}
_KINDS = {
    "passage": "passages",
    "heading": "headings",
    "number": "numbers",
    "cell": "table cells",
    "fact": "facts",
    "link": "links that cannot be followed",
    "control": "controls that cannot be operated",
}
# What the archive holds of one site, by the tool and the digest.
_Archived = Mapping[tuple[str | None, str | None], Record]


def explain(journal: Journal, url: str, tool: str | None, *, with_html: bool) -> Iterator[str]:
    """Blocks of text. They hold text from pages and tools, as it is."""
    sessions, archived = _look_up(journal, url, tool)
    shown: set[str | None] = {None}
    for session in sessions:
        yield "\n".join(_session_lines(session))
        if session.html_sha256 not in shown:
            shown.add(session.html_sha256)
            yield _baseline_block(archived.get((None, session.html_sha256)), with_html)
        if session.output_sha256:
            output = archived.get((session.tool, session.output_sha256))
            text = output.payload.decode(errors="replace") if output else "(not in the archive)"
            yield f"--- Output of {session.tool} ---\n{text}"
    if not journal.run.settings.archive:
        yield "The page and the output were not kept. Run with --archive to see them here."


def explain_losses(journal: Journal, url: str, tool: str | None) -> Iterator[str]:
    """What each tool's last attempt lost: all of it from the archive, else the journal's few."""
    sessions, archived = _look_up(journal, url, tool)
    for session in {each.tool: each for each in sessions}.values():
        head = f"=== {session.url}: {session.tool} ==="
        if failure := session.failure:
            yield f"{head}\nThere is no output to judge. {reason_with_error(failure)}"
            continue
        whole = _all_losses(journal, session, archived)
        losses = session.lost if whole is None else whole
        lines = [head, _scores(session)]
        lines += _loss_notes(session, losses, is_whole=whole is not None)
        yield "\n".join(lines)
        for kind in dict.fromkeys(loss.kind for loss in losses):
            texts = [loss.text.replace("\n", "\n  ") for loss in losses if loss.kind == kind]
            title = f"Lost: {_KINDS.get(kind, kind)}" if kind != "unwanted" else loss_title(kind)
            yield "\n- ".join([f"--- {title} ({len(texts):,}) ---", *texts])


def explain_marks(journal: Journal, url: str, tool: str | None) -> Iterator[str]:
    """The page with each tool's losses marked, and its output with its clutter marked."""
    for session, marked in _marked(journal, url, tool):
        yield f"=== {session.url}: {session.tool} ===\n{_scores(session)}"
        yield from [marked] if isinstance(marked, str) else as_text(marked)


def write_marks(journal: Journal, url: str, tool: str | None, path: Path) -> None:
    """The same as a web page, side by side."""
    found, cards = list(_marked(journal, url, tool)), []
    for session, marked in found:
        notes: list[Block] = [Heading(session.tool), Paragraph(_scores(session))]
        text = html_fragment([Paragraph(marked)]) if isinstance(marked, str) else as_html(marked)
        cards.append(section(html_fragment(notes), text))
    page = PageShell(_MARKED_TITLE, style=asset("marked.css")).page(found[0][0].url, "".join(cards))
    refuse_foreign(path, f"<title>{_MARKED_TITLE}".encode())
    write_whole(path, page.encode())


def _marked(
    journal: Journal, url: str, tool: str | None
) -> Iterator[tuple[Session, MarkedPage | str]]:
    """Each tool's last attempt, with its evidence or the reason that it has none."""
    sessions, archived = _look_up(journal, url, tool)
    stored = {(page.tool, page.index): page for page in read_marked(journal)}
    for session in {each.tool: each for each in sessions}.values():
        kept = stored.get((session.tool, session.index))
        if marked := from_archive(journal, session, archived) or kept:
            yield session, marked
        elif session.failure:
            yield session, "There is no output to judge."
        else:
            yield session, "Only each tool's worst pages were kept. Run with --archive for all."


def _scores(session: Session) -> str:
    if failure := session.failure:
        return f"{WHOSE_FAULT[failure.side][0]}. {reason_with_error(failure)}"
    scores = (
        f"{each.label} {percent(score)}"
        for each in MEASURES
        if (score := session.scores[each.name]) is not None
    )
    return ", ".join(scores) or "The page has nothing to measure."


def from_archive(journal: Journal, session: Session, archived: _Archived) -> MarkedPage | None:
    """None unless the archive has the session's output, and a page with content."""
    if not (scored := _as_scored(journal, session, archived)):
        return None
    page, output = scored
    try:
        reference = inspect_baseline(page, journal.label(session.index)).reference
    except SessionError:
        return None
    counting = Counting.of("auto", journal.run.settings.encoding)
    marked = MarkedPage(index=session.index, tool=session.tool, started_at=session.started_at)
    masked = partial(redact, secrets=known_secrets())
    return mark_output(marked, output, reference, counting.tokens, masked)


def _all_losses(journal: Journal, session: Session, archived: _Archived) -> Sequence[Loss] | None:
    if not (scored := _as_scored(journal, session, archived)):
        return None
    page, output = scored
    html, label = to_counted_text(page)[1], journal.label(session.index)
    return all_losses(html, output, page.url, label, page.header("content-type"))


def _as_scored(
    journal: Journal, session: Session, archived: _Archived
) -> tuple[Response, bytes] | None:
    """The page that the output was held against, and the part of the output that was scored."""
    rendered, url = session.rendered_sha256, session.final_url or session.url
    page = archived.get((RENDERING, rendered) if rendered else (None, session.html_sha256))
    output = archived.get((session.tool, session.output_sha256))
    if page is None or output is None:
        return None
    headers = page.response.headers if page.response else RENDERING_HEADERS
    status = page.response.http_status if page.response else 200
    response = Response(url=url, http_status=status, headers=headers, body=page.payload)
    return response, within_budget(journal, output.payload)


def within_budget(journal: Journal, output: bytes) -> bytes:
    """As much of an output as the run scored."""
    settings = journal.run.settings
    if not settings.budget:
        return output
    head = first_tokens(output, settings.budget, Counting.of("auto", settings.encoding))
    whole, cut = (redact(each.decode(errors="replace")) for each in (output, head))
    # Half a secret could no longer be masked.
    return head if whole.startswith(cut) else head.removesuffix(b"".join(head.split()[-1:]))


def _loss_notes(session: Session, losses: Sequence[Loss], *, is_whole: bool) -> Iterator[str]:
    is_old = session.measures_version < MEASURES_VERSION
    had_none = session.measures_version < READ.since
    if had_none and not is_whole and not losses:
        yield "This run recorded no losses, and has no archive in which to find them."
        return
    if is_old and is_whole:
        yield "The scores are from an older version of the measures; the losses are found anew."
    if losses:
        if not is_whole:
            yield "The journal keeps only these few, cut short. A run with --archive has them all."
    elif session.scores[CONTENT] is None:
        yield "The page has no main content to lose."
    elif had_none or session.scores[FIDELITY] == 1:
        yield "Nothing of the main content was lost."
    else:
        yield "What it lost is too slight to quote."


def _look_up(journal: Journal, url: str, tool: str | None) -> tuple[list[Session], _Archived]:
    keys = [each.key for each in journal.run.tools]
    if tool is not None and tool not in keys:
        raise InputError(f"The run has no tool {tool!r}, only {', '.join(keys)}")
    index, url = _find(journal, url)
    sessions = [s for s in journal.attempts() if s.index == index and tool in (None, s.tool)]
    if not sessions:
        raise InputError(f"{url} is planned, but has not been measured")
    sessions.sort(key=lambda session: keys.index(session.tool))
    return sessions, archived_site(journal, url)


def archived_site(journal: Journal, url: str) -> _Archived:
    path = journal.folder / ARCHIVE_FILE
    records = read_archive(path, url) if journal.run.settings.archive and path.exists() else ()
    return {(each.tool, each.sha256): each for each in records}


def _find(journal: Journal, url: str) -> tuple[int, str]:
    wanted = url
    with suppress(ValueError):
        wanted = url_key(without_credentials(normalise_url(url)))
    similar: list[str] = []
    for index, site in journal.sites():
        if url_key(without_credentials(site.url)) in (wanted, saved_url(url)):
            return index, site.url
        is_its_file = (path := saved_path(site.url)) and url.endswith(f"/{path}")
        if (is_its_file or url.rpartition("://")[2].rstrip("/") in site.url) and len(similar) < 3:
            similar.append(site.url)
    hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
    raise InputError(f"{without_credentials(url)} is not a site of this run.{hint}")


def _session_lines(session: Session) -> Iterator[str]:
    yield f"=== {session.url}: {session.tool}, attempt {session.attempt}: {session.status} ==="
    facts: dict[str, object] = {}
    if failure := session.failure:
        facts = {"reason": failure.published_reason, "code": failure.code}
        facts["evidence"] = failure.detail
    elif session.ratio is not None:
        facts["ratio"] = f"{session.html_tokens} / {session.tool_tokens} = {session.ratio:.1f}"
    if (net := net_ratio(session)) is not None:
        facts["net_ratio"] = f"{net:.1f}"
    fields = msgspec.structs.asdict(session) | session.scores
    facts |= {name: value for name, value in fields.items() if name not in _SHOWN_APART}
    for name, value in (facts | msgspec.structs.asdict(session.timings)).items():
        if value not in (None, "", ()):
            text = "; ".join(value) if isinstance(value, tuple) else str(value)
            yield f"{name:<16} {' '.join(text.split())}"


def _baseline_block(baseline: Record | None, with_html: bool) -> str:
    if baseline is None or baseline.response is None:
        return "--- Baseline ---\n(not in the archive)"
    response = baseline.response
    lines = [f"HTTP {response.http_status}", *(f"{k}: {v}" for k, v in response.headers)]
    body = f"\n\n{decode(response)[1]}" if with_html else ""
    return "--- Baseline ---\n" + "\n".join(lines) + body
