cimport cython

cdef long _KEY_MASK, _SPACE, _QUOTE, _APOSTROPHE, _SLASH, _EQUALS, _CLOSE
cdef long _SCRIPT

@cython.final
cdef class Tag:
    cdef readonly str name
    cdef readonly long key, kinds, landmark

@cython.final
cdef class Scanner:
    cdef bytes html
    cdef object find_byte
    cdef const unsigned char[::1] data
    cdef long long[::1] attributes
    cdef long size, key, end
    cdef bint closes_itself
    cdef long name_end(self, long at) except -1
    cdef long tag_end(self, long at) except -1
    cdef inline int keep_attribute(self, long span) except -1
    @cython.locals(at=long)
    cdef long span(self, long key, long other_key=*) except -1
    cdef bytes value(self, long key, long other_key=*)
    cdef inline long after_spaces(self, long at) except -1
    cdef long find(self, long byte, long at) except -1
    @cython.locals(at=long, escapes=long)
    cdef long raw_end(self, long key, long start, bint may_be_empty) except -1
    @cython.locals(depth=long)
    cdef long element_end(self, long key, long at) except -1
    cdef long first_word(self, long span) except -1
    @cython.locals(key=long, at=long)
    cdef long key_at(self, long start, long most) except -1
    cdef bint is_name(self, long key, long at) except -1
    cdef long comment_end(self, long at) except -1
    cdef bytes text(self, long span)
    cdef long number(self, long key, long most) except -1
