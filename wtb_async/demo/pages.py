"""Pages of a chosen kind and size, and the demo's own: always the same, fifteen a category."""

import json
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from wtb_async.demo.templates import WORDS, draw, fill
from wtb_async.records.failure import Code
from wtb_async.records.session import Category

_PAGES_PER_CATEGORY = 15


class Kind(NamedTuple):
    folder: str
    category: Category
    median_bytes: int
    content: str  # the template of its main content
    shares: tuple[int, ...]  # of its bytes: styles, menus, content and scripts


_KINDS = (
    Kind("product", Category.SAAS, 200_000, "feature", (30, 7, 8, 55)),
    Kind("news", Category.NEWS, 160_000, "story", (18, 20, 7, 55)),
    Kind("docs", Category.DEV, 60_000, "reference", (10, 30, 45, 15)),
    Kind("forum", Category.GENERAL, 45_000, "post", (15, 10, 50, 25)),
    Kind("wiki", Category.GENERAL, 45_000, "entry", (8, 15, 70, 7)),
)


class DemoPage(NamedTuple):
    path: str
    category: Category
    body: bytes
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: tuple[tuple[str, str], ...] = ()
    failure: Code | None = None  # how a sweep should record it


def generate_page(seed: int, size_bytes: int) -> bytes:
    """A UTF-8 HTML page of about `size_bytes` (5 KB at least). The seed also picks its kind."""
    return _render(_KINDS[seed % len(_KINDS)], Random(seed), size_bytes)


def demo_pages() -> list[DemoPage]:
    """Every page, with the categories taking turns."""
    rng, columns = Random(0), []
    for category in dict.fromkeys(kind.category for kind in _KINDS):
        kinds = [kind for kind in _KINDS if kind.category is category]
        pages = [page for page in _failing_pages() if page.category is category]
        for noun in rng.sample(WORDS["noun"], _PAGES_PER_CATEGORY - len(pages)):
            kind = rng.choice(kinds)
            body = _render(kind, rng, int(kind.median_bytes * 2 ** rng.gauss(0, 1.1)))
            pages.append(DemoPage(f"/{kind.folder}/{noun}", category, body))
        rng.shuffle(pages)
        columns.append(pages)
    return [page for row in zip(*columns, strict=True) for page in row]


def _render(kind: Kind, rng: Random, size_bytes: int) -> bytes:
    # Shares vary from page to page, so that pages of one kind do not all give one ratio.
    shares = [share * rng.uniform(0.4, 1.6) for share in kind.shares]
    styles, menus, content, scripts = (
        fill(rng, slot, size_bytes * share / sum(shares))
        for slot, share in zip(("style", "menu", kind.content, "script"), shares, strict=True)
    )
    title, publisher, lead = (draw(rng, slot, 1)[0] for slot in ("heading", "Name", "paragraph"))
    if kind.category is Category.SAAS:  # it declares facts, as a shop's page does
        price = f"{rng.randint(9, 99)}.50"
        offer = {"@type": "Offer", "price": price, "priceCurrency": "USD"}
        facts = {"@context": "https://schema.org", "@type": "Product", "name": title}
        facts_json = json.dumps(facts | {"offers": offer})
        lead += f'<p>${price} a month</p><script type="application/ld+json">{facts_json}</script>'
    body = (
        f'<header><a href="/">{publisher}</a>\n{menus}<form action="/search">'
        '<input name="q" aria-label="Search"><button>Go</button></form></header>\n'
        f"<main>\n<h1>{title}</h1>\n{lead}{content}</main>\n"
        f"<footer><p>© {publisher}</p></footer>\n{scripts}"
    )
    return _document(f"{title} | {publisher}", body, styles)


def _document(title: str, body: str, styles: str = "") -> bytes:
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>\n'
        f"{styles}</head>\n<body>{body}</body></html>\n"
    ).encode()


def _failing_pages() -> Iterator[DemoPage]:
    not_found = _document(
        "404 - Page not found",
        '<h1>Page not found</h1><p>The page you asked for does not exist.</p><a href="/">Home</a>',
    )
    yield DemoPage("/docs/removed", Category.DEV, not_found, 404, failure=Code.HTTP_STATUS)
    yield DemoPage("/news/withdrawn", Category.NEWS, not_found, failure=Code.ERROR_PAGE)
    down = _document("503 Service Unavailable", "<h1>Service Unavailable</h1>")
    yield DemoPage("/product/status", Category.SAAS, down, 503, failure=Code.HTTP_STATUS)
    # It carries the marker by which a real challenge is recognised.
    challenge = _document(
        "Making sure you're not a bot!",
        "<h1>Making sure you're not a bot!</h1><p>Loading...</p>"
        '<script id="anubis_challenge" type="application/json">{"difficulty":4}</script>',
    )
    yield DemoPage("/news/guarded", Category.NEWS, challenge, failure=Code.CHALLENGE)
    shell = _document(
        "Dashboard",
        "<noscript>You need to enable JavaScript to run this app.</noscript>"
        '<div id="root"></div><script type="module" src="/assets/index-5c1e9a.js"></script>',
    )
    yield DemoPage("/product/app", Category.SAAS, shell, failure=Code.SCRIPT_SHELL)
    loop = (("Location", "/wiki/loop"),)
    yield DemoPage("/wiki/loop", Category.GENERAL, b"", 302, headers=loop, failure=Code.REDIRECT)
    manual = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n%%EOF\n", 200, "application/pdf"
    yield DemoPage("/docs/manual.pdf", Category.DEV, *manual, failure=Code.NOT_A_PAGE)
