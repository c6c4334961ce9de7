"""Link targets, reduced to what is the same however they are written. Compiled where it can be."""

import re

from wtb_async.page.text.words import unescape

_MAX_TARGET_BYTES = 4000
_MASK = 2**31 - 1
_SLASH, _QUERY, _FRAGMENT, _PERCENT, _COLON = b"/?#%:"
# Each has one group, the target, and begins with a literal, which `re` finds quickly.
_TARGETS = (
    re.compile(rb"""href\\?"?\s?[=:]\s?\\?["']?((?<=")[^"<>\n]*+|[^\s"'<>]*+)"""),
    re.compile(rb"\]: <?([./][^\s>]*+)"),  # Markdown references
    re.compile(rb"""(http(?<!\]\(http)s?:\\?/\\?/[^\s"'<>)\]]*+)"""),
)
_LOOPBACK = re.compile(rb"(?:127(?:\.\d+){3}|localhost|\[::1\])(?::\d+)?")


def written_targets(text: bytes) -> list[bytes]:
    """Those that are not in a Markdown link's brackets."""
    return [target for pattern in _TARGETS for target in pattern.findall(text)]


def link_keys(targets: list[bytes], url: str, base_url: str) -> set[int]:
    """A digest for each other page that the targets lead to.

    The page's own host and loopback count as no host, since a replay serves it from there.
    """
    own, base = _address(url), _address(base_url)
    host = own[_host_start(own) : _host_end(own)] if own else b""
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
    start, end = 0, len(target)
    for at in range(end):
        if target[at] in (59, 92):
            target = unescape(target).replace(b"\\", b"")
            end = len(target)
            break
    while start < end and target[start] in (9, 10, 13, 32, 60):
        start += 1
    while start < end and target[end - 1] in (9, 10, 13, 32, 62):
        end -= 1
    if start == end or target[start] == _FRAGMENT:
        return b""
    target = target[start:end].lower()
    if target[0] == _SLASH:
        return target
    if target.startswith(b"https://") or target.startswith(b"http://"):  # noqa: PIE810
        return target[6 if target[5] == _COLON else 5 :]
    for at in range(end - start):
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


def _host_start(path: bytes) -> int:
    return 6 if path.startswith(b"//www.") else 2


def _host_end(path: bytes) -> int:
    end = 2
    while end < len(path) and path[end] not in (_SLASH, _QUERY, _FRAGMENT):
        end += 1
    return end


def _digest(path: bytes, own_host: bytes) -> int:
    """Without the fragment, percent escapes and the slashes that end the path."""
    at = digest = slashes = 0
    if path.startswith(b"//"):
        at, end = _host_start(path), _host_end(path)
        host = path[at:end]
        if host == own_host or (host and host[0] in (49, 91, 108) and _LOOPBACK.fullmatch(host)):
            at = end
    while at < len(path) and path[at] != _FRAGMENT:
        byte = path[at] & 255
        at += 1
        if byte == _PERCENT and at + 1 < len(path):
            high, low = _hex_digit(path[at]), _hex_digit(path[at + 1])
            if high >= 0 and low >= 0:
                byte, at = 16 * high + low, at + 2
                byte += 32 if 65 <= byte <= 90 else 0
        if byte == _SLASH:
            slashes += 1
            continue
        digest = ((digest + (0 if byte == _QUERY else slashes * 256)) * 16777619 + byte) & _MASK
        slashes = 0
    return digest


def _hex_digit(byte: int) -> int:
    return byte - 48 if 48 <= byte <= 57 else byte - 87 if 97 <= byte <= 102 else -1
