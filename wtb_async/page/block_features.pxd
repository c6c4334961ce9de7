cimport cython

from wtb_async.page.layout cimport Block, Box
from wtb_async.page.word_scan cimport Words

cdef long _BUCKETS, _COLUMNS, _STOP, _NUMBER, _CAPITAL, _UNSPACED, _AFTER_TAG
cdef long _IN_ARTICLE, _IN_MAIN, _LANDMARKS, _IN_H1, _MAX_NAMES, _FIRST_WORDS, _PROSE_WORDS, _MASK

@cython.final
cdef class Features:
    cdef const unsigned char[::1] html
    cdef list blocks, boxes
    cdef Box root
    cdef long count, at, in_article, in_main, numbers
    cdef Words words, summary
    cdef readonly object table
    cdef short[::1] rows
    cdef int[::1] names, groups, copies
    @cython.locals(block=Block, box=Box, word=long, halves=long)
    cdef count_words(self)
    cdef long read_names(self, Box box) except -1
    @cython.locals(digest=long, letters=long, byte=long)
    cdef long add_names(self, long span, long count) except -1
    cpdef list names_of(self, Box box)
    cpdef list words_of(self, Block block)
    @cython.locals(box=Box, holders=int[::1], first_class=long)
    cdef score_names(self, short[::1] weights)
    @cython.locals(
        block=Block, other=Block, totals=int[::1], in_summary=cython.uchar[::1], group=long,
        copy=long, title=long, before=long, prose_before=long, said=long, step=long,
    )
    cpdef describe(self, short[::1] weights)
    @cython.locals(stops=long, numbers=long, capitals=long, runs=long, known=long, flags=long)
    cdef describe_text(self, Block block, unsigned char[::1] in_summary)
    cdef describe_place(self, Block block, long title_box)
    cdef long score_words(self, Block block, short[::1] weights, long first) except? -1
    cdef Box around(self, Block block, Box box, long scale)
    @cython.locals(
        block=Block, other=Block, box=Box, masses=int[::1], sizes=int[::1], group_masses=int[::1],
        group_sizes=int[::1], step=long, scale=long,
    )
    cpdef add_context(self, long column)
    cdef int put(self, long value) except -1
    cdef int put_share(self, long part, long whole) except -1

cdef bint _is_prose(Block block) noexcept
cdef long _bucket(long digest) noexcept
