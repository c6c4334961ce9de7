"""Keeping secrets out of text that we store or print."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import islice, pairwise
from urllib.parse import quote, quote_plus, unquote, unquote_plus

_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)PAT(_|$)", re.IGNORECASE)
_SECRET_SETTING = re.compile(
    r"auth(?!or(?!i[sz]))|bearer|cookie|credential|passw|secret|session|signature|token(?!s|iz)"
    r"|key(?![a-z])|(?<![a-z])(hmac|jwt|pass|pat|pwd|sid|sig)(?![a-z])",
    re.IGNORECASE,
)
# The two halves of `name=value`, `Name: value` or `--name value`, anywhere in a text.
_NAME = re.compile(r"""(?<![\w.-])(?:[\w.-]++["']? ?[=:]|-[\w.-]++ )""")
_VALUE = re.compile(r""" ?["']?(?:(?:Bearer|Basic|Token) )?([^\s&;"'#]{0,4096})""", re.IGNORECASE)
_MAX_PAIRS = 32  # of one text, since a listed URL may be a stranger's
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\w[\w+=.~-]{11,}", re.ASCII)
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}")
_URL_LOGIN = re.compile(r"://[^/\s@]{1,512}@")
# Shorter values, such as "1" or "false", are switches and would garble ordinary text.
_MIN_SECRET_CHARS = 8
_MIN_MIXED_CHARS = 6  # of a value that is not a plain word
_MASK = "[redacted]"
URL_MASK = "REDACTED"  # in a URL that names a page, and so must stay a URL
_MASKED = re.compile(rf"({URL_MASK}(-[\da-f]+)?|\[redacted\])[.,:\]]?")
# `name=value` in a query, a fragment or a path, also within a URL that is itself a value.
_URL_PAIR = re.compile(
    r"([?&#;%](?:(?<=%)(?:3[Ff]|2[36])|(?<!%))((?:[\w.\[\]-]|%5[BDbd]){1,64}+)(?:=|%3[Dd]))"
    r"((?:(?!%26|%3[Ff])[^\s&#;?\"'<>()\\])++)",
    re.ASCII,
)
_PASSWORD_NAME = re.compile(r"passw|(?<![a-z])pwd", re.IGNORECASE)
_CREDENTIAL_NAME = re.compile(
    r"auth(?!or(?!i[sz]))|bearer|credential|secret|signature|token(?!s|iz)|(api|access).?key"
    r"|sess(ion)?.?id|(?<![a-z])(hmac|jwt|otp|sig)(?![a-z])",
    re.IGNORECASE,
)
_MAYBE_CREDENTIAL_NAME = re.compile(
    rf"{_SECRET_SETTING.pattern}|^code$|(access|invite|reset|oob|login|verif\w*|confirm\w*).?code|magic"
    r"|nonce|saml|ticket",
    re.IGNORECASE,
)
_UNGUESSABLE = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8}|.{16}")
_JWT = re.compile(r"eyJ[\w-]{8,}\.[\w-]{8,}\.")

_declared: set[str] = set()
_page_url = ContextVar("page_url", default="")
_addresses: ContextVar[Mapping[str, str]] = ContextVar("addresses")


def declare_secret(value: str) -> None:
    """Mask this value from now on, whatever its variable is called."""
    if value:
        _declared.update(_spellings(value))


def declare_literals(settings: object) -> None:
    """Mask from now on what looks secret in a config's table or a list of arguments."""
    for value in _maskable(_literals("", settings)):
        declare_secret(value)


@contextmanager
def knowing(addresses: Mapping[str, str]) -> Iterator[None]:
    """Within the block, `address_of` knows the whole URL behind each of these masked ones."""
    token = _addresses.set(addresses)
    try:
        yield
    finally:
        _addresses.reset(token)


def address_of(url: str) -> str:
    """What to ask a site for, where `url` is the page's name in all that we write."""
    return _addresses.get({}).get(url, url)


@contextmanager
def about_page(url: str) -> Iterator[None]:
    """Within the block, the secrets in this URL's query are masked wherever they stand."""
    token = _page_url.set(address_of(url))
    try:
        yield
    finally:
        _page_url.reset(token)


def known_secrets() -> set[str]:
    """Those declared, the values of secret-looking variables, and those of the page in hand."""
    named = (os.environ[name] for name in filter(_is_secret_variable, os.environ))
    secrets = _declared.union(value for value in named if len(value) >= _MIN_SECRET_CHARS)
    for value in _maskable(_embedded(_page_url.get().partition("?")[2])):
        secrets.update(_spellings(value))
    return secrets


def redact(text: str, secrets: set[str] | None = None) -> str:
    """Mask the known secrets, or another process's `secrets`, and credentials in URLs."""
    secrets = known_secrets() if secrets is None else secrets
    for secret in sorted((each for each in secrets if each in text), key=len, reverse=True):
        text = text.replace(secret, _MASK)
    return without_credentials(text, _MASK)


def without_credentials(text: str, mask: str | None = None) -> str:
    """The text with the logins of its URLs removed, and their tokens and keys masked."""

    def masked(pair: re.Match[str]) -> str:
        lead, name, value = pair.groups()
        if _MASKED.fullmatch(value) or not _is_credential(name, value):
            return pair[0]
        return lead + (mask or _mask_of(name, value))

    return _URL_PAIR.sub(masked, _URL_LOGIN.sub("://", text))


def _mask_of(name: str, value: str) -> str:
    """A `code` or a `token` may be what tells one page from another, so each has its own mask.

    A password never is, and could be guessed from its digest.
    """
    if _PASSWORD_NAME.search(name):
        return URL_MASK
    return f"{URL_MASK}-{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:12]}"


def _is_credential(name: str, value: str) -> bool:
    return bool(
        _PASSWORD_NAME.search(name)
        or (_CREDENTIAL_NAME.search(name) and len(value) >= _MIN_MIXED_CHARS)
        or (_MAYBE_CREDENTIAL_NAME.search(name) and _UNGUESSABLE.match(value))
        or _JWT.match(value)
    )


@lru_cache(maxsize=4096)
def _is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name))


def _spellings(value: str) -> set[str]:
    """A tool may echo a secret as it stood in a query, or escaped for JSON."""
    utf8, escaped = value.encode(errors="replace"), json.dumps(value)[1:-1]
    quoted = quote(utf8), quote(utf8, safe=""), quote_plus(utf8)
    return {value, escaped, escaped.replace("/", "\\/"), *quoted}


def _maskable(values: Iterator[str]) -> Iterator[str]:
    for value in values:
        least = _MIN_SECRET_CHARS if value.isalpha() else _MIN_MIXED_CHARS
        if len(value) >= least and "${" not in value and "{url}" not in value:
            yield value


def _literals(name: str, value: object, *, in_credentials: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from _literals(key, each, in_credentials=name in ("headers", "env"))
    elif isinstance(value, list | tuple):
        for before, each in pairwise(["", *value]):
            is_flag = isinstance(before, str) and before.startswith("-") and "=" not in before
            if not is_flag or str(each).startswith("-"):
                yield from _literals(name, each)
            elif before in ("-u", "--user") and ":" in str(each):
                yield str(each).partition(":")[2]
            else:
                yield from _literals(before, each)
    elif isinstance(value, str):
        yield from _embedded(value)
        if _SECRET_SETTING.search(name):
            yield from _parts(value)
        elif _OPAQUE.fullmatch(value) and (in_credentials or _RANDOM_RUN.search(value)):
            yield value
        elif header := re.fullmatch(r"([\w-]+)(?:: ?|=)(.+)", value):
            yield from _parts(header[2]) if _SECRET_SETTING.search(header[1]) else ()


def _parts(value: str) -> Iterator[str]:
    """A secret setting's value, what follows its scheme, and the value of each cookie in it."""
    yield value
    if ";" not in value:
        yield value.rpartition(" ")[2]
    for cookie in value.split(";"):
        yield cookie.partition("=")[2].strip('" ')


def _embedded(text: str) -> Iterator[str]:
    names = (name for name in _NAME.finditer(text) if _SECRET_SETTING.search(name[0]))
    values = []
    for name in islice(names, _MAX_PAIRS):
        if found := _VALUE.match(text, name.end()):
            values.append(found[1].split("=", 1)[-1] if "cookie" in name[0].lower() else found[1])
    values += [login[3:-1].rpartition(":")[2] for login in _URL_LOGIN.findall(text)]
    for value in values:
        if not value.startswith(("--", URL_MASK)):
            yield from (value, unquote(value), unquote_plus(value))
