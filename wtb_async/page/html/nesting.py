"""Opening and closing elements, as browsers do in the common cases. Compiled where it can be."""

from wtb_async.errors import TooLargeToScoreError
from wtb_async.page.html import hiding, tags
from wtb_async.page.html.boxes import Box, Table
from wtb_async.page.html.flow import Flow
from wtb_async.page.html.tag_scan import TAGS, Scanner, Tag, key_of

_MAX_BOXES = 1_000_000
_MAX_DEPTH = 512  # as in Chromium; deeper elements still divide the text

_INLINE, _FORMATTING, _VOID, _SCOPE = tags.INLINE, tags.FORMATTING, tags.VOID, tags.SCOPE
_HEADING, _CELL, _FIELD, _BOLD, _LIST = tags.HEADING, tags.CELL, tags.FIELD, tags.BOLD, tags.LIST
_TERM, _ENDS_P, _GONE = tags.TERM, tags.ENDS_P, hiding.GONE
_A, _P, _LI, _WBR, _SVG, _TABLE, _TR = map(key_of, ("a", "p", "li", "wbr", "svg", "table", "tr"))
_BUTTON, _RT, _HTML, _HEAD, _BODY = map(key_of, ("button", "rt", "html", "head", "body"))
_TEMPLATE, _RP, _TBODY, _THEAD = map(key_of, ("template", "rp", "tbody", "thead"))
_FOREIGN, _PRE, _COLSPAN, _ROWSPAN = map(key_of, ("foreignobject", "pre", "colspan", "rowspan"))
_SELECT, _OPTION, _OPTGROUP, _Q, _OL = map(key_of, ("select", "option", "optgroup", "q", "ol"))


class Nesting(Flow):
    def begin_boxes(self, html: bytes) -> None:
        self.scanner = Scanner(html)
        self.wrapper = Box(TAGS[key_of("body")], None)  # the box that hides the most
        self.begin(len(html), self.wrapper)
        self.boxes = [self.box]
        self.at = 0  # where the tag that is being read starts
        self.wrapper_bytes = self.hidden_before = self.select_end = 0

    def has_room_for(self, tag: Tag, effects: int) -> bool:
        """Wrappers that a page leaves open get half the depth, so that what they hold has some."""
        if len(self.boxes) > _MAX_BOXES:
            raise TooLargeToScoreError(_MAX_BOXES, "elements")
        if self.box.depth < _MAX_DEPTH // 2:
            return True
        has_meaning = tag.kinds & ~(_INLINE | _LIST | _ENDS_P) != 0 or tag.key in (
            _TR,
            _P,
            _PRE,
            _LI,
            _OL,
        )
        return self.box.depth < _MAX_DEPTH and (has_meaning or effects & _GONE != 0)

    def open(self, box: Box) -> None:
        scanner, tag = self.scanner, box.tag
        self.box = box
        self.boxes.append(box)
        role = scanner.text(box.role) if box.role else b""
        table = box.table
        if tag.key == _TABLE:
            box.table, box.cell = Table(), None
            box.table.is_layout = role in (b"presentation", b"none")
        if table is not None and not box.hiding & _GONE:
            if tag.key == _TABLE or (tag.kinds & _HEADING and table.rows > 1):
                table.is_layout = True
            elif tag.key == _TR:
                table.add_row()
            elif tag.kinds & _CELL:
                colspan = scanner.number(_COLSPAN, 1000)
                box.cell = table.place(colspan, scanner.number(_ROWSPAN, 65534))

    def close_implied(self, tag: Tag) -> None:
        """Closes what HTML lets a page leave open."""
        if self.box.is_unseen and self.box.tag.key in (_SELECT, _OPTION, _OPTGROUP):
            self.close_in_select(tag)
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
        if tag.kinds & (_ENDS_P | _HEADING | _LIST):
            if self.box.is_unseen:
                self.close_nearest(_SVG, 0, _FOREIGN, _SCOPE)
            box = self.past_inline(-1)
            if box.tag.key == _P or box.tag.kinds & tag.kinds & _HEADING:
                self.close(box)

    def close_in_select(self, tag: Tag) -> None:
        if tag.key in (_OPTION, _OPTGROUP):
            self.close_nearest(tag.key, 0, _SELECT, 0)
            self.close_nearest(_OPTION, 0, _SELECT, 0)
            return
        if self.select_end <= self.at:
            self.select_end = self.scanner.raw_end(_SELECT, self.at, True)
        if tag.kinds & _FIELD or self.select_end == self.at:
            self.close_nearest(_SELECT, 0, 0, _SCOPE)

    def end_tag(self, tag: Tag) -> None:
        if tag.key in (_HTML, _HEAD, _BODY, _WBR):
            return
        if tag.kinds & (_FORMATTING | _VOID):
            self.is_bold = self.is_bold and not tag.kinds & _BOLD
            box = self.past_inline(tag.key)
            if box.tag is tag:
                self.close(box)
            elif self.box.hiding:
                self.close_nearest(tag.key, 0, 0, _SCOPE)
        elif tag.key in (_TABLE, _TEMPLATE):
            self.close_nearest(tag.key, 0, _TEMPLATE, 0)
        elif tag.key in (_TR, _TBODY, _THEAD):
            self.close_nearest(tag.key, 0, _TABLE, 0)
        elif tag.kinds & _INLINE and tag.key not in (_A, _SVG):
            box = self.past_inline(tag.key)
            if box.tag is tag:
                self.close(box)
            elif self.box.is_unseen or self.box.hiding:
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
            box.last, box.text_end, box.source_end = len(self.boxes) - 1, self.length, self.at
            if not box.depth:
                return
            if box.hiding and self.hidden_bytes - self.hidden_before >= self.wrapper_bytes:
                self.wrapper, self.wrapper_bytes = box, self.hidden_bytes - self.hidden_before
            if box.tag.key == _Q and not (box.is_unseen or box.hiding):
                self.insert(b'"', "", "")
            self.divide(box.tag)
            self.box = box.parent
            if self.common is box:
                self.common = self.box
            if box is outermost:
                return
