cimport cython

cdef long _MAX_TARGET_BYTES, _MASK, _SLASH, _QUERY, _FRAGMENT, _PERCENT, _COLON

@cython.locals(target=bytes, keys=set)
cpdef set link_keys(list targets, str url, str base_url)
cdef bytes _address(str url)
@cython.locals(start=long, end=long, at=long)
cdef bytes _path(bytes target, bytes base)
cdef bytes _resolve(bytes target, bytes base)
cdef long _host_start(bytes path) except -1
@cython.locals(end=long)
cdef long _host_end(bytes path) except -1
@cython.locals(at=long, end=long, digest=long, slashes=long, byte=long, host=bytes)
cdef long _digest(bytes path, bytes own_host) except -1
cdef long _hex_digit(long byte) noexcept
