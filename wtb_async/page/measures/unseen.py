"""The shares of invented and of hidden words, from what `added_text` counts."""

import re
from array import array
from collections.abc import Iterator

import msgspec

from wtb_async.page.facts.declared import is_json_ld
from wtb_async.page.html.reader import Reader
from wtb_async.page.measures.added_text import (
    count_shown,
    phrase_counts,
    unknown_words,
    vocabulary,
)
from wtb_async.page.text.word_scan import SYMBOL, Words
from wtb_async.page.text.words import unescape, without_entities

# What formats write of their own, within a line.
_SYNTAX = re.compile(
    rb"""^[ \t>#*+-]*+(?:\d++|[a-zA-Z]|[ivxIVX]++)\\?[.)](?!\S)"""  # a list's number
    rb"|^[ \t>]*+(?:```|~~~).*"
    rb"|^(?:[a-z][\w:.-]*|Title|URL Source|Published Time|Markdown Content):(?!//)"  # front matter
    rb"|\[(?:[xX]|\^?\d++|/?code)\]|!\[(?:Image|SVG Image)[ \d]*+"
    rb"|\[\d++ (?:more|duplicate) [^\]]*+\]|\w++\.\.\.$"  # where a tool says that it cut
    rb"|\]\([^ )]*+|(?:(?<=\]):\s++|\b(?:https?|mailto|tel|data):|\bwww\.)(?:-\n|[^\s<>])++"
    rb"|<[/!]?[-a-zA-Z][^<>]*+>|\{[#.:][^{}]*+\}|\\[a-zA-Z]++",  # tags, attributes, TeX's commands
    re.MULTILINE,
)
_LINE_END = re.compile(rb"\n(?<!-\n)(?<!\]:\n)")


class PageWords(msgspec.Struct):
    known: "array[int]"  # the hashes of all the words that the page has, in its attributes too
    hidden: bytes
    visible_counts: "array[int]"  # of the hidden text's phrases, in the rest of the page


def words_of(text: bytes, reader: Reader | None) -> PageWords:
    hidden, asides = (reader.hidden_text, reader.asides()) if reader else (b"", b"")
    seen = Words(b"\n".join([without_entities(text), asides]))
    hidden_words = Words(hidden)
    known = vocabulary(seen) + vocabulary(hidden_words)
    if reader:
        scripts = [reader.source_of(box) for box in reader.declaring() if is_json_ld(reader, box)]
        known += vocabulary(Words(unescape(b"\n".join(scripts))))
    return PageWords(known, hidden, phrase_counts(hidden_words, seen))


def invented(page: PageWords, output: Words) -> float | None:
    text, count, line_end = output.text, 0, -1
    syntax = 0
    pieces: Iterator[re.Match[bytes]] = iter(())  # of the line's syntax, found as they are needed
    line_start = piece_start = piece_end = 0
    for word in unknown_words(output, page.known):
        start = output.start(word)
        if start > line_end:
            line_start, line_end = _unwrapped_line(text, start)
            pieces = _SYNTAX.finditer(text[line_start:line_end])
            piece_end = 0
        while piece_end <= start - line_start:
            piece = next(pieces, None)
            piece_start, piece_end = piece.span() if piece else (len(text), len(text))
        if piece_start <= start - line_start or output.has(word, SYMBOL):  # as TeX's `$`, or a tick
            syntax += 1
        else:
            count += 1
    return count / (output.count - syntax) if output.count > syntax else None


def _unwrapped_line(text: bytes, at: int) -> tuple[int, int]:
    """Some tools wrap their lines after a hyphen, even in an address, or before a link's target."""
    start = text.rfind(b"\n", 0, at)
    while start > 0 and text.endswith((b"-", b"]:"), 0, start):
        start = text.rfind(b"\n", 0, start)
    end = _LINE_END.search(text, at)
    return start + 1, end.start() if end else len(text)


def hidden_shown(page: PageWords, output: Words) -> float | None:
    hidden = Words(page.hidden)
    return count_shown(hidden, page.visible_counts, output) / hidden.count if hidden.count else None
