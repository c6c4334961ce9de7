"""What an element's inline style does to its text, and whether a visitor can open what is hidden.

Style sheets are not read.
"""

import re
from functools import lru_cache

# Ways to be hidden. A descendant can undo the first two.
INVISIBLE, TINY, GONE = 1, 2, 4
VISIBLE, DISPLAYED, STRUCK, UNNUMBERED = 8, 16, 32, 64

_TELLING = re.compile(
    rb"display|visibility|opacity|size|none|through|overflow|clip|:\s*-\d{3}|tran"
)
_COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)", re.DOTALL)
_ZERO = re.compile(rb"(?:0+\.?0*|\.0+)[a-z%]*")
_FAR_AWAY = re.compile(rb"-(?:999|\d{4,})[.\da-z]*")
# A script fades such an element in as the visitor scrolls to it.
_ANIMATED = (b"transform", b"transition", b"animation", b"will-change", b"filter")
_EFFECTS = {b"hidden": INVISIBLE, b"collapse": INVISIBLE, b"visible": VISIBLE}

_PANEL = re.compile(
    rb"(?<![a-z])(?:tab(?:s|panel|content)?|panel?|accordion|collaps\w*|expand\w*|toggle|faq|answer"
    rb"|(?:read)?more|spoiler|slide|drawer|dropdown|(?:sub)?menu|modal|dialog|popup|tooltip"
    rb"|region|listbox)(?![a-z])"
)
_PANELS = re.compile(rb"accordion|collaps|expander|toggle|tabs|tab-?pane[ls]|products?-tab|slider")
_BOUND = re.compile(rb"\s(?:aria-labelledby|x-show|x-cloak|v-show|data-state|popover)[\s=>]")
_ANIMATOR = re.compile(rb"\sdata-(?:w-id|aos|framer|anim|sal|scroll)|anim|fade|wow|reveal")
_CAMEL = re.compile(rb"(?<=[a-z])(?=[A-Z])")
# A closed toggle, with nothing but end tags between it and the element.
_TOGGLE = re.compile(
    rb"""aria-expanded=["']?false(?:(?!</(?:button|a|div)>).)*+(?:</\w+>\s*+){1,3}<\Z""", re.DOTALL
)
_TOGGLE_BYTES = 1000
_SEARCHES = 30  # for single ids, after which it is cheaper to list them all
_MENTION = re.compile(rb"""(?<![\s](?:id|ID)=)["']#?([\w:.-]++)(?=\\?["'])""")


@lru_cache(maxsize=2048)
def effects_of(style: bytes) -> int:
    style = style.lower()
    if not _TELLING.search(style):
        return 0
    said = _declarations(style)
    get = said.get
    effects = _EFFECTS.get(get(b"visibility", b""), 0)
    effects |= GONE if _is_gone(said) else DISPLAYED if b"display" in said else 0
    if _ZERO.fullmatch(get(b"font-size", b"")) or get(b"color") == b"transparent":
        effects |= 0 if b"background" in style else TINY
    if b"line-through" in get(b"text-decoration", b"") + get(b"text-decoration-line", b""):
        effects |= STRUCK
    if b"none" in get(b"list-style", b"") + get(b"list-style-type", b""):
        effects |= UNNUMBERED
    return effects


def _declarations(style: bytes) -> dict[bytes, bytes]:
    """The last of each name, or its last important one."""
    plain: dict[bytes, bytes] = {}
    important: dict[bytes, bytes] = {}
    for declaration in _COMMENT.sub(b"", style).split(b";"):
        name, _, value = declaration.partition(b":")
        value, is_important, _ = value.partition(b"!")
        if value.strip():
            (important if is_important else plain)[name.strip()] = value.strip()
    return plain | important


def _is_gone(said: dict[bytes, bytes]) -> bool:
    def any_is(pattern: re.Pattern[bytes], *names: bytes) -> bool:
        return any(name in said and pattern.fullmatch(said[name]) for name in names)

    if said.get(b"display") == b"none" or said.get(b"content-visibility") == b"hidden":
        return True
    if any(name.startswith(_ANIMATED) for name in said):
        return False
    is_clipped = said.get(b"overflow") in (b"hidden", b"clip") and b"padding-bottom" not in said
    is_placed = said.get(b"position") in (b"absolute", b"fixed")
    return (
        any_is(_ZERO, b"opacity")
        or (is_clipped and any_is(_ZERO, b"height", b"max-height", b"width", b"max-width"))
        or (is_placed and any_is(_FAR_AWAY, b"left", b"top", b"right"))
        or (is_placed and said.get(b"clip", b"").startswith((b"rect(0", b"rect(1px")))
        or any_is(_FAR_AWAY, b"text-indent")
    )


class Openers:
    """Tells a tab, an answer or a streamed part from text that no visitor is meant to see."""

    def __init__(self, html: bytes) -> None:
        self._html, self._searches = html, 0
        self._mentioned: set[bytes] | None = None

    def can_open(
        self, start: int, end: int, identifier: bytes, names: bytes, parent_names: bytes
    ) -> bool:
        """Of the element whose start tag lies there. `names` are its classes, id and role."""
        tag = self._html[start:end]
        return bool(
            _PANEL.search(_CAMEL.sub(b" ", names).lower())
            or _BOUND.search(tag)
            or (b"none" not in tag.lower() and b"style" in tag and _ANIMATOR.search(tag))
            or (names.strip() and _PANELS.search(parent_names.lower()))
            or _TOGGLE.search(self._html, max(start - _TOGGLE_BYTES, 0), start)
            or (identifier and self._is_mentioned(identifier))
        )

    def _is_mentioned(self, identifier: bytes) -> bool:
        """By a script, a link or a control."""
        self._searches += 1
        if self._searches <= _SEARCHES:
            at = -1
            while (at := self._html.find(identifier, at + 1)) > 1:
                found = _MENTION.match(self._html, at - 1 - (self._html[at - 1] == ord("#")))
                if found and found[1] == identifier:
                    return True
            return False
        if self._mentioned is None:
            self._mentioned = set(_MENTION.findall(self._html))
        return identifier in self._mentioned
