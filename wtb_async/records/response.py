"""What a site answered."""

from datetime import datetime
from typing import Literal

import msgspec

Headers = tuple[tuple[str, str], ...]


class Response(msgspec.Struct, kw_only=True):
    url: str  # the last hop's
    http_status: int
    headers: Headers
    body: bytes
    fetched_with: Literal["aiohttp", "curl", "replay"] = "aiohttp"
    inflated: str | None = None
    captured_at: datetime | None = None

    def header(self, name: str) -> str | None:
        """A header's last value, as browsers and curl take it. Give the name in lower case."""
        return next((value for key, value in reversed(self.headers) if key.lower() == name), None)
