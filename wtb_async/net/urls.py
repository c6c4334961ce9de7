"""Turning a listed URL or a Location header into the request that curl would send."""

import re
from urllib.parse import unquote, urlsplit

from yarl import URL

_UNSAFE_BYTE = re.compile(rb"[\x00-\x20\x7f-\xff]")
# Most URLs, which the rest of `request_url` would leave as they are.
_PLAIN = re.compile(
    rb"https?://(?!.*xn--)[a-z0-9]+(?:[.-][a-z0-9]+)*(?::(?!80/|443/)(?:[1-5]\d{4}|[1-9]\d{0,3}))?"
    rb"(?:/(?!\.)[\w.%~-]*)+(?:\?[\w.%~=&+-]+)?"
)
_HAS_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")


def request_url(reference: bytes, base: URL | None = None) -> URL:
    """Resolve `reference`, keeping its escapes as they are. Raises ValueError."""
    if _PLAIN.fullmatch(reference):
        return URL(reference.decode(), encoded=True)
    path, mark, query = reference.strip().partition(b"#")[0].partition(b"?")
    escaped = _UNSAFE_BYTE.sub(_escape, path + mark + query.replace(b" ", b"+")).decode()
    if base is not None and not _HAS_SCHEME.match(escaped):
        escaped = _join(base, escaped)
    # curl takes one to three slashes after the scheme.
    parts = urlsplit(re.sub(r"^(https?):/{1,3}", r"\1://", escaped, flags=re.IGNORECASE))
    if parts.scheme not in ("http", "https"):
        raise ValueError(f"the scheme {parts.scheme}: is not http or https")
    if not parts.hostname:
        raise ValueError("it has no host")
    login, at, _ = parts.netloc.rpartition("@")
    host = URL.build(host=unquote(parts.hostname), port=parts.port).raw_authority
    target = _without_dot_segments(parts.path or "/")
    origin = f"{parts.scheme}://{login}{at}{host}"
    if mark and not parts.query:
        # yarl drops an empty query, but the server may tell "/p?" from "/p".
        return URL(origin, encoded=True).with_path(target + "?", encoded=True)
    return URL(f"{origin}{target}{'?' if parts.query else ''}{parts.query}", encoded=True)


def _escape(byte: re.Match[bytes]) -> bytes:
    return b"%%%02x" % byte[0][0]


def _join(base: URL, reference: str) -> str:
    # urljoin would drop the empty segments of "/a//b".
    if reference.startswith("//"):
        return f"{base.scheme}:{reference}"
    origin = f"{base.scheme}://{base.raw_authority}"
    path = base.raw_path.removesuffix("?")
    if reference.startswith("/"):
        return origin + reference
    if reference.startswith("?"):
        return origin + path + reference
    if not reference:
        return origin + base.raw_path_qs
    return f"{origin}{path.rpartition('/')[0]}/{reference}"


def _without_dot_segments(path: str) -> str:
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)
