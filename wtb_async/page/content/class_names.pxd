cimport cython

from wtb_async.page.html.boxes cimport Box

cdef long _BUCKETS, _MAX_NAMES, _MASK

@cython.final
cdef class Names:
    cdef const unsigned char[::1] html
    cdef int[::1] names
    cdef long read_names(self, Box box) except -1
    @cython.locals(digest=long, letters=long, byte=long, at=long, end=long)
    cdef long add_names(self, long span, long count) except -1
    cpdef list names_of(self, Box box)
    @cython.locals(box=Box, distinct=set)
    cpdef bint are_fewer(self, list boxes, long most) except -1
    @cython.locals(box=Box, holders=int[::1], first_class=long)
    cdef score(self, list boxes, short[::1] weights)

cpdef long bucket(long digest) noexcept
