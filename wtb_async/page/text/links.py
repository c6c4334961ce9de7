"""Markdown's links, and targets as keys however they are written. Compiled where it can be."""

import re
from urllib.parse import unquote_to_bytes

from wtb_async.page.text.words import unescape

_SLASH, _QUERY, _FRAGMENT, _PERCENT, _COLON, _SEMICOLON, _BACKSLASH = b"/?#%:;\\"
_OPEN, _CLOSE, _ROUND_OPEN, _ROUND_CLOSE, _IMAGE = b"[]()!"
_QUOTE, _APOSTROPHE = b"\"'"
_MASK = 2**53 - 1
_DEFINITION = re.compile(rb"\[([^\[\]\n]{1,200}+)\]:(?: ++|(?=\r?\n))(?:\r?\n *+)?<?([^\s>]++)")
_TITLE = re.compile(rb"""\s["']""")
_LOOPBACK = re.compile(rb"(?:127(?:\.\d+){3}|localhost|\[::1\])(?::\d+)?")


def markdown_links(text: bytes) -> list[tuple[bytes, bytes]]:
    """The text and the target of each, be it inline or by reference."""
    defined = {}
    if b"]:" in text:
        defined = {label.lower(): target for label, target in _DEFINITION.findall(text)}
    links, opened = [], []
    at, size = 0, len(text)
    while at < size:
        byte = text[at]
        at += 2 if byte == _BACKSLASH else 1
        if byte == _OPEN:
            opened.append(at)
        elif byte == _CLOSE and opened:
            start, end, target = opened.pop(), at - 1, None
            if at < size and text[at] == _ROUND_OPEN:
                if stop := _target_end(text, at):
                    target, at = _without_title(text[at + 1 : stop - 1]), stop
            elif defined and (at == size or text[at] != _COLON):
                stop = text.find(b"]", at, at + 200) if at < size and text[at] == _OPEN else -1
                label = (
                    text[at + 1 : stop] if stop > at + 1 else text[start : min(end, start + 201)]
                )
                target, at = defined.get(label.lower()), stop + 1 if stop > 0 else at
            if target is not None and (start < 2 or text[start - 2] != _IMAGE):
                links.append((text[start:end], target))
                opened.clear()  # a link holds no other
    return links


def _target_end(text: bytes, at: int) -> int:
    """After the bracket that closes the one at `at`, or 0. Only a title may be wrapped."""
    depth, size, in_title = 0, len(text), False
    while at < size:
        byte = text[at]
        if byte in (10, 32) and at + 1 < size and text[at + 1] in (_QUOTE, _APOSTROPHE):
            in_title = True
        if byte == 10 and (not in_title or text[at - 1] == 10):
            return 0
        if byte == _ROUND_OPEN and depth and text[at - 1] == _CLOSE:
            return 0
        at += 2 if byte == _BACKSLASH else 1
        depth += 1 if byte == _ROUND_OPEN else -1 if byte == _ROUND_CLOSE else 0
        if not depth:
            return at
    return 0


def _without_title(target: bytes) -> bytes:
    is_quoted = len(target) > 0 and target[len(target) - 1] in (_QUOTE, _APOSTROPHE)
    title = _TITLE.search(target) if is_quoted else None
    return target[: title.start()] if title else target


class Targets:
    """The page's own host and loopback count as no host, since a replay serves it from there."""

    def __init__(self, url: str, base_url: str) -> None:
        own, self.base = _address(url), _address(base_url)
        self.host = own[_host_start(own) : _host_end(own)]
        self.own = _digest(own, self.host) if own else -1

    def key(self, target: bytes) -> int:
        return _digest(_path(target, self.base), self.host)

    def is_elsewhere(self, target: bytes) -> bool:
        """Whether it leads to another web page."""
        path = _path(target, self.base).partition(b"#")[0]
        return bool(path) and path[0] != _COLON and _digest(path, self.host) != self.own


def _address(url: str) -> bytes:
    path = _path(url.encode(errors="replace"), b"").partition(b"#")[0]
    return path if path.startswith(b"//") else b""


def _path(target: bytes, base: bytes) -> bytes:
    """As `//host/path` or `/path`. One with another scheme gets a colon before it."""
    if _SEMICOLON in target or _BACKSLASH in target:
        target = unescape(target).replace(b"\\", b"")
    target = target.lstrip(b"\t\n\r <").rstrip(b"\t\n\r >").lower()
    if not target or target[0] == _FRAGMENT:
        return base + target
    if target[0] == _SLASH:
        return target
    if target.startswith(b"https://") or target.startswith(b"http://"):  # noqa: PIE810
        return target[6 if target[5] == _COLON else 5 :]
    for at in range(len(target)):
        if target[at] == _COLON:
            return b":" + target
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
    """Without percent escapes, line breaks, a bare `#` and the slashes that end the path."""
    if path.startswith(b"//"):
        start, end = _host_start(path), _host_end(path)
        host = path[start:end]
        is_own = host == own_host or _LOOPBACK.fullmatch(host)
        path = path[end if is_own else start :]
    if _PERCENT in path:
        path = unquote_to_bytes(path).lower()
    digest = last = 0
    before = ended = 0  # the digest before the last byte, and before the marks at the end
    for byte in path:
        if byte in (9, 10, 13):
            continue
        if last == _SLASH and byte in (_QUERY, _FRAGMENT):
            digest = before
        before, last = digest, byte
        digest = (digest * 1021 + byte + 1) & _MASK
        if byte not in (_SLASH, _FRAGMENT):
            ended = digest
    return ended


def _host_start(path: bytes) -> int:
    return 6 if path.startswith(b"//www.") else 2


def _host_end(path: bytes) -> int:
    for at in range(2, len(path)):
        if path[at] in (_SLASH, _QUERY, _FRAGMENT):
            return at
    return len(path)
