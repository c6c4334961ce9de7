"""HTML's syntax: where a tag, its attributes and its raw text end. Compiled where it can be."""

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
        self.forget_attributes()

    def forget_attributes(self) -> None:
        self.classes = self.identifier = self.role = self.itemprop = self.style = self.href = 0
        self.kind = self.label = self.title = self.value = self.placeholder = self.target = 0
        self.name = self.content = self.colspan = self.rowspan = self.hidden = self.shadow = 0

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
        self.forget_attributes()
        self.closes_itself = False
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
        key = self.key
        if key == _CLASS:
            self.classes = span
        elif key == _HREF:
            self.href = span
        elif key == _ID:
            self.identifier = span
        elif key == _STYLE:
            self.style = span
        elif key == _ROLE:
            self.role = span
        elif key in (_ITEMPROP, _TEST_ID):
            self.itemprop = span
        elif key == _TYPE:
            self.kind = span
        elif key == _LABEL:
            self.label = span
        elif key == _TITLE:
            self.title = span
        elif key in (_VALUE, _ALT):
            self.value = span
        elif key == _PLACEHOLDER:
            self.placeholder = span
        elif key == _FOR:
            self.target = span
        elif key in (_NAME, _PROPERTY):
            self.name = span
        elif key == _CONTENT:
            self.content = span
        elif key == _COLSPAN:
            self.colspan = span
        elif key == _ROWSPAN:
            self.rowspan = span
        elif key == _HIDDEN:
            self.hidden = span
        elif key == _SHADOW:
            self.shadow = span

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

    def raw_end(self, key: int, at: int) -> int:
        """Where the end tag of a script or the like begins."""
        while True:
            at = self.find(60, at)
            if at + 2 >= self.size:
                return self.size
            at += 1
            if self.data[at] == _SLASH:
                self.name_end(at + 1)  # stops at the next slash, so little is read twice
                if self.key == key:
                    return at - 1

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
        return self.html[span >> 16 : (span >> 16) + (span & 65535)]

    def number(self, span: int, most: int) -> int:
        digits = self.text(span).strip()[:6] if span else b""
        return min(max(int(digits), 1), most) if digits.isdigit() else 1

    def is_hidden(self) -> bool:
        if self.hidden:
            return self.text(self.hidden) != b"until-found"
        if self.style & 65535 < 12:
            return False
        return b"display:none" in self.text(self.style).replace(b" ", b"")


def key_of(name: str) -> int:
    scanner = Scanner(name.encode())
    scanner.name_end(0)
    return scanner.key


TAGS = {key_of(name): Tag(name, key_of(name), kinds) for name, kinds in known_tags().items()}
_CLASS, _ID, _ROLE, _ITEMPROP = map(key_of, ("class", "id", "role", "itemprop"))
_TEST_ID, _STYLE, _HREF, _TYPE = map(key_of, ("data-testid", "style", "href", "type"))
_LABEL, _TITLE, _VALUE, _FOR = map(key_of, ("aria-label", "title", "value", "for"))
_PLACEHOLDER, _NAME, _PROPERTY = map(key_of, ("placeholder", "name", "property"))
_CONTENT, _COLSPAN, _ROWSPAN = map(key_of, ("content", "colspan", "rowspan"))
_HIDDEN, _SHADOW, _ALT = map(key_of, ("hidden", "shadowrootmode", "alt"))
