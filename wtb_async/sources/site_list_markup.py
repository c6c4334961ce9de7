"""A site list that is a sitemap, a browser's bookmarks or Markdown."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from xml.parsers import expat

from wtb_async.sources.site_list_fields import Entry
from wtb_async.sources.tables import DELIMITERS, LineError, numbered_lines, split
from wtb_async.sources.urls import is_url, quoted

MAX_SITEMAP_BYTES = 50 << 20  # the limit of the sitemap format itself
_MAX_ELEMENTS = 2_000_000
_MAX_ELEMENT_DEPTH = 32
_MAX_MARKDOWN_CHARS = 1 << 20
_HEAD_CHARS = 1 << 16
_ITEMS = {"urlset": "url", "sitemapindex": "sitemap"}

_TAG = re.compile(r"\s*<(?:[?!]|[A-Za-z][\w:-]*(?:[\s>]|/>))")
_HTML = re.compile(
    r"(?:\s|<\?.*?>|<!--.*?-->)*+<(?:!doctype\s+(?:html|netscape)|(?:html|head|body|meta)\b)",
    re.IGNORECASE | re.DOTALL,
)
_BOOKMARK = re.compile(r"""<a\s[^<>]*?\bhref\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_MARKDOWN = re.compile(r"\]\(<?https?://|<https?://|\]: https?://|^\s*(?:[-*+]|\d+[.)]) +\S+\.\w")
_BARE_URL = re.compile(r"https?://[^\s<>|]*[^\s<>|.,;:!?]")


def is_html(text: str) -> bool:
    return _HTML.match(text, 0, _HEAD_CHARS) is not None


def is_xml(text: str) -> bool:
    return _TAG.match(text) is not None and not is_html(text)


def is_markdown(text: str) -> bool:
    """Decided by the first line with a link, as a table may have Markdown in its notes."""
    for _, line in numbered_lines(text[:_HEAD_CHARS]):
        if not line.lstrip().startswith("#"):
            if any(is_url(cell) for mark in DELIMITERS for cell in split(line, mark)):
                return False
            if _MARKDOWN.search(line):
                return True
    return False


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


def bookmark_entries(text: str, notify: Callable[[str], None]) -> Iterator[Entry]:
    if "netscape-bookmark" not in text[:_HEAD_CHARS].lower():
        advice = "to measure saved pages, give their folder to `run --replay`"
        raise LineError(1, f"this is an HTML page, not a site list or bookmarks; {advice}")

    def links() -> Iterator[tuple[int, str]]:
        line, counted = 1, 0
        for link in _BOOKMARK.finditer(text):
            line, counted = line + text.count("\n", counted, link.start()), link.start()
            # Only whole references: browsers write `&copy=1` in a URL as it is.
            yield line, re.sub(r"&#?\w+;", lambda m: html.unescape(m[0]), link[1] or link[2] or "")

    return _web_links(links(), "bookmarks", notify)


def markdown_entries(text: str, notify: Callable[[str], None]) -> Iterator[Entry]:
    from markdown_it import MarkdownIt

    if len(text) > _MAX_MARKDOWN_CHARS:
        raise LineError(1, f"a Markdown list may hold at most {_MAX_MARKDOWN_CHARS:,} characters")
    parser = MarkdownIt("commonmark", {"html": False})
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.disable("emphasis")  # a bare URL may hold _ and *

    def links() -> Iterator[tuple[int, str]]:
        for block in parser.parse(text):
            line, in_link = block.map[0] + 1 if block.map else 0, False
            for token in block.children or ():
                line += token.type.endswith("break")
                if token.type in ("link_open", "link_close"):
                    if in_link := token.type == "link_open":
                        yield line, str(token.attrs["href"])
                elif token.type == "text" and not in_link:
                    yield from ((line, url) for url in _urls_in(token.content, block.level > 1))

    return _web_links(links(), "Markdown", notify)


def _urls_in(prose: str, is_item: bool) -> Iterator[str]:
    urls = _BARE_URL.findall(prose)
    for url in urls:
        yield url.removesuffix(")") if url.count(")") > url.count("(") else url
    first_word = prose.partition(" ")[0]
    if is_item and not urls and is_url(first_word):
        yield f"https://{first_word}"


def _web_links(
    links: Iterable[tuple[int, str]], kind: str, notify: Callable[[str], None]
) -> Iterator[Entry]:
    """Documents also link to their own headings, to scripts and to mail."""
    others = first_other = 0
    for line, url in links:
        if url.lower().startswith(("http:", "https:")):
            yield line, url, ""
        else:
            others += 1
            first_other = first_other or line
    skipped = f", but for {others:,} that are not http or https (first on line {first_other})"
    notify(f"read as {kind}, so its links are the sites{skipped if others else ''}")
