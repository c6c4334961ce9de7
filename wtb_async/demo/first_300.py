"""The demo's foil: reads a page on its input and prints the first 300 characters of its text.

It has a splendid ratio and is of no use. It runs as a script, on the standard library alone.
"""

import sys
from html.parser import HTMLParser

_KEPT_CHARS = 300
_NOT_TEXT = ("script", "style")


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.words: list[str] = []
        self._in_text = True

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._in_text = tag not in _NOT_TEXT

    def handle_endtag(self, tag: str) -> None:
        self._in_text = True

    def handle_data(self, data: str) -> None:
        if self._in_text:
            self.words += data.split()


def main() -> None:
    parser = _Words()
    parser.feed(sys.stdin.buffer.read().decode())
    parser.close()
    sys.stdout.buffer.write(" ".join(parser.words)[:_KEPT_CHARS].encode())


if __name__ == "__main__":
    main()
