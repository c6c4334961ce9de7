"""Keeping text from pages, tools and users inert wherever we write it."""

import re
import unicodedata
from html import escape

# Controls, line separators, marks that reverse the direction of text, and what XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(
    r"[\\`*_\[\]<>&|~#$]"
    r"|:(?=\S)"  # links and emoji
    r"|(?<=www)\."
    r"|^[-+=]",  # lists and headings
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
_MENTION = re.compile(r"(?<=@)(?!(?<=pass@)k(?: |$))(?=\w)|(?<=#)(?=\d)")  # pass@k is neither
# Some spreadsheets also take the full-width signs.
_FORMULA_SIGNS = "=+-@＝＋－＠"
# Where the list separator is a semicolon, what follows one may start a cell.
_FORMULA_START = re.compile(f'(?:^|(?<=;))(?=[\\s"]*+[{re.escape(_FORMULA_SIGNS)}])')
_MAX_NAME_CHARS = 60


def one_line(text: str) -> str:
    """Text on one line, with nothing in it that a terminal would act on."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def html_text(text: str) -> str:
    """Text that reads as itself in HTML or SVG, between tags or in a quoted attribute."""
    return escape(one_line(text))


def markdown_text(text: str) -> str:
    """Text that reads as itself in Markdown, in a paragraph or a table's cell."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text).strip())
    escaped = _LIST_NUMBER.sub(r"\g<0>\\", escaped)
    # GitHub finds @names and #numbers after it has undone the escapes; a word joiner hides them.
    return _MENTION.sub("&#8288;", escaped)


def spreadsheet_text(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    text = one_line(text)
    if ";" in text or text.lstrip()[:1] in _FORMULA_SIGNS + '"':
        return _FORMULA_START.sub("'", text)
    return text


def file_name(name: str) -> str:
    """Safe in a path, a branch name and a shell, on any system."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:_MAX_NAME_CHARS].strip("-") or "tool"
