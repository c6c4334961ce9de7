"""A page's text, laid out in blocks as the reader meets it. Compiled where it can be.

A line feed ends each block, a carriage return is a line break inside one, and a form feed stands
where an inline tag was.
"""

from wtb_async.errors import TooLargeToScoreError
from wtb_async.page.html import tags
from wtb_async.page.html.boxes import Block, Box
from wtb_async.page.html.tag_scan import Scanner, Tag
from wtb_async.page.text.words import entity_text

_MAX_TEXT_BYTES = 256_000_000
_MAX_BLOCKS = 1_000_000
_ENTITY_BYTES = 34
_INLINE, _IN_LINK, _IN_PRE = tags.INLINE, tags.landmark("a"), tags.landmark("pre")
_ENDS_LISTING = _IN_PRE | tags.landmark("button")
_TAG_MARK, _LINE_MARK, _BLOCK_MARK, _SPACE = b"\f\r\n "


class Flow:
    def begin(self, html_bytes: int, root: Box) -> None:
        self.room = min(html_bytes * 3 // 2 + 8, _MAX_TEXT_BYTES)  # entities and `<q>` may grow
        self.buffer = bytearray(self.room + 4 * _ENTITY_BYTES)
        self.written = self.buffer
        self.length = 0
        self.box = self.common = root  # the open one, and the smallest that holds the open block
        self.block: Block | None = None
        self.blocks: list[Block] = []
        self.is_bold = False
        self.hidden: list[bytes] = []  # pieces of the text that no visitor sees
        self.hidden_bytes = 0
        self.inserted: list[tuple[int, int, str, str]] = []  # as the fields of a `Sign`

    def finish(self) -> bytes:
        if self.length >= self.room:
            raise TooLargeToScoreError(self.room, "bytes of text")
        self.end_block()
        return bytes(self.buffer[: self.length])

    def add_text(self, scanner: Scanner, at: int, end: int) -> None:
        if self.box.hiding:
            self.hidden.append(scanner.html[at:end])
            self.hidden_bytes += max(end - scanner.after_spaces(at), 0)
            return
        in_pre, letters = self.box.within & _IN_PRE, 0
        if self.block is None:
            first = scanner.after_spaces(at)
            if first >= end and not in_pre:
                return
            at = at if in_pre else first
            self.block = Block(self.box, self.length)
            self.common = self.box
        length = self.length
        while at < end and length < self.room:
            byte = scanner.data[at]
            at += 1
            if byte == 38:
                stop = at
                while stop < min(end, at + _ENTITY_BYTES) and _is_in_entity(scanner.data[stop]):
                    stop += 1
                stop += 1 if stop < end and scanner.data[stop] == 59 else 0
                for decoded in entity_text(scanner.html[at - 1 : stop]):
                    self.written[length] = decoded
                    length += 1
                    letters += decoded > _SPACE
                at = stop
                continue
            if byte > _SPACE:
                letters += 1
            elif in_pre and byte != 13:
                byte = _LINE_MARK if byte == 10 else 9 if byte == 9 else _SPACE
            elif in_pre or self.written[length - 1] in (_SPACE, _LINE_MARK):
                continue
            else:
                byte = _SPACE
            self.written[length] = byte
            length += 1
        self.length = length
        if letters:
            block = self.block
            if not block.letters:
                self.common = self.box
            block.box = self.common
            block.letters += letters
            block.linked_letters += letters if self.box.within & _IN_LINK else 0
            block.bold_letters += letters if self.is_bold else 0

    def insert(self, html: bytes, kind: str, other_form: str) -> None:
        """Adds text that stands for something drawn."""
        self.mark(_TAG_MARK)
        start = self.length
        self.add_text(Scanner(html), 0, len(html))
        if kind and self.length > start:
            self.inserted.append((start, self.length, kind, other_form))
        self.mark(_TAG_MARK)

    def mark(self, byte: int) -> None:
        if self.block is None or self.box.is_unseen or self.box.hiding or self.length >= self.room:
            return
        if byte != _TAG_MARK or self.length == 0 or self.written[self.length - 1] != byte:
            self.written[self.length] = byte
            self.length += 1

    def divide(self, tag: Tag) -> None:
        """What a start or end tag does to the text."""
        if tag.kinds & _INLINE:
            self.mark(_TAG_MARK)
        elif self.box.is_unseen:
            return
        elif self.box.hiding:
            self.hidden.append(b"\n")
        elif self.box.within & _IN_PRE and not tag.landmark & _ENDS_LISTING:
            if not self.ends_in_line_break():
                self.mark(_LINE_MARK)
        else:
            self.end_block()

    def ends_in_line_break(self) -> bool:
        at = self.length - 1
        if at > 0 and self.written[at] == _TAG_MARK:
            at -= 1
        return at >= 0 and self.written[at] == _LINE_MARK

    def end_block(self) -> None:
        block = self.block
        if block is not None and block.letters:
            block.end = self.length
            self.written[self.length] = _BLOCK_MARK
            self.length += 1
            self.blocks.append(block)
            if len(self.blocks) > _MAX_BLOCKS:
                raise TooLargeToScoreError(_MAX_BLOCKS, "blocks of text")
        elif block is not None:
            self.length = block.start
        self.block = None
        self.is_bold = False

    def break_line(self) -> None:
        if self.box.hiding:
            self.hidden.append(b"\n")
        elif self.ends_in_line_break() and not self.box.within & _IN_PRE:
            self.end_block()
        self.mark(_LINE_MARK)


def _is_in_entity(byte: int) -> bool:
    return 97 <= byte | 32 <= 122 or 48 <= byte <= 57 or byte == 35
