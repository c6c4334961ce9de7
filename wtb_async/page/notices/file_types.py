"""Files that are not pages."""

import re

from wtb_async.errors import SessionError
from wtb_async.page.html import markup
from wtb_async.records.failure import Code

_SNIFFED_BYTES = 2048
# A kind's first bytes, and the media types that name it.
_KINDS = {
    "PDF": (rb"\s*%PDF-\d", r"pdf"),
    "image": (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*", r"^image/"),
    "audio or video": (
        rb"ID3[\x02-\x04]|OggS\0|fLaC\0|\0...ftyp|\x1aE\xdf\xa3",
        r"^(audio|video)/",
    ),
    "archive": (
        rb"PK\x03\x04|\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY",
        r"zip|tar$|compress",
    ),
    "document": (rb"\xd0\xcf\x11\xe0|\{\\rtf|%!PS", r"msword|ms-excel|document|rtf"),
    "feed": (rb"(?:<\?[^>]*+>\s*+)*+<(?:rss|feed|urlset|sitemapindex)[\s>]", r"rss|atom"),
    "data": (rb"BEGIN:VCA", r"json|csv|tab-separated|calendar|vcard|[/+]xml$"),
    "script or style sheet": (rb"(?!)", r"(java|ecma)script|/css"),
}
_MAGIC = {kind: re.compile(magic, re.DOTALL) for kind, (magic, _) in _KINDS.items()}
_TEXT_TYPES = ("text/html", "application/xhtml+xml", "text/plain", "text/markdown")
_XHTML = re.compile(rb"<html[\s>]", re.IGNORECASE)
_CONTROL_BYTES = bytes([*range(9), *range(14, 27), *range(28, 32)])


def check_first_bytes(body: bytes) -> None:
    """Raises SessionError for a known kind of file, whatever its label."""
    for kind, magic in _MAGIC.items():
        if magic.match(body, 0, _SNIFFED_BYTES):
            raise _not_a_page(kind, f"begins with {body[:12]!r}")


def check_is_text(utf8: bytes, content_type: str | None) -> None:
    """Raises SessionError unless it is HTML, or plain text or Markdown that is served as such."""
    start = utf8[:_SNIFFED_BYTES]
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    if controls > len(start) / 20 and not markup.is_html(utf8):
        raise _not_a_page("binary file", f"{controls} control bytes in the first {len(start)}")
    media_type = markup.media_type(content_type)
    if (
        not media_type
        or media_type in _TEXT_TYPES
        or (markup.is_html(utf8) and _XHTML.search(start))
    ):
        return
    for kind, (_, types) in _KINDS.items():
        if re.search(types, media_type):
            raise _not_a_page(kind, f"Content-Type: {media_type}")
    if "/" in media_type and not media_type.startswith("text/") and not markup.is_html(utf8):
        raise _not_a_page("download", f"Content-Type: {media_type}")


def _not_a_page(kind: str, detail: str) -> SessionError:
    return SessionError(Code.NOT_A_PAGE, f"Not a web page ({kind})", detail)
