cimport cython

cdef long _MAX_TARGET_BYTES, _SLASH, _QUERY, _FRAGMENT, _PERCENT, _COLON, _SEMICOLON, _BACKSLASH

@cython.locals(target=bytes, keys=set)
cpdef set link_keys(list targets, str url, str base_url)
cdef bytes _address(str url)
@cython.locals(at=long)
cdef bytes _path(bytes target, bytes base)
cdef bytes _resolve(bytes target, bytes base)
cdef long _digest(bytes path, bytes own_host) except -1
