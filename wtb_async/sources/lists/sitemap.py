"""A site list that is a sitemap, an index of sitemaps, or an RSS or Atom feed."""

import re
from collections.abc import Callable, Iterable
from xml.parsers import expat

from wtb_async.sources.lists.fields import Entry, resolved
from wtb_async.sources.tables import LineError
from wtb_async.sources.urls import quoted

MAX_SITEMAP_BYTES = 50 << 20  # the limit of the sitemap format itself
_MAX_ELEMENTS = 2_000_000
_MAX_ELEMENT_DEPTH = 32
# The path from each kind of root to an item.
_SITEMAPS = {"urlset": ["url"], "sitemapindex": ["sitemap"]}
_ITEMS = _SITEMAPS | {"rss": ["channel", "item"], "rdf": ["item"], "feed": ["entry"]}

_TAG = re.compile(r"\s*<(?:[?!]|[A-Za-z][\w:-]*(?:[\s>]|/>))")


def is_markup(text: str) -> bool:
    return _TAG.match(text) is not None


def read_sitemap(
    text: str, base_url: str, notify: Callable[[str], None]
) -> tuple[bool, Iterable[Entry]]:
    """Whether it is an index of sitemaps, and its URLs. The whole file is checked first."""
    if len(text) > MAX_SITEMAP_BYTES:
        raise LineError(1, f"a sitemap may hold at most {MAX_SITEMAP_BYTES:,} bytes")
    if text.count("<") - text.count("</") > _MAX_ELEMENTS:
        raise LineError(1, f"the XML has more than {_MAX_ELEMENTS:,} elements")
    sitemap = _Sitemap(text, base_url)
    if sitemap.unlinked_count:
        notify(f"items of the feed that have no link are left out: {sitemap.unlinked_count:,}")
    return sitemap.root == "sitemapindex", sitemap.entries


class _Sitemap:
    def __init__(self, text: str, base_url: str) -> None:
        self.root = ""
        self.entries: list[Entry] = []
        self.unlinked_count = 0
        self._open: list[str] = []
        self._attributes: dict[str, str] = {}
        self._pieces: list[str] = []
        self._bases = [base_url]  # of each open element, since any may have an xml:base
        self._links: list[Entry] = []  # of the open item
        self._guid_links: list[Entry] = []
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

    def _doctype(self, name: str, system_id: str | None, _: str | None, has_subset: int) -> None:
        if has_subset or (system_id and name != "rss"):  # RSS 0.91 names one, which is not read
            raise LineError(self._line(), "a sitemap may not declare entities or name a DTD")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2].lower()
        self._open.append(name)
        base_url = self._bases[-1]
        self._bases.append(resolved(attributes.get("xml:base", ""), base_url) or base_url)
        if len(self._open) > _MAX_ELEMENT_DEPTH:
            raise LineError(self._line(), f"the XML is nested over {_MAX_ELEMENT_DEPTH} deep")
        if not self.root:
            if name not in _ITEMS:
                cause = f"this XML or HTML is not a sitemap or a feed: its root is {quoted(tag)}"
                raise LineError(self._line(), cause)
            self.root = name
        elif self._open[1:] in _SITEMAPS.values() and self._open[1:] != _ITEMS[self.root]:
            raise LineError(self._line(), f"<{name}> does not belong in <{self.root}>")
        elif self._open[1:-1] == _ITEMS[self.root]:
            self._attributes, self._pieces = attributes, []
            self._parser.CharacterDataHandler = self._pieces.append

    def _end(self, _: str) -> None:
        # Pictures and videos have a `loc` too, further down.
        if self._open[1:-1] == _ITEMS[self.root]:
            self._parser.CharacterDataHandler = None
            self._end_field(self._open[-1], "".join(self._pieces).strip())
        elif self._open[1:] == _ITEMS[self.root]:
            if self.root in _SITEMAPS:
                self.entries += self._links or [(self._line(), "", "")]  # refused as missing
            else:
                self.entries += (self._links + self._guid_links)[:1]
                self.unlinked_count += not (self._links or self._guid_links)
            self._links, self._guid_links = [], []
        self._open.pop()
        self._bases.pop()

    def _end_field(self, name: str, text: str) -> None:
        attribute = self._attributes.get
        if self.root in _SITEMAPS:
            self._links += [(self._line(), text, "")] if name == "loc" else []
        elif name == "link" and attribute("rel", "alternate") == "alternate":
            if (link := attribute("href", text)) and "html" in attribute("type", "html"):
                self._links.append((self._line(), resolved(link, self._bases[-1]), ""))
        elif name == "guid" and attribute("isPermaLink") != "false" and text.startswith("http"):
            self._guid_links.append((self._line(), text, ""))
