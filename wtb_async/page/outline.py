"""What the rules need to know of a short page or output, whatever its format."""

import re
from collections.abc import Iterator

import msgspec
import orjson

from wtb_async.page.markup import Tree, is_html, runs_of, tidy_title
from wtb_async.page.words import count_words, unescape

_MAX_TEXT_CHARS = 40_000
_MAX_MARKUP_BYTES = 1_000_000
_END_BYTES = 30_000
_MAX_HEADINGS = 3
_MIN_OWN_WORDS = 4
_SCRAP_WORDS = 8
_WALL_WORDS = 150
_CHARS_PER_WORD = 6

_FURNITURE = (
    "nav, footer, aside, body > header, [role=navigation], [role=contentinfo], [role=banner], "
    "div[class*=footer i], div[id*=footer i], ul[class*=menu i], ul[class*=nav i]"
)
_OVERLAYS = (
    "dialog, [role=dialog], [role=alertdialog], [class*=cookie i], [id*=cookie i], "
    "[class*=consent i], [id*=consent i], [class*=modal i], [id^=onetrust], [class*=gdpr i], "
    "[class*=qc-cmp], [class*=form-fail], [style*='display:none'], [style*='display: none'], "
    "[hidden]:not([id^='S:'])"  # React streams a page's content into hidden elements with such ids
)
_FIELDS = (
    "input:not([type]), input[type=text], input[type=email], input[type=password], input[type=tel]"
)
_TEXT_AREA = re.compile(rb"<textarea(?![^<>]{0,300}?captcha)")
_NOT_A_FIELD = re.compile(r"captcha|search|answer|^[qs]$|code|keyword", re.IGNORECASE)

_TITLE_LINE = re.compile(r"^(?:- page )?title: *(.*)", re.IGNORECASE | re.MULTILINE)
_HEADING_LINE = re.compile(r'^(?:#{1,3} +(.*)| *- heading "(.*)"|(.+)\n===+$)', re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---(?:\n|\Z)", re.DOTALL)
_CUT_FRONT_MATTER = re.compile(r"---\n[\w:.-]+: ")
_ADDRESS = re.compile(r"https?://\S+")
_ENVELOPE_LINE = re.compile(
    r"^(?:(?:- Page )?Title:|- Page URL:|URL Source:|Markdown Content:|Warning: Target"
    r"|### (?:Page|Snapshot)$|```(?:yaml)?$).*",
    re.MULTILINE,
)
_TARGET = re.compile(rb"\]\([^()]*+\)")
_LINK = re.compile(
    r'\[(?:[^\[\]]++|\[[^\[\]]*+\]\(\))*+\]\(\)|- link "[^"\n]*+"(?:.*\n *- /url:.*)?'
)
_ARIA_SYNTAX = re.compile(r'^ *- /?[a-z]+(?=:|$| ["\[])|\[[a-z]+(?:=\w+)?\]|"(?=:|$| \[)', re.M)
_FORMAT_KEY = re.compile(r"id|role|type|lang|url|href|level|actions|meta|\w*version")


class Outline(msgspec.Struct, kw_only=True):
    title: str
    headings: list[str]
    text: str  # the page's own, without its menus, links and overlays
    words: int  # in `text`
    all_text: str
    links: int
    own_links: int  # outside its menus
    shows_code: bool
    fields: int = 0  # that a visitor fills in, apart from searches and captchas
    markup: bytes = b""  # the two ends of its source; empty unless it is HTML


def outline_of(utf8: bytes, tree: Tree | None = None) -> Outline:
    """`tree` is the page's own, if it has been parsed. It is taken apart on the way."""
    if is_html(utf8):
        return _of_html(utf8, tree or Tree(utf8))
    return _of_text(_json_as_text(utf8) or utf8)


def _of_html(html: bytes, tree: Tree) -> Outline:
    body = tree.body
    all_text = runs_of(body)[:_MAX_TEXT_CHARS]
    links = len(body.css("a[href]"))
    _remove(tree, _FURNITURE)
    names = [field.attrs.get("name") or field.id or "" for field in body.css(_FIELDS)]
    headings, text = _headings(tree), _unlinked_text(tree)
    # An overlay is the page only when nothing lies under it, or scraps under a long one.
    _remove(tree, _OVERLAYS)
    body.strip_tags(["button"])
    under = _count(runs_of(body))
    if under >= _MIN_OWN_WORDS and (under > _SCRAP_WORDS or _count(text) < _WALL_WORDS):
        headings, text = _headings(tree), _unlinked_text(tree)
    return Outline(
        title=tree.title,
        headings=headings,
        text=text[:_MAX_TEXT_CHARS],
        words=_count(text),
        all_text=all_text,
        links=links,
        own_links=len(body.css("a[href]")),
        shows_code=b"</code>" in html,
        fields=sum(not _NOT_A_FIELD.search(name) for name in names) + len(_TEXT_AREA.findall(html)),
        markup=html[:_END_BYTES] + html[_END_BYTES:][-_END_BYTES:],
    )


def _count(text: str) -> int:
    """Past the part that the rules read, an estimate."""
    unread = len(text[_MAX_TEXT_CHARS:].strip())
    return count_words(text[:_MAX_TEXT_CHARS]) + unread // _CHARS_PER_WORD


def _remove(tree: Tree, selector: str) -> None:
    wrappers = {tree.body.mem_id}
    inner = tree.body.css_first("main, article") or tree.body.css_first("div h1")
    while inner is not None:
        wrappers.add(inner.mem_id)
        inner = inner.parent
    for node in tree.body.css(selector):
        # A wrapper of the whole page may have a class such as "has-footer".
        if node.mem_id not in wrappers:
            node.decompose(recursive=False)


def _headings(tree: Tree) -> list[str]:
    nodes = [*tree.body.css("h1")[:_MAX_HEADINGS], *tree.body.css("h2, h3")[:_MAX_HEADINGS]]
    texts = (tidy_title(node.text(separator=" ")) for node in nodes)
    return list(filter(None, texts))[:_MAX_HEADINGS]


def _unlinked_text(tree: Tree) -> str:
    copy = tree.body.clone()
    copy.strip_tags(["a", "code"])
    return runs_of(copy)


def _of_text(utf8: bytes) -> Outline:
    bare = _TARGET.sub(b"]()", utf8[:_MAX_MARKUP_BYTES])
    text = unescape(bare).decode(errors="replace")[:_MAX_TEXT_CHARS]
    title = _TITLE_LINE.search(text)
    text = _ENVELOPE_LINE.sub("", _FRONT_MATTER.sub("", text))
    headings = [tidy_title("".join(found)) for found in _HEADING_LINE.findall(text)]
    text = _ADDRESS.sub("address", text)
    own, links = _LINK.subn("\n", "" if _CUT_FRONT_MATTER.match(text) else text)
    own = _ARIA_SYNTAX.sub("", own)
    return Outline(
        title=tidy_title(title[1]).strip("\"'") if title else "",
        headings=headings[:_MAX_HEADINGS],
        text=own,
        words=count_words(own),
        all_text=text,
        links=links,
        own_links=links,
        shows_code="`" in text,
    )


def _json_as_text(utf8: bytes) -> bytes | None:
    try:
        value = orjson.loads(utf8[:_MAX_MARKUP_BYTES])
        if isinstance(value, dict | list):
            return "\n".join(_json_lines(value, "", "")).encode() + b"\n"
    except (orjson.JSONDecodeError, RecursionError):
        pass
    return None


def _json_lines(value: object, key: str, role: str) -> Iterator[str]:
    """The values that are not the format's own, as Markdown."""
    if isinstance(value, dict):
        for name, member in value.items():
            if len(value) == 1 or not _FORMAT_KEY.fullmatch(name.lower()):
                yield from _json_lines(member, name.lower(), str(value.get("role")))
    elif isinstance(value, list):
        for member in value:
            yield from _json_lines(member, key, role)
    elif value and key == "title":
        yield f"Title: {value}"
    elif value and value is not True:
        yield {"heading": f"# {value}", "link": f"[{value}]()"}.get(role, str(value))
