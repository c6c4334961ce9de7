cimport cython

from wtb_async.page.html.boxes cimport Block, Box, Table
from wtb_async.page.html.tag_scan cimport Scanner, Tag

cdef long _MAX_DEPTH, _MAX_PARTS, _MAX_TEXT_BYTES, _MAX_NAME_BYTES, _ENTITY_BYTES
cdef long _INLINE, _FORMATTING, _VOID, _RAW, _UNSEEN, _SCOPE, _HEADING, _CELL, _FIELD, _BOLD
cdef long _LIST, _TERM, _IN_LINK, _IN_PRE, _IN_MAIN, _IN_HIDDEN, _IN_BUTTON, _IN_ANCHOR
cdef long _A, _P, _LI, _BR, _WBR, _IMG, _SVG, _TABLE, _TR, _BUTTON, _LABEL, _RT, _HTML, _HEAD
cdef long _BODY, _TITLE, _META, _BASE, _TEMPLATE, _RP, _DIV, _TBODY, _THEAD, _FOREIGN, _PRE
cdef long _CLASS, _ID, _ROLE, _ITEMPROP, _FOR, _TEST_ID, _HREF, _TYPE, _NAME, _ARIA_LABEL, _VALUE
cdef long _PLACEHOLDER, _CONTENT, _COLSPAN, _ROWSPAN, _ALT, _PROPERTY, _SHADOW
cdef long _TAG_MARK, _LINE_MARK, _BLOCK_MARK, _SPACE

@cython.final
cdef class Reader:
    cdef Scanner scanner
    cdef long room, length
    cdef bytearray buffer
    cdef unsigned char[::1] written
    cdef dict tags, labels
    cdef Box box, common
    cdef Block block
    cdef bint is_bold
    cdef list fields
    cdef readonly list boxes, blocks, targets, controls
    cdef readonly bytes text, title, description, kind, base
    @cython.locals(tag=Tag, at=long, byte=long)
    cdef read(self)
    @cython.locals(byte=long, decoded=long, letters=long, stop=long, length=long)
    cdef add_text(self, long at, long end)
    cdef mark(self, long byte)
    cdef divide(self, Tag tag)
    cdef bint ends_in_line_break(self) except -1
    cdef end_block(self)
    @cython.locals(tag=Tag, is_empty=bint)
    cdef long start_tag(self, long start) except -1
    cdef bint has_room_for(self, Tag tag) except -1
    cdef note(self, Tag tag)
    cdef list add_control(self)
    @cython.locals(box=Box)
    cdef open(self, Tag tag)
    cdef close_implied(self, Tag tag)
    cdef end_tag(self, Tag tag)
    cdef Box past_inline(self, long key)
    cdef close_nearest(self, long key, long kinds, long outer_key, long outer_kinds)
    cdef close(self, Box outermost)

cdef bint _is_letter(long byte) noexcept
cdef bint _is_in_entity(long byte) noexcept
