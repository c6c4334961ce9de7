"""Link targets, reduced to what is the same however they are written. Compiled where it can be."""

import re
from urllib.parse import unquote_to_bytes
from zlib import crc32

from wtb_async.page.text.words import unescape

_MAX_TARGET_BYTES = 4000
_SLASH, _QUERY, _FRAGMENT, _PERCENT, _COLON, _SEMICOLON, _BACKSLASH = b"/?#%:;\\"
# Each has one group, the target, and begins with a literal, which `re` finds quickly.
_TARGETS = (
    re.compile(rb"""href\\?"?\s?[=:]\s?\\?["']?((?<=")[^"<>\n]*+|[^\s"'<>]*+)"""),
    re.compile(rb"\]: <?([./][^\s>]*+)"),  # Markdown references
    re.compile(rb"""(http(?<!\]\(http)s?:\\?/\\?/[^\s"'<>)\]]*+)"""),
)
_HOST = re.compile(rb"//(?:www\.)?([^/?#]*)")
_LOOPBACK = re.compile(rb"(?:127(?:\.\d+){3}|localhost|\[::1\])(?::\d+)?")


def written_targets(text: bytes) -> list[bytes]:
    """Those that are not in a Markdown link's brackets."""
    return [target for pattern in _TARGETS for target in pattern.findall(text)]


def link_keys(targets: list[bytes], url: str, base_url: str) -> set[int]:
    """A digest for each other page that the targets lead to.

    The page's own host and loopback count as no host, since a replay serves it from there.
    """
    own, base = _address(url), _address(base_url)
    host = found[1] if (found := _HOST.match(own)) else b""
    keys = set()
    for target in set(targets):
        path = _path(target, base) if len(target) < _MAX_TARGET_BYTES else b""
        if path:
            keys.add(_digest(path, host))
    if own:
        keys.discard(_digest(own, host))
    return keys


def _address(url: str) -> bytes:
    path = _path(url.encode(errors="replace"), b"").partition(b"#")[0]
    return path if path.startswith(b"//") else b""


def _path(target: bytes, base: bytes) -> bytes:
    """As `//host/path` or `/path`. Empty unless it leads to a web page."""
    if _SEMICOLON in target or _BACKSLASH in target:
        target = unescape(target).replace(b"\\", b"")
    target = target.lstrip(b"\t\n\r <").rstrip(b"\t\n\r >").lower()
    if not target or target[0] == _FRAGMENT:
        return b""
    if target[0] == _SLASH:
        return target
    if target.startswith(b"https://") or target.startswith(b"http://"):  # noqa: PIE810
        return target[6 if target[5] == _COLON else 5 :]
    for at in range(len(target)):
        if target[at] == _COLON:
            return b""
        if target[at] in (_SLASH, _QUERY, _FRAGMENT):
            break
    return _resolve(target, base)


def _resolve(target: bytes, base: bytes) -> bytes:
    """Far cheaper than `urljoin`, which tells on pages of relative links."""
    page = base.partition(b"?")[0]
    if target.startswith(b"?"):
        return page + target
    segments = page.split(b"/")
    folders = segments[3 : len(segments) - 1]
    while target.startswith((b"./", b"../")) or target in (b".", b".."):
        step, _, target = target.partition(b"/")
        if step == b".." and folders:
            folders.pop()
    return b"/".join([*segments[:3], *folders, target])


def _digest(path: bytes, own_host: bytes) -> int:
    """Without the fragment, percent escapes and the slashes that end the path."""
    if found := _HOST.match(path):
        is_own = found[1] == own_host or _LOOPBACK.fullmatch(found[1])
        path = path[found.end() if is_own else found.start(1) :]
    path = path.partition(b"#")[0]
    if _PERCENT in path:
        path = unquote_to_bytes(path).lower()
    return crc32(path.rstrip(b"/").replace(b"/?", b"?"))
