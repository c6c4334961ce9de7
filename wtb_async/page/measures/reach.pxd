cimport cython

from wtb_async.page.text.links cimport Targets

cdef long _MAX_CANDIDATES, _TELLING_CHARS

cpdef list distinct(list actions, Targets targets)
cpdef bint is_link(action) except -1
cdef list _offered_slots(action, Targets targets)
cdef list _demanded_slots(action, Targets targets)
@cython.locals(indexes=list, index=long)
cdef bint _take_named(action, list slots, dict by_name, bytearray is_taken) except -1
@cython.locals(indexes=list, index=long, at=long, end=long)
cdef bint _take_alike(
    action, list slots, dict by_slot, list offered, set known, bytearray is_taken
) except -1
@cython.locals(each=str, said=str, cut=str)
cdef bint _is_alike(list wanted, list names, set known, bint is_sure) except -1
cpdef bytes name_key(bytes name)
cdef bytes _value_key(bytes value)
cdef str _words(bytes name)
