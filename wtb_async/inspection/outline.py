"""What the rules need to know of a short page or output, whatever its format."""

import re
from collections.abc import Iterator

import msgspec
import orjson

from wtb_async.inspection.markup import Tree, is_html, runs_of, tidy_title
from wtb_async.inspection.words import count_words, unescape

_MAX_TEXT_CHARS = 40_000
_MAX_MARKUP_BYTES = 1_000_000
_MAX_HEADINGS = 3
_MIN_OWN_WORDS = 4

_FURNITURE = (
    "nav, footer, aside, body > header, [role=navigation], [role=contentinfo], [role=banner], "
    "div[class*=footer i], div[id*=footer i], ul[class*=menu i], ul[class*=nav i]"
)
_OVERLAYS = (
    "dialog, [role=dialog], [role=alertdialog], [hidden], [class*=cookie i], [id*=cookie i], "
    "[class*=consent i], [id*=consent i], [class*=modal i], [id^=onetrust], [class*=gdpr i], "
    "[class*=cmp i], [class*=form-fail], [style*='display:none'], [style*='display: none']"
)
_FIELDS = (
    "input:not([type]), input[type=text], input[type=email], input[type=password], input[type=tel]"
)
_NOT_A_FIELD = re.compile(r"captcha|search|answer|^[qs]$|code|keyword", re.IGNORECASE)

_TITLE_LINE = re.compile(r"^(?:- page )?title: *(.*)", re.IGNORECASE | re.MULTILINE)
_HEADING_LINE = re.compile(r'^(?:#{1,3} +(.*)| *- heading "(.*)"|(.+)\n===+$)', re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---(?:\n|\Z)", re.DOTALL)
_ENVELOPE_LINE = re.compile(
    r"^(?:(?:- Page )?(?:Title|URL)(?: Source)?:|Markdown Content:|Warning:|### (?:Page|Snapshot)$"
    r"|```).*",
    re.MULTILINE,
)
_TARGET = re.compile(rb"\]\([^()]*+\)")
_LINK = re.compile(
    r'\[(?:[^\[\]]++|\[[^\[\]]*+\]\(\))*+\]\(\)|- link "[^"\n]*+"(?:.*\n *- /url:.*)?'
)
_ARIA_SYNTAX = re.compile(r'^ *- /?[a-z]+(?=:|$| ["\[])|\[[a-z]+(?:=\w+)?\]|"(?=:|$| \[)', re.M)
_TEXT_KEYS = re.compile(r"text|label|content|markdown|html|name|message|error|body|value|detail")


class Outline(msgspec.Struct, kw_only=True):
    title: str
    headings: list[str]
    text: str  # the page's own, without its menus, links and overlays
    words: int  # in `text`
    all_text: str
    links: int
    fields: int = 0  # that a visitor fills in, apart from searches and captchas
    markup: bytes = b""  # empty unless it is HTML


def outline_of(utf8: bytes) -> Outline:
    return _of_html(utf8) if is_html(utf8) else _of_text(_json_as_text(utf8) or utf8)


def _of_html(html: bytes) -> Outline:
    tree = Tree(html)
    body = tree.body
    all_text = runs_of(body)[:_MAX_TEXT_CHARS]
    links = len(body.css("a[href]"))
    _remove(tree, _FURNITURE)
    names = [field.attrs.get("name") or field.id or "" for field in body.css(_FIELDS)]
    headings, text = _headings(tree), _unlinked_text(tree)
    # An overlay is the page only when nothing lies under it.
    _remove(tree, _OVERLAYS)
    if count_words(runs_of(body)[:_MAX_TEXT_CHARS]) >= _MIN_OWN_WORDS:
        headings, text = _headings(tree), _unlinked_text(tree)
    return Outline(
        title=tree.title,
        headings=headings,
        text=text,
        words=count_words(text),
        all_text=all_text,
        links=links,
        fields=sum(not _NOT_A_FIELD.search(name) for name in names),
        markup=html[:_MAX_MARKUP_BYTES],
    )


def _remove(tree: Tree, selector: str) -> None:
    for node in tree.body.css(selector):
        if node.tag != "body":
            node.decompose(recursive=False)


def _headings(tree: Tree) -> list[str]:
    nodes = [*tree.body.css("h1")[:_MAX_HEADINGS], *tree.body.css("h2, h3")[:_MAX_HEADINGS]]
    texts = (tidy_title(node.text(separator=" ")) for node in nodes)
    return list(filter(None, texts))[:_MAX_HEADINGS]


def _unlinked_text(tree: Tree) -> str:
    copy = tree.body.clone()
    copy.strip_tags(["a", "code"])
    return runs_of(copy)[:_MAX_TEXT_CHARS]


def _of_text(utf8: bytes) -> Outline:
    bare = _TARGET.sub(b"]()", utf8[:_MAX_MARKUP_BYTES])
    text = unescape(bare).decode(errors="replace")[:_MAX_TEXT_CHARS]
    title = _TITLE_LINE.search(text[:2000])
    text = _ENVELOPE_LINE.sub("", _FRONT_MATTER.sub("", text))
    headings = [tidy_title("".join(found)) for found in _HEADING_LINE.findall(text)]
    own, links = _LINK.subn("\n", text)
    own = _ARIA_SYNTAX.sub("", own)
    return Outline(
        title=tidy_title(title[1]).strip("\"'") if title else "",
        headings=headings[:_MAX_HEADINGS],
        text=own,
        words=count_words(own),
        all_text=text,
        links=links,
    )


def _json_as_text(utf8: bytes) -> bytes | None:
    try:
        value = orjson.loads(utf8[:_MAX_MARKUP_BYTES])
        return "\n".join(_json_lines(value, "text", "")).encode() + b"\n"
    except (orjson.JSONDecodeError, RecursionError):
        return None


def _json_lines(value: object, key: str, role: str) -> Iterator[str]:
    """The values that are text, as Markdown."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _json_lines(member, name.lower(), str(value.get("role")))
    elif isinstance(value, list):
        for member in value:
            yield from _json_lines(member, key, role)
    elif isinstance(value, str) and key == "title":
        yield f"Title: {value}"
    elif isinstance(value, str) and (_TEXT_KEYS.search(key) or " " in value):
        yield {"heading": f"# {value}", "link": f"[{value}]()"}.get(role, value)
