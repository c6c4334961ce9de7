"""Link targets, reduced to what stays the same however they are written."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote_to_bytes, urljoin
from zlib import crc32

from wtb_async.inspection.words import unescape

_MAX_LINKS = 50_000
_MAX_TARGET_BYTES = 4000
# Each has one group, the target.
_TARGETS = (
    re.compile(rb"\]\(<?([^\s()<>]*+(?:\([^\s()]*+\)[^\s()<>]*+)*+)"),  # Markdown
    re.compile(rb"""href\\?"?\s?[=:]\s?\\?["']?([^\s"'<>]*+)"""),  # HTML and JSON
    re.compile(rb'url"?: ?\\?"?([^\s"]*+)'),  # ARIA snapshots and JSON
    re.compile(rb"\]: <?([./][^\s>]*+)"),  # Markdown references
    re.compile(rb"""(https?:\\?/\\?/[^\s"'<>)\]]*+)"""),
)
_DATA_URI = re.compile(rb";base64,[\w+/=]*+")
_ORIGIN = re.compile(rb"(?:https?:)?//(?:www\.)?([^/?:]*+)[^/?]*+", re.IGNORECASE)
_SCHEME = re.compile(rb"[a-zA-Z][\w+.-]*+:")
_LOOPBACK = re.compile(rb"127(?:\.\d+){3}|localhost|\[")


def take_targets(text: bytes) -> tuple[bytes, list[bytes]]:
    """The text without its link targets, and those targets."""
    targets: list[bytes] = []
    for pattern in _TARGETS:
        parts = pattern.split(text, _MAX_LINKS)
        targets += parts[1::2]
        text = b" ".join(parts[::2])
    return _DATA_URI.sub(b" ", text), targets


def link_keys(targets: Iterable[bytes], base_url: str) -> set[int]:
    """A digest for each other page that the targets lead to.

    The page's own host and loopback count as no host, since a replay serves it from there.
    """
    base = base_url.encode(errors="replace")
    own_host, own_path = _split(base.partition(b"#")[0])
    listed = b"\n".join([target for target in set(targets) if len(target) < _MAX_TARGET_BYTES])
    keys = set()
    for line in unescape(listed).replace(b"\\", b"").split(b"\n"):
        target = line.strip().partition(b"#")[0]
        host, path = _split(target)
        if host is None and path[:1] != b"/":
            if not path or _SCHEME.match(path):
                continue
            with suppress(ValueError):
                path = _split(urljoin(base_url, path.decode(errors="replace")).encode())[1]
        if host is not None and host != own_host and not _LOOPBACK.fullmatch(host):
            path = host + path
        keys.add(_digest(path))
    return keys - {_digest(own_path)}


def _split(target: bytes) -> tuple[bytes | None, bytes]:
    origin = _ORIGIN.match(target)
    return (origin[1].lower(), target[origin.end() :]) if origin else (None, target)


def _digest(path: bytes) -> int:
    if b"%" in path:
        path = unquote_to_bytes(path)
    return crc32(path.replace(b"/?", b"?").rstrip(b"/"))
