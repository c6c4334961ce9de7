"""The order of the checks, cheapest first. Most pages are cleared by their length alone."""

from http import HTTPStatus

from wtb_async.errors import SessionError
from wtb_async.inspection.files import check_first_bytes, check_is_text
from wtb_async.inspection.kept import (
    Reference,
    make_reference,
    read_output,
    read_page,
    share_of_content,
    share_of_links,
)
from wtb_async.inspection.notices import MAX_NOTICE_WORDS, check_headers, find_notice, is_alarming
from wtb_async.inspection.outline import outline_of
from wtb_async.records.codes import Code
from wtb_async.records.response import Headers, Response

_SHORT_WORDS = 120
_FEW_LINKS = 30
_MAX_WALL_WORDS = 2000
_MAX_NOTICE_BYTES = 60_000
_SAME_PAGE_SHARE = 0.5


def judge_page(response: Response, utf8: bytes) -> tuple[str, Reference]:
    """The title and the reference of a page that is content."""
    check_headers(response.headers)
    _check_status(response.http_status, utf8)
    if not utf8 or utf8.isspace():
        raise SessionError(Code.EMPTY, "Empty page", f"{len(response.body)} bytes")
    check_first_bytes(response.body)
    check_is_text(utf8, response.header("content-type"))
    page = read_page(utf8)
    reference = make_reference(page, response.url)
    may_be_notice = (
        reference.words <= _SHORT_WORDS
        or (reference.words <= _MAX_WALL_WORDS and len(page.targets) <= _FEW_LINKS)
        or (reference.words <= MAX_NOTICE_WORDS and is_alarming(page.title))
    )
    if may_be_notice and (notice := find_notice(outline_of(utf8), response.url)):
        raise notice
    return page.title, reference


def judge_output(
    output: bytes, http_status: int | None, headers: Headers, reference: Reference
) -> tuple[float | None, float | None]:
    """The shares of content and of links that were kept, when the output is content."""
    if http_status is not None and not 200 <= http_status < 300:
        check_headers(headers)
        _check_status(http_status, output)
    if not output[:_MAX_NOTICE_BYTES].decode(errors="replace").strip() and not output.strip():
        raise SessionError(Code.EMPTY, "Empty output", f"{len(output)} bytes")
    check_first_bytes(output)
    text, targets = read_output(output)
    content = share_of_content(reference, text)
    # The baseline was content, so an output that holds most of it is too. A browser may have
    # passed the challenge that the headers announce.
    if (content or 0) < _SAME_PAGE_SHARE:
        check_headers(headers)
        if len(text) <= _MAX_NOTICE_BYTES and (
            notice := find_notice(outline_of(output), known=reference.excerpt)
        ):
            raise notice
    return content, share_of_links(reference, targets)


def _check_status(http_status: int, utf8: bytes) -> None:
    if 200 <= http_status < 300:
        return
    notice = find_notice(outline_of(utf8))
    if notice and notice.code is Code.CHALLENGE:
        raise SessionError(notice.code, notice.reason, f"HTTP {http_status}; {notice.detail}")
    phrase = next((status.phrase for status in HTTPStatus if status == http_status), "")
    raise SessionError(Code.HTTP_STATUS, f"HTTP {http_status}", phrase)
