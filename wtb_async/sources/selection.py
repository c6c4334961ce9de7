"""`--category` and `--sample`."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import chain, islice, zip_longest

from wtb_async.errors import InputError
from wtb_async.records.session import Category, Site
from wtb_async.sources.categories import parse_category
from wtb_async.sources.urls import url_key


def select(
    sites: Iterable[Site], *, categories: Sequence[str], sample: int | None, seed: int
) -> Iterator[Site]:
    """The sites in `categories` (all, if it is empty), then `sample` of them, in list order."""
    try:
        wanted = [parse_category(text) for text in categories]
    except ValueError as error:
        raise InputError(f"--category: {error}") from None
    if sample is not None and sample < 1:
        raise InputError(f"--sample must be at least 1, not {sample}")
    chosen = _in_categories(sites, wanted)
    return chosen if sample is None else _sample(chosen, sample, seed)


def _in_categories(sites: Iterable[Site], wanted: list[Category]) -> Iterator[Site]:
    found = False
    for site in sites:
        if not wanted or site.category in wanted:
            found = True
            yield site
    if not found:
        where = f" in {' or '.join(dict.fromkeys(wanted))}" if wanted else ""
        raise InputError(f"the site list has no sites{where}")


def _sample(sites: Iterable[Site], size: int, seed: int) -> Iterator[Site]:
    """The categories take turns to give their highest-scoring site, until there are enough."""
    best: dict[Category, list[tuple[bytes, int, Site]]] = {}
    for position, site in enumerate(sites):
        heap = best.setdefault(site.category, [])
        push = heapq.heappush if len(heap) < size else heapq.heappushpop
        push(heap, (_score(seed, url_key(site.url)), position, site))
    order = sorted(best, key=lambda category: _score(seed, category))
    turns = zip_longest(*(sorted(best[category], reverse=True) for category in order))
    drawn = islice(
        filter(None, chain.from_iterable(turns)), min(size, sum(map(len, best.values())))
    )
    for _, _, site in sorted(drawn, key=lambda scored: scored[1]):
        yield site


def _score(seed: int, text: str) -> bytes:
    # A hash, because `random` promises the same shuffle only within one Python version.
    return blake2b(f"{seed}:{text}".encode(), digest_size=8).digest()
