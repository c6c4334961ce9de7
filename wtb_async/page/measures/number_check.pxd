cimport cython

from wtb_async.page.measures.alignment cimport Alignment
from wtb_async.page.text.word_scan cimport Words

cdef long _AFTER_TAG, _NUMBER, _SYMBOL, _UNSPACED, _LEAD, _DASH, _POINT, _COMMA, _SLASH, _TAG_END
cdef long _MAX_PARTS, _LABEL_WORDS

@cython.locals(word=long, first=long, line=long, start=long, end=long, inner=long, is_kept=bint)
cpdef list check_numbers(Alignment found, set flattened, list lost)
cdef bint _has(Words page, long word, long line, long flags) except -1
@cython.locals(start=long)
cdef long _start_of_words(Words page, long first) except -1
@cython.locals(is_currency=bint)
cdef long _end_of_words(Words page, long end) except -1
cdef long _lead(Words words, long word) except -1
@cython.locals(start=long, word=long, is_parted=bint, is_merged=bint)
cdef bint _has_its_marks(Alignment found, long first, long end) except -1
cdef bint _runs_on(Alignment found, long at, long step) except -1
@cython.locals(step=long, edge=long, distance=long, word=long, has_label=bint)
cdef bint _is_by_its_label(Alignment found, long start, long end) except -1
@cython.locals(between=long)
cdef bint _is_nearest(Alignment found, long at, long label, long step) except -1
