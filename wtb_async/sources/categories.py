"""The protocol's categories as people spell them, and the mix of them that a list needs."""

import re
from collections.abc import Mapping
from functools import lru_cache

from wtb_async.records.session import Category
from wtb_async.sources.urls import quoted

MIN_SITES = 20
MIN_CATEGORIES = 3
MAX_CATEGORY_PERCENT = 40


def parse_category(text: str) -> Category:
    """Whatever the case and spacing, with "and" for "&". Raises ValueError if it is none."""
    category = find_category(text)
    if category is None:
        raise ValueError(f"unknown category {quoted(text)}; use one of: {', '.join(Category)}")
    return category


@lru_cache(maxsize=256)
def find_category(text: str) -> Category | None:
    return _BY_SPELLING.get(_spelling(text))


def _spelling(text: str) -> str:
    return re.sub(r"&amp;|and|[\s&_\u200b-]", "", text.casefold())


_BY_SPELLING = {_spelling(category): category for category in Category}


def shortfalls(counts: Mapping[Category, int]) -> list[str]:
    """Each minimum that a list with these counts misses, in plain words."""
    total = sum(counts.values())
    represented = sum(1 for count in counts.values() if count)
    found = []
    if total < MIN_SITES:
        noun = "site" if total == 1 else "sites"
        found.append(f"{total} {noun}; the protocol needs at least {MIN_SITES}")
    if represented < MIN_CATEGORIES:
        noun = "category" if represented == 1 else "categories"
        found.append(f"{represented} {noun}; the protocol needs at least {MIN_CATEGORIES}")
    for category, count in counts.items():
        if count * 100 > total * MAX_CATEGORY_PERCENT:
            found.append(
                f"{category} has {share_of(count, total, 'sites')}; "
                f"the protocol allows at most {MAX_CATEGORY_PERCENT}% in one category"
            )
    return found


def share_of(count: int, total: int, noun: str) -> str:
    # Rounded up, so that a share just past a limit never reads as the limit.
    return f"{count:,} of {total:,} {noun} ({-(-count * 1000 // total) / 10:g}%)"
