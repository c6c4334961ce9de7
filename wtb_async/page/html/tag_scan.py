"""HTML's syntax: where a tag, its attributes and its raw text end. Compiled where it can be."""

from array import array
from functools import cache

from wtb_async.page.html.tags import known_tags, landmark

_KEY_MASK = 2**56 - 1
_SPACE = 32  # and all below it
_QUOTE, _APOSTROPHE, _SLASH, _EQUALS, _CLOSE = b"\"'/=>"


class Tag:
    def __init__(self, name: str, key: int, kinds: int) -> None:
        self.name = name
        self.key = key
        self.kinds = kinds
        self.landmark = landmark(name)


class Scanner:
    """Holds one tag at a time. A span is an offset times 65,536 plus a length, or 0 for none."""

    def __init__(self, html: bytes) -> None:
        self.html, self.find_byte = html, html.find
        self.data = html
        self.size = len(html)
        self.key = 0
        self.closes_itself = False
        self.attributes = array("q", [0]) * 32  # the key of each name, then the span of its value
        self.end = 0  # of those that this tag has

    def name_end(self, at: int) -> int:
        """Sets `key`, which is the same for any case of the name."""
        key, first = 0, at
        while at < self.size:
            byte = self.data[at]
            if byte <= _SPACE or byte in (_CLOSE, _SLASH) or (byte == _EQUALS and at > first):
                break
            key = (key * 67 + (byte | 32)) & _KEY_MASK
            at += 1
        self.key = key
        return at

    def tag_end(self, at: int) -> int:
        """Reads the attributes from `at`, and returns the offset after the tag."""
        self.end, self.closes_itself = 0, False
        while at < self.size:
            byte = self.data[at]
            if byte == _CLOSE:
                return at + 1
            self.closes_itself = byte == _SLASH
            if byte <= _SPACE or byte == _SLASH:
                at += 1
                continue
            start = end = at = self.after_spaces(self.name_end(at))
            if at < self.size and self.data[at] == _EQUALS:
                start = end = self.after_spaces(at + 1)
                if start < self.size and self.data[start] in (_QUOTE, _APOSTROPHE):
                    end = self.find(self.data[start], start + 1)
                    start, at = start + 1, end + 1
                else:
                    while end < self.size and self.data[end] > _SPACE and self.data[end] != _CLOSE:
                        end += 1
                    at = end
            self.keep_attribute(start << 16 | min(end - start, 65535))
        return self.size

    def keep_attribute(self, span: int) -> None:
        if self.end == len(self.attributes):
            self.attributes = array("q", bytes(self.attributes)) * 2
        self.attributes[self.end], self.attributes[self.end + 1] = self.key, span
        self.end += 2

    def span(self, key: int, other_key: int = -1) -> int:
        """Of the attribute with either name."""
        for at in range(self.end - 2, -1, -2):
            if self.attributes[at] == key or self.attributes[at] == other_key:
                return self.attributes[at + 1]
        return 0

    def value(self, key: int, other_key: int = -1) -> bytes:
        return self.text(self.span(key, other_key))

    def after_spaces(self, at: int) -> int:
        while at < self.size and self.data[at] <= _SPACE:
            at += 1
        return at

    def find(self, byte: int, at: int) -> int:
        """The page's size if there is none. Near by, a loop is quicker than a call."""
        near = min(at + 32, self.size)
        while at < near:
            if self.data[at] == byte:
                return at
            at += 1
        at = self.find_byte(byte, at)
        return self.size if at < 0 else at

    def raw_end(self, key: int, start: int, may_be_empty: bool) -> int:
        """Where the end tag of a script or the like begins. If it `may_be_empty`, that is at
        `start` unless an end tag comes before the next start tag of that name.
        """
        at, escapes = start, 0  # in a script, `<!--` and then `<script` hide the next end tag
        while True:
            at = self.find(60, at) + 1
            if at + 1 >= self.size:
                return start if may_be_empty else self.size
            if self.data[at] == _SLASH:
                self.name_end(at + 1)  # stops at the next slash, so little is read twice
                if self.key == key and escapes < 2:
                    return at - 1
                escapes -= self.key == key
            elif key == _SCRIPT and self.data[at] == 33 and self.html[at : at + 3] == b"!--":
                escapes = escapes or 1
            elif (may_be_empty or escapes == 1) and self.is_name(key, at):
                if may_be_empty:
                    return start
                escapes = 1 if b"-->" in self.html[max(start, at - 2000) : at] else 2

    def element_end(self, key: int, at: int) -> int:
        """The offset after the end tag of an element whose content starts there, or 0."""
        depth = 1
        while depth and at + 2 < self.size:
            at = self.find(60, at) + 1
            if at < self.size and self.data[at] == _SLASH:
                depth -= self.is_name(key, at + 1)
            else:
                depth += self.is_name(key, at)
        return 0 if depth else self.find(_CLOSE, at) + 1

    def first_word(self, span: int) -> int:
        """The key of an attribute's first word."""
        return self.key_at(span >> 16, min(span & 65535, 24))

    def is_name(self, key: int, at: int) -> bool:
        return self.key_at(at, 24) == key

    def key_at(self, start: int, most: int) -> int:
        key = 0
        for at in range(start, min(start + most, self.size)):
            if self.data[at] <= _SPACE or self.data[at] in (_CLOSE, _SLASH):
                break
            key = (key * 67 + (self.data[at] | 32)) & _KEY_MASK
        return key

    def comment_end(self, at: int) -> int:
        """`at` is the offset of `<!`, `<?` or a `</` with no name."""
        end = self.find(_CLOSE, at)
        if at + 3 < self.size and self.data[at + 2] == 45 and self.data[at + 3] == 45:
            while end < self.size and not (
                self.data[end - 2] == 45 and self.data[end - 1] in (45, 33)
            ):
                end = self.find(_CLOSE, end + 1)
        return end + 1

    def text(self, span: int) -> bytes:
        return self.html[span >> 16 : (span >> 16) + (span & 65535)] if span else b""

    def number(self, key: int, most: int) -> int:
        digits = self.value(key).strip()[:6]
        return min(max(int(digits), 1), most) if digits.isdigit() else 1


@cache
def key_of(name: str) -> int:
    scanner = Scanner(name.encode())
    scanner.name_end(0)
    return scanner.key


TAGS = {key_of(name): Tag(name, key_of(name), kinds) for name, kinds in known_tags().items()}
_SCRIPT = key_of("script")
