cimport cython

from wtb_async.page.html.boxes cimport Block, Box
from wtb_async.page.html.tag_scan cimport Scanner, Tag

cdef long _MAX_TEXT_BYTES, _MAX_BLOCKS, _ENTITY_BYTES, _INLINE, _IN_LINK, _IN_PRE, _ENDS_LISTING
cdef long _TAG_MARK, _LINE_MARK, _BLOCK_MARK, _SPACE

cdef class Flow:
    cdef long room, length, hidden_bytes
    cdef bytearray buffer
    cdef unsigned char[::1] written
    cdef Box box, common
    cdef Block block
    cdef bint is_bold
    cdef list hidden
    cdef readonly list blocks, inserted
    cdef begin(self, long html_bytes, Box root)
    cdef bytes finish(self)
    @cython.locals(byte=long, decoded=long, letters=long, stop=long, length=long)
    cdef add_text(self, Scanner scanner, long at, long end)
    cdef insert(self, bytes html, str kind, str other_form)
    cdef mark(self, long byte)
    cdef divide(self, Tag tag)
    cdef bint ends_in_line_break(self) except -1
    cdef end_block(self)
    cdef break_line(self)

cdef bint _is_in_entity(long byte) noexcept
