"""What a URL's spelling alone says about where it leads."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from wtb_async.net.domains import is_public, literal_address
from wtb_async.sources.urls import normalise_url

_ORIGIN = re.compile(r"https?://[^/?#]*", re.IGNORECASE)
# Reserved by RFC 2606, 6762, 7686, 8375 and 9476 or by ICANN, or private by custom.
_PRIVATE_ENDINGS = (
    *(".test", ".example", ".invalid", ".local", ".onion", ".arpa", ".alt", ".internal"),
    *(".lan", ".home", ".corp", ".intranet", ".private", ".localdomain"),
)


class Place(NamedTuple):
    origin: str  # empty when the URL is not usable
    objection: str | None = None  # why it cannot be public


def locate(url: str) -> Place:
    origin = _ORIGIN.match(url)
    if origin is None:
        return Place("", "not an http or https URL")
    try:
        normalise_url(url)
        return _locate_origin(origin[0])
    except ValueError:
        return Place("", "holds a login" if "@" in origin[0] else "not a usable URL")


@lru_cache(maxsize=1024)
def _locate_origin(origin: str) -> Place:
    host = urlsplit(origin).hostname or ""
    if not host.isascii():
        host = host.encode("idna").decode()
        origin = f"https://{host}"
    host = host.rstrip(".")
    if (address := literal_address(host)) is not None:
        return Place(origin, None if is_public(address) else "a private address")
    nameless = "." not in host or host.rpartition(".")[2].isdigit()
    private = nameless or host.endswith(_PRIVATE_ENDINGS)
    return Place(origin, "a private or reserved name" if private else None)
