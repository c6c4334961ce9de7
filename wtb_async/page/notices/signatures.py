"""The two data tables: vendors' signatures, and the phrases of notices in many languages."""

import re
import unicodedata
from functools import cache
from itertools import islice
from pathlib import Path

import msgspec

from wtb_async.page.notices.ngrams import found_in
from wtb_async.records.failure import Code
from wtb_async.records.response import Headers

_PUNCTUATION = re.compile(r"[\s!-&(-/:-@\[-`{-~\xa0-\xbf\u060c\u061f\u2000-\u2bff\u3000-\u3004]+")
_SENTENCE_END = re.compile(r"[\f\n。]|(?<=[.!?])\s")


class Vendor(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    code: Code = Code.CHALLENGE
    headers: dict[str, str] = {}
    markup: list[str] = []
    mentions: list[str] = []


@cache
def vendors() -> list[Vendor]:
    return msgspec.convert(_table("vendors.toml")["vendor"], list[Vendor])


def declared_by(headers: Headers) -> tuple[Vendor, str] | None:
    """The vendor whose header declares a challenge, and that header."""
    for name, value in headers:
        vendor = _by_header().get(name.lower())
        if vendor and re.fullmatch(vendor.headers[name.lower()], value.strip(), re.IGNORECASE):
            return vendor, f"{name}: {value[:100]}"
    return None


def signed_by(markup: bytes, text: str = "") -> tuple[Vendor, str] | None:
    """The vendor whose marker is in the markup, and that marker."""
    for marker in found_in(markup, tuple(_by_marker())):
        # A page that shows the marker is writing about it.
        if marker.decode() not in text:
            return _by_marker()[marker], marker.decode()
    return None


@cache
def _by_header() -> dict[str, Vendor]:
    return {name: vendor for vendor in vendors() for name in vendor.headers}


@cache
def _by_marker() -> dict[bytes, Vendor]:
    return {marker.encode(): vendor for vendor in vendors() for marker in vendor.markup}


@cache
def phrases(group: str) -> re.Pattern[str]:
    """Finds any phrase of a group in `plain` text."""
    spaced, unspaced = _choices(group)
    anywhere = f"|(?=[^ -~])(?:{unspaced})" if unspaced else ""
    return re.compile(f"(?<![^ ])(?:{spaced})(?![^ ]){anywhere}")


def distinct_phrases(group: str, text: str) -> list[str]:
    """Those of a group that a `plain` text has."""
    is_spaced = text.isascii()
    found = _after_spaces(group).findall(f" {text}") if is_spaced else phrases(group).findall(text)
    return list(dict.fromkeys(found))


@cache
def _after_spaces(group: str) -> re.Pattern[str]:
    """Twice as quick, since `re` skips from space to space."""
    return re.compile(f" ({_choices(group)[0]})(?![^ ])")


def _choices(group: str) -> tuple[str, str]:
    """The phrases in languages that space their words, and those in the others."""
    by_language = msgspec.convert(_table("phrases.toml")[group], dict[str, str])
    spaced: list[str] = []
    unspaced: list[str] = []
    for language, lines in by_language.items():
        listed = unicodedata.normalize("NFKC", lines).strip().splitlines()
        (unspaced if language in ("ja", "ko", "th", "zh") else spaced).append("|".join(listed))
    return "|".join(spaced), "|".join(unspaced)


def plain(text: str) -> str:
    """Lower case, with one space for each stretch of white space and punctuation."""
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").lower().replace("’", "'")
    return _PUNCTUATION.sub(" ", text).strip()


def sentences(text: str, most: int | None = None) -> list[str]:
    """As `plain` text. Labels and headings count as sentences."""
    return list(islice(filter(None, map(plain, _SENTENCE_END.split(text))), most))


@cache
def _table(name: str) -> dict[str, object]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
