"""A page's main content with its losses marked, and an output with its clutter marked."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

import msgspec

from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.measures.assessment import Reference, losses_of, lost_spans
from wtb_async.page.measures.kept import Kept
from wtb_async.page.outputs.rendering import Rendering
from wtb_async.page.text.word_scan import Words
from wtb_async.page.text.words import without_entities
from wtb_async.records.evidence import GAP, MarkedPage, Piece
from wtb_async.records.session import Loss

_SIDE_CHARS = 8000
_CONTEXT_CHARS = 300
_MIN_MARKED_CHARS = 600
LOSSES_OF_A_KIND = 20
_LOSS_CHARS = 200
_SYNTAX_WORDS = 12  # that a format puts between two texts
_MENU_WORDS_PER_LINK = 12
# Each choice begins with a literal, which `re` finds quickly.
_LINK = re.compile(rb'\]\(|h(?<!\wh)ref\b|/url:|l(?<!\wl)ink ["\']')
_ADDRESS = re.compile(rb"""(?:\]\(|/url: |href\\?"?[=:] ?\\?"|http)[^\s"<>)]{2,}+\)?""")
_FRONT_MATTER = re.compile(rb"---\n(?:(?:[\w:.-]+:|[ \t-] ).*+\n)+---$", re.MULTILINE)
_INLINE_IMAGE = re.compile(rb"""data:image/[^\s")]++""")

_Marked = tuple[str, int, int]  # a mark, and the bytes that it covers


def mark(
    marked: MarkedPage,
    reference: Reference,
    output: bytes,
    count: Callable[[bytes], int],
    redact: Callable[[str], str],
    most_losses: int | None,
) -> MarkedPage:
    """Fill `marked` in. Secrets are masked before any text is divided."""
    kept = Kept(*reference, Rendering(output))
    distinct = dict.fromkeys(losses_of(kept, most_losses))
    marked.lost = [Loss(each.kind, redact(each.text)) for each in distinct]
    texts = kept.main.text, output
    text, shown = (redact(each.decode(errors="replace")).encode() for each in texts)
    if (text, shown) != texts:
        masked = reference._replace(main=msgspec.structs.replace(kept.main, text=text))
        kept = Kept(*masked, Rendering(shown))
    losses = ((kind, *span) for kind, spans in lost_spans(kept).items() for span in spans)
    text = kept.main.text.replace(b"\r", b"\n")
    marked.page = _pieces(text, reversed(list(losses)))
    shown = without_entities(shown)
    marked.output = _pieces(shown, _clutter(kept, shown))
    for kind in dict.fromkeys(piece.mark for piece in marked.output if piece.mark):
        of_kind = "".join(piece.text for piece in marked.output if piece.mark == kind)
        marked.clutter[kind] = count(of_kind.encode())
    return marked


def bounded(marked: MarkedPage) -> MarkedPage:
    seen: Counter[str] = Counter()
    lost = []
    for each in marked.lost:
        seen[each.kind] += 1
        if seen[each.kind] <= LOSSES_OF_A_KIND:
            lost.append(
                Loss(each.kind, each.text[:_LOSS_CHARS] + "…" * (len(each.text) > _LOSS_CHARS))
            )
    page, output = _shortened(marked.page), _shortened(marked.output)
    return msgspec.structs.replace(marked, page=page, output=output, lost=lost)


def _clutter(kept: Kept, shown: bytes) -> Iterator[_Marked]:
    """The measures read a tree or HTML less its syntax, so such an output is aligned again."""
    is_plain = shown == kept.output.words.text
    words = kept.output.words if is_plain else Words(shown)
    found = kept.found if is_plain else Alignment(kept.words, words)
    yield from (("addresses", *each.span()) for each in _ADDRESS.finditer(shown))
    end = 0
    for is_content, run in groupby(map(found.is_taken, range(words.count))):
        first, end = end, end + len(list(run))
        if is_content:
            continue
        start, stop = words.start(first), words.start(end)
        if words.line(first - 1) != words.line(first):
            start = shown.rfind(b"\n", 0, start) + 1
        if end < words.count and words.line(end) != words.line(end - 1):
            stop = shown.rfind(b"\n", 0, stop)
        links = len(_LINK.findall(shown, start, stop))
        if not is_plain and end - first <= _SYNTAX_WORDS:
            yield "syntax", start, stop
        else:
            is_menu = links > 1 and links * _MENU_WORDS_PER_LINK * (2 - is_plain) >= end - first
            yield "menus" if is_menu else "text", start, stop
    if front := _FRONT_MATTER.match(shown):
        yield "metadata", *front.span()
    yield from (("images", *each.span()) for each in _INLINE_IMAGE.finditer(shown))


def _pieces(text: bytes, marks: Iterable[_Marked]) -> list[Piece]:
    """A later mark covers an earlier one."""
    paint, kinds = bytearray(len(text)), {"": 0}
    for kind, start, end in marks:
        paint[start:end] = bytes([kinds.setdefault(kind, len(kinds))]) * len(paint[start:end])
    names, any_run = list(kinds), b"|".join(b"\\x%02x+" % each for each in kinds.values())
    runs: list[_Marked] = []
    for run in re.finditer(any_run, paint):
        kind, (start, end) = names[paint[run.start()]], run.span()
        if runs and (kind == runs[-1][0] or (not kind and text[start:end].isspace())):
            kind, start, _ = runs.pop()
        runs.append((kind, start, end))
    return [
        Piece(text[start:end].replace(b"\f", b"").decode(errors="replace"), kind)
        for kind, start, end in runs
    ]


def _shortened(pieces: list[Piece]) -> list[Piece]:
    """Long pieces lose their middles, the unmarked ones most. Then the end is left out."""
    if sum(len(piece.text) for piece in pieces) <= _SIDE_CHARS:
        return pieces
    marked_count = sum(1 for piece in pieces if piece.mark)
    share_chars = max(_MIN_MARKED_CHARS, _SIDE_CHARS // (marked_count + 1))
    kept: list[Piece] = []
    room_chars = _SIDE_CHARS
    for number, piece in enumerate(pieces):
        if room_chars <= 0:
            return [*kept, _gap(sum(len(each.text) for each in pieces[number:]))]
        most = share_chars if piece.mark or not marked_count else _CONTEXT_CHARS
        if len(text := piece.text) <= most + _CONTEXT_CHARS // 2:
            kept.append(piece)
        else:
            ends = text[: most // 2], text[-most // 2 :]
            kept += Piece(ends[0], piece.mark), _gap(len(text) - most), Piece(ends[1], piece.mark)
        room_chars -= min(len(text), most) + len(piece.mark)
    return kept


def _gap(chars: int) -> Piece:
    return Piece(f"{chars:,} characters", GAP)
