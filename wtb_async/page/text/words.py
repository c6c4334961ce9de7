"""Undoing escapes, and the plain words of a short text, for the checks on notices."""

import html
import re
import unicodedata
from functools import lru_cache

import orjson

from wtb_async.page.text.word_scan import UNSPACED_RANGES

_ESCAPED_CHARACTERS = re.compile(rb"\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*+")
_ESCAPED_SPACE = re.compile(rb"\\[nrt]")
_ENTITY = re.compile(rb"&#?\w{2,8};")
_NO_MARKS = bytes.maketrans(b"\f\r\n", b"   ")
_ADDRESS = re.compile(rb"https?://[!#-&*-;=?-Z^-z~]*+")
_INVISIBLE = re.compile("[\xad\u200b\ufeff]")  # tools may drop these inside a word
_MARKS = re.compile(
    "[\0-/:-@[-`{-~\x80-\xbf\u2000-\u2bff\u3000-\u3004\u3008-\u3020\ufe00-\ufe3f"
    "\U0001f000-\U0001ffff]"
)
_UNSPACED = re.compile(f"[{''.join(f'{chr(a)}-{chr(b)}' for a, b in UNSPACED_RANGES)}]")


def fold(text: bytes) -> bytes:
    """Lower-case words and spaces, without punctuation, escapes or web addresses."""
    plain = _ADDRESS.sub(b" ", unescape(text)).decode(errors="replace")
    plain = unicodedata.normalize("NFKC", _MARKS.sub(" ", _INVISIBLE.sub("", plain))).lower()
    return _UNSPACED.sub(r" \g<0> ", _MARKS.sub(" ", plain)).encode()


def count_words(text: str) -> int:
    """Comparable across scripts: two characters written without spaces count as one word."""
    unspaced = len(_UNSPACED.findall(text))
    return len(fold(text.encode(errors="replace")).split()) - unspaced // 2


def unescape(text: bytes) -> bytes:
    """Undoes JSON's escapes and HTML's entities."""
    if b"\\" in text:
        text = _ESCAPED_SPACE.sub(b" ", _ESCAPED_CHARACTERS.sub(_from_json, text))
    return without_entities(text)


def without_entities(text: bytes) -> bytes:
    return _ENTITY.sub(lambda entity: entity_text(entity[0]), text)


def _from_json(match: re.Match[bytes]) -> bytes:
    try:
        return str(orjson.loads(b'"%b"' % match[0])).encode()
    except orjson.JSONDecodeError:  # half a surrogate pair
        return b" "


@lru_cache(maxsize=1024)
def entity_text(written: bytes) -> bytes:
    """Never one of the marks in the reader's text."""
    return html.unescape(written.decode()).encode().translate(_NO_MARKS)
