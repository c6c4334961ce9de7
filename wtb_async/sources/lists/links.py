"""A site list that is a document with links: a browser's bookmarks, or Markdown."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from urllib.parse import urljoin

from wtb_async.sources.tables import DELIMITERS, Entry, LineError, numbered_lines, split
from wtb_async.sources.urls import is_url

_MAX_MARKDOWN_CHARS = 1 << 20
_HEAD_CHARS = 1 << 16

_HTML = re.compile(
    r"(?:\s|<\?.*?>|<!--.*?-->)*+<(?:!doctype\s+(?:html|netscape)|(?:html|head|body|meta)\b)",
    re.IGNORECASE | re.DOTALL,
)
_BOOKMARK = re.compile(r"""<a\s[^<>]*?\bhref\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_MARKDOWN = re.compile(r"\]\([^\s)]|<https?://|\]: https?://|^\s*(?:[-*+]|\d+[.)]) +\S+\.\w")
_BARE_URL = re.compile(r"https?://[^\s<>|]*[^\s<>|.,;:!?*\"']")


def is_html_list(text: str) -> bool:
    return _HTML.match(text, 0, _HEAD_CHARS) is not None


def is_markdown(text: str) -> bool:
    """Decided by the first line with a link, as a table may have Markdown in its notes."""
    for _, line in numbered_lines(text[:_HEAD_CHARS]):
        if not line.lstrip().startswith(("#", ">")):
            if any(is_url(cell) for mark in DELIMITERS for cell in split(line, mark)):
                return False
            if _MARKDOWN.search(line):
                return True
    return False


def resolved(link: str, base_url: str) -> str:
    """A document's link in full, unless it leads to a place in the document itself."""
    if link and not link.startswith(("#", "http://", "https://")):
        with suppress(ValueError):
            return urljoin(base_url, link)
    return link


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


def markdown_entries(text: str, base_url: str, notify: Callable[[str], None]) -> Iterator[Entry]:
    from markdown_it import MarkdownIt

    if len(text) > _MAX_MARKDOWN_CHARS:
        raise LineError(1, f"a Markdown list may hold at most {_MAX_MARKDOWN_CHARS:,} characters")
    parser = MarkdownIt("commonmark", {"html": False})
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.disable("emphasis")  # a bare URL may hold _ and *

    blocks = parser.parse(text)
    targets = (token.attrs.get("href") for block in blocks for token in block.children or ())
    # README.md and Node.js look like hosts. A document that links to its sites does not mean them.
    scheme = "" if any(each and str(each)[0] != "#" for each in targets) else "https://"

    def links() -> Iterator[tuple[int, str]]:
        for block in blocks:
            line, in_link = block.map[0] + 1 if block.map else 0, False
            for token in block.children or ():
                line += token.type.endswith("break")
                if token.type in ("link_open", "link_close"):
                    if in_link := token.type == "link_open":
                        yield line, resolved(str(token.attrs["href"]), base_url)
                elif token.type == "text" and not in_link:
                    urls = _urls_in(token.content, block.level > 1, scheme)
                    yield from ((line, url) for url in urls)

    return _web_links(links(), "Markdown", notify)


def _urls_in(prose: str, is_item: bool, scheme: str) -> Iterator[str]:
    urls = _BARE_URL.findall(prose)
    for url in urls:
        yield url.removesuffix(")") if url.count(")") > url.count("(") else url
    first_word = prose.partition(" ")[0]
    if is_item and not urls and is_url(first_word):
        yield scheme + first_word


def _web_links(
    links: Iterable[tuple[int, str]], kind: str, notify: Callable[[str], None]
) -> Iterator[Entry]:
    """Documents also link to their own headings, to scripts and to mail."""
    others = []
    for line, url in links:
        if url.lower().startswith(("http:", "https:")):
            yield line, url, "", ""
        else:
            others.append(line)
    notify(f"read as {kind}, so its links are the sites, all General")
    if others:
        cause = "links that are not http or https, or are relative in a list not given by its URL,"
        notify(f"{cause} are left out: {len(others):,}, the first on line {others[0]}")
