"""The main content's signs: the markup's, and TeX, quotations, powers, `<` and joiners."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from wtb_async.page.html.boxes import Block
from wtb_async.page.html.reader import Reader
from wtb_async.page.html.signs import OPTIONAL, Sign, signs_by_block
from wtb_async.page.html.tags import landmark
from wtb_async.page.text.formulas import LOWERED, RAISED
from wtb_async.page.text.words import without_entities

_IN_PRE = landmark("pre")
_LINE_NUMBERS = re.compile(rb"[\d\s]+")  # of a listing in the next cell
# Each begins with a literal, which `re` finds quickly.
_TEX = (
    re.compile(rb"\$\$([^$\n]{1,5000})\$\$"),
    re.compile(rb"\\\(([^\n]{1,5000}?)\\\)|\\\[([^\n]{1,5000}?)\\\]"),
    re.compile(rb"\\begin\{(equation|align|gather|eqnarray)\*?\}([^\n]{1,5000}?)\\end\{\1\*?\}"),
    # Prices and variables have dollars too.
    re.compile(
        rb"\$(?<![\w\\$]\$)([a-zA-Z]|(?=[^$\n]{0,500}?[\\^_={<>+])[^$\s][^$\n]{0,500}(?<!\s))\$(?!\w)"
    ),
)
_PAIRS = {"“": "”", "„": "“|”", "«": "»", "»": "«", "‘": "’(?!\\w)", "「": "」", "『": "』"}
_QUOTATIONS = (
    re.compile(rb'"(?<![\w:,={\[\\]")\f?[^"\s][^"\n]{0,2000}+"'),  # but not data's
    re.compile(rb"""'(?<![^\s("]')(?<!\f')\w(?:[^\n']|'\w){1,500}+'"""),
    *(
        re.compile(f"{opening}[^ \n][^\n]{{0,2000}}?(?:{closing})".encode())
        for opening, closing in _PAIRS.items()
    ),
    re.compile("«[ ][^\n]{1,2000}?»".encode()),
)
# As in `p < 0.05`. Against its number, such a sign is a part of that.
_COMPARISON = re.compile(rb" (?<=\w )([<>]=?) (?=\.?\d)")
_SCRIPTS = re.compile(f"(?<=[\\w)])(?:([{RAISED}]+)|[{LOWERED}]+)(?<=[^\\W])")
_SCRIPT_BYTES = re.compile(rb"\xc2[\xb2\xb3\xb9]"), re.compile(rb"\xe2[\x81\x82]")
# Between two letters of a script from Arabic to Sinhala, or after a virama.
_JOINER = re.compile(
    rb"\xe2\x80[\x8c\x8d](?:(?<=[\xd8-\xdb]....)[\xd8-\xdb].|(?<=\xe0[\xa4-\xb7]....))", re.DOTALL
)


def blanked(text: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    """With the mark of a tag for each byte of those spans."""
    changed = bytearray(text)
    for start, end in spans:
        changed[start:end] = b"\f" * (end - start)
    return bytes(changed)


def signs_in(text: bytes, page: Reader, blocks: list[Block]) -> list[Sign]:
    """`text` is those blocks, a line each, with the entities that they show undone."""
    by_block, marked, listings, at = signs_by_block(page), [], [], 0
    for block in blocks:
        size = text.find(b"\n", at) - at if block is not blocks[-1] else len(text) - at
        if block.box.within & _IN_PRE:
            listings.append((at, at + size))
            if block.box.cell and _LINE_NUMBERS.fullmatch(text, at, at + size):
                marked.append(Sign(at, at + size, OPTIONAL))
        for sign in by_block.get(block, ()):
            start, end = sign.start - block.start, sign.end - block.start
            if size != block.end - block.start:
                start, end = (len(without_entities(page.text[block.start : e])) for e in sign.span)
            marked.append(replace(sign, start=at + start, end=at + end))
        at += size + 1
    return with_text_signs(text, marked, listings)


def with_text_signs(text: bytes, marked: list[Sign], listings: list[tuple[int, int]]) -> list[Sign]:
    """In order, with those that the markup gave. Code and formulas hold no others."""
    closed = [sign.span for sign in marked if sign.kind in ("code", "operator", "formula")]
    text = blanked(text, closed + listings)
    signs = [sign for sign in marked if sign.kind != "code"]
    for pattern in _TEX:
        if formulas := list(pattern.finditer(text)):
            signs += [Sign(*each.span(), "formula") for each in formulas]
            text = blanked(text, [each.span() for each in formulas])
    for pattern in _QUOTATIONS:
        signs += [Sign(*each.span(), "quotation") for each in pattern.finditer(text)]
    if b"<" in text or b">" in text:
        signs += [Sign(*each.span(1), "operator") for each in _COMPARISON.finditer(text)]
    signs += [Sign(*each.span(), "joiner") for each in _JOINER.finditer(text)]
    if any(pattern.search(text) for pattern in _SCRIPT_BYTES):
        signs += _scripts(text.decode(errors="surrogateescape"))
    if not any(sign.kind == "tick" and sign.value == "x" for sign in signs):
        return sorted(signs, key=lambda sign: sign.start)
    # Beside a ticked box, an empty one says something too.
    signs = [replace(s, value=" ") if s.kind == "tick" and not s.value else s for s in signs]
    return sorted(signs, key=lambda sign: sign.start)


def _scripts(text: str) -> Iterable[Sign]:
    at = end = 0
    for run in _SCRIPTS.finditer(text):
        start = end + len(text[at : run.start()].encode(errors="surrogateescape"))
        at, end = run.end(), start + len(run[0].encode())
        yield Sign(start, end, "sup" if run[1] else "sub")
