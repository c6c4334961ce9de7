"""What counts as a URL in a site list, and when two are the same."""

import ipaddress
import re
import unicodedata
from urllib.parse import quote, unquote

from wtb_async.runtime.secrets import redact

# RFC 2606 reserves .invalid, so no such address can ever lead to a site.
SAVED_ORIGIN = "https://saved.invalid/"

_MAX_URL_CHARS = 8000  # what RFC 9110 asks servers to accept
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Spaces and invisible marks that come along when a URL is pasted.
_PADDING = " \t\n\r\f\v\xa0\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000\ufeff"
# Nearly every row matches this and needs no further check; `urlsplit` costs ten times as much.
_ORDINARY = re.compile(
    r"(https?://)?(?:(?:[a-z0-9-]{1,63}+\.){1,3}+[a-z]{2,24}+|127\.0\.0\.1|localhost)"
    r"(?::[1-5]?[1-9][0-9]{0,3})?(?:/[!-~]{0,2000}+)?"
)
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_AUTHORITY = re.compile(r"[^/?#]*")
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(?::(.*))?")
_HOST_NAME = re.compile(r"(?:[A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}\.?")
_PARTS = re.compile(r"([^:]*)://([^/?#]*?)(?::([0-9]*))?(?=[/?#]|$)/?([^#]*)")
# A delimiter inside a password cuts the cell before its "@".
_CUT_PASSWORD = re.compile(r"(?<=://)([^/:\[]*:)(?![0-9]+(?:[/?#]|$))[^/]+")
_LOWER_CASE_PARTS = re.compile(r"(https?://[a-z0-9.-]++)(?:/([^#]*+))?")
# No top-level domain has one of these names.
_FILE_ENDINGS = {
    *("html", "htm", "xhtml", "shtml", "mhtml", "mht", "php", "asp", "aspx", "jsp", "url"),
    *("gz", "bz2", "xz", "zst", "tar", "warc", "wacz", "har", "pdf", "doc", "docx", "xls", "xlsx"),
    *("txt", "csv", "tsv", "json", "jsonl", "xml", "yaml", "yml", "toml", "js", "css"),
    *("png", "jpg", "jpeg", "gif", "svg", "webp", "mp3", "mp4", "ppt", "pptx", "odt", "rtf"),
    *("cfm", "cgi", "phtml", "webarchive", "epub", "rst", "mdx", "markdown", "ipynb", "tgz"),
}
_ESCAPED_IN_PATHS = frozenset(' "#%<>?\\\ufffd')


class FileNameError(ValueError):
    """What should be a URL is the name of a file."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{quoted(name)} is a file name, not a URL; "
            "to measure saved pages, give their folder to `run --replay`"
        )


def normalise_url(text: str) -> str:
    """The URL as typed, with `https://` before a bare host. Raises ValueError with the cause."""
    ordinary = _ORDINARY.fullmatch(text)
    if ordinary and ordinary[1]:
        return text
    url = text.strip(_PADDING)
    name = url.partition("?")[0]  # wget keeps a query in a file's name
    if name.rpartition(".")[2].lower() in _FILE_ENDINGS and not _starts_with_host(name):
        raise FileNameError(url)
    if ordinary:
        return f"https://{text}"
    if not url:
        raise ValueError("the URL is missing")
    try:
        return _checked(url)
    except ValueError as error:
        raise ValueError(f"{quoted(url)} is not a usable URL: {error}") from None


def is_url(text: str) -> bool:
    try:
        normalise_url(text)
    except ValueError:
        return False
    return True


def has_scheme(text: str) -> bool:
    """Whether something that may be a path or a URL is a URL."""
    return _SCHEME.match(text) is not None


def saved_url(name: str) -> str:
    """The address of a saved file, from its path inside its folder. Letters stay readable."""
    return SAVED_ORIGIN + "".join(
        mark
        if mark.isprintable() and mark not in _ESCAPED_IN_PATHS
        else quote(mark, errors="surrogateescape")
        for mark in unicodedata.normalize("NFC", name)  # macOS stores accents apart
    )


def saved_path(url: str) -> str | None:
    """The reverse of `saved_url`. None for a page that is no saved file."""
    return unquote(url.removeprefix(SAVED_ORIGIN)) if url.startswith(SAVED_ORIGIN) else None


def url_key(url: str) -> str:
    """Equal for URLs that differ only in scheme or host case, default port, `/` or fragment."""
    if simple := _LOWER_CASE_PARTS.fullmatch(url):
        return f"{simple[1]}/{simple[2] or ''}"
    parts = _PARTS.match(url)
    if parts is None:
        return url
    scheme, host, port, rest = parts.groups()
    scheme = scheme.lower()
    port = f":{int(port)}" if port and int(port) != _DEFAULT_PORTS.get(scheme) else ""
    return f"{scheme}://{host.lower()}{port}/{rest}"


def quoted(text: str) -> str:
    """A cell fit for a message: short, and without whatever could be a password."""
    if "@" in text:
        text = "***@" + text.rpartition("@")[2]
    text = _CUT_PASSWORD.sub(r"\1***", redact(text))
    return repr(text if len(text) <= 100 else f"{text[:97]}...")


def _starts_with_host(text: str) -> bool:
    """True of `example.com/a.html`; not of `a.html`, `saved/a.html` or `../a.html`."""
    if text.lower().startswith(("file:", "./", "../")):
        return False
    first, *rest = re.split("[/#]", text, maxsplit=1)
    return text.startswith("//") or (bool(rest) and bool(re.search("[.:]|^localhost$", first)))


def _checked(url: str) -> str:
    scheme = _SCHEME.match(url)
    if scheme and scheme[1].lower() not in _DEFAULT_PORTS:
        raise ValueError("only http and https are fetched")
    rest = url[scheme.end() :] if scheme else url.removeprefix("//")
    authority = _AUTHORITY.match(rest)
    assert authority is not None
    if "@" in authority[0]:
        raise ValueError("it holds a user name or password, and sites must be public")
    _check_characters(url)
    _check_authority(authority[0], bare=scheme is None)
    return url if scheme else f"https://{rest}"


def _check_characters(url: str) -> None:
    if len(url) > _MAX_URL_CHARS:
        raise ValueError(f"it is longer than {_MAX_URL_CHARS} characters")
    if " " in url:
        raise ValueError("it holds a space (inside a URL, write %20)")
    if "\ufffd" in url:
        raise ValueError("it holds a character that was lost when the file was converted")
    # The two joiners are part of Persian and Indic spelling.
    if not url.replace("\u200c", "").replace("\u200d", "").isprintable():
        raise ValueError("it holds a control or invisible character")


def _check_authority(authority: str, *, bare: bool) -> None:
    parts = _HOST_AND_PORT.fullmatch(authority)
    assert parts is not None
    host, port = parts.groups()
    if not host:
        raise ValueError("it has no host")
    if port is not None and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
        if "." in host or host.startswith("[") or host.lower() == "localhost" or port.isdigit():
            raise ValueError("its port is not a number from 1 to 65535")
        raise ValueError("it must start with http:// or https://, followed by a host")
    try:
        if host.startswith("["):
            ipaddress.IPv6Address(host[1:].removesuffix("]"))
            valid = host.endswith("]")
        else:
            name = host if host.isascii() else host.encode("idna").decode()
            valid = len(name) <= 254 and _HOST_NAME.fullmatch(name) is not None
            # Without a scheme, a word or a number is more likely a stray cell than a host.
            if valid and bare and name.rstrip(".").rpartition(".")[2].isdigit():
                ipaddress.IPv4Address(name)
            elif bare and port is None and name.lower() != "localhost":
                valid = valid and "." in name.rstrip(".")
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("its host is not a domain name or an IP address")
