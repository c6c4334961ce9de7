"""The two data tables: vendors' signatures, and the phrases of notices in many languages."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

import msgspec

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

    def header_evidence(self, headers: Headers) -> str | None:
        for name, value in headers if self.headers else ():
            pattern = self.headers.get(name.lower())
            if pattern and re.fullmatch(pattern, value.strip(), re.IGNORECASE):
                return f"header {name}: {value[:100]}"
        return None


@cache
def vendors() -> list[Vendor]:
    return msgspec.convert(_table("vendors.toml")["vendor"], list[Vendor])


@cache
def phrases(group: str) -> re.Pattern[str]:
    """Finds any phrase of a group in `plain` text."""
    by_language = msgspec.convert(_table("phrases.toml")[group], dict[str, str])
    spaced: list[str] = []
    unspaced: list[str] = []
    for language, lines in by_language.items():
        listed = unicodedata.normalize("NFKC", lines).strip().splitlines()
        (unspaced if language in ("ja", "ko", "th", "zh") else spaced).append("|".join(listed))
    anywhere = "".join(f"|(?=[^ -~])(?:{choice})" for choice in unspaced)
    return re.compile(f"(?<![^ ])(?:{'|'.join(spaced)})(?![^ ]){anywhere}")


def plain(text: str) -> str:
    """Lower case, with one space for each stretch of white space and punctuation."""
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").lower().replace("’", "'")
    return _PUNCTUATION.sub(" ", text).strip()


def sentences(text: str) -> list[str]:
    """As `plain` text. Labels and headings count as sentences."""
    return list(filter(None, map(plain, _SENTENCE_END.split(text))))


@cache
def _table(name: str) -> dict[str, object]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
