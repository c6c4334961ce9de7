cimport cython

cdef long _SLASH, _QUERY, _FRAGMENT, _PERCENT, _COLON, _SEMICOLON, _BACKSLASH
cdef long _OPEN, _CLOSE, _ROUND_OPEN, _ROUND_CLOSE, _IMAGE, _QUOTE, _APOSTROPHE, _MASK

@cython.locals(at=long, size=long, byte=cython.uchar, start=long, end=long, stop=long, opened=list)
cpdef list markdown_links(bytes text)
@cython.locals(depth=long, size=long, byte=cython.uchar, in_title=bint)
cdef long _target_end(bytes text, long at) except -1
cdef bytes _without_title(bytes target)

@cython.final
cdef class Targets:
    cdef bytes base, host
    cdef long own
    cpdef long key(self, bytes target) except -1
    @cython.locals(path=bytes)
    cpdef bint is_elsewhere(self, bytes target) except -1

cdef bytes _address(str url)
@cython.locals(at=long)
cdef bytes _path(bytes target, bytes base)
cdef bytes _resolve(bytes target, bytes base)
@cython.locals(
    byte=cython.uchar, digest=long, last=long, ended=long, before=long, host=bytes, is_own=bint
)
cdef long _digest(bytes path, bytes own_host) except -1
cdef long _host_start(bytes path) except -1
@cython.locals(at=long)
cdef long _host_end(bytes path) except -1
