"""What an element's inline style does to its text, and whether a visitor can open what is hidden.

Style sheets are not read.
"""

import re
from functools import cached_property, lru_cache

# Ways to be hidden. A descendant can undo the first two.
INVISIBLE, TINY, GONE = 1, 2, 4
VISIBLE, DISPLAYED, STRUCK, UNNUMBERED = 8, 16, 32, 64

_TELLING = re.compile(
    rb"display|visibility|opacity|size|none|through|overflow|clip|:\s*-\d{3}|tran|color"
)
_COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)", re.DOTALL)
_ZERO = re.compile(rb"(?:0++\.?0*+|\.0++)[a-z%]*")
_FAR_AWAY = re.compile(rb"-(?:999|\d{4})[.\da-z]*")
_FAR_MARGIN = re.compile(rb"-(?:999|[5-9]\d{3}|\d{5})[.\da-z]*")  # a slide may be moved by less
_SPECK = re.compile(_ZERO.pattern + rb"|(?:1|0?\.\d+)p[xt]")
_CLIPPING = re.compile(rb"hidden|clip")
_SHRUNK = re.compile(rb"scale[xy]?\(0(?:, ?0)?\)")
_CLEAR = re.compile(rb"transparent|(?:rgb|hsl)a?\((?:(?:[^,]*,){3}|[^/]*/) *[0.]++%? *\)|#\w{6}00")
_COLOURS = {b"white": b"#ffffff", b"black": b"#000000"}
_RGB = re.compile(rb"rgba?\((\d{1,3}), ?(\d{1,3}), ?(\d{1,3})(?:, ?1)?\)")
_UNKNOWN_COLOURS = (b"", b"inherit", b"initial", b"unset", b"revert", b"none")
# A script fades such an element in as the visitor scrolls to it.
_ANIMATED = (b"transform", b"transition", b"animation", b"will-change")
_EFFECTS = {b"hidden": INVISIBLE, b"collapse": INVISIBLE, b"visible": VISIBLE}

_PANEL = re.compile(
    rb"(?<![a-z])(?:tab(?:s|panel|content)?|panel?|accordion|collaps\w*|expand\w*|toggle|faq|answer"
    rb"|(?:read)?more|spoiler|slide|drawer|dropdown|(?:sub)?menu|modal|dialog|popup|tooltip"
    rb"|region|listbox)(?![a-z])"
)
_PANELS = re.compile(rb"accordion|collaps|expander|toggle|tabs|tab-?pane[ls]|products?-tab|slider")
_QUESTIONS = re.compile(rb"accordion|collapsible|faq|spoiler")
_AFTER_TITLE = re.compile(
    rb"(?:</(?:h\d|dt|a|button|label|span|b|strong)>(?:\s*+</div>)?|[^>\s]\s*+</div>)\s*+<\Z"
)
_AFTER_QUESTION = re.compile(
    rb"\?(?:\s*+<[^<>]*+>){0,8}?\s*+</(h\d|dt|button)>(?:\s*+</\w+>){0,2}\s*+<\Z"
)
_FOLDED = re.compile(rb"display: *none|height: *0|\shidden", re.IGNORECASE)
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
    colour = _colour(get(b"color", b""))
    if _SPECK.fullmatch(get(b"font-size", b"")) or _CLEAR.fullmatch(colour):
        # The background may be drawn in the letters' shape, or stand for them.
        effects |= 0 if re.search(rb"background-(?:clip|image)|url\(|gradient", style) else TINY
    elif colour not in _UNKNOWN_COLOURS and b"background-image" not in said:
        behind = get(b"background") or get(b"background-color", b"")
        effects |= TINY if colour == _colour(behind) else 0
    if b"line-through" in get(b"text-decoration", b"") + get(b"text-decoration-line", b""):
        effects |= STRUCK
    if b"none" in get(b"list-style", b"") + get(b"list-style-type", b""):
        effects |= UNNUMBERED
    return effects


def _colour(written: bytes) -> bytes:
    """As `#rrggbb`, if it is in one of the usual forms."""
    if parts := _RGB.fullmatch(written):
        return b"#%02x%02x%02x" % tuple(map(int, parts.groups()))
    if written.startswith(b"#") and len(written) <= 5:
        return re.sub(rb"\w", rb"\g<0>\g<0>", written)
    return _COLOURS.get(written, written)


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
    moving = [name for name in said if name.startswith(_ANIMATED)]
    if moving or b"blur" in said.get(b"filter", b""):
        return moving == [b"transform"] and any_is(_SHRUNK, *moving) and b"opacity" not in said
    is_clipped = any_is(_CLIPPING, b"overflow", b"overflow-x", b"overflow-y")
    is_clipped = is_clipped and said.keys().isdisjoint((b"padding-bottom", b"min-height"))
    is_placed = said.get(b"position") in (b"absolute", b"fixed")
    return (
        any_is(_ZERO, b"opacity")
        or (is_clipped and any_is(_SPECK, b"height", b"max-height", b"width", b"max-width"))
        or (is_placed and any_is(_FAR_AWAY, b"left", b"top", b"right"))
        or (is_placed and said.get(b"clip", b"").startswith((b"rect(0", b"rect(1px")))
        or any_is(_FAR_AWAY, b"text-indent")
        or (any_is(_FAR_MARGIN, b"margin-left", b"margin-top") and b"padding-left" not in said)
    )


class Openers:
    """Tells a tab, an answer or a streamed part from text that no visitor is meant to see."""

    def __init__(self, html: bytes) -> None:
        self._html, self._searches = html, 0
        self._mentioned: set[bytes] | None = None

    def can_open(
        self, start: int, end: int, identifier: bytes, names: bytes, outer_names: list[bytes]
    ) -> bool:
        """Of the element whose start tag lies there. `names` are its classes, id and role, and
        `outer_names` those of its parent and grandparent.
        """
        tag, before = self._html[start:end], max(start - _TOGGLE_BYTES, 0)
        return bool(
            _PANEL.search(_CAMEL.sub(b" ", names).lower())
            or _BOUND.search(tag)
            or (b"none" not in tag.lower() and b"style" in tag and _ANIMATOR.search(tag))
            or (names.strip() and _PANELS.search(outer_names[0].lower()))
            or (
                _QUESTIONS.search(b" ".join(outer_names).lower())
                and _FOLDED.search(tag)
                and _AFTER_TITLE.search(self._html, before, start)
            )
            or _TOGGLE.search(self._html, before, start)
            or (_FOLDED.search(tag) and self._follows_question(before, start))
            or (identifier and self._is_mentioned(identifier))
        )

    def _follows_question(self, before: int, start: int) -> bool:
        """Any article may have one for a heading, so there the page must declare itself an FAQ."""
        asked = _AFTER_QUESTION.search(self._html, before, start)
        return bool(asked and (asked[1] == b"button" or self._is_faq))

    @cached_property
    def _is_faq(self) -> bool:
        return b"FAQPage" in self._html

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
