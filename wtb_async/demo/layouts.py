"""Whole pages of a chosen kind and size."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from wtb_async.demo.markup import Parts
from wtb_async.demo.prose import ENGLISH, NAMES, Language

# A kind of fragment, and its share of the page's bytes.
Share = tuple[Callable[[Parts], str], float]


class Layout(NamedTuple):
    content: Share
    head: tuple[Share, ...]
    header: tuple[Share, ...]
    tail: tuple[Share, ...]


MARKETING = Layout(
    (Parts.feature, 0.08),
    head=((Parts.style, 0.30),),
    header=((Parts.menu, 0.07),),
    tail=((Parts.hydration, 0.40), (Parts.script, 0.15)),
)
ARTICLE = Layout(
    (Parts.story, 0.07),
    head=((Parts.style, 0.18), (Parts.script, 0.20)),
    header=((Parts.menu, 0.20),),
    tail=((Parts.advert, 0.25), (Parts.hydration, 0.10)),
)
DOCS = Layout(
    (Parts.reference, 0.45),
    head=((Parts.style, 0.10),),
    header=((Parts.menu, 0.30),),
    tail=((Parts.script, 0.15),),
)
FORUM = Layout(
    (Parts.post, 0.50),
    head=((Parts.style, 0.15),),
    header=((Parts.menu, 0.10),),
    tail=((Parts.advert, 0.10), (Parts.script, 0.15)),
)
WIKI = Layout(
    (Parts.entry, 0.70),
    head=((Parts.style, 0.08),),
    header=((Parts.menu, 0.15),),
    tail=((Parts.script, 0.07),),
)
PLAIN = Layout((Parts.story, 1.0), head=(), header=(), tail=())


def render(
    layout: Layout,
    seed: int,
    size_bytes: int,
    language: Language = ENGLISH,
    charset: str = "utf-8",
) -> bytes:
    """A page of about `size_bytes`. It always has some content, so about 2 KB is the least."""
    rng = Random(seed)
    parts = Parts(rng, language)
    title, publisher = parts.heading(), rng.choice(NAMES)
    direction = "rtl" if language.tag == "ar" else "ltr"
    slots: list[str | Share] = [
        f'<!DOCTYPE html>\n<html lang="{language.tag}" dir="{direction}">\n<head>\n'
        f'<meta charset="{charset}">\n<title>{title} | {publisher}</title>\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta name="description" content="{parts.text(1, 1)}">\n',
        *layout.head,
        f'</head>\n<body>\n<header><a href="/">{publisher}</a>\n',
        *layout.header,
        f"</header>\n<main>\n<h1>{title}</h1>\n<p>{parts.text(4, 6)}</p>\n",
        layout.content,
        f"</main>\n<footer><p>© {publisher}</p></footer>\n",
        *layout.tail,
        "</body>\n</html>\n",
    ]
    # Shares vary from page to page, so that pages of one kind do not all give one ratio.
    weights = [0 if isinstance(slot, str) else slot[1] * rng.uniform(0.4, 1.6) for slot in slots]
    bytes_per_weight = size_bytes / sum(weights)
    page = bytearray()
    goal_bytes = 0.0
    for slot, weight in zip(slots, weights, strict=True):
        if isinstance(slot, str):
            page += slot.encode(charset)
            continue
        goal_bytes += weight * bytes_per_weight
        while len(page) < goal_bytes:
            page += slot[0](parts).encode(charset)
    return bytes(page)
