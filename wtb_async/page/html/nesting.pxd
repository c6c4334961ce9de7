from wtb_async.page.html.boxes cimport Box, Table
from wtb_async.page.html.flow cimport Flow
from wtb_async.page.html.tag_scan cimport Scanner, Tag

cdef long _MAX_BOXES, _MAX_DEPTH, _INLINE, _FORMATTING, _VOID, _SCOPE, _HEADING, _CELL, _FIELD
cdef long _BOLD, _LIST, _TERM, _ENDS_P, _GONE, _A, _P, _LI, _WBR, _SVG, _TABLE, _TR, _BUTTON, _RT
cdef long _HTML, _HEAD, _BODY, _TEMPLATE, _RP, _TBODY, _THEAD, _FOREIGN, _PRE, _COLSPAN, _ROWSPAN
cdef long _SELECT, _OPTION, _OPTGROUP, _Q, _OL

cdef class Nesting(Flow):
    cdef Scanner scanner
    cdef Box wrapper
    cdef long at, wrapper_bytes, hidden_before, select_end
    cdef readonly list boxes
    cdef begin_boxes(self, bytes html)
    cdef bint has_room_for(self, Tag tag, long effects) except -1
    cdef open(self, Box box)
    cdef close_in_select(self, Tag tag)
    cdef close_implied(self, Tag tag)
    cdef end_tag(self, Tag tag)
    cdef Box past_inline(self, long key)
    cdef close_nearest(self, long key, long kinds, long outer_key, long outer_kinds)
    cdef close(self, Box outermost)
