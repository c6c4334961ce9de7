"""How much of a page's main content, and how many of its links, an output holds."""

from itertools import chain, islice

import msgspec

from wtb_async.inspection.links import link_keys, take_targets
from wtb_async.inspection.main_content import main_text
from wtb_async.inspection.markup import MAX_READ_BYTES, Tree, is_html, without_tags
from wtb_async.inspection.words import BREAK, fold

_SHINGLE_WORDS = 4
_MIN_WORDS = 10
_MAX_SHINGLES = 400
_MAX_LOOSE_WORDS = 200
_MAX_LINKS = 2000
_MAX_SHINGLE_BYTES = 200
_EXCERPT_CHARS = 1000
_CHUNK_BYTES = 1_000_000


class Page(msgspec.Struct):
    """A page as it was read."""

    title: str
    main: bytes  # runs of text
    targets: list[bytes]
    base: str = ""


class Reference(msgspec.Struct, array_like=True):
    """What an output is held against."""

    words: int = 0
    shingles: bytes = b""  # evenly spaced through the main content
    loose_words: bytes = b""  # from cells, labels and other runs too short for a shingle
    loose_share: float = 0
    links: list[int] = []
    base_url: str = ""
    excerpt: str = ""  # the title and the opening


def content_kept(html: str | bytes, output: str | bytes) -> float | None:
    """The share of a page's main content that is in a tool's output, from 0 to 1.

    None when the page has no main content to speak of. Bytes are read as UTF-8.
    """
    page, text = (
        each.encode(errors="replace") if isinstance(each, str) else each for each in (html, output)
    )
    return share_of_content(make_reference(read_page(page), ""), read_output(text)[0])


def read_page(utf8: bytes) -> Page:
    if not is_html(utf8):
        text, targets = take_targets(utf8[:MAX_READ_BYTES])
        return Page("", text.replace(b"\n", BREAK), targets)
    tree = Tree(utf8)
    targets = [(link.attrs.get("href") or "").encode() for link in tree.document.tags("a")]
    bases = [base.attrs.get("href") or "" for base in tree.document.tags("base")]
    return Page(tree.title, main_text(tree).encode(), targets, bases[0] if bases else "")


def read_output(output: bytes) -> tuple[bytes, list[bytes]]:
    """Its text and its link targets."""
    text, targets = take_targets(output)
    return without_tags(text) if is_html(output) else text, targets


def make_reference(page: Page, url: str) -> Reference:
    runs = list(filter(None, map(bytes.split, fold(page.main).split(BREAK))))
    long = [run for run in runs if len(run) >= _SHINGLE_WORDS]
    short = chain.from_iterable([run for run in runs if len(run) < _SHINGLE_WORDS])
    shingles = [*chain.from_iterable([zip(*[iter(run)] * _SHINGLE_WORDS) for run in long])]
    loose = [*dict.fromkeys(short)]
    loose_share = len(loose) / (len(loose) + _SHINGLE_WORDS * len(shingles)) if loose else 0
    return Reference(
        words=sum(map(len, runs)),
        shingles=b" ".join(map(b" ".join, shingles[:: len(shingles) // _MAX_SHINGLES + 1])),
        loose_words=b" ".join(loose[:: len(loose) // _MAX_LOOSE_WORDS + 1]),
        loose_share=loose_share,
        links=sorted(link_keys(page.targets, url))[:_MAX_LINKS],
        base_url=url,
        excerpt=f"{page.title}\n{page.main[:_EXCERPT_CHARS].decode(errors='ignore')}",
    )


def share_of_content(reference: Reference, text: bytes) -> float | None:
    if reference.words < _MIN_WORDS:
        return None
    shingles = list(zip(*[iter(reference.shingles.split())] * _SHINGLE_WORDS))
    loose = reference.loose_words.split()
    words = fold(text).split()
    found = set(shingles).intersection(zip(*(islice(words, n, None) for n in range(4))))
    share = reference.loose_share
    a = sum(map(found.__contains__, shingles)) / (len(shingles) or 1)
    b = len(set(loose).intersection(words)) / (len(loose) or 1)
    return round(a * (1 - share) + b * share, 3)


def share_of_links(reference: Reference, targets: list[bytes]) -> float | None:
    if not reference.links:
        return None
    found = link_keys(targets, reference.base_url).intersection(reference.links)
    return round(len(found) / len(reference.links), 3)
