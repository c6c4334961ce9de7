"""A page beside a tool's output, both marked: made from an archive, and shown."""

import html
import re
from collections.abc import Iterable, Iterator
from functools import partial

from wtb_async.errors import SessionError
from wtb_async.records.evidence import CLUTTER, GAP, MarkedPage, Piece
from wtb_async.records.response import Response
from wtb_async.records.session import RENDERING, Session
from wtb_async.reports.escaping import html_text
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import known_secrets, redact
from wtb_async.store.files import ARCHIVE_FILE
from wtb_async.store.journal import Journal
from wtb_async.tokens.budget import first_tokens
from wtb_async.tokens.counters import Counting

_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def from_archive(journal: Journal, session: Session) -> MarkedPage | None:
    """None unless the archive has the session's output, and a page with content."""
    path, settings = journal.folder / ARCHIVE_FILE, journal.run.settings
    if not (session.output_sha256 and path.exists()):
        return None
    # Both are slow to import, and a sweep's own report needs neither.
    from wtb_async.page.inspect import inspect_baseline, mark_output
    from wtb_async.store.archive import read_archive

    records = {(each.tool, each.sha256): each for each in read_archive(path, session.url)}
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
    counting, head = Counting.of("auto", settings.encoding), within_budget(journal, output.payload)
    marked = MarkedPage(index=session.index, tool=session.tool, started_at=session.started_at)
    return mark_output(
        marked, head, reference, counting.tokens, partial(redact, secrets=known_secrets())
    )


def within_budget(journal: Journal, output: bytes) -> bytes:
    """As much of an output as the run scored."""
    settings = journal.run.settings
    if not settings.budget:
        return output
    head = first_tokens(output, settings.budget, Counting.of("auto", settings.encoding))
    whole, cut = (redact(each.decode(errors="replace")) for each in (output, head))
    # Half a secret could no longer be masked.
    return head if whole.startswith(cut) else head.removesuffix(b"".join(head.split()[-1:]))


def as_html(marked: MarkedPage) -> str:
    """The page beside the output. All their text is escaped."""
    lost = {piece.mark for piece in marked.page} - {"", GAP}
    clutter = [
        f'<mark class="clutter-{kind}">{html_text(label)}: {counted(tokens, "token")}</mark>'
        for kind, label in CLUTTER.items()
        if (tokens := marked.clutter.get(kind))
    ]
    legend = "<mark>Lost</mark>" if lost else "None of its text was lost."
    output = _pieces(marked.output, "clutter") if marked.output else "<i>The output is empty.</i>"
    panes = (
        ("The page's main content", legend, _pieces(marked.page, "lost")),
        (f"The output of {marked.tool}", " ".join(clutter) or "It has no clutter.", output),
    )
    beside = "".join(
        f'<div><h4>{html_text(title)}</h4><p class="legend">{key}</p>'
        f'<div class="pane" tabindex="0" dir="auto">{text}</div></div>'
        for title, key, text in panes
    )
    others = "".join(
        f"<li><small>{html_text(loss.kind)}</small> "
        f"{html_text(loss.text.removeprefix(f'{loss.kind} '))}</li>"
        for loss in marked.lost
        if loss.kind not in lost
    )
    listed = f'<h4>Some of what else it lost</h4><ul class="others">{others}</ul>' if others else ""
    return f'<div class="beside">{beside}</div>{listed}'


def _pieces(pieces: Iterable[Piece], meaning: str) -> str:
    parts = []
    for piece in pieces:
        text = html.escape(_UNPRINTABLE.sub("\ufffd", piece.text))
        if piece.mark == GAP:
            text = f'<i class="gap">{text} not shown</i>'
        elif piece.mark:
            kind, label = html_text(piece.mark), html_text(CLUTTER.get(piece.mark, piece.mark))
            text = f'<mark class="{meaning}-{kind}" title="{meaning}: {label}">{text}</mark>'
        parts.append(text)
    return "".join(parts)


def as_text(marked: MarkedPage) -> Iterator[str]:
    """For a terminal, with the marks of a word diff."""
    for title, pieces, form in (
        ("The page's main content, with [-what was lost-]", marked.page, "[-{}-]"),
        (f"The output of {marked.tool}, with {{+clutter+}}", marked.output, "{{+{}+}}"),
    ):
        forms = {"": "{}", GAP: "\n({} not shown)\n"}
        text = "".join(forms.get(piece.mark, form).format(piece.text) for piece in pieces)
        yield f"--- {title} ---\n{text}"
