cimport cython

cdef long _MAX_WORDS, _MASK, _BASE, _CHARACTERS
cdef long _UNKNOWN, _SPACE, _TAG, _LINE, _OTHER, _STOP, _IGNORED, _MINUS
cdef long _LETTER, _UPPER, _DIGIT, _MARK, _ALONE, _SYMBOL
cdef long _AFTER_TAG, _GLUED, _HAS_STOP, _EDGE, _AFTER_COPYRIGHT, _LEAD, _FORMAT
cdef unsigned char[::1] _kinds, _levels
cdef int[::1] _factors, _terms
cdef short[::1] _traits
cdef object _ZERO


@cython.final
cdef class Words:
    cdef readonly bytes text
    cdef readonly long count
    cdef const unsigned char[::1] data
    cdef long size, room
    cdef int[::1] hashes, factors, starts, lines, flags
    @cython.locals(table=int[::1])
    cdef make_room(self, long room)
    @cython.locals(
        at=long, line=long, digest=long, factor=long, code=long, kind=long, more=long, lead=long, level=long,
        coming=long, last=long, start=long, is_open=bint, ends_word=bint,
    )
    cdef scan(self)
    cdef bint is_before_number(self, long at) except -1
    cdef long after_target(self, long opening) except -1
    cdef grow(self)
    @cython.locals(line=long, word=long)
    cpdef list line_starts(self, long lines)
    @cython.locals(low=long, high=long, middle=long)
    cpdef long word_at(self, long offset) except -1
    cpdef loosen(self, long word)
    cpdef long start(self, long word) except -1
    cpdef bint has(self, long word, long flag) except -1
    cpdef long line(self, long word) except -2

@cython.locals(factor=long, term=long, kind=long)
cdef long _learn(long code) except -1
