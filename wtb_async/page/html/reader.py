"""One pass over HTML that finds its blocks of text, links and controls. Compiled where it can be.

It closes elements as browsers do in the common cases, and keeps no tree of the text. Its work on
a tag is bounded, so time and memory grow in line with the page.

In `text`, a line feed ends each block, a carriage return is a line break inside one, and a form
feed stands where an inline tag was.
"""

from wtb_async.errors import TooLargeToScoreError
from wtb_async.page.html import tags
from wtb_async.page.html.boxes import Block, Box, Table
from wtb_async.page.html.tag_scan import TAGS, Scanner, Tag, key_of
from wtb_async.page.text.words import entity_text

_MAX_TEXT_BYTES = 256_000_000
_MAX_PARTS = 1_000_000  # of elements, and of blocks
_MAX_DEPTH = 512  # as in Chromium; deeper elements still divide the text
_MAX_NAME_BYTES = 200
_ENTITY_BYTES = 34

_INLINE, _FORMATTING, _VOID, _RAW = tags.INLINE, tags.FORMATTING, tags.VOID, tags.RAW
_UNSEEN, _SCOPE, _HEADING, _CELL = tags.UNSEEN, tags.SCOPE, tags.HEADING, tags.CELL
_FIELD, _BOLD, _LIST, _TERM = tags.FIELD, tags.BOLD, tags.LIST, tags.TERM
_IN_LINK, _IN_PRE, _IN_MAIN, _IN_HIDDEN = map(tags.landmark, ("a", "pre", "main", "hidden"))
_IN_BUTTON, _IN_ANCHOR = map(tags.landmark, ("button", "anchor"))
_A, _P, _LI, _BR, _WBR, _IMG, _SVG = map(key_of, ("a", "p", "li", "br", "wbr", "img", "svg"))
_TABLE, _TR, _BUTTON, _LABEL, _RT = map(key_of, ("table", "tr", "button", "label", "rt"))
_HTML, _HEAD, _BODY, _TITLE, _META = map(key_of, ("html", "head", "body", "title", "meta"))
_BASE, _TEMPLATE, _RP, _DIV = map(key_of, ("base", "template", "rp", "div"))
_TBODY, _THEAD, _FOREIGN, _PRE = map(key_of, ("tbody", "thead", "foreignobject", "pre"))
_CLASS, _ID, _ROLE, _ITEMPROP, _FOR = map(key_of, ("class", "id", "role", "itemprop", "for"))
_TEST_ID, _HREF, _TYPE, _NAME = map(key_of, ("data-testid", "href", "type", "name"))
_ARIA_LABEL, _VALUE, _PLACEHOLDER = map(key_of, ("aria-label", "value", "placeholder"))
_CONTENT, _COLSPAN, _ROWSPAN, _ALT = map(key_of, ("content", "colspan", "rowspan", "alt"))
_PROPERTY, _SHADOW = map(key_of, ("property", "shadowrootmode"))
_TAG_MARK, _LINE_MARK, _BLOCK_MARK, _SPACE = b"\f\r\n "


class Reader:
    def __init__(self, html: bytes) -> None:
        self.scanner = Scanner(html)
        self.room = min(len(html) * 5 // 4 + 8, _MAX_TEXT_BYTES)  # an entity may grow by a fifth
        self.buffer = bytearray(self.room + 4 * _ENTITY_BYTES)
        self.written = self.buffer
        self.length = 0
        self.tags = dict(TAGS)
        self.box = self.common = Box(TAGS[_BODY], None)
        self.boxes = [self.box]
        self.block: Block | None = None
        self.blocks: list[Block] = []
        self.is_bold = False
        self.title = self.description = self.kind = self.base = b""
        self.targets: list[bytes] = []
        self.controls: list[list[bytes]] = []  # each one's names, as the HTML writes them
        self.fields: list[tuple[bytes, list[bytes]]] = []  # with their ids
        self.labels: dict[bytes, list[bytes]] = {}  # by their fields' ids
        self.read()
        self.text = bytes(self.buffer[: self.length])
        for identifier, names in self.fields:
            names.extend(self.labels.get(identifier, ()))

    def read(self) -> None:
        scanner = self.scanner
        at = 3 if scanner.html.startswith(b"\xef\xbb\xbf") else 0
        while at < scanner.size and self.length < self.room:
            byte = scanner.data[at + 1] if at + 1 < scanner.size else 0
            if scanner.data[at] != 60 or not (_is_letter(byte) or byte in (47, 33, 63)):
                end = scanner.find(60, at + 1)
                if not self.box.is_unseen:
                    self.add_text(at, end)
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
                at = scanner.comment_end(at)
                self.mark(_TAG_MARK)
        if self.length >= _MAX_TEXT_BYTES:
            raise TooLargeToScoreError(_MAX_TEXT_BYTES, "bytes of text")
        self.close(self.boxes[0])
        self.end_block()

    def add_text(self, at: int, end: int) -> None:
        scanner, in_pre, letters = self.scanner, self.box.within & _IN_PRE, 0
        if self.block is None:
            first = scanner.after_spaces(at)
            if first >= end and not in_pre:
                return
            at = at if in_pre else first
            self.block = Block(self.box, self.length)
            self.common = self.box
        length = self.length
        while at < end and length < self.room:
            byte = scanner.data[at]
            at += 1
            if byte == 38:
                stop = at
                while stop < min(end, at + _ENTITY_BYTES) and _is_in_entity(scanner.data[stop]):
                    stop += 1
                stop += 1 if stop < end and scanner.data[stop] == 59 else 0
                for decoded in entity_text(scanner.html[at - 1 : stop]):
                    self.written[length] = decoded
                    length += 1
                    letters += decoded > _SPACE
                at = stop
                continue
            if byte > _SPACE:
                letters += 1
            elif in_pre and byte != 13:
                byte = _LINE_MARK if byte == 10 else 9 if byte == 9 else _SPACE
            elif in_pre or self.written[length - 1] in (_SPACE, _LINE_MARK):
                continue
            else:
                byte = _SPACE
            self.written[length] = byte
            length += 1
        self.length = length
        if letters:
            block = self.block
            if not block.letters:
                self.common = self.box
            block.box = self.common
            block.letters += letters
            block.linked_letters += letters if self.box.within & _IN_LINK else 0
            block.bold_letters += letters if self.is_bold else 0

    def mark(self, byte: int) -> None:
        if self.block is None or self.box.is_unseen or self.length >= self.room:
            return
        if byte != _TAG_MARK or self.length == 0 or self.written[self.length - 1] != byte:
            self.written[self.length] = byte
            self.length += 1

    def divide(self, tag: Tag) -> None:
        """What a start or end tag does to the text."""
        if tag.kinds & _INLINE:
            self.mark(_TAG_MARK)
        elif self.box.is_unseen:
            return
        elif self.box.within & _IN_PRE and tag.landmark != _IN_PRE:
            if not self.ends_in_line_break():
                self.mark(_LINE_MARK)
        else:
            self.end_block()

    def ends_in_line_break(self) -> bool:
        at = self.length - 1
        if at > 0 and self.written[at] == _TAG_MARK:
            at -= 1
        return at >= 0 and self.written[at] == _LINE_MARK

    def end_block(self) -> None:
        block = self.block
        if block is not None and block.letters:
            block.end = self.length
            self.written[self.length] = _BLOCK_MARK
            self.length += 1
            self.blocks.append(block)
            if len(self.blocks) > _MAX_PARTS:
                raise TooLargeToScoreError(_MAX_PARTS, "blocks of text")
        elif block is not None:
            self.length = block.start
        self.block = None
        self.is_bold = False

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
            return at
        if key == _BR:
            if self.ends_in_line_break() and not self.box.within & _IN_PRE:
                self.end_block()
            self.mark(_LINE_MARK)
            return at
        self.close_implied(tag)
        self.divide(tag)
        self.note(tag)
        is_empty = tag.kinds & _VOID or (
            scanner.closes_itself
            and (self.box.is_unseen or key == _SVG or scanner.html.startswith(b"<?xml"))
        )
        if tag.kinds & _FORMATTING:
            self.is_bold = self.is_bold or tag.kinds & _BOLD != 0
        elif tag.kinds & _RAW and not is_empty:
            end = scanner.raw_end(key, at)
            if key == _TITLE and not self.title and not self.box.is_unseen:
                self.title = scanner.html[at : min(end, at + 4000)]
            return scanner.find(62, end) + 1
        elif not is_empty and self.has_room_for(tag):
            self.open(tag)
        return at

    def has_room_for(self, tag: Tag) -> bool:
        """Wrappers that a page leaves open get half the depth, so that what they hold has some."""
        if len(self.boxes) > _MAX_PARTS:
            raise TooLargeToScoreError(_MAX_PARTS, "elements")
        if self.box.depth < _MAX_DEPTH // 2:
            return True
        has_meaning = tag.kinds & ~(_INLINE | _LIST) != 0 or tag.key in (_TR, _A, _P, _PRE, _BUTTON)
        return self.box.depth < _MAX_DEPTH and (has_meaning or self.scanner.is_hidden())

    def note(self, tag: Tag) -> None:
        """Keeps what a tag says apart from its text."""
        scanner = self.scanner
        if self.box.is_unseen:
            return
        if tag.key == _A and scanner.span(_HREF):
            self.targets.append(scanner.value(_HREF))
        elif tag.key == _IMG:
            self.box.images += 1
            if self.box.within & _IN_BUTTON and self.controls and not self.box.within & _IN_HIDDEN:
                self.controls[len(self.controls) - 1].append(scanner.value(_VALUE, _ALT))
        elif tag.key == _BASE:
            self.base = self.base or scanner.value(_HREF)
        elif tag.key == _META:
            name = scanner.value(_NAME, _PROPERTY)
            if name.endswith(b"description"):
                self.description = self.description or scanner.value(_CONTENT)
            elif name == b"og:type":
                self.kind = scanner.value(_CONTENT)
        elif tag.kinds & _FIELD and not self.box.within & _IN_HIDDEN and not scanner.is_hidden():
            kind = scanner.value(_TYPE).lower()
            if kind == b"hidden":
                return
            self.box.fields += 1
            names = self.add_control()
            if kind in (b"submit", b"button", b"reset", b"image"):
                names.append(scanner.value(_VALUE, _ALT))
            if scanner.span(_ID):
                self.fields.append((scanner.value(_ID), names))
            box = self.past_inline(_LABEL)
            if box.tag.key == _LABEL:
                box.names = names

    def add_control(self) -> list[bytes]:
        names = [self.scanner.value(key) for key in (_ARIA_LABEL, _TITLE, _PLACEHOLDER)]
        self.controls.append(names)
        return names

    def open(self, tag: Tag) -> None:
        scanner, parent = self.scanner, self.box
        box = self.box = Box(tag, parent)
        box.index = len(self.boxes)
        self.boxes.append(box)
        box.depth, box.text_start = parent.depth + 1, self.length
        box.within = parent.within | tag.landmark
        href = scanner.span(_HREF)
        if href & 65535 and scanner.data[href >> 16] == 35:
            box.within |= _IN_ANCHOR
        box.classes, box.identifier = scanner.span(_CLASS), scanner.span(_ID)
        box.role, box.itemprop = scanner.span(_ROLE), scanner.span(_ITEMPROP, _TEST_ID)
        box.table, box.cell = parent.table, parent.cell
        box.in_heading = parent.in_heading or tag.kinds & _HEADING != 0
        box.is_unseen = parent.is_unseen or (tag.kinds & _UNSEEN != 0 and not scanner.span(_SHADOW))
        if scanner.is_hidden():
            # React streams a page's content into hidden elements with such ids.
            box.is_hidden = not scanner.text(box.identifier).startswith(b"S:")
            box.within |= _IN_HIDDEN if box.is_hidden else _IN_MAIN
            if box.is_hidden and tag.kinds & _INLINE:
                box.is_unseen = True
        role = scanner.text(box.role) if box.role else b""
        table = box.table
        if tag.key == _TABLE:
            box.table, box.cell = Table(), None
            box.table.is_layout = role in (b"presentation", b"none")
        if table is not None:
            if tag.key == _TABLE or (tag.kinds & _HEADING and table.rows > 1):
                table.is_layout = True
            elif tag.key == _TR:
                table.add_row()
            elif tag.kinds & _CELL:
                colspan = scanner.number(_COLSPAN, 1000)
                box.cell = table.place(colspan, scanner.number(_ROWSPAN, 65534))
        if box.is_unseen or box.within & _IN_HIDDEN:
            return
        if tag.key == _BUTTON or role == b"button":
            box.names = self.add_control()
        elif tag.key == _LABEL and scanner.span(_FOR):
            box.names = self.labels[scanner.value(_FOR)] = []

    def close_implied(self, tag: Tag) -> None:
        """Closes what HTML lets a page leave open."""
        if tag.kinds & _CELL:
            self.close_nearest(0, _CELL, _TR, _SCOPE)
        elif tag.key == _TR:
            self.close_nearest(_TR, 0, _TABLE, 0)
        elif tag.key == _LI:
            self.close_nearest(_LI, 0, 0, _LIST | _SCOPE)
        elif tag.kinds & _TERM:
            self.close_nearest(0, _TERM, 0, _LIST | _SCOPE)
        elif tag.key in (_A, _BUTTON) and self.box.within & tag.landmark:
            self.close_nearest(tag.key, 0, 0, _SCOPE)
        elif tag.key in (_RT, _RP) and self.box.tag.key in (_RT, _RP):
            self.close(self.box)
        if (
            tag.key in (_P, _DIV, _TABLE)
            or tag.kinds & (_HEADING | _LIST)
            or tag.landmark == _IN_PRE
        ):
            if self.box.is_unseen:
                self.close_nearest(_SVG, 0, _FOREIGN, _SCOPE)
            box = self.past_inline(-1)
            if box.tag.key == _P or box.tag.kinds & tag.kinds & _HEADING:
                self.close(box)

    def end_tag(self, tag: Tag) -> None:
        if tag.key in (_HTML, _HEAD, _BODY, _WBR):
            return
        if tag.kinds & (_FORMATTING | _VOID):
            self.is_bold = self.is_bold and not tag.kinds & _BOLD
        elif tag.key in (_TABLE, _TEMPLATE):
            self.close_nearest(tag.key, 0, _TEMPLATE, 0)
        elif tag.key in (_TR, _TBODY, _THEAD):
            self.close_nearest(tag.key, 0, _TABLE, 0)
        elif tag.kinds & _INLINE and tag.key not in (_A, _SVG):
            box = self.past_inline(tag.key)
            if box.tag is tag:
                self.close(box)
            elif self.box.is_unseen:
                self.close_nearest(tag.key, 0, 0, _SCOPE)
        else:
            self.close_nearest(tag.key, tag.kinds & _HEADING, 0, _SCOPE)
        self.divide(tag)

    def past_inline(self, key: int) -> Box:
        """The nearest open box that has that key or is not inline."""
        box = self.box
        while box.tag.kinds & _INLINE and box.tag.key != key:
            box = box.parent
        return box

    def close_nearest(self, key: int, kinds: int, outer_key: int, outer_kinds: int) -> None:
        """Closes the nearest box of that key or kinds, unless an outer one is nearer."""
        box = self.box
        while box.depth:
            if box.tag.key == key or box.tag.kinds & kinds:
                self.close(box)
                return
            if box.tag.key == outer_key or box.tag.kinds & outer_kinds:
                return
            box = box.parent

    def close(self, outermost: Box) -> None:
        while True:
            box = self.box
            box.last = len(self.boxes) - 1
            if box.names is not None and 0 < self.length - box.text_start <= _MAX_NAME_BYTES:
                box.names.append(bytes(self.buffer[box.text_start : self.length]))
            if not box.depth:
                return
            self.divide(box.tag)
            self.box = box.parent
            if self.common is box:
                self.common = self.box
            if box is outermost:
                return


def _is_letter(byte: int) -> bool:
    return 97 <= byte | 32 <= 122


def _is_in_entity(byte: int) -> bool:
    return _is_letter(byte) or 48 <= byte <= 57 or byte == 35
