"""Pages of a chosen kind and size, and the demo's own: always the same, fifteen a category."""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from wtb_async.demo.markup import Parts
from wtb_async.demo.prose import (
    ADJECTIVES,
    ARABIC,
    ENGLISH,
    FRENCH,
    JAPANESE,
    NAMES,
    NOUNS,
    RUSSIAN,
    Language,
)
from wtb_async.records.failure import Code
from wtb_async.records.session import Category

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


_PAGES_PER_CATEGORY = 15
_KB = 1000
_MB = 1000 * _KB


class DemoPage(NamedTuple):
    path: str
    category: Category
    body: bytes
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: tuple[tuple[str, str], ...] = ()
    failure: Code | None = None  # how a sweep should record it
    moved_from: str | None = None  # the site list gives this path, which redirects to `path`


def generate_page(seed: int, size_bytes: int) -> bytes:
    """A UTF-8 HTML page of about `size_bytes` (2 KB at least). The seed also picks its kind."""
    layouts = (MARKETING, ARTICLE, DOCS, FORUM, WIKI)
    return render(layouts[seed % len(layouts)], seed, size_bytes)


def demo_pages(seed: int = 0) -> list[DemoPage]:
    """Every page, with the categories taking turns."""
    rng = Random(seed)
    special = [*_unusual_pages(rng), *_failing_pages()]
    ordinary: dict[Category, tuple[str, tuple[Layout, ...], int]] = {
        Category.SAAS: ("product", (MARKETING,), 200 * _KB),
        Category.NEWS: ("news", (ARTICLE,), 160 * _KB),
        Category.DEV: ("docs", (DOCS, DOCS, FORUM), 60 * _KB),
        Category.GENERAL: ("community", (FORUM, WIKI), 45 * _KB),
    }
    columns = []
    for category, (folder, layouts, median_bytes) in ordinary.items():
        pages = [page for page in special if page.category is category]
        for noun in rng.sample(NOUNS, _PAGES_PER_CATEGORY - len(pages)):
            size_bytes = int(median_bytes * 2 ** rng.uniform(-1.7, 1.7))
            body = render(rng.choice(layouts), rng.getrandbits(32), size_bytes)
            pages.append(DemoPage(f"/{folder}/{rng.choice(ADJECTIVES)}-{noun}", category, body))
        rng.shuffle(pages)
        columns.append(pages)
    return [page for row in zip(*columns, strict=True) for page in row]


def _unusual_pages(rng: Random) -> Iterator[DemoPage]:
    """Good pages that are very large, very small, moved, or not in English."""
    for path, category, layout, size_bytes in (
        ("/product/tour", Category.SAAS, MARKETING, 3 * _MB),
        ("/news/live", Category.NEWS, ARTICLE, 1800 * _KB),
        ("/docs/all-in-one", Category.DEV, DOCS, 1100 * _KB),
        ("/community/note", Category.GENERAL, PLAIN, 0),
    ):
        yield DemoPage(path, category, render(layout, rng.getrandbits(32), size_bytes))
    for path, category, layout, language, charset in (
        ("/ja/wiki", Category.GENERAL, WIKI, JAPANESE, "utf-8"),
        ("/ru/news", Category.NEWS, ARTICLE, RUSSIAN, "utf-8"),
        ("/ar/news", Category.NEWS, ARTICLE, ARABIC, "utf-8"),
        ("/fr/forum", Category.GENERAL, FORUM, FRENCH, "windows-1252"),
    ):
        body = render(layout, rng.getrandbits(32), rng.randint(30, 90) * _KB, language, charset)
        yield DemoPage(path, category, body, content_type=f"text/html; charset={charset}")
    body = render(DOCS, rng.getrandbits(32), 50 * _KB)
    yield DemoPage("/docs/v2/start", Category.DEV, body, moved_from="/docs/latest")


def _notice(title: str, body: str) -> bytes:
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
        f"</head>\n<body>{body}</body></html>\n"
    ).encode()


def _failing_pages() -> Iterator[DemoPage]:
    not_found = _notice(
        "404 - Page not found",
        '<h1>Page not found</h1><p>The page you asked for does not exist.</p><a href="/">Home</a>',
    )
    yield DemoPage("/docs/removed", Category.DEV, not_found, 404, failure=Code.HTTP_STATUS)
    yield DemoPage("/news/withdrawn", Category.NEWS, not_found, failure=Code.ERROR_PAGE)
    yield DemoPage(
        "/product/status",
        Category.SAAS,
        _notice("503 Service Unavailable", "<h1>Service Unavailable</h1><p>Try again later.</p>"),
        503,
        failure=Code.HTTP_STATUS,
    )
    # The two challenges carry the markers by which real ones are recognised.
    yield DemoPage(
        "/news/guarded",
        Category.NEWS,
        _notice(
            "Just a moment...",
            "<h1>Checking your browser</h1><noscript>Enable JavaScript and cookies to continue"
            '</noscript><script>window._cf_chl_opt={cType:"managed"};</script>',
        ),
        403,
        headers=(("cf-mitigated", "challenge"),),
        failure=Code.CHALLENGE,
    )
    yield DemoPage(
        "/community/guarded",
        Category.GENERAL,
        _notice(
            "Making sure you're not a bot!",
            "<h1>Making sure you're not a bot!</h1><p>Loading...</p>"
            '<script id="anubis_challenge" type="application/json">{"difficulty":4}</script>',
        ),
        failure=Code.CHALLENGE,
    )
    yield DemoPage(
        "/product/app",
        Category.SAAS,
        _notice(
            "Dashboard",
            "<noscript>You need to enable JavaScript to run this app.</noscript>"
            '<div id="root"></div><script type="module" src="/assets/index-5c1e9a.js"></script>',
        ),
        failure=Code.SCRIPT_SHELL,
    )
    loop = "/community/loop"
    yield DemoPage(
        loop, Category.GENERAL, b"", 302, headers=(("Location", loop),), failure=Code.REDIRECT
    )
    yield DemoPage(
        "/docs/manual.pdf",
        Category.DEV,
        _blank_pdf(),
        content_type="application/pdf",
        failure=Code.NOT_A_PAGE,
    )


def _blank_pdf() -> bytes:
    objects = (
        b"/Type/Catalog/Pages 2 0 R",
        b"/Type/Pages/Kids[3 0 R]/Count 1",
        b"/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<<>>",
    )
    body = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"
    table = b"xref\n0 4\n0000000000 65535 f \n"
    for number, entries in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n<<%b>>\nendobj\n" % (number, entries)
    return body + table + b"trailer\n<</Size 4/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body)
