cimport cython

from wtb_async.page.text.word_scan cimport Words

cdef long _AFTER_TAG, _GLUED, _STOP, _MASK, _SURE_WORDS, _FAR_WORDS, _SEED_WORDS
cdef long _COMPARED_WORDS, _GAP_WORDS, _NEAR_WORDS, _RIVALS, _CAPITAL
cdef long _WORD_WORTH, _STOP_WORTH, _CAPITAL_WORTH

@cython.final
cdef class Alignment:
    cdef readonly Words page, output
    cdef readonly long matched
    cdef int[::1] places, used, heads, all_heads, chains
    cdef inline long slots, best, best_words, skipped
    @cython.locals(digest=long)
    cdef inline long slot(self, Words words, long first, long count) except -1
    @cython.locals(back=long, at=long)
    cdef link_all(self, Words output)
    cdef inline int link(self, long slot, long entry) except -1
    @cython.locals(digest=long)
    cdef long spelt(self, Words page, long word, long at) except -1
    cdef long free(self, long word, long at) except -1
    cdef bint resumes(self, long word, long at) except -1
    cdef long follow(self, long first, long at, long most, bint take) except -1
    cdef int consider(self, long word, long at, long least) except -1
    cdef int consider_chain(self, long word, long slot, long least) except -1
    @cython.locals(word=long, cursor=long, near=long, far=long)
    cdef place_all(self, bint sure_only)
    @cython.locals(digest=long)
    cdef long glued_slot(self, long word) except -1
    cdef long words_to_end(self, long word, bint is_far) except -1
    cdef extend_backwards(self)
    cpdef long place(self, long first, long end) except -2
    cpdef long place_before(self, long end, long most) except -2
    @cython.locals(count=long)
    cpdef long count_kept(self, long first, long end) except -1
    cpdef bint is_taken(self, long at) except -1
    cdef bint follows_break(self, long word) except -1
    cdef bint is_joined(self, long word) except -1
    @cython.locals(total=long, word=long)
    cpdef long weight_of_words(self, int[::1] weights) except -1
    @cython.locals(worth=long, weight=long)
    cpdef double words_kept(self, int[::1] weights) except -1
    @cython.locals(word=long, first=long)
    cpdef list lost_spans(self)
    @cython.locals(word=long, at=long)
    cpdef list occurrences(self, Words words, long first, long end)
