"""What every format of site list is read into, and the names that lists give their fields."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urljoin

# Line number, URL and category, all as written. A plain tuple, as there may be millions.
Entry = tuple[int, str, str]

# Best first: beside a URL column, "site" or "domain" is a label for it.
_URL_NAMES = (
    *("url", "urls", "startingurl", "starturl", "websiteurl", "siteurl", "pageurl", "uri"),
    *("link", "links", "href", "webaddress", "website", "websites", "homepage", "webpage"),
    *("webseite", "siteweb", "sitioweb", "origin", "domain", "domains", "domainname"),
    *("rootdomain", "host", "hostname", "address", "adresse", "site", "sites", "page", "loc"),
)
_CATEGORY_NAME = re.compile(r"(?:site|website)?[ck]ategor(?:y|ies?|ia|i)(?:name)?")


class Fields(NamedTuple):
    """Positions among a header's cells or an object's keys."""

    urls: tuple[int, ...]  # candidates, best first
    categories: tuple[int, ...]
    webbench: bool  # its categories are kinds of task, and it repeats sites by design


def resolved(link: str, base_url: str) -> str:
    """A document's link in full, unless it leads to a place in the document itself."""
    if link and not link.startswith(("#", "http://", "https://")):
        with suppress(ValueError):
            return urljoin(base_url, link)
    return link


@lru_cache(maxsize=64)
def find_fields(names: tuple[str, ...]) -> Fields:
    keys = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).lower()) for name in names]
    webbench = "task" in keys and ("startingurl" in keys or "starturl" in keys)
    urls = [at for name in _URL_NAMES for at, key in enumerate(keys) if key == name]
    urls += [
        at
        for at, name in enumerate(names)
        if at not in urls and re.search(r"\burls?\b", name.replace("_", " "), re.IGNORECASE)
    ]
    # `url.example` and `web.site` are data.
    urls = [at for at in urls if not re.search(r"\w\.\w|://", names[at])]
    categories = [at for at, key in enumerate(keys) if _CATEGORY_NAME.fullmatch(key)]
    return Fields(tuple(urls), () if webbench else tuple(categories), webbench)
