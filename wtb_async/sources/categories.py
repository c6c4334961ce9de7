"""The protocol's categories, as people spell them."""

import re
from functools import lru_cache

from wtb_async.records.session import Category
from wtb_async.sources.urls import quoted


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
