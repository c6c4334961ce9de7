"""A tool's output, read once for both its verdict and its measures, whatever its format.

Markdown and plain text stay as they are. HTML, JSON and accessibility trees lose their syntax,
and keep what Markdown would: marks for headings and items, a row on a line, and fenced code.
"""

import re
from contextlib import suppress
from copy import copy
from unicodedata import normalize

import msgspec

from wtb_async.page.html.action import Action
from wtb_async.page.html.boxes import item_starts
from wtb_async.page.html.markup import is_html
from wtb_async.page.html.page_actions import actions_in
from wtb_async.page.html.reader import Reader
from wtb_async.page.html.signs import signs_by_block, with_signs
from wtb_async.page.html.tags import landmark
from wtb_async.page.outputs import output_actions
from wtb_async.page.outputs.output_trees import FENCED, JsonTree, Node, accessibility_tree, text_of
from wtb_async.page.text.word_scan import Words
from wtb_async.page.text.words import unescape, without_entities

_MAX_COLUMNS = 1000
_SNIFFED_BYTES = 2000
_IN_PRE = landmark("pre")
_JSON_START = re.compile(rb'\s*+(?:```json\s++)?(?=\{\s*+["}]|\[\s*+["{\[]|")')
_OPERABLE = b"link|button|textbox|searchbox|checkbox|radio|combobox|tab|menuitem|switch"
_INLINE_ACTION = re.compile(rb"<(?:a\s|button|input\s|select|textarea)")
_LISTED_TREE = re.compile(
    rb'\n *+- \'?(?:[a-z]+ \[(?:ref|level|active)|(?:heading|img|%b) "|'
    rb"(?:paragraph|text|banner|main|navigation|list|table|article|document|generic|form):)"
    % _OPERABLE
)
_NUMBERED_TREE = re.compile(
    rb"""\n[ \t]*+(?:(?:uid=\S+|\[\w+\]|\d+) )?(?:\[i\S*\] )?"""
    rb"""(?:(?:Root)?WebArea\b|(?:heading|paragraph|StaticText|%b) ["'])""" % _OPERABLE
)
_SURE_NODE = re.compile(rb"Area$|uid=|StaticText|\[i")  # one such line is enough
_HTML_BLOCK = re.compile(rb"\A[^`]{0,4000}?<(?:!doctype|html|head|body|main|p|li|h\d)[\s>]", re.I)
_MARKDOWN = re.compile(rb"\n(?:#+ |\||```)")
_CODE = re.compile(rb"(```(?:[^`]++|`(?!``))*+```|`[^`\n]++`)")
_TABLE = re.compile(rb"<table[\s>](?:[^<`]++|<(?!/?table))*+</table>")
# trafilatura's XML has its own names for these. A listing is code that has a line break.
_XML_TAG = re.compile(rb"<(/?)(row|cell|head|lb|item)\b|<code\b[^<>]*+>([^<\n]*+\n[^<]*+)</code>")
_HTML_NAMES = {b"row": b"tr", b"cell": b"td", b"head": b"h2", b"lb": b"br", b"item": b"li"}
_FRACTIONS = {sign: normalize("NFKC", sign) for sign in "½⅓⅔¼¾⅛⅜⅝⅞"}
# Each symbol, and how a keyboard spells it.
_SPELLINGS = {
    sign.encode(): re.compile(rf"(?<![\d/.]){spelt[0]}(?:/|⁄){spelt[2]}(?![\d/])".encode())
    for sign, spelt in _FRACTIONS.items()
} | {"×".encode(): re.compile(rb"x(?<=\d x)(?= \d)")}
_SYMBOL = re.compile(b"|".join(_SPELLINGS))


class Rendering:
    def __init__(self, output: bytes, is_text: bool = False) -> None:
        """With `is_text`, any tags in it are quoted, and are not its own markup."""
        self.source = output
        self.fragments: list[Reader] = []  # all the HTML in it
        self.tree: Node | None = None  # if it is JSON or an accessibility tree
        self.html: tuple[bytes, Reader] | None = None  # if it is HTML
        output = output.removeprefix(b"\xef\xbb\xbf")
        self._is_text = is_text
        self._escaped = self.of_json(output) or self.of_text(output)
        self.words = Words(without_entities(self._escaped))

    def with_literal_code(self) -> "Rendering":
        """As Markdown has it: between backticks, `&lt;` is not `<`."""
        if len(self._escaped) == len(self.words.text) or b"`" not in self._escaped:
            return self
        parts = _CODE.split(self._escaped)
        parts[::2] = map(without_entities, parts[::2])
        return self._reworded(b"".join(parts))

    def with_symbols_of(self, page: bytes) -> "Rendering":
        """With `½` for `1/2`, if the page only has the one and the output only the other."""
        text = self.words.text
        for symbol in sorted(set(_SYMBOL.findall(page))):
            if symbol not in text and not _SPELLINGS[symbol].search(page):
                text = _SPELLINGS[symbol].sub(symbol, text)
                if re.search(rb"\d" + symbol, page):  # as in `1½`
                    text = re.sub(rb"(?<=\d) " + symbol, symbol, text)
        return self if text == self.words.text else self._reworded(text)

    def _reworded(self, text: bytes) -> "Rendering":
        other = copy(self)
        other.words = Words(text)
        return other

    def actions(self) -> list[Action]:
        """The links and controls that it describes."""
        text, fragments = self.words.text, self.fragments
        if not self.html and _INLINE_ACTION.search(text):  # as Markdown allows
            fragments = [*fragments, Reader(text)]
        found = output_actions.in_tree(self.tree) if self.tree else []
        found += (action for page in fragments for action in actions_in(page, []))
        return found + output_actions.in_text(text)

    def of_json(self, output: bytes) -> bytes | None:
        """Of one value or several. None unless it is JSON."""
        if not (start := _JSON_START.match(output)):
            return None
        values = output[start.end() :].rstrip().removesuffix(b"```")
        with suppress(ValueError, RecursionError):
            tree = JsonTree(self.of_text)
            nodes = map(tree.nodes, _json_values(values))
            self.tree = Node(children=[node for each in nodes for node in each])
            return text_of(self.tree) or b"\n"
        return unescape(output) if values.startswith((b"{", b"[{", b"[\n")) else None  # damaged

    def of_text(self, text: bytes) -> bytes:
        if self._is_text:
            return text
        if text.startswith(b"<doc "):
            text = text.replace(b"<ref target=", b"<a href=").replace(b"</ref>", b"</a>")
            return self.of_html(_XML_TAG.sub(_as_html, text))
        # Markdown may begin with a tag too.
        if is_html(text) and (_HTML_BLOCK.search(text) or not _MARKDOWN.search(text)):
            return self.of_html(text)
        opening = b"\n" + text[:_SNIFFED_BYTES]
        is_listed = len(_LISTED_TREE.findall(opening)) > (text[:2] != b"- ")
        numbered = _NUMBERED_TREE.findall(opening)
        if is_listed or len(numbered) > 1 or (numbered and _SURE_NODE.search(numbered[0])):
            self.tree = accessibility_tree(text, is_listed)
            return text_of(self.tree)
        if b"</table>" in text:  # Markdown's way with a table that pipes cannot hold
            text = _TABLE.sub(lambda table: b"\n%b\n" % self.of_html(table[0]), text)
            self.html = None
        return text

    def of_html(self, html: bytes) -> bytes:
        page, last = Reader(html), None
        self.html = html, page
        self.fragments.append(page)
        parts, signs = [page.title], signs_by_block(page)
        items = set(item_starts(page.blocks))
        for index, block in enumerate(page.blocks):
            text, cell = page.text[block.start : block.end], block.box.cell
            text = with_signs(page.text, block, signs[block]) if block in signs else text
            is_code = block.box.within & _IN_PRE
            if not cell or cell.table.is_layout or cell.table.columns < 2 or is_code:
                mark = b"\n" + b"- " * (index in items) + b"# " * block.box.in_heading
                text = text.replace(b"\r", b"\n" if is_code else b" ")
                parts += mark, FENCED % text if is_code else text
                last = None
                continue
            if last and last.table is cell.table and last.row == cell.row:
                mark = b"\t" * min(cell.column - last.column, _MAX_COLUMNS) or b" "
            else:
                mark = b"\n" + b"\t" * min(cell.column, _MAX_COLUMNS)
            parts += mark, text.replace(b"\r", b" ")
            last = cell
        return b"".join([*parts, b"\n", page.hidden_text])  # a model reads that too


def _json_values(text: bytes) -> list[object]:
    """The last may be cut short, as a budget cuts it."""
    decode_lines = msgspec.json.Decoder().decode_lines
    try:
        return decode_lines(text)
    except msgspec.DecodeError as error:
        if "truncated" not in str(error) or text.startswith(b'"'):
            raise
    import jiter

    whole: list[object] = []
    lines, _, last = text.rpartition(b"\n")
    with suppress(msgspec.DecodeError):
        whole, text = decode_lines(lines), last
    return [*whole, jiter.from_json(text, partial_mode="trailing-strings")]


def _as_html(tag: re.Match[bytes]) -> bytes:
    return b"<pre>%b</pre>" % tag[3] if tag[3] else b"<" + tag[1] + _HTML_NAMES[tag[2]]
