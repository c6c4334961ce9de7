cimport cython

from wtb_async.page.text.word_scan cimport Words

cdef long _AFTER_TAG, _GLUED, _MASK, _JOINED_WORDS, _PHRASE_WORDS

@cython.final
cdef class Counts:
    cdef long size
    cdef int[::1] keys, counts
    @cython.locals(at=long)
    cdef inline long slot(self, long key) except -1
    cdef inline bint add(self, long key) except -1

@cython.locals(found=int[::1], seen=Counts, count=long, first=long, word=long, digest=long)
cpdef vocabulary(Words words)

@cython.locals(seen=Counts, at=long, word=long)
cpdef list unknown_words(Words output, int[::1] known)

@cython.locals(phrases=Counts, counts=int[::1], lengths=long, length=long, word=long, at=long)
cpdef phrase_counts(Words hidden, Words text)

@cython.locals(printed=int[::1], taken=Counts, count=long, covered=long, word=long)
cpdef long count_shown(Words hidden, int[::1] visible, Words output) except -1

@cython.locals(length=long)
cdef long _phrase_length(Words words, long first) except -1

@cython.locals(digest=long, word=long)
cdef long _digest(Words words, long first, long length) except -1
