"""What the checks need to know of a short page or output, whatever its format."""

import re

import msgspec

from wtb_async.page.content.page import Page, page_of, readable
from wtb_async.page.html import tags
from wtb_async.page.html.boxes import Block, Box
from wtb_async.page.html.markup import tidy_title
from wtb_async.page.outputs.output_trees import as_markdown, text_of
from wtb_async.page.outputs.rendering import Rendering
from wtb_async.page.text.words import count_words, unescape

_MAX_TEXT_CHARS = 40_000
_MAX_BLOCKS = 3000
_MAX_MARKUP_BYTES = 1_000_000
_END_BYTES = 30_000
_MAX_HEADINGS = 3
_MIN_OWN_WORDS = 4
_SCRAP_WORDS = 8
_WALL_WORDS = 150
_PROSE_BYTES = 25

_IN_H1 = tags.landmark("h1")
_IN_FURNITURE = sum(map(tags.landmark, ("nav", "footer", "aside")))
_IN_OVERLAY = sum(map(tags.landmark, ("hidden", "noscript", "button")))
_FURNITURE = re.compile(rb"footer|navigation|contentinfo")
_OVERLAY = re.compile(rb"dialog|cookie|consent|modal|onetrust|gdpr|qc-cmp|form-fail")
_FIELD = re.compile(
    rb"""<input\b[^<>]{0,300}?type=["']?(?:password|email|tel)\b|<textarea(?![^<>]{0,300}?captcha)""",
    re.IGNORECASE,
)
_OWN, _OVER, _AROUND = range(3)

_TITLE_LINE = re.compile(r"^(?:- page )?title: *(.*)", re.IGNORECASE | re.MULTILINE)
_HEADING_LINE = re.compile(r"^(?:#{1,3} +(.*)|(.+)\n===+$)", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---(?:\n|\Z)", re.DOTALL)
_CUT_FRONT_MATTER = re.compile(r"---\n[\w:.-]+: ")
_ADDRESS = re.compile(r"https?://\S+")
_ENVELOPE_LINE = re.compile(
    r"^(?:(?:- Page )?Title:|- Page URL:|URL Source:"
    r"|### (?:Page|Snapshot)$|# take_snapshot response$|## (?:Latest page snapshot|Page content)$"
    r"|```(?:yaml)?$).*",
    re.MULTILINE,
)
# Jina's header: the title, the address, and any warnings.
_HEADER = re.compile(r"\ATitle:.*?^Markdown Content:", re.DOTALL | re.MULTILINE)
_TARGET = re.compile(rb"\]\([^()]*+\)")
_LINK = re.compile(r"\[(?:[^\[\]]++|\[[^\[\]]*+\]\(\))*+\]\(\)")


class Outline(msgspec.Struct, kw_only=True):
    title: str
    headings: list[str]
    main: str  # its main content, or the longer lines of a text
    text: str  # the page's own, without its menus, links and overlays
    words: int  # in `text`
    all_text: str
    links: int
    own_links: int  # outside its menus
    shows_code: bool
    has_form: bool = False  # to fill in, apart from searches and captchas
    markup: bytes = b""  # the two ends of its source; empty unless it is HTML


def outline_of(utf8: bytes, page: Page) -> Outline:
    return outline_of_output(page.rendering) if page.rendering else _of_html(utf8, page)


def outline_of_output(output: Rendering) -> Outline:
    if output.html and not output.tree:  # a string in JSON may have been HTML
        return _of_html(output.html[0], page_of(*output.html))
    return _of_text(text_of(as_markdown(output.tree)) if output.tree else output.words.text)


def ends_of(text: bytes, end_bytes: int = _END_BYTES) -> bytes:
    return text if len(text) <= 2 * end_bytes else text[:end_bytes] + text[-end_bytes:]


def _of_html(html: bytes, page: Page) -> Outline:
    blocks = page.blocks[:_MAX_BLOCKS]
    layers = _by_layer(html, blocks, page.threshold)
    own, shown = layers[_OWN], sorted(layers[_OWN] + layers[_OVER], key=lambda block: block.start)
    # An overlay is the page only when nothing lies under it, or scraps under a long one.
    under, over = (sum(block.words for block in layers[layer]) for layer in (_OWN, _OVER))
    if under < _MIN_OWN_WORDS or (under <= _SCRAP_WORDS and over >= _WALL_WORDS):
        own = shown
    headings = [block for block in own if block.box.in_heading]
    headings.sort(key=lambda block: not block.box.within & _IN_H1)
    unlinked = [block for block in own if 2 * block.linked_letters <= block.letters]
    markup = ends_of(html)
    menu_links = sum(block.linked > 0 for block in layers[_AROUND])
    return Outline(
        title=page.title,
        headings=[tidy_title(page.text_of(block)) for block in headings[:_MAX_HEADINGS]],
        main=readable(page.main.text[:_MAX_TEXT_CHARS]),
        text="\n".join(map(page.text_of, unlinked))[:_MAX_TEXT_CHARS],
        words=sum(block.words - block.linked for block in unlinked),
        all_text=page.text[: 3 * _MAX_TEXT_CHARS].decode(errors="replace"),
        links=page.links,
        own_links=max(page.links - menu_links, 0),
        shows_code=b"</code>" in html,
        markup=markup,
        has_form=bool(_FIELD.search(markup)),
    )


def _by_layer(html: bytes, blocks: list[Block], threshold: int) -> list[list[Block]]:
    """The page's own blocks, those that lie over it or are hidden, and those around it."""
    first_h1 = next((block.box for block in blocks if block.box.within & _IN_H1), None)
    layers: list[list[Block]] = [[], [], []]
    known: dict[Box, int] = {}
    for block in blocks:
        box, path = block.box, []
        while box.depth and box not in known:
            path.append(box)
            box = box.parent
        layer = known.get(box, _OWN)
        for box in reversed(path):
            layer = known[box] = max(layer, _layer_of(box, html, first_h1))
        is_main = block.chance >= threshold and not block.box.within & _IN_FURNITURE
        layers[_OWN if layer == _AROUND and is_main else layer].append(block)
    return layers


def _layer_of(box: Box, html: bytes, first_h1: Box | None) -> int:
    spans = box.classes, box.identifier, box.role
    names = b" ".join(html[at >> 16 : (at >> 16) + (at & 0xFFFF)] for at in spans).lower()
    # A wrapper of the whole page may have a class such as "has-footer".
    if box.tag.name == "main" or (first_h1 and box.index < first_h1.index <= box.last):
        names = b""
    if box.within & _IN_FURNITURE or _FURNITURE.search(names):
        return _AROUND
    is_over = box.within & _IN_OVERLAY or box.tag.name == "dialog" or _OVERLAY.search(names)
    return _OVER if is_over else _OWN


def _of_text(utf8: bytes) -> Outline:
    bare = _TARGET.sub(b"]()", utf8[:_MAX_MARKUP_BYTES])
    text = unescape(bare).decode(errors="replace")[:_MAX_TEXT_CHARS]
    title = _TITLE_LINE.search(text)
    text = _ENVELOPE_LINE.sub("", _FRONT_MATTER.sub("", _HEADER.sub("", text)))
    headings = [tidy_title("".join(found)) for found in _HEADING_LINE.findall(text)]
    text = _ADDRESS.sub("address", text)
    own, links = _LINK.subn("\n", "" if _CUT_FRONT_MATTER.match(text) else text)
    return Outline(
        title=tidy_title(title[1]).strip("\"'") if title else "",
        headings=headings[:_MAX_HEADINGS],
        main=" ".join(line for line in own.splitlines() if len(line.encode()) >= _PROSE_BYTES),
        text=own,
        words=count_words(own),
        all_text=text,
        links=links,
        own_links=links,
        shows_code="`" in text,
    )
