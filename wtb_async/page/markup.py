"""HTML into a tree, at a bounded cost."""

import re
from collections import defaultdict

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from wtb_async.page.words import BREAK, unescape

MAX_READ_BYTES = 8_000_000  # of a page without its scripts, styles and drawings, or of its text
_MAX_TITLE_CHARS = 300
_MAX_TAGS = 300_000
_MAX_DEPTH = 1000
_TAGS_HARMLESS_AT_ANY_DEPTH = 15_000
_LONG_TAG_BYTES = 8000
_SNIFFED_BYTES = 4096

_FIRST_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<(?!https?:)[!?a-zA-Z]")
_DOCUMENT = re.compile(rb"<(?:!doctype\s+html|html|body)[\s>]", re.IGNORECASE)
_CLOSED_BLOCK = re.compile(rb"</(?:p|div|h[1-6]|title|center|td|li|a|script)>", re.IGNORECASE)
# A branch that has begun always succeeds, so nothing is scanned twice. Inline formatting goes
# too, because a parser reopens every unclosed one in each later paragraph.
_UNREAD = re.compile(
    rb"""(?-i:<(?=/?+[!sbiuefctnSBIUEFCTN][^pP]))(?:
        !--(?:-?>|(?:[^-]++|-(?!-!?>))*+(?:--!?>)?)
      | script(?=[\s/>])[^<>]*+(?:(?<=/)>|(?:[^<]++|<(?!/script))*+(?:</script\s*+>)?)
      | style(?=[\s>])(?:[^<]++|<(?!/style))*+(?:</style\s*+>)?
      | svg(?=[\s>])[^<>]*+(?:(?<=/)>|(?:[^<]++|<(?!/?(?:svg|div|p|a|body)[\s>]))*+(?:</svg>)?)
      | /?(?:b|i|u|s|em|strong|font|small|big|tt|code|nobr|strike)(?=[\s/>])[^<>]*+>?
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# A parser compares each attribute of a tag with all those before it.
_OVERLOADED_TAG = re.compile(
    rb"""<(?=[^<>]{1000})\w++(?:\s*+[^\s=<>]++(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?+){500}[^<>]*+"""
    rb">?"
)
_TAG_NAME = re.compile(rb"<(/?)([a-z][^\s/<>]*+)")
_NEVER_NESTED = frozenset(
    b"a area base br col dd dt embed hr img input li link meta option p param source td th tr "
    b"track wbr".split()
)
_NESTING_TAG = re.compile(rb"<(?!/?(?:a|title|h1|p)[\s>])/?[a-z][^<>]*+>?", re.IGNORECASE)
_TAG = re.compile(rb"<[!?/a-zA-Z][^<>]*+>")
# The only entities that are shorter than their UTF-8. Lexbor overruns its buffer on a run of them.
_GROWING_ENTITY = re.compile(rb"&n[GL]t;")
_UNSEEN = ["title", "iframe", "select", "textarea"]


def is_html(text: bytes) -> bool:
    """By the bytes alone, as servers' labels are unreliable and outputs have none."""
    start = text[:_SNIFFED_BYTES]
    if _FIRST_TAG.match(text):
        return True
    # Some servers print a warning first, while Markdown and JSON may quote HTML.
    quotes = b"`" in start or start.lstrip().startswith((b"{", b"[", b"#", b"-"))
    return not quotes and bool(_DOCUMENT.search(start) and _CLOSED_BLOCK.search(text))


def without_tags(html: bytes) -> bytes:
    return _TAG.sub(BREAK, _slimmed(html))


class Tree:
    """The parts of a page that a reader sees."""

    def __init__(self, html: bytes) -> None:
        markup = _GROWING_ENTITY.sub(_decoded, _slimmed(html)[:MAX_READ_BYTES])
        if _may_have_long_tag(markup):
            markup = _OVERLOADED_TAG.sub(BREAK, markup)
        if markup.count(b"<") > _TAGS_HARMLESS_AT_ANY_DEPTH and _is_too_deep(markup):
            markup = _NESTING_TAG.sub(BREAK, markup)
        self.document = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
        title = self.document.css_first("title")
        self.title = tidy_title(title.text()) if title else ""
        base = self.document.head and self.document.head.css_first("base")
        self.base = (base and base.attrs.get("href")) or ""
        self.body = self.document.body or self.document.create_node("body")
        self.body.strip_tags(_UNSEEN)


def tidy_title(text: str) -> str:
    return " ".join(text[: _MAX_TITLE_CHARS * 10].split())[:_MAX_TITLE_CHARS]


def runs_of(node: LexborNode) -> str:
    """Its text, with a break wherever there was a tag."""
    return node.text(separator=BREAK.decode(), skip_empty=True)


def _decoded(entity: re.Match[bytes]) -> bytes:
    return unescape(entity[0])


def _slimmed(html: bytes) -> bytes:
    if len(html) > 3 * _MAX_TAGS and html.count(b"<") > _MAX_TAGS:
        html = html[: -len(html.split(b"<", _MAX_TAGS)[-1]) - 1]
    return _UNREAD.sub(BREAK, html)


def _may_have_long_tag(markup: bytes) -> bool:
    starts = range(0, len(markup) - _LONG_TAG_BYTES, _LONG_TAG_BYTES)
    return any(markup.find(b"<", start, start + _LONG_TAG_BYTES) < 0 for start in starts)


def _is_too_deep(markup: bytes) -> bool:
    """Parsing takes time in proportion to the tags times their depth."""
    depth = 0
    unclosed: defaultdict[bytes, int] = defaultdict(int)
    for closing, name in _TAG_NAME.findall(markup.lower()):
        if name not in _NEVER_NESTED and (not closing or unclosed[name]):
            step = -1 if closing else 1
            unclosed[name] += step
            depth += step
            if depth > _MAX_DEPTH:
                return True
    return False
