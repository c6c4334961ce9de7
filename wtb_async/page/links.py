"""Link targets, reduced to what stays the same however they are written."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote_to_bytes
from zlib import crc32

import msgspec

from wtb_async.page.words import unescape

_MAX_TARGET_BYTES = 4000
# Each has one group, the target, and begins with a literal, which `re` finds quickly.
_TARGETS = (
    re.compile(rb"""href\\?"?\s?[=:]\s?\\?["']?((?<=")[^"<>\n]*+|[^\s"'<>]*+)"""),
    re.compile(rb"\]: <?([./][^\s>]*+)"),  # Markdown references
    re.compile(rb"""(http(?<!\]\(http)s?:\\?/\\?/[^\s"'<>)\]]*+)"""),
)
# These work on many targets at once, each after a line break.
_FRAGMENT = re.compile(rb"#.*")
_WEB_SCHEME = re.compile(rb"\n(?:https?:)?//(?:www\.)?")
_OTHER_SCHEME = re.compile(rb"\n[a-z][\w+.-]*+:.*")
_RELATIVE = re.compile(rb"\n([^/\n].*)")
_LOOPBACK = re.compile(rb"\n//(?:127(?:\.\d+){3}|localhost|\[::1\])(?::\d+)?(?=[/?\n])")
_HOST = re.compile(rb"//[^/?\n]*+")


class Links(msgspec.Struct):
    keys: list[int]
    url: str
    base_url: str


def written_targets(text: bytes) -> list[bytes]:
    """Those that are not in a Markdown link's brackets."""
    return [target for pattern in _TARGETS for target in pattern.findall(text)]


def link_keys(targets: Iterable[bytes], url: str, base_url: str) -> set[int]:
    """A digest for each other page that the targets lead to.

    The page's own host and loopback count as no host, since a replay serves it from there.
    """
    own, base = _address(url), _address(base_url)
    listed = _RELATIVE.sub(lambda found: b"\n" + _resolve(found[1], base), _listed(targets))
    return _digests(listed, own) - _own_digests(own)


@lru_cache(maxsize=16)
def _address(url: str) -> bytes:
    return _listed([url.encode(errors="replace")]).strip()


@lru_cache(maxsize=16)
def _own_digests(own: bytes) -> set[int]:
    return _digests(b"\n%b\n" % own, own)


def _listed(targets: Iterable[bytes]) -> bytes:
    """Web links only, as lines such as `//host/path`, `/path` and `path`."""
    short = {target.strip(b"<> \t\r\n") for target in targets if len(target) < _MAX_TARGET_BYTES}
    listed = unescape(b"\n%b\n" % b"\n".join(short)).replace(b"\\", b"").lower()
    return _OTHER_SCHEME.sub(b"", _WEB_SCHEME.sub(b"\n//", _FRAGMENT.sub(b"", listed)))


def _resolve(target: bytes, base: bytes) -> bytes:
    """Far cheaper than `urljoin`, which tells on pages of relative links."""
    page = base.partition(b"?")[0]
    if target.startswith(b"?"):
        return page + target
    segments = page.split(b"/")
    folders = segments[3:-1]
    while target.startswith((b"./", b"../")) or target in (b".", b".."):
        step, _, target = target.partition(b"/")
        folders = folders[:-1] if step == b".." else folders
    return b"/".join([*segments[:3], *folders, target])


def _digests(listed: bytes, own: bytes) -> set[int]:
    if host := _HOST.match(own):
        for end in (b"/", b"?"):
            listed = listed.replace(b"\n" + host[0] + end, b"\n" + end)
        listed = listed.replace(b"\n%b\n" % host[0], b"\n/\n")
    listed = _LOOPBACK.sub(b"\n/", listed).replace(b"\n//", b"\n/").replace(b"/?", b"?")
    paths = filter(None, unquote_to_bytes(listed.replace(b"%0a", b"")).lower().split(b"\n"))
    return {crc32(path.rstrip(b"/")) for path in paths}
