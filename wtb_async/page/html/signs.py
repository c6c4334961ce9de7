"""Meaning that markup gives to a page's text: a power, a struck price, a tick, a list's number."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from html import unescape
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from wtb_async.page.html import hiding
from wtb_async.page.html.boxes import Block, Box
from wtb_async.page.html.reader import Reader
from wtb_async.page.html.tags import landmark

_IN_PRE, _IN_LINK, _IN_NAV = map(landmark, ("pre", "a", "nav"))
_MAX_SCRIPT_BYTES = 40
_BASE = re.compile(rb"[\w)\]\xb0-\xbf\x80-\x93\x95-\x98\x9e-\xaf]\f?\Z")
_NOTE = re.compile(rb"[a-zA-Z]{4}\f[\w,]+\Z")  # after a word, which is no variable
_SQUARED = re.compile(rb"(?:metre|meter|mile|inche?|feet|foot|yard|unit|second)s?\f[23]\Z")
_FRACTION = re.compile(rb"</sup>\s*(?:/|\xe2\x81\x84|&frasl;|&#8260;)\s*<sub\b")
_RUN_ON = re.compile(rb"\d\f\d")
_ISOTOPE = re.compile(rb"\f?[A-Z][a-z]?\b")
_ORNAMENT = re.compile(
    rb"(?i)st|nd|rd|th|e|er|re|[\xc3\xa8]*me|o|a|tm|sm|r|\[.*|\W*|\xc2\xae|\xe2.."
)
_OPERATOR = re.compile(
    rb"[=<>!&|^~%*+?\[\\]|--|::|__|\.\./|^[-/@$#]| -| / |(?<![\w.])\w\w?[-/]\w\w?\b"
)
_LETTERED = re.compile(rb"(?:lower|upper)-(?:(alpha|latin)|roman)")
_ROMAN = {50: "l", 40: "xl", 10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_WRITTEN = {"sup": (b"^{", b"}"), "sub": (b"_{", b"}"), "struck": (b"~~", b"~~")}
_WRITTEN["formula"] = b"\\(", b"\\)"
# The classes of Tailwind and Bootstrap, and a word processor's inline styles.
_STYLES = (
    re.compile(rb"""line-through(?:(?<=["' ].{12})|(?<=decoration-.{12}))(?=["' ])"""),
    re.compile(rb"vertical-align: ?(?:(?P<sup>super)|(?P<sub>sub))"),
)
_CITATION = re.compile(rb"[\f ]*+\[[^\[\]\n]{1,30}\][\f ]*+")
_DIGITS = re.compile(rb"\d+")
_COPY_BYTES = 200
OPTIONAL = "optional"  # a kind: text that an output may keep or leave out
APART = "apart"  # a footnote's or a fraction's digits, which need only not join the number before


class Sign(msgspec.Struct, frozen=True, gc=False):
    start: int  # in the text; a tick and an item's number take no room
    end: int
    kind: str  # sup, sub, formula, struck, tick, item, picture, quotation, operator or joiner
    value: str = ""  # a tick's state, an item's labels, a formula's other form, or APART
    group: int = 0  # an item's list, or 1 for a tick that has a cell to itself

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


def signs_by_block(page: Reader) -> dict[Block, list[Sign]]:
    """A sign that spans several blocks is cut to each. A listing has only its line numbers."""
    found: dict[Block, list[Sign]] = {}
    blocks, at = page.blocks, 0
    signs = [Sign(*each) for each in page.inserted] + [*_marked(page), *_optional(page)]
    for sign in sorted(signs, key=lambda sign: sign.start) if blocks else ():
        while at + 1 < len(blocks) and blocks[at].end < sign.start:
            at += 1
        for index in range(at, len(blocks)):
            block = blocks[index]
            start, end = (min(max(edge, block.start), block.end) for edge in sign.span)
            is_in_place = sign.kind == OPTIONAL or not block.box.within & _IN_PRE
            if is_in_place and (start < end or sign.start == sign.end):
                found.setdefault(block, []).append(replace(sign, start=start, end=end))
            if sign.end <= block.end + 1 or sign.kind != "struck":
                break
    return found


def with_signs(text: bytes, block: Block, signs: list[Sign]) -> bytes:
    """A block's text, with its signs as Markdown would write them."""
    marks: list[tuple[int, bytes]] = []
    for sign in signs:
        if sign.kind in _WRITTEN:
            marks += zip(sign.span, _WRITTEN[sign.kind], strict=True)
        elif sign.kind == "tick":
            marks.append((sign.start, b" [x] " if sign.value == "x" else b" [ ] "))
        elif sign.kind == "item":
            marks.append((sign.start, sign.value.split()[-1].encode() + b". "))
    parts, at = list[bytes](), block.start
    for place, mark in sorted(marks, key=lambda mark: mark[0]):
        parts += text[at:place], mark
        at = place
    return b"".join([*parts, text[at : block.end]])


def _marked(page: Reader) -> Iterator[Sign]:
    items: dict[Box, list[Box]] = {}
    struck_to = 0
    names = _styled(page) | {box: box.tag.name for box in page.marked}
    for box in sorted(names, key=attrgetter("tag_at")):
        name, start, end = names[box], box.text_start, box.text_end
        if box.is_unseen or box.hiding & hiding.GONE:
            continue
        if (name in ("s", "del", "strike") or box.effects & hiding.STRUCK) and end > struck_to:
            struck_to = end
            yield Sign(start, end, "struck")
        if name == "li":
            if box.parent.tag.name == "ol":
                items.setdefault(box.parent, []).append(box)
        elif name in ("sup", "sub"):
            # Without a link, `[2]` may be a formula's index.
            if _CITATION.fullmatch(page.text, start, end) and _is_linked(page, box):
                yield Sign(start, end, OPTIONAL)
            elif _is_script(page, box, name):
                yield Sign(start, end, name)
            elif _RUN_ON.search(page.text, max(start - 2, 0), start + 2):
                yield Sign(start, end, name, APART)
        elif name in ("code", "kbd", "samp", "tt"):
            if not box.within & _IN_PRE:
                has_operator = _OPERATOR.search(page.text_of(box).strip())
                yield Sign(start, end, "operator" if has_operator else "code")
        elif (name == "input" or box.role) and (state := _tick(page, box)) is not None:
            yield Sign(start, start, "tick", state, _is_alone_in_cell(box))
    for holder, held in items.items():
        yield from _numbers(page, holder, held)


def _styled(page: Reader) -> dict[Box, str]:
    """The elements that look as `<s>`, `<sup>` or `<sub>` would, by the name of that tag."""
    found = {}
    for pattern in _STYLES:
        for said in pattern.finditer(page.html):
            box = page.boxes[bisect_right(page.boxes, said.start(), key=attrgetter("tag_at")) - 1]
            if box.depth and said.end() < box.source_start and box.text_start < box.text_end:
                found[box] = said.lastgroup or "s"
    return found


def _optional(page: Reader) -> Iterator[Sign]:
    """Line numbers, and a screen reader's copy of figures that stand beside it."""
    for box in page.optional:
        is_numbering = box.within & _IN_PRE and page.text_of(box).strip(b"\f\t .:").isdigit()
        if is_numbering or _is_copy(page.text, box):
            yield Sign(box.text_start, box.text_end, OPTIONAL)


def _is_copy(text: bytes, box: Box) -> bool:
    start, end = box.text_start, box.text_end
    if end - start > _COPY_BYTES or not (figures := set(_DIGITS.findall(text, start, end))):
        return False
    before = text[max(start - _COPY_BYTES, 0) : start].rpartition(b"\n")[2]
    after = text[end : end + _COPY_BYTES].partition(b"\n")[0]
    return figures <= set(_DIGITS.findall(before + b" " + after))


def _is_linked(page: Reader, box: Box) -> bool:
    return bool(box.within & _IN_LINK) or b"<a " in page.source_of(box)


def _is_script(page: Reader, box: Box, name: str) -> bool:
    """A footnote's link, an ordinal's ending and a trade mark mean the same on the line."""
    text = page.text_of(box).strip()
    if len(text) > _MAX_SCRIPT_BYTES or _is_linked(page, box):
        return False
    is_below = _FRACTION.search(page.html, max(box.tag_at - 20, 0), box.tag_at + 4)
    if text.isdigit() and (is_below or _FRACTION.match(page.html, box.source_end)):
        return False
    base = _BASE.search(page.text, max(box.text_start - 2, 0), box.text_start)
    if not base:
        return text.isdigit() and bool(_ISOTOPE.match(page.text, box.text_end))
    with_word = page.text[max(box.text_start - 8, 0) : box.text_end]
    if name == "sup" and _NOTE.search(with_word) and not _SQUARED.search(with_word):
        return False
    is_letter = text.isalpha() and (name == "sub" or not base[0][:1].isdigit())
    return (is_letter and len(text) == 1) or not _ORNAMENT.fullmatch(text)


def _tick(page: Reader, box: Box) -> str | None:
    """`x` if ticked, a space if it is shown as unticked, and nothing if it is there to be used."""
    is_input = box.tag.name == "input"
    if (page.attribute(box, "type" if is_input else "role") or b"").lower() != b"checkbox":
        return None
    if is_input and page.attribute(box, "checked") is not None:
        return "x"
    if page.attribute(box, "aria-checked") == b"true":
        return "x"
    return "" if page.attribute(box, "disabled") is None else " "


def _is_alone_in_cell(box: Box) -> bool:
    while box.depth and box.tag.name not in ("td", "th") and box.cell:
        box = box.parent
    return box.cell is not None and box.text_start >= box.text_end


def _numbers(page: Reader, holder: Box, items: list[Box]) -> Iterator[Sign]:
    """Lists of comments, cards and steps of a path are `ol`s whose numbers a style sheet drops."""
    names = unescape((page.attribute(holder, "class") or b"").decode(errors="replace")).lower()
    is_styled = re.search("comment|crumb|grid|product|unstyled|none|slide|carousel|result", names)
    is_widget = holder.role and page.attribute(holder, "start") is None
    if is_styled or is_widget or holder.within & _IN_NAV or holder.effects & hiding.UNNUMBERED:
        return
    step = 1 if page.attribute(holder, "reversed") is None else -1
    number = _whole(page.attribute(holder, "start"), 1 if step > 0 else len(items))
    style = page.attribute(holder, "type") or b"1"
    if lettered := _LETTERED.search(page.attribute(holder, "style") or b""):
        style = b"a" if lettered[1] else b"i"
    for item in items:
        number = _whole(page.attribute(item, "value"), number)
        text = page.text[item.text_start : min(item.text_start + 20, item.text_end)].strip()
        is_spelt = re.match(rb"(?:\w+ )?0?(\d+)[.):\f\n]", text)
        if (
            text
            and not item.effects & hiding.UNNUMBERED
            and not (is_spelt and int(is_spelt[1]) == number)
        ):
            labels = f"{number} {_label(number, style.lower())}"
            yield Sign(item.text_start, item.text_start, "item", labels, holder.index)
        number += step


def _whole(written: bytes | None, otherwise: int) -> int:
    return int(written) if written and re.fullmatch(rb"\s*\d{1,9}\s*", written) else otherwise


def _label(number: int, style: bytes) -> str:
    if style == b"a" and 0 < number <= 26:
        return chr(ord("a") + number - 1)
    label = ""
    for worth, letters in _ROMAN.items() if style == b"i" and 0 < number < 90 else ():
        count, number = divmod(number, worth)
        label += letters * count
    return label
