"""A site list that is a sitemap, an index of sitemaps, or an RSS or Atom feed."""

import re
from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from wtb_async.sources.lists.links import resolved
from wtb_async.sources.tables import Entry, LineError
from wtb_async.sources.urls import quoted

MAX_SITEMAP_BYTES = 50 << 20  # the limit of the sitemap format itself
_MAX_ELEMENTS = 2_000_000
_MAX_ELEMENT_DEPTH = 32
_SITEMAPS = {"urlset": "url", "sitemapindex": "sitemap"}
_ITEMS = _SITEMAPS | {"rss": "item", "rdf": "item", "feed": "entry"}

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
    root, items = _parse(text, base_url)
    if root in _SITEMAPS:
        return root == "sitemapindex", items  # one with no `loc` is refused as a missing URL
    linked = [item for item in items if item[1]]
    if len(linked) < len(items):
        notify(f"items of the feed that have no link are left out: {len(items) - len(linked):,}")
    return False, linked


def _parse(text: str, base_url: str) -> tuple[str, list[Entry]]:
    """Prefixes are dropped, as sitemaps often leave them undeclared. One item is held at a time."""
    xml = text.lstrip()  # plug-ins often print blank lines first, which XML forbids
    skipped_lines = text.count("\n", 0, len(text) - len(xml))
    parser, builder = expat.ParserCreate(), TreeBuilder()
    path: list[Element] = []
    entries: list[Entry] = []

    def refusal(cause: str) -> LineError:
        return LineError(parser.CurrentLineNumber + skipped_lines, cause)

    def doctype(name: str, system_id: str | None, _: str | None, has_subset: int) -> None:
        if has_subset or (system_id and name != "rss"):  # RSS 0.91 names one, which is not read
            raise refusal("a sitemap may not declare entities or name a DTD")

    def start(tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2].lower()
        base = path[-1].attrib["base"] if path else base_url
        attributes["base"] = resolved(attributes.get("xml:base", ""), base) or base
        path.append(builder.start(name, attributes))
        if len(path) > _MAX_ELEMENT_DEPTH:
            raise refusal(f"the XML is nested over {_MAX_ELEMENT_DEPTH} deep")
        if (root := path[0].tag) not in _ITEMS:
            raise refusal(f"this XML or HTML is not a sitemap or a feed: its root is {quoted(tag)}")
        if len(path) == 2 and name in _SITEMAPS.values() and name != _ITEMS[root]:
            raise refusal(f"<{name}> does not belong in <{root}>")

    def end(_: str) -> None:
        item = builder.end(path.pop().tag)
        if 0 < len(path) <= 1 + (path[0].tag == "rss") and item.tag == _ITEMS[path[0].tag]:
            line = parser.CurrentLineNumber + skipped_lines
            entries.extend((line, url.strip(), "", "") for url in _links(item) or [""])
            del path[-1][-1]

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        cause = f"the XML is damaged or cut short: {expat.ErrorString(error.code)}"
        advice = " (in a URL, & is written &amp;)" if "invalid token" in cause else ""
        raise refusal(cause + advice) from None
    return builder.close().tag, entries


def _links(item: Element) -> list[str]:
    if item.tag in _SITEMAPS.values():
        return [place.text or "" for place in item.findall("loc")]  # a picture's is further down
    for link in item.findall("link"):
        url = link.get("href", link.text or "").strip()
        if (
            url
            and link.get("rel", "alternate") == "alternate"
            and "html" in link.get("type", "html")
        ):
            return [resolved(url, link.attrib["base"])]
    ids = [each.text or "" for each in item.findall("guid") if each.get("isPermaLink") != "false"]
    return [url for url in ids if url.strip().startswith("http")][:1]
