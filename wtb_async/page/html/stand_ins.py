"""Text that stands in for what a page draws: a formula's TeX, and the name of a telling icon."""

import re

from wtb_async.page.text.formulas import tex_in

# The first classes of the elements in which KaTeX, MathJax and MediaWiki draw a formula.
DRAWINGS = (
    *("katex", "mwe-math-element", "MathJax", "MathJax_Preview", "MathJax_Display"),
    *("MathJax_SVG", "MathJax_SVG_Display", "MathJax_CHTML", "mjx-chtml"),
)
_SCRIPT_BYTES = 50_000  # from MathJax 2's drawing to the script that holds its source
_MAX_NAME_BYTES, _MAX_NAME_WORDS, _MAX_INLINE_WORDS = 80, 5, 3
_FORMULA_CLASS = re.compile(rb"(?<![a-z])(?:math|latex|tex|equation|formula)(?![a-z])", re.I)
_DECORATION = re.compile(
    rb"\b(?:image|img|logo|photo|picture|spacer|avatar|thumbnail|banner|arrow|bullet|pixel)\b"
    rb"|\.(?:png|jpe?g|gif|svg|webp)|_|^icon$|^\s*$",
    re.IGNORECASE,
)
_STATE = re.compile(
    rb"yes|no|true|false|(?:not |un)?(?:included|available|supported|allowed)|excluded|sold out"
    rb"|(?:in|out of) stock|pass(?:ed)?|fail(?:ed)?|warning|caution|danger"
    rb"|(?:rated |rating:? )?[\d.]+(?: (?:out of|of) \d+|/\d+| stars?)+|(?:\xe2..|\xf0...|\xef..)+",
    re.IGNORECASE | re.DOTALL,
)
_ENDS_HOLDER = re.compile(
    rb"(?:\s|&nbsp;|<(?:title|desc)\b[^<>]*+>[^<]*+|<(?!/?(?:t[dhr]|d[dt]|h\d|table)\b)[^<>]*+>){0,60}+"
    rb"</?(?:t[dhr]|d[dt]|h\d|table)\b",
    re.IGNORECASE,
)
_SVG_TITLE = re.compile(rb"(?:\s*+<(?!/?svg|title)[^<>]*+>){0,8}+\s*+<title\b[^<>]*+>([^<]*+)")
_GOES_ON = re.compile(rb"\s*+[^<\s]")


def drawn_formula(html: bytes, start: int, end: int) -> list[str] | None:
    """The forms of the formula in that element: none if a script after it has the source, and
    None if it is to be read as any other element.
    """
    markup = html[start:end].decode(errors="replace")
    opening = markup[: markup.find(">")]
    is_second = "MathJax" in opening and not opening.startswith("<mjx-container")
    if is_second and html.find(b"math/tex", end, end + _SCRIPT_BYTES) > 0:
        return []
    return tex_in(markup) or None


def without_cdata(tex: bytes) -> bytes:
    return re.sub(rb"%? *(?:<!\[CDATA\[|\]\]>)", b"", tex).strip()


def svg_title(html: bytes, after: int) -> bytes:
    """Of the drawing whose start tag ends there."""
    return title[1] if (title := _SVG_TITLE.match(html, after)) else b""


def state_in(title: bytes) -> bytes:
    """Any other title is a hint, such as "Sort"."""
    return title if _STATE.fullmatch(title.strip()) else b""


def is_formula(classes: bytes, alt: bytes) -> bool:
    """Of a picture."""
    return bool(_FORMULA_CLASS.search(classes)) and not _DECORATION.search(alt.replace(b"_", b""))


def tells_something(
    name: bytes, html: bytes, after: int, is_picture: bool, is_first: bool, in_line: bool
) -> bool:
    """Whether an icon's name is content: a state, all that a cell or heading holds, or a word of
    a sentence. It `is_first` in its cell or heading, or `in_line` after other text.
    """
    if len(name) > _MAX_NAME_BYTES:
        return False
    if is_picture and _STATE.fullmatch(name.strip()):
        return True
    words = len(name.split())
    if is_first:
        fits = words <= _MAX_NAME_WORDS and _ENDS_HOLDER.match(html, after)
    else:
        fits = in_line and words <= _MAX_INLINE_WORDS and _GOES_ON.match(html, after)
    return bool(fits) and not _DECORATION.search(name)
