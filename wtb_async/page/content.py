"""How much of a page's main content, and how many of its links, an output holds.

A shingle is four words in a row within one run of text, so it never crosses a tag. Whatever a
format puts where the tags were, be it Markdown syntax, JSON keys or ARIA roles, cannot break one.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import urljoin

import msgspec

from wtb_async.page.links import link_keys, take_targets
from wtb_async.page.main_content import main_text
from wtb_async.page.markup import (
    MAX_READ_BYTES,
    Tree,
    is_html,
    runs_of,
    tidy_title,
    without_tags,
)
from wtb_async.page.words import BREAK, fold

_SHINGLE_WORDS = 4
_MIN_WORDS = 10
_MAX_SHINGLES = 400
_MAX_LOOSE_WORDS = 200
_MAX_SAMPLE_BYTES = 160
_MAX_LINKS = 1000
_EXCERPT_BYTES = 1000
_OPENING_CHARS = 4000  # enough for an excerpt, even when indented
_CHUNK_BYTES = 1_000_000


class Page(msgspec.Struct):
    """A page as it was read."""

    title: str
    heading: str
    opening: bytes  # of all its text
    main: bytes  # runs of text
    targets: list[bytes]
    url: str = ""
    base: str = ""
    tree: Tree | None = None  # None unless it is HTML


class Rendering(msgspec.Struct):
    """A tool's output as it was read."""

    text: bytes
    targets: list[bytes]


class Sample(msgspec.Struct):
    """The main content that an output is held against. Long pages are sampled evenly."""

    words: int = 0
    shingles: bytes = b""
    loose_words: bytes = b""  # from cells, labels and other runs too short for a shingle
    loose_share: float = 0


class Links(msgspec.Struct):
    keys: list[int]
    url: str
    base_url: str


def content_kept(html: str | bytes, output: str | bytes) -> float | None:
    """The share of a page's main content that is in a tool's output, from 0 to 1.

    None when the page has no main content to speak of. Bytes are read as UTF-8.
    """
    page, text = (
        each.encode(errors="replace") if isinstance(each, str) else each for each in (html, output)
    )
    return share_of_content(take_content(read_page(page)), read_output(text))


def read_page(utf8: bytes, url: str = "") -> Page:
    if not is_html(utf8):
        text, targets = take_targets(utf8[:MAX_READ_BYTES])
        return Page("", "", b"", text.replace(b"\n", BREAK), targets, url)
    tree = Tree(utf8)
    targets = [(link.attrs.get("href") or "").encode() for link in tree.document.tags("a")]
    first = tree.body.css_first("h1")
    heading = tidy_title(first.text(separator=" ")) if first else ""
    all_text = runs_of(tree.body)
    opening, main = (
        all_text[:_OPENING_CHARS].encode(),
        main_text(tree.body.clone(), all_text).encode(),
    )
    if b"href" in main or b"url" in main:
        main = take_targets(main)[0]  # in code samples, as they are taken from the output
    return Page(tree.title, heading, opening, main, targets, url, tree.base, tree)


def read_output(output: bytes) -> Rendering:
    text, targets = take_targets(output)
    return Rendering(without_tags(text) if is_html(output) else text, targets)


def take_content(page: Page) -> Sample:
    words, loose, total = _runs(fold(page.main))
    # Each of these slices holds one place of every sampled shingle.
    stride = _SHINGLE_WORDS * (len(words) // (_SHINGLE_WORDS * _MAX_SHINGLES) + 1)
    shingles = zip(*(words[place::stride] for place in range(_SHINGLE_WORDS)), strict=True)
    return Sample(
        words=total,
        shingles=_joined(map(b" ".join, shingles)),
        loose_words=_joined(loose[:: len(loose) // _MAX_LOOSE_WORDS + 1]),
        loose_share=len(loose) / (len(loose) + len(words) or 1),
    )


def take_links(page: Page) -> Links:
    base_url = page.url
    with suppress(ValueError):
        base_url = urljoin(page.url, page.base[:2000]) if page.base else page.url
    keys = sorted(link_keys(page.targets, page.url, base_url))
    return Links(keys[:_MAX_LINKS], page.url, base_url)


def excerpt_of(page: Page) -> str:
    """The title and the openings, which a tool may print alone."""
    openings = (
        b" ".join(text[:_OPENING_CHARS].split())[:_EXCERPT_BYTES]
        for text in (page.opening, page.main)
    )
    return f"{page.title} {b' '.join(openings).decode(errors='ignore')}"


def share_of_content(reference: Sample, output: Rendering) -> float | None:
    shingles = list(zip(*[iter(reference.shingles.split())] * _SHINGLE_WORDS, strict=True))
    loose = reference.loose_words.split()
    if reference.words < _MIN_WORDS or not (shingles or loose):
        return None
    lost_shingles, lost_words = set(shingles), set(loose)
    for words in _chunks_of_words(output.text):
        lost_shingles.difference_update(zip(words, words[1:], words[2:], words[3:], strict=False))
        lost_words.difference_update(words)
    loose_share = reference.loose_share if shingles and loose else float(bool(loose))
    lost = (1 - loose_share) * sum(map(lost_shingles.__contains__, shingles)) / (len(shingles) or 1)
    lost += loose_share * len(lost_words) / (len(loose) or 1)
    return round(max(0.0, 1 - lost), 3)


def share_of_links(links: Links, output: Rendering) -> float | None:
    if not links.keys:
        return None
    found = link_keys(output.targets, links.url, links.base_url).intersection(links.keys)
    return round(len(found) / len(links.keys), 3)


def _runs(folded: bytes) -> tuple[list[bytes], list[bytes], int]:
    """The words of whole shingles, the distinct words of shorter runs, and the count of all."""
    words: list[bytes] = []
    loose: list[bytes] = []
    total = 0
    for run in map(bytes.split, folded.split(BREAK)):
        count = len(run)
        total += count
        if count < _SHINGLE_WORDS:
            loose += run
        else:
            words += run[: count - count % _SHINGLE_WORDS]
    return words, list(dict.fromkeys(loose)), total


def _joined(samples: Iterable[bytes]) -> bytes:
    return b" ".join([sample for sample in samples if len(sample) <= _MAX_SAMPLE_BYTES])


def _chunks_of_words(text: bytes) -> Iterator[list[bytes]]:
    """Overlapping, so that a huge output is never one list of words."""
    for start in range(0, len(text), _CHUNK_BYTES):
        yield fold(text[start : start + _CHUNK_BYTES + 2000]).split()
