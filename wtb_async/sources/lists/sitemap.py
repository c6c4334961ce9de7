"""A site list that is a sitemap, or an index of sitemaps."""

import re
from collections.abc import Iterable
from xml.parsers import expat

from wtb_async.sources.lists.fields import Entry
from wtb_async.sources.tables import LineError
from wtb_async.sources.urls import quoted

MAX_SITEMAP_BYTES = 50 << 20  # the limit of the sitemap format itself
_MAX_ELEMENTS = 2_000_000
_MAX_ELEMENT_DEPTH = 32
_ITEMS = {"urlset": "url", "sitemapindex": "sitemap"}

_TAG = re.compile(r"\s*<(?:[?!]|[A-Za-z][\w:-]*(?:[\s>]|/>))")


def is_markup(text: str) -> bool:
    return _TAG.match(text) is not None


def read_sitemap(text: str) -> tuple[bool, Iterable[Entry]]:
    """Whether it is an index of sitemaps, and its URLs. The whole file is checked first."""
    if len(text) > MAX_SITEMAP_BYTES:
        raise LineError(1, f"a sitemap may hold at most {MAX_SITEMAP_BYTES:,} bytes")
    if text.count("<") - text.count("</") > _MAX_ELEMENTS:
        raise LineError(1, f"the XML has more than {_MAX_ELEMENTS:,} elements")
    sitemap = _Sitemap(text)
    return sitemap.root == "sitemapindex", sitemap.entries


class _Sitemap:
    def __init__(self, text: str) -> None:
        self.root = ""
        self.entries: list[Entry] = []
        self._open: list[str] = []
        self._pieces: list[str] = []
        self._located = False
        # Plug-ins often print blank lines before the declaration, which XML forbids.
        xml = text.lstrip()
        self._skipped_lines = text.count("\n", 0, len(text) - len(xml))
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.StartDoctypeDeclHandler = self._doctype
        try:
            parser.Parse(xml, True)
        except expat.ExpatError as error:
            cause = f"the XML is damaged or cut short: {expat.ErrorString(error.code)}"
            advice = " (in a URL, & is written &amp;)" if "invalid token" in cause else ""
            raise LineError(self._line(), cause + advice) from None

    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._skipped_lines

    def _doctype(self, _: str, system_id: str | None, __: str | None, has_subset: int) -> None:
        if system_id or has_subset:
            raise LineError(self._line(), "a sitemap may not declare entities or name a DTD")

    def _start(self, tag: str, _: object) -> None:
        name = tag.rpartition(":")[2].lower()
        self._open.append(name)
        if len(self._open) > _MAX_ELEMENT_DEPTH:
            raise LineError(self._line(), f"the XML is nested over {_MAX_ELEMENT_DEPTH} deep")
        if not self.root:
            if name not in _ITEMS:
                cause = f"its root is {quoted(tag)}, not urlset or sitemapindex"
                raise LineError(self._line(), f"this XML or HTML is not a sitemap: {cause}")
            self.root = name
        elif len(self._open) == 2:
            self._located = False
            if name in _ITEMS.values() and name != _ITEMS[self.root]:
                raise LineError(self._line(), f"<{name}> does not belong in <{self.root}>")
        elif self._in_location():
            self._parser.CharacterDataHandler = self._pieces.append

    def _end(self, _: str) -> None:
        if self._in_location():
            self._parser.CharacterDataHandler = None
            self.entries.append((self._line(), "".join(self._pieces).strip(), ""))
            self._pieces.clear()
            self._located = True
        elif self._open[1:] == [_ITEMS[self.root]] and not self._located:
            self.entries.append((self._line(), "", ""))  # refused as a missing URL
        self._open.pop()

    def _in_location(self) -> bool:
        """Pictures and videos have a `loc` too, further down."""
        return self._open[1:] == [_ITEMS[self.root], "loc"]
