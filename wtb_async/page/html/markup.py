"""Telling HTML from other text, and tidying a title."""

import re

_MAX_TITLE_CHARS = 300
_SNIFFED_BYTES = 4096

_FIRST_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<(?!https?:)[!?a-zA-Z]")
_DOCUMENT = re.compile(rb"<(?:!doctype\s+html|html|body)[\s>]", re.IGNORECASE)
_CLOSED_BLOCK = re.compile(rb"</(?:p|div|h[1-6]|title|center|td|li|a|script)>", re.IGNORECASE)


def is_html(text: bytes) -> bool:
    """By the bytes alone, as servers' labels are unreliable and outputs have none."""
    start = text[:_SNIFFED_BYTES]
    if _FIRST_TAG.match(text):
        return True
    # Some servers print a warning first, while Markdown and JSON may quote HTML.
    quotes = b"`" in start or start.lstrip().startswith((b"{", b"[", b"#", b"-"))
    return not quotes and bool(_DOCUMENT.search(start) and _CLOSED_BLOCK.search(text))


def tidy_title(text: str) -> str:
    return " ".join(text[: _MAX_TITLE_CHARS * 10].split())[:_MAX_TITLE_CHARS]
