"""Which text of a page is its main content: what is left without the site's furniture."""

from functools import lru_cache

from selectolax.lexbor import LexborNode

from wtb_async.page.markup import runs_of

_FURNITURE_TAGS = ["nav", "footer", "aside", "dialog", "button", "label"]
_FURNITURE_CLASSES = frozenset(
    b"nav navbar navigation menu megamenu submenu footer sidebar breadcrumb breadcrumbs toc cookie "
    b"cookies consent modal popup drawer dropdown tooltip related recommended recommendations "
    b"popular recent similar upsell share social tags pagination newsletter subscribe signup "
    b"login search form filter filters facet facets cart minicart comment comments author bio "
    b"signature cta promo disclaimer advert advertisement ad ads".split()
)
_ONLY_LETTERS = bytes(byte if bytes([byte]).islower() else 32 for byte in range(256))
# The largest such element stands for the page when it holds this share of the text.
_CONTAINERS = (("main", 0.2), ("article", 0.5))
_MAX_CONTAINERS = 20
_MAX_CLASS_CHARS = 200
_MAX_WRAPPERS = 20


def main_text(root: LexborNode, all_text: str) -> str:
    """Runs of text. `root` is taken apart on the way."""
    text, size = None, _size(all_text)
    root.strip_tags(_FURNITURE_TAGS)
    for tag, share in _CONTAINERS:
        nodes = root.css(tag)[:_MAX_CONTAINERS]
        texts = [runs_of(node) for node in nodes]
        if nodes:
            largest = max(texts, key=len)
            if (inner_size := _size(largest)) > share * size:
                root, text, size = nodes[texts.index(largest)], largest, inner_size
    text = text or runs_of(root)
    if not _remove_furniture(root, len(text)):
        return text
    pruned = runs_of(root)
    # On some pages, such as threads of comments, what looks like furniture is all there is.
    return pruned if len(pruned) >= len(text) / 5 else text


def _size(text: str) -> int:
    """Without most of the indentation."""
    return len(text) - 2 * text.count("  ")


def _remove_furniture(root: LexborNode, chars: int) -> bool:
    named = [node for node in root.css("div[class]") if _is_furniture(node.attrs["class"])]
    wrappers = 0
    for node in named:
        # A wrapper of the whole page may be named for what it has, as in "with-sidebar".
        if len(runs_of(node)) < chars / 2:
            node.decompose(recursive=False)
        elif (wrappers := wrappers + 1) > _MAX_WRAPPERS:
            break
    return len(named) > wrappers


@lru_cache(maxsize=512)
def _is_furniture(classes: str | None) -> bool:
    names = (classes or "")[:_MAX_CLASS_CHARS].lower().encode().translate(_ONLY_LETTERS).split()
    return not _FURNITURE_CLASSES.isdisjoint(names)
