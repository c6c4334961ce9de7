cimport cython

from wtb_async.page.html.boxes cimport Block, Box, Table
from wtb_async.page.html.flow cimport Flow
from wtb_async.page.html.tag_scan cimport Scanner, Tag

cdef long _MAX_DEPTH, _MAX_BOXES, _PREAMBLE_BYTES
cdef long _INLINE, _FORMATTING, _VOID, _RAW, _UNSEEN, _SCOPE, _HEADING, _CELL, _FIELD, _BOLD
cdef long _LIST, _TERM, _IN_H1, _IN_PRE, _IN_MAIN, _IN_HIDDEN, _IN_BUTTON, _IN_ANCHOR
cdef long _A, _P, _LI, _BR, _WBR, _IMG, _SVG, _TABLE, _TR, _BUTTON, _LABEL, _RT, _HTML, _HEAD
cdef long _BODY, _TITLE, _META, _BASE, _TEMPLATE, _RP, _DIV, _TBODY, _THEAD, _FOREIGN, _PRE
cdef long _CLASS, _ID, _ROLE, _ITEMPROP, _FOR, _TEST_ID, _HREF, _TYPE, _NAME, _ARIA_LABEL, _VALUE
cdef long _PLACEHOLDER, _CONTENT, _COLSPAN, _ROWSPAN, _ALT, _PROPERTY, _SHADOW
cdef long _NOTABLE, _ENDS_P, _INVISIBLE, _TINY, _GONE, _STRUCK, _VISIBLE, _DISPLAYED, _TAG_MARK
cdef long _STYLE, _HIDDEN, _ARIA_HIDDEN, _INERT, _OPEN, _ITEMSCOPE, _EDITABLE, _DIALOG, _DETAILS
cdef frozenset _DRAWINGS
cdef long _MATH, _MJX, _Q, _DD, _IN_LINK, _OL, _CHECKBOX, _SIGN
cdef long _SUMMARY, _SCRIPT, _SELECT, _OPTION, _OPTGROUP
cdef long _TEXTAREA, _DATETIME, _DESCRIPTION

@cython.final
cdef class Reader(Flow):
    cdef Scanner scanner
    cdef object openers
    cdef dict tags
    cdef Box wrapper
    cdef list aside_parts
    cdef bint is_xml, has_open_formula
    cdef long at, revealed_at, wrapper_bytes, hidden_before, select_end
    cdef readonly long preamble, links
    cdef readonly list boxes, notable, marked
    cdef readonly bytes html, text, hidden_text, title, description, kind, base
    cdef bint is_wrapped(self) except -1
    cpdef attribute(self, Box box, str name)
    cpdef bytes text_of(self, Box box)
    cpdef bytes source_of(self, Box box)
    cdef read_all(self, bytes html)
    @cython.locals(tag=Tag, at=long, byte=long)
    cdef read(self)
    cdef begin_document(self)
    @cython.locals(tag=Tag, is_empty=bint, is_notable=bint, is_plain=bint, is_shown=bint, end=long)
    cdef long start_tag(self, long start) except -1
    @cython.locals(is_tick=bint, is_item=bint, kind=long)
    cdef list_box(self, Box box, bint is_notable)
    @cython.locals(at=long, key=long, is_name=bint)
    cdef keep_asides(self)
    @cython.locals(is_drawing=bint, classes=long, end=long)
    cdef long formula_end(self, Tag tag, long at) except -1
    @cython.locals(is_first=bint, in_line=bint, holder=Box, box=Box)
    cdef stand_in(self, Tag tag, long at)
    @cython.locals(effects=long)
    cdef long effects(self) except -1
    cdef bint is_notable(self, Tag tag) except -1
    cdef bint has_room_for(self, Tag tag, long effects) except -1
    cdef note(self, Tag tag, long effects)
    @cython.locals(box=Box)
    cdef Box new_box(self, Tag tag, long source_start, long effects)
    cdef hide(self, Box box)
    cdef bytes names_of(self, Box box)
    cdef open(self, Box box)
    cdef close_in_select(self, Tag tag)
    cdef close_implied(self, Tag tag)
    cdef end_tag(self, Tag tag)
    cdef Box past_inline(self, long key)
    cdef close_nearest(self, long key, long kinds, long outer_key, long outer_kinds)
    cdef close(self, Box outermost)

cdef bint _is_letter(long byte) noexcept
