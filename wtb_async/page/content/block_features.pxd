cimport cython

from wtb_async.page.content.class_names cimport Names, bucket
from wtb_async.page.html.boxes cimport Block, Box
from wtb_async.page.content.boosting cimport chance_of
from wtb_async.page.text.word_scan cimport Words

cdef long _BUCKETS, _COLUMNS, _STOP, _NUMBER, _CAPITAL, _UNSPACED, _AFTER_TAG, _CURRENCY
cdef long _AFTER_COPYRIGHT, _IN_ARTICLE, _IN_MAIN, _LANDMARKS, _IN_H1, _FIRST_WORDS, _PROSE_WORDS
cdef long _OWN_COLUMNS, _MASK

@cython.final
cdef class Features:
    cdef list blocks, boxes
    cdef Box root
    cdef long count, at, in_article, in_main, numbers, kind
    cdef Words words, summary
    cdef readonly Names names
    cdef readonly object table
    cdef short[::1] rows
    cdef int[::1] groups, copies
    @cython.locals(block=Block, box=Box, word=long, halves=long)
    cdef count_words(self)
    cpdef list words_of(self, Block block)
    @cython.locals(
        block=Block, other=Block, totals=int[::1], in_summary=cython.uchar[::1], group=long,
        copy=long, title=long, before=long, prose_before=long, said=long, step=long, best=long,
        worth=long, title_prose=long,
    )
    cpdef describe(self, short[::1] weights)
    @cython.locals(known=long)
    cdef long worth_as_title(self, Block block, unsigned char[::1] in_summary) except -1
    @cython.locals(
        stops=long, numbers=long, capitals=long, runs=long, known=long, flags=long, any_flags=long
    )
    cdef describe_text(self, Block block, unsigned char[::1] in_summary)
    cdef describe_place(self, Block block, long title_box)
    @cython.locals(score=long)
    cdef long score_words(self, Block block, short[::1] weights, long first) except? -1
    cdef inline Box around(self, Block block, Box box, long scale)
    @cython.locals(
        block=Block, box=Box, masses=int[::1], sizes=int[::1], group_masses=int[::1],
        group_sizes=int[::1], sure=long, lead=long,
    )
    cdef add_context(self)
    @cython.locals(block=Block, other=Block, box=Box, step=long, scale=long)
    cdef describe_context(self, long index, int[::1] masses, int[::1] sizes)
    cdef compare(self, Block block, Block lead)
    cdef inline int put(self, long value) except -1
    cdef inline int put_share(self, long part, long whole) except -1

cdef Box _card_of(Block block)
cdef bint _is_prose(Block block) noexcept
