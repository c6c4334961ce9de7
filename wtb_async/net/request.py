"""One request of a fetch, as both transports take it."""

from dataclasses import dataclass

from yarl import URL

from wtb_async.errors import SessionError
from wtb_async.net.domains import Address
from wtb_async.records.response import Response
from wtb_async.runtime.transfers import TRANSFER

MAX_REDIRECTS = 50  # curl's default


class UnparsedError(SessionError):
    """aiohttp cannot make sense of a reply that curl might accept."""


@dataclass(frozen=True)
class Hop:
    url: URL
    addresses: list[Address]  # checked by the guard; a transport connects to no others
    proxy: URL | None
    headers: dict[str, str]
    max_bytes: int


def note_connected() -> None:
    """From here on the site knows of the request, so a repeat would be a second fetch."""
    if transfer := TRANSFER.get():
        transfer.connected = True


def location(response: Response) -> bytes | None:
    """Where curl would go next: it follows any 3xx that has a Location."""
    if not 300 <= response.http_status < 400:
        return None
    targets = (value for key, value in response.headers if value and key.lower() == "location")
    return next((target.encode("latin-1") for target in targets), None)
