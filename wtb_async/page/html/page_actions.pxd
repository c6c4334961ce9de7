cimport cython

from wtb_async.page.html.boxes cimport Block, Box
from wtb_async.page.html.tag_scan cimport Scanner

cdef long _MAX_NAME_BYTES, _MAX_ALL_NAMES_BYTES, _MAX_NAME_BOXES
cdef long _MAX_LABELS, _IN_HIDDEN, _IN_LABEL
cdef long _A, _BUTTON, _INPUT, _SELECT, _TEXTAREA, _OPTION, _LABEL, _IMG, _SVG, _FIELDSET, _LEGEND
cdef long _HREF, _TYPE, _VALUE, _ALT, _TITLE, _FOR, _ARIA_LABEL, _LABELLED_BY, _PLACEHOLDER
cdef long _CHECKED, _DISABLED, _SELECTED, _MULTIPLE, _LIST, _VALUE_NOW

@cython.locals(box=Box, block=Block, at=long, finder=_Finder)
cpdef list actions_in(page, list main)

@cython.final
cdef class _Finder:
    cdef Scanner scanner
    cdef bytes text
    cdef long named_bytes
    cdef list boxes, notable
    cdef dict by_id, labels, places
    cdef set disabled
    @cython.locals(box=Box)
    cdef find_labels(self)
    @cython.locals(box=Box)
    cdef find_disabled(self)
    cdef Scanner read(self, Box box)
    @cython.locals(box=Box, tag=Scanner, key=long, names=list, fallbacks=list, name=bytes)
    cdef action(self, long index)
    @cython.locals(key=long)
    cdef tuple roles(self, Box box, bytes kind)
    @cython.locals(key=long)
    cdef tuple states(self, str family, Box box)
    @cython.locals(box=Box)
    cdef tuple values(self, long index, bytes kind)
    @cython.locals(select=Box, box=Box, at=long)
    cdef tuple chosen(self, long index)
    @cython.locals(outer=Box)
    cdef list label_texts(self, Box box)
    @cython.locals(outer=Box, box=Box, at=long, start=long, end=long, done=long, last=long)
    cdef bytes content(self, long index)
    cdef bytes own_name(self, Box box)
    @cython.locals(box=Box)
    cdef bytes referred_text(self, bytes identifiers)
    cdef bytes text_of(self, Box box)
    cdef bytes source_of(self, Box box)

cdef bint _is_shown(Box box) except -1
cdef bint _has_text(bytes text) except -1
