cimport cython

cdef long _LONGEST_RUN, _FIRST_DENSE, _MASK, _LAST_BUCKET

@cython.final
cdef class Wording:
    cdef int[::1] letters, buckets
    cdef unsigned char[::1] seen
    cdef readonly object found
    cdef readonly long count
    @cython.locals(length=long, at=long, code=long)
    cdef long tidy(self) except -1
    @cython.locals(start=long, at=long, code=long, digest=long, size=long, bucket=long)
    cdef scan(self, long length)
    @cython.locals(total=long, at=long)
    cpdef long score(self, const short[::1] weights) except? -1

@cython.locals(seen=cython.uchar[::1], at=long, bucket=long, string=bytes)
cpdef list found_in(bytes text, tuple strings)
cdef inline long _bucket_at(bytes text, long at) except -1
cdef bint _is_letter(long code) noexcept
