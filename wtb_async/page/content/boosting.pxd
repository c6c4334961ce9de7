cimport cython

from wtb_async.page.html.boxes cimport Block, Box

cdef long _DEPTH, _LIST, _DECIDED, _BATCH

@cython.locals(
    block=Block, scores=int[::1], nodes=int[::1], undecided=int[::1], total=long, leaves=long,
    columns=long, row=long, count=long, first=long, node=long, left=long, index=long, at=long,
    batch=long,
)
cpdef apply_trees(short[::1] trees, short[::1] rows, list blocks)

cpdef long chance_of(long score) except -1

@cython.locals(block=Block, mass=long, size=long)
cpdef level(list blocks)

@cython.locals(box=Box)
cpdef long _list_of(Block block) except -1
