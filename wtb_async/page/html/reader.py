"""One pass over HTML that finds its blocks of text and notable elements. Compiled where it can be.

It keeps no tree of the text. Its work on a tag is bounded, so time and memory grow in line
with the page.
"""

from wtb_async.page.html import hiding, stand_ins, tags
from wtb_async.page.html.boxes import Box
from wtb_async.page.html.nesting import Nesting
from wtb_async.page.html.tag_scan import TAGS, Tag, key_of
from wtb_async.page.text.words import without_entities

_PREAMBLE_BYTES = 4096
_DRAWINGS = frozenset(map(key_of, stand_ins.DRAWINGS))
_BESIDE_TEXT = frozenset(map(key_of, (*tags.LINE_NUMBERS, *tags.SPOKEN_ONLY)))
_TAG_MARK = ord("\f")

_INLINE, _FORMATTING, _VOID, _RAW = tags.INLINE, tags.FORMATTING, tags.VOID, tags.RAW
_UNSEEN, _HEADING, _FIELD, _BOLD = tags.UNSEEN, tags.HEADING, tags.FIELD, tags.BOLD
_NOTABLE, _SIGN, _INVISIBLE, _TINY = tags.NOTABLE, tags.SIGN, hiding.INVISIBLE, hiding.TINY
_GONE, _STRUCK, _VISIBLE, _DISPLAYED = hiding.GONE, hiding.STRUCK, hiding.VISIBLE, hiding.DISPLAYED
_IN_H1, _IN_MAIN, _IN_HIDDEN, _IN_BUTTON = map(tags.landmark, ("h1", "main", "hidden", "button"))
_IN_ANCHOR, _IN_LINK = map(tags.landmark, ("anchor", "a"))
_A, _LI, _BR, _WBR, _IMG, _SVG = map(key_of, ("a", "li", "br", "wbr", "img", "svg"))
_LABEL, _HTML, _HEAD, _BODY, _TITLE = map(key_of, ("label", "html", "head", "body", "title"))
_META, _BASE, _CLASS, _ID, _ROLE = map(key_of, ("meta", "base", "class", "id", "role"))
_ITEMPROP, _TEST_ID, _HREF, _TYPE = map(key_of, ("itemprop", "data-testid", "href", "type"))
_NAME, _ARIA_LABEL, _VALUE = map(key_of, ("name", "aria-label", "value"))
_PLACEHOLDER, _CONTENT, _ALT, _PROPERTY = map(key_of, ("placeholder", "content", "alt", "property"))
_SHADOW, _STYLE, _HIDDEN = map(key_of, ("shadowrootmode", "style", "hidden"))
_ARIA_HIDDEN, _INERT, _OPEN, _ITEMSCOPE = map(key_of, ("aria-hidden", "inert", "open", "itemscope"))
_EDITABLE, _DIALOG, _DETAILS = map(key_of, ("contenteditable", "dialog", "details"))
_SUMMARY, _SCRIPT, _TEXTAREA, _DATETIME = map(key_of, ("summary", "script", "textarea", "datetime"))
_DESCRIPTION, _MATH, _MJX, _Q = map(key_of, ("aria-description", "math", "mjx-container", "q"))
_DD, _OL, _CHECKBOX, _SPAN = map(key_of, ("dd", "ol", "checkbox", "span"))


class Reader(Nesting):
    """`text` is what a visitor sees or can open, and `hidden_text` what the markup hides."""

    def __init__(self, html: bytes, is_xml: bool = False) -> None:
        self.is_xml = is_xml or html.startswith((b"<?xml", b"\xef\xbb\xbf<?xml"))
        self.html, self.revealed_at = html, -1
        self.read_all(html)
        if self.is_wrapped():
            self.revealed_at = self.wrapper.tag_at
            self.read_all(html)

    def is_wrapped(self) -> bool:
        """Whether the page itself is hidden, until a script shows it."""
        if self.wrapper_bytes <= self.length:
            return False
        boxes = self.wrapper.last + 1 - self.wrapper.index
        headings = [box.hiding != 0 for box in self.boxes if box.within & _IN_H1]
        return (self.wrapper_bytes > 5 * self.length and boxes > 3) or set(headings) == {True}

    def attribute(self, box: Box, name: str) -> bytes | None:
        """As the HTML writes it."""
        key = key_of(name)
        self.scanner.tag_end(self.scanner.name_end(box.tag_at))
        return self.scanner.value(key) if box.depth and self.scanner.span(key) else None

    def text_of(self, box: Box) -> bytes:
        return self.text[box.text_start : box.text_end]

    def declaring(self) -> list[Box]:
        """The elements that may declare something of the page: microdata, scripts and `meta`."""
        found = []
        for box in self.notable:
            if box.itemprop or box.tag.key in (_SCRIPT, _META):
                found.append(box)
        return found

    def asides(self) -> bytes:
        """The words beside its text: of attributes, menus' options, drawings and titles."""
        return without_entities(b"\n".join(self.aside_parts))

    def source_of(self, box: Box) -> bytes:
        """The HTML between its tags."""
        return self.scanner.html[box.source_start : box.source_end]

    def read_all(self, html: bytes) -> None:
        self.begin_boxes(html)
        self.openers = hiding.Openers(html)
        self.tags = dict(TAGS)
        self.notable: list[Box] = []  # in page order, with void and raw ones, which `boxes` lacks
        self.marked: list[Box] = []  # the same, of those that may be signs
        self.optional: list[Box] = []  # and of line numbers and text for screen readers
        self.has_open_formula = False
        self.preamble = -1  # how many blocks were printed before the document began
        self.title = self.description = self.kind = self.base = b""
        self.links = 0
        self.aside_parts: list[bytes] = []
        self.read()
        self.text = self.finish()
        lines = without_entities(b"\f".join(self.hidden)).split(b"\f\n\f")
        self.hidden_text = b"\n".join([b" ".join(each.split()) for each in lines if each.strip()])

    def read(self) -> None:
        scanner = self.scanner
        at = 3 if scanner.html.startswith(b"\xef\xbb\xbf") else 0
        while at < scanner.size and self.length < self.room:
            self.at = at
            byte = scanner.data[at + 1] if at + 1 < scanner.size else 0
            if scanner.data[at] != 60 or not (_is_letter(byte) or byte in (47, 33, 63)):
                end = scanner.find(60, at + 1)
                if not self.box.is_unseen:
                    self.add_text(scanner, at, end)
                elif scanner.after_spaces(at) < end:
                    self.aside_parts.append(scanner.html[at:end])
                at = end
            elif _is_letter(byte):
                at = self.start_tag(at + 1)
            elif byte == 47 and at + 2 < scanner.size and _is_letter(scanner.data[at + 2]):
                at = scanner.name_end(at + 2)
                tag = self.tags.get(scanner.key)
                at = scanner.tag_end(at)
                if tag is not None:
                    self.end_tag(tag)
            else:
                if self.preamble < 0 and scanner.html[at : at + 9].lower() == b"<!doctype":
                    self.begin_document()
                at = scanner.comment_end(at)
                self.mark(_TAG_MARK)
        self.at = scanner.size
        self.close(self.boxes[0])

    def begin_document(self) -> None:
        """A server may have printed a warning first."""
        if self.preamble < 0 and self.at < _PREAMBLE_BYTES and self.box.depth == 0:
            self.end_block()
            self.preamble = len(self.blocks)
        self.preamble = max(self.preamble, 0)

    def start_tag(self, start: int) -> int:
        scanner = self.scanner
        at = scanner.name_end(start)
        key = scanner.key
        tag = self.tags.get(key)
        if tag is None:
            name = scanner.html[start : min(at, start + 40)].decode(errors="replace").lower()
            tag = self.tags[key] = Tag(name, key, 0)
        at = scanner.tag_end(at)
        if key in (_HTML, _HEAD, _BODY, _WBR):
            if key == _HTML:
                self.begin_document()
            elif key != _WBR:
                self.preamble = max(self.preamble, 0)
            return at
        if key == _BR:
            self.break_line()
            return at
        self.keep_asides()
        self.close_implied(tag)
        effects = self.effects()
        is_shown = not (self.box.is_unseen or self.box.hiding or effects & _GONE)
        if is_shown and (end := self.formula_end(tag, at)):
            return end
        self.divide(tag)
        if is_shown:
            self.stand_in(tag, at)
        self.note(tag, effects)
        is_empty = tag.kinds & _VOID or (
            scanner.closes_itself and (self.box.is_unseen or key == _SVG or self.is_xml)
        )
        self.is_bold = self.is_bold or tag.kinds & _BOLD != 0
        is_notable = self.is_notable(tag)
        if is_empty or tag.kinds & _RAW:
            end = at if is_empty else scanner.raw_end(key, at, scanner.closes_itself)
            if is_notable:
                box = self.new_box(tag, at, effects)
                box.source_end = end
                self.list_box(box, True)
            if key in (_TITLE, _TEXTAREA):
                self.aside_parts.append(scanner.html[at:end])
            if key == _TITLE and not self.title and not self.box.is_unseen:
                self.title = scanner.html[at : min(end, at + 4000)]
            return at if end == at else scanner.find(62, end) + 1
        is_plain = tag.kinds & _FORMATTING and not (is_notable or effects or tag.kinds & _SIGN)
        if not is_plain and self.has_room_for(tag, effects):
            self.open(self.new_box(tag, at, effects))
            self.list_box(self.box, is_notable)
        return at

    def list_box(self, box: Box, is_notable: bool) -> None:
        is_tick = False
        if is_notable:
            self.notable.append(box)
            kind = self.scanner.span(_TYPE if box.tag.kinds & _FIELD else _ROLE)
            is_tick = self.scanner.first_word(kind) == _CHECKBOX
        is_item = box.tag.key == _LI and box.parent.tag.key == _OL
        if is_tick or is_item or box.tag.kinds & _SIGN or box.effects & _STRUCK:
            self.marked.append(box)
        elif box.tag.key == _SPAN and self.scanner.first_word(box.classes) in _BESIDE_TEXT:
            self.optional.append(box)

    def keep_asides(self) -> None:
        scanner = self.scanner
        for at in range(0, scanner.end, 2):
            key = scanner.attributes[at]
            is_name = key in (_ALT, _TITLE, _LABEL, _ARIA_LABEL, _DESCRIPTION, _PLACEHOLDER)
            if is_name or key in (_VALUE, _CONTENT, _DATETIME):
                self.aside_parts.append(scanner.text(scanner.attributes[at + 1]))

    def formula_end(self, tag: Tag, at: int) -> int:
        """Reads the element as one formula, if it is one. Else 0."""
        scanner = self.scanner
        classes = scanner.span(_CLASS)
        is_drawing = tag.key in (_MATH, _MJX) or (
            classes & 65535 > 4
            and scanner.data[classes >> 16] in (77, 107, 109)
            and scanner.first_word(classes) in _DRAWINGS
        )
        if not is_drawing or self.has_open_formula:
            return 0
        end = scanner.element_end(tag.key, at)
        self.has_open_formula = not end  # or each would search the rest of the page
        forms = stand_ins.drawn_formula(scanner.html, self.at, end) if end else None
        if forms:
            self.insert(forms[0].replace("&", "&amp;").encode(), "formula", forms[len(forms) - 1])
        return 0 if forms is None else end

    def stand_in(self, tag: Tag, at: int) -> None:
        """Adds the text for a quotation mark, a formula's script or picture, or a telling icon."""
        scanner, box = self.scanner, self.box
        if tag.key == _Q:
            self.insert(b'"', "", "")
        elif tag.key == _SCRIPT and scanner.value(_TYPE).startswith(b"math/tex"):
            tex = scanner.html[at : scanner.raw_end(_SCRIPT, at, False)]
            self.insert(stand_ins.without_cdata(tex).replace(b"&", b"&amp;"), "formula", "")
        elif tag.key == _IMG or (box.cell is not None and tag.kinds & _INLINE and tag.key != _A):
            name = scanner.value(_ALT if tag.key == _IMG else _ARIA_LABEL)
            if not name and tag.key != _IMG and scanner.span(_TITLE):
                name = stand_ins.state_in(scanner.value(_TITLE))
            if not name and tag.key == _SVG:
                name = stand_ins.svg_title(scanner.html, at)
            if not name or tag.kinds & _FIELD:
                return
            holder = self.past_inline(-1)
            is_first = self.block is None and (
                box.cell is not None or box.in_heading or holder.tag.key == _DD
            )
            is_first = is_first and holder.text_start >= self.length
            in_line = tag.key == _IMG and self.block is not None and not self.ends_in_line_break()
            if tag.key == _IMG and stand_ins.is_formula(scanner.value(_CLASS), name):
                self.insert(name, "formula", "")
            elif not box.within & (_IN_LINK | _IN_BUTTON) and stand_ins.tells_something(
                name, scanner.html, at, tag.key == _IMG, is_first, in_line
            ):
                self.insert(name, "picture", "")

    def effects(self) -> int:
        """Of the tag's inline style and its `hidden`, as the bits of `hiding`."""
        scanner = self.scanner
        effects = hiding.effects_of(scanner.value(_STYLE)) if scanner.span(_STYLE) else 0
        return effects | _GONE if scanner.span(_HIDDEN) and not effects & _DISPLAYED else effects

    def is_notable(self, tag: Tag) -> bool:
        scanner = self.scanner
        return (
            tag.kinds & _NOTABLE != 0
            or (tag.key == _SCRIPT and scanner.span(_TYPE) != 0)
            or scanner.span(_ROLE, _ARIA_LABEL) != 0
            or scanner.span(_ITEMPROP, _ITEMSCOPE) != 0
            or scanner.span(_EDITABLE) != 0
        )

    def note(self, tag: Tag, effects: int) -> None:
        """Keeps what a tag says apart from its text."""
        scanner = self.scanner
        if self.box.is_unseen:
            return
        if tag.key == _A and scanner.span(_HREF):
            self.links += 1
        elif tag.key == _IMG:
            self.box.images += 1
        elif tag.key == _BASE:
            self.base = self.base or scanner.value(_HREF)
        elif tag.key == _META:
            name = scanner.value(_NAME, _PROPERTY)
            if name.endswith(b"description"):
                self.description = self.description or scanner.value(_CONTENT)
            elif name == b"og:type":
                self.kind = scanner.value(_CONTENT)
        elif tag.kinds & _FIELD and not self.box.within & _IN_HIDDEN and not effects & _GONE:
            self.box.fields += scanner.value(_TYPE).lower() != b"hidden"

    def new_box(self, tag: Tag, source_start: int, effects: int) -> Box:
        scanner, parent = self.scanner, self.box
        box = Box(tag, parent)
        box.index = box.last = len(self.boxes)
        box.depth, box.effects = parent.depth + 1, effects
        box.text_start = box.text_end = self.length
        box.tag_at, box.source_start = self.at + 1, source_start
        box.within = parent.within | tag.landmark
        href = scanner.span(_HREF)
        if href & 65535 and scanner.data[href >> 16] == 35:
            box.within |= _IN_ANCHOR
        box.classes, box.identifier = scanner.span(_CLASS), scanner.span(_ID)
        box.role, box.itemprop = scanner.span(_ROLE), scanner.span(_ITEMPROP, _TEST_ID)
        box.table, box.cell = parent.table, parent.cell
        box.in_heading = parent.in_heading or tag.kinds & _HEADING != 0
        box.is_unseen = parent.is_unseen or (tag.kinds & _UNSEEN != 0 and not scanner.span(_SHADOW))
        box.is_inert = (
            parent.is_inert
            or (parent.is_folded and tag.key != _SUMMARY)
            or (tag.key == _DIALOG and not scanner.span(_OPEN))
            or scanner.span(_INERT) != 0
            or (scanner.span(_ARIA_HIDDEN) != 0 and scanner.value(_ARIA_HIDDEN).lower() == b"true")
        )
        box.is_folded = tag.key == _DETAILS and not scanner.span(_OPEN)
        if parent.hiding or effects & (_GONE | _INVISIBLE | _TINY):
            self.hide(box)
        return box

    def hide(self, box: Box) -> None:
        scanner, parent = self.scanner, box.parent
        box.hiding = parent.hiding & ~(_INVISIBLE if box.effects & _VISIBLE else 0)
        if box.classes or scanner.span(_STYLE):  # which may give the letters a size again
            box.hiding &= ~_TINY
        if parent.hiding and not box.hiding:
            box.within &= ~_IN_HIDDEN
        own = box.effects & (_GONE | _INVISIBLE | _TINY)
        if not own:
            return
        identifier = scanner.text(box.identifier)
        # React streams a page's content into hidden elements with such ids.
        if identifier.startswith(b"S:") or box.tag_at == self.revealed_at:
            box.within |= _IN_MAIN if identifier.startswith(b"S:") else 0
            return
        box.is_hidden, box.within = True, box.within | _IN_HIDDEN
        if box.hiding or box.is_unseen or box.tag.kinds & (_VOID | _RAW):
            box.hiding |= own
            return
        outer_names = [self.names_of(parent), self.names_of(parent.parent) if parent.depth else b""]
        if scanner.value(_HIDDEN).lower() != b"until-found" and not self.openers.can_open(
            box.tag_at, box.source_start, identifier, self.names_of(box), outer_names
        ):
            box.hiding, self.hidden_before = own, self.hidden_bytes
            self.hidden.append(b"\n")

    def names_of(self, box: Box) -> bytes:
        return b" ".join([self.scanner.text(at) for at in (box.classes, box.identifier, box.role)])


def _is_letter(byte: int) -> bool:
    return 97 <= byte | 32 <= 122
