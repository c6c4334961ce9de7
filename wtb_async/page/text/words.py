"""Text as a list of words, the same whatever format it was written in.

This runs on every page and output, so it works on UTF-8 bytes, and each pattern begins with a
literal: `re` skips to those many times faster than to a choice of characters.
"""

import html
import re
import string
import unicodedata

import orjson

BREAK = b"\f"  # divides runs of text, and is white space to an HTML parser

_WORD_BYTES = (string.ascii_letters + string.digits).encode() + BREAK + bytes(range(128, 256))
_FOLD = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256)).lower()
_ESCAPED_CHARACTERS = re.compile(rb"\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*+")
_ESCAPED_SPACE = re.compile(rb"\\[nrt]")
_ENTITY = re.compile(rb"&#?\w{2,8};")
_ADDRESS = re.compile(rb"https?://[!#-&*-;=?-Z^-z~]*+")
_INVISIBLE = (b"\xc2\xad", b"\xe2\x80\x8b", b"\xef\xbb\xbf")  # tools may drop these inside a word
_SYMBOLS = (
    re.compile(rb"\xe2[\x80-\xaf]."),  # dashes, quotes, arrows
    re.compile(rb"\xc2."),  # the no-break space and its neighbours
    re.compile(rb"\xf0\x9f.."),  # emoji
    re.compile(rb"\xef\xb8."),  # variation selectors
    re.compile(rb"\xe3\x80[\x80-\x84\x88-\xa0]"),  # CJK punctuation
)
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han, where each character stands as a word.
_UNSPACED = re.compile(
    "([\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+)"
)
_UNSPACED_LEADS = (*range(0xE3, 0xEA), 0xE0, 0xE1, 0xF0)


def fold(text: bytes) -> bytes:
    """Lower-case words and white space, without punctuation, escapes or web addresses."""
    text = _ADDRESS.sub(b" ", unescape(text))
    if not text.isascii():
        for character in _INVISIBLE:
            if character[-1] in text:
                text = text.replace(character, b"")
        for symbols in _SYMBOLS:
            text = symbols.sub(b" ", text)
    if not text.isascii():
        text = _fold_letters(text)
    return text.translate(_FOLD)


def count_words(text: str) -> int:
    """Comparable across scripts: two characters written without spaces count as one word."""
    unspaced = sum(map(len, _UNSPACED.findall(text)))
    return len(fold(text.encode(errors="replace")).split()) - unspaced // 2


def unescape(text: bytes) -> bytes:
    """Undoes JSON's escapes and HTML's entities."""
    if b"\\" in text:
        text = _ESCAPED_SPACE.sub(b" ", _ESCAPED_CHARACTERS.sub(_from_json, text))
    return without_entities(text)


def without_entities(text: bytes) -> bytes:
    return _ENTITY.sub(_from_entity, text)


def _fold_letters(text: bytes) -> bytes:
    folded = unicodedata.normalize("NFKC", text.decode(errors="replace")).lower()
    if any(lead in text for lead in _UNSPACED_LEADS):
        parts = _UNSPACED.split(folded)
        parts[1::2] = map(" ".join, parts[1::2])
        folded = " ".join(parts)
    return folded.encode()


def _from_json(match: re.Match[bytes]) -> bytes:
    try:
        return str(orjson.loads(b'"%b"' % match[0])).encode()
    except orjson.JSONDecodeError:  # half a surrogate pair
        return b" "


def _from_entity(match: re.Match[bytes]) -> bytes:
    return html.unescape(match[0].decode()).encode().replace(b"\n", b" ")
