cimport cython

from wtb_async.page.html.boxes cimport Box
from wtb_async.page.html.nesting cimport Nesting
from wtb_async.page.html.tag_scan cimport Scanner, Tag

cdef frozenset _DRAWINGS, _BESIDE_TEXT
cdef long _PREAMBLE_BYTES, _INLINE, _FORMATTING, _VOID, _RAW, _UNSEEN, _HEADING, _FIELD, _BOLD
cdef long _NOTABLE, _SIGN, _INVISIBLE, _TINY, _GONE, _STRUCK, _VISIBLE, _DISPLAYED, _IN_H1
cdef long _IN_MAIN, _IN_HIDDEN, _IN_BUTTON, _IN_ANCHOR, _A, _LI, _BR, _WBR, _IMG, _SVG, _LABEL
cdef long _HTML, _HEAD, _BODY, _TITLE, _META, _BASE, _CLASS, _ID, _ROLE, _ITEMPROP, _TEST_ID
cdef long _HREF, _TYPE, _NAME, _ARIA_LABEL, _VALUE, _PLACEHOLDER, _CONTENT, _ALT, _PROPERTY
cdef long _SHADOW, _STYLE, _HIDDEN, _ARIA_HIDDEN, _INERT, _OPEN, _ITEMSCOPE, _EDITABLE, _DIALOG
cdef long _DETAILS, _SUMMARY, _SCRIPT, _TEXTAREA, _DATETIME, _DESCRIPTION, _MATH, _MJX, _Q, _DD
cdef long _OL, _CHECKBOX, _SPAN, _IN_LINK, _TAG_MARK

@cython.final
cdef class Reader(Nesting):
    cdef object openers
    cdef dict tags
    cdef list aside_parts
    cdef bint is_xml, has_open_formula
    cdef long revealed_at
    cdef readonly long preamble, links
    cdef readonly list notable, marked, optional
    cdef readonly bytes html, text, hidden_text, title, description, kind, base
    cdef bint is_wrapped(self) except -1
    cpdef attribute(self, Box box, str name)
    @cython.locals(box=Box)
    cpdef list declaring(self)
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
    cdef note(self, Tag tag, long effects)
    @cython.locals(box=Box)
    cdef Box new_box(self, Tag tag, long source_start, long effects)
    cdef hide(self, Box box)
    cdef bytes names_of(self, Box box)

cdef bint _is_letter(long byte) noexcept
