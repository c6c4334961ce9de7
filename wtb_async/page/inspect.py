"""Is a page or an output content? The checks run cheapest first, and most pass by their length."""

import hashlib
import pickle
import re
from collections.abc import Callable
from http import HTTPStatus

import msgspec

from wtb_async.errors import SessionError
from wtb_async.page.content.page import read_page
from wtb_async.page.html.decoding import to_counted_text
from wtb_async.page.measures import Inspected, Measured
from wtb_async.page.measures.assessment import (
    LABEL,
    Reference,
    reference_of,
    scores_of,
    some_losses,
)
from wtb_async.page.measures.kept import Kept
from wtb_async.page.measures.marking import mark
from wtb_async.page.notices.detection import check_headers, find_notice, may_be_notice
from wtb_async.page.notices.file_types import check_first_bytes, check_is_text
from wtb_async.page.notices.outline import Outline, ends_of, outline_of, outline_of_output
from wtb_async.page.outputs.rendering import Rendering
from wtb_async.page.text.words import fold
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.failure import Code
from wtb_async.records.purposes import ACT, FACTS
from wtb_async.records.response import Headers, Response
from wtb_async.records.session import Label

_MAX_NOTICE_BYTES = 60_000
_SAME_PAGE_SHARE = 0.5
_KNOWN_SHARE = 0.8
_PHRASE_WORDS = 4
_TELLING_WORDS = 25
_EXCERPT_BYTES = 1000
_END_BYTES = 2000
_DOCUMENT_END = re.compile(rb"</(?:body|html|div)>", re.IGNORECASE)
_BLANK = re.compile(rb"(?:\s++|\0|\xc2\xa0|\xe2\x80[\x80-\x8d]|\xe3\x80\x80|\xef\xbb\xbf)*+")


class _Reference(msgspec.Struct):
    words: int = 0
    title: str = ""
    text: bytes = b""  # its two ends, with its menus and footer
    measured: Reference | None = None


def inspect_baseline(response: Response, label: Label | None = None) -> Inspected:
    """Raises SessionError unless the response is content."""
    charset, utf8 = to_counted_text(response)
    check_headers(response.headers)
    _check_status(response.http_status, utf8)
    if _is_blank(utf8):
        raise SessionError(Code.EMPTY, "Empty page", f"{len(response.body)} bytes")
    check_first_bytes(response.body)
    check_is_text(utf8, response.header("content-type"))
    page = read_page(utf8, response.url, content_type=response.header("content-type"))
    measured = reference_of(page, label)
    reference = _Reference(page.words, page.title, ends_of(page.text, _END_BYTES), measured)
    if may_be_notice(page, utf8) and (notice := find_notice(outline_of(utf8, page), response.url)):
        raise notice
    has = {
        ACT.measure: measured.taken[ACT.measure].has_any,
        FACTS.measure: measured.taken[FACTS.measure] or (label and label.wanted),
    }
    return Inspected(
        charset=charset,
        utf8=None if utf8 == response.body else utf8,
        title=page.title or None,
        text_digest=hashlib.sha256(page.text).hexdigest()[:16],
        label_gaps=measured.taken[LABEL].gaps if LABEL in measured.taken else None,
        page_lacks=tuple(name for name, found in has.items() if not found),
        reference=pickle.dumps(reference),
    )


def inspect_output(
    output: bytes,
    http_status: int | None,
    headers: Headers,
    reference: bytes,
    head: bytes | None = None,
) -> Measured:
    """Each measure's score, and some losses. Raises SessionError unless the output is content.

    With a `head`, the whole output is judged, and only that part of it is scored.
    """
    if http_status is not None and not 200 <= http_status < 300:
        check_headers(headers)
        _check_status(http_status, output)
    if _is_blank(output):
        raise SessionError(Code.EMPTY, "Empty output", f"{len(output)} bytes")
    check_first_bytes(output)
    page: _Reference = pickle.loads(reference) if reference else _Reference()
    read = Rendering(output)
    kept = page.measured and Kept(*page.measured, read)
    scores = scores_of(kept) if kept else {}
    # The baseline was content, so an output that holds most of it is too. A browser may have
    # passed the challenge that the headers announce.
    if (content := scores.get("content_kept") or 0) < _SAME_PAGE_SHARE:
        check_headers(headers)
        if len(read.words.text) <= _MAX_NOTICE_BYTES:
            _check_outline(outline_of_output(read), page, content)
    if page.measured and head is not None and head != output:
        scores = scores_of(kept := Kept(*page.measured, Rendering(head)))
    return Measured(scores, some_losses(kept) if kept else ())


def mark_output(
    marked: MarkedPage,
    output: bytes,
    reference: bytes,
    count: Callable[[bytes], int],
    redact: Callable[[str], str],
    most_losses: int | None = None,
) -> MarkedPage | None:
    """`marked`, filled in. None if the page has nothing to hold an output against."""
    measured = pickle.loads(reference).measured if reference else None
    return mark(marked, measured, output, count, redact, most_losses) if measured else None


def _check_outline(outline: Outline, reference: _Reference, content: float) -> None:
    """Raises SessionError for a notice, unless its words are a part of the baseline's."""
    if content * reference.words >= max(_TELLING_WORDS, outline.words * _SAME_PAGE_SHARE):
        return
    main = reference.measured.main.text if reference.measured else b""
    openings = reference.title.encode(), reference.text[:_EXCERPT_BYTES], main[:_EXCERPT_BYTES]
    known = _words(b" ".join(openings))
    if _is_known(outline.all_text, known):
        return
    if _is_known(outline.title, known):
        if not outline.words:
            return
        outline.title = ""
    notice = find_notice(outline)
    is_cut_html = outline.markup and not _DOCUMENT_END.search(outline.markup)
    if not notice or (is_cut_html and notice.code in (Code.EMPTY, Code.SCRIPT_SHELL)):
        return
    if notice.code is not Code.EMPTY:
        # Word for word, it may come from anywhere in the page.
        said = b" ".join(_words(outline.text.encode()))
        if not said or not any(said in b" ".join(_words(text)) for text in (reference.text, main)):
            raise notice
        return
    # Without a baseline, a lone title cannot be told from the page's own.
    if known or not outline.title:
        raise SessionError(Code.EMPTY, "Empty output", notice.detail)


def _words(text: bytes) -> list[bytes]:
    return fold(text).split()


def _is_known(text: str, known: list[bytes]) -> bool:
    words = _words(text.encode())
    if len(words) <= _PHRASE_WORDS:
        return bool(words) and b" ".join(words) in b" ".join(known)
    return sum(map(set(known).__contains__, words)) >= len(words) * _KNOWN_SHARE


def _is_blank(text: bytes) -> bool:
    return _BLANK.fullmatch(text) is not None


def _check_status(http_status: int, utf8: bytes) -> None:
    if 200 <= http_status < 300:
        return
    notice = find_notice(outline_of_output(Rendering(utf8)))
    if notice and notice.code is Code.CHALLENGE:
        raise SessionError(notice.code, notice.reason, f"HTTP {http_status}; {notice.detail}")
    phrase = next((status.phrase for status in HTTPStatus if status == http_status), "")
    raise SessionError(Code.HTTP_STATUS, f"HTTP {http_status}", phrase)
