cimport cython

cdef long _KEY_MASK, _SPACE, _QUOTE, _APOSTROPHE, _SLASH, _EQUALS, _CLOSE
cdef long _CLASS, _ID, _ROLE, _ITEMPROP, _TEST_ID, _STYLE, _HREF, _TYPE, _LABEL, _TITLE, _VALUE
cdef long _FOR, _PLACEHOLDER, _NAME, _PROPERTY, _CONTENT, _COLSPAN, _ROWSPAN, _HIDDEN, _SHADOW, _ALT

@cython.final
cdef class Tag:
    cdef readonly str name
    cdef readonly long key, kinds, landmark

@cython.final
cdef class Scanner:
    cdef bytes html
    cdef object find_byte
    cdef const unsigned char[::1] data
    cdef long size, key, classes, identifier, role, itemprop, style, href, kind, label, title
    cdef long value, placeholder, target, name, content, colspan, rowspan, hidden, shadow
    cdef bint closes_itself
    cdef void forget_attributes(self) noexcept
    cdef long name_end(self, long at) except -1
    cdef long tag_end(self, long at) except -1
    cdef inline void keep_attribute(self, long span) noexcept
    cdef inline long after_spaces(self, long at) except -1
    cdef long find(self, long byte, long at) except -1
    cdef long raw_end(self, long key, long at) except -1
    cdef long comment_end(self, long at) except -1
    cdef bytes text(self, long span)
    cdef long number(self, long span, long most) except -1
    cdef bint is_hidden(self) except -1
