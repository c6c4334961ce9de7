cimport cython

from wtb_async.page.html.tag_scan cimport Tag

cdef long _MAX_COLUMNS

cdef long _IN_ITEM, _IN_PRE

@cython.final
cdef class Table:
    cdef readonly long rows, column, columns, cells
    cdef readonly bint is_layout
    cdef dict free_from
    cpdef add_row(self)
    cpdef Cell place(self, long colspan, long rowspan)

@cython.final
cdef class Cell:
    cdef readonly Table table
    cdef readonly long row, column

@cython.final
@cython.no_gc
cdef class Box:
    cdef readonly Tag tag
    cdef readonly Box parent
    cdef readonly Table table
    cdef readonly Cell cell
    cdef readonly bint is_unseen, is_hidden, in_heading, is_inert, is_folded
    cdef readonly long text_end, tag_at, source_start, source_end, effects, hiding
    cdef readonly long index, last, depth, within, text_start, classes, identifier, role, itemprop
    cdef readonly long words, linked, prose, blocks, images, fields, children, signature
    cdef readonly long path_score, own_score, near_score, worst_score, mass, prices
    cdef readonly long repeats, last_signature

@cython.final
@cython.no_gc
cdef class Block:
    cdef readonly Box box
    cdef readonly long start, end, letters, linked_letters, bold_letters
    cdef readonly long words, linked, first_word, end_word, digest
    cdef public long chance

@cython.locals(block=Block, box=Box, index=long)
cpdef list item_starts(list blocks)
