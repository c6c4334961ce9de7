"""A page beside a tool's output, both marked, as HTML or for a terminal."""

import html
import re
from collections.abc import Iterable, Iterator

from wtb_async.records.evidence import CLUTTER, GAP, MarkedPage, Piece
from wtb_async.reports.escaping import html_text
from wtb_async.reports.wording import counted

_LOSSES = {
    "passage": "Lost",
    "number": "Number lost",
    "heading": "Not a heading",
    "cell": "Not in its cell",
    "code": "Code changed",
    "meaning": "Sign lost",
}
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_html(marked: MarkedPage) -> str:
    """The page beside the output. All their text is escaped."""
    lost = {piece.mark for piece in marked.page} - {"", GAP}
    clutter = [
        f'<mark class="clutter-{kind}">{html_text(label)}: {counted(tokens, "token")}</mark>'
        for kind, label in CLUTTER.items()
        if (tokens := marked.clutter.get(kind))
    ]
    keys = (f'<mark class="lost-{kind}">{_LOSSES[kind]}</mark>' for kind in _LOSSES if kind in lost)
    legend = " ".join(keys) or "None of its text was lost."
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
