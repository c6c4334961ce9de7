"""Telling HTML from other text, and tidying a title."""

import re

_MAX_TITLE_CHARS = 300
_SNIFFED_BYTES = 4096

_FIRST_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<(?!https?:)[!?a-zA-Z]")
_DOCUMENT = re.compile(rb"<(?:!doctype\s+html|html|body)[\s>]", re.IGNORECASE)
_DOCUMENT_END = re.compile(rb"(?:</(?:html|body|div|p|script)>|-->)\s*+(?:\Z|<)", re.IGNORECASE)
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = ("text/plain", "text/markdown", "text/x-markdown")


def media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()[:100]


def is_html(text: bytes, content_type: str | None = None) -> bool:
    """By a response's type, as a browser goes. Without one, by how the text begins and ends."""
    if (named := media_type(content_type)) in (*_HTML_TYPES, *_TEXT_TYPES):
        return named in _HTML_TYPES
    if _FIRST_TAG.match(text):
        return True
    # Some servers print a warning first. Text that quotes a document has more of its own.
    if not (document := _DOCUMENT.search(text, 0, min(_SNIFFED_BYTES, len(text) // 2))):
        return False
    before, last_line = text[: document.start()].strip(), text.rstrip().rpartition(b"\n")[2]
    is_quoted = b"`" in before or before.startswith((b"{", b"[", b"#", b"-"))
    return not is_quoted and last_line.endswith(b">") and bool(_DOCUMENT_END.search(text))


def tidy_title(text: str) -> str:
    return " ".join(text[: _MAX_TITLE_CHARS * 10].split())[:_MAX_TITLE_CHARS]
