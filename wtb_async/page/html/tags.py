"""What the page reader needs to know of each HTML element."""

INLINE = 1  # does not end a block of text
FORMATTING = 2  # is often left unclosed, and tells nothing of the page's layout
VOID = 4
RAW = 8  # holds text that is not markup, and that nobody reads as part of the page
UNSEEN = 16
SCOPE = 32  # an end tag inside it closes nothing outside it
HEADING = 64
CELL = 128
FIELD = 256
BOLD = 512
LIST = 1024
TERM = 2048
NOTABLE = 4096  # it can be operated, names what can, or holds data
ENDS_P = 8192
SIGN = 16384  # it says something that is not in its words

_FORMATTING = "b big em font i nobr s small strike strong sub sup tt u wbr"
_MEMBERS = {
    INLINE: f"{_FORMATTING} a abbr acronym annotation bdi bdo br cite code data del dfn img input "
    "ins kbd label link mark math meta mi mn mo mrow msub msup picture q rb rp rt ruby samp script "
    "mjx-container semantics slot source span style svg time var",
    FORMATTING: _FORMATTING,
    VOID: "area base br col embed frame hr img input link meta param source track wbr",
    RAW: "iframe noembed noframes script style textarea title",
    UNSEEN: "annotation audio canvas datalist rp rt select svg template video",
    SCOPE: "table td template th",
    HEADING: "h1 h2 h3 h4 h5 h6",
    CELL: "td th",
    FIELD: "input select textarea",
    BOLD: "b strong",
    LIST: "dl menu ol ul",
    TERM: "dd dt",
    NOTABLE: "a area button img input label meta option select summary svg textarea",
    SIGN: "code del kbd s samp strike sub sup tt",
    ENDS_P: "address article aside blockquote center dd details div dt fieldset figure footer form "
    "header hr li main nav p pre section table",
}
# Each has a bit in `Box.within`, in this order. The last two are no tags, but any hidden element
# and any link within the page.
LANDMARKS = [
    "a",
    "pre",
    "main",
    "article",
    "nav",
    "header",
    "footer",
    "aside",
    "form",
    "li",
    "table",
    "blockquote",
    "figure",
    "button",
    "h1",
    "h2",
    "h3",
    "p",
    "noscript",
    "label",
    "section",
    "time",
    "dl",
    "figcaption",
    "hidden",
    "anchor",
]
# The usual first classes of a listing's line numbers, and of text that only a screen reader gives.
LINE_NUMBERS = ("linenos", "lineno", "linenumber", "line-number", "ln")
SPOKEN_ONLY = ("sr-only", "screen-reader-text", "visually-hidden", "visuallyhidden", "a-offscreen")
_OTHERS = "body caption head html optgroup tbody tfoot thead tr"


def known_tags() -> dict[str, int]:
    """Each name with its kinds."""
    kinds = dict.fromkeys([*LANDMARKS, *_OTHERS.split()], 0)
    for kind, names in _MEMBERS.items():
        for name in names.split():
            kinds[name] = kinds.get(name, 0) | kind
    return kinds


def landmark(name: str) -> int:
    return 1 << LANDMARKS.index(name) if name in LANDMARKS else 0
