cimport cython

from wtb_async.page.text.links cimport Targets

cdef long _MAX_CANDIDATES, _TELLING_CHARS, _MASK, _FRAGMENT, _ENTITY

cpdef list distinct(list actions, Targets targets)
cpdef bint is_link(action) except -1
@cython.locals(by_slot=dict, by_name=dict, index=long, slots=list)
cpdef list reached(list demanded, list offered, Targets targets)
cdef list _offered_slots(action, Targets targets, dict keys)
cdef list _demanded_slots(action, Targets targets)
@cython.locals(indexes=list, index=long)
cdef bint _take_named(action, list slots, dict by_name, bytearray is_taken) except -1
@cython.locals(indexes=list, index=long, at=long, end=long)
cdef bint _take_alike(
    action, list slots, dict by_slot, list offered, set known, bytearray is_taken
) except -1
@cython.locals(each=str, said=str, cut=str)
cdef bint _is_alike(list wanted, list names, set known, bint is_sure) except -1
@cython.locals(byte=cython.uchar, digest=long)
cpdef long name_key(bytes name) except -1
cdef bytes _letters(str text)
@cython.locals(byte=cython.uchar, digest=long)
cdef long _digest(bytes text) except -1
cdef bytes _value_key(bytes value)
cdef str _words(bytes name)
cdef str _folded(bytes name)
