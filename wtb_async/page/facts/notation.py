"""Prices, ratings and dates, in the ways that pages write them. Spans are of characters."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

Span = tuple[int, int]

_GAP = r"[\s^]{0,4}"
# Groups of thousands, or India's of hundreds, and then a fraction, which may be raised or follow
# the currency's sign. A form feed stands for a tag.
_NUMBER = re.compile(
    r"(?<![\d.,])(\d{1,3}(?:(?:\f?[,.'’٬ \xa0\u202f\u2009]\f?\d{3}|,\d\d(?=,\d\d))(?!\d))+|\d+)"
    r"(?:(?:\f?[.,٫]\f?|[\f^]+|\f?[€$£]\f?)(\d{1,3})(?!\d))?"
)
_PLAIN_FRACTION = re.compile(r"(\d+)[.,٫](\d{3})")
_CURRENCY = (
    r"(?:[A-Z]{0,3}[$¢-¥֏؋৳฿៛₠-⃀﷼＄￠￡￥￦]|[元円원]|\b[A-Z]{3}\b|\b(?i:kr|zł|kč|ft|lei|лв|руб|р|грн|rs|rp|rm"
    r"|r|fr|tl|đ|euros?|dollars?|pounds?|تومان|ريال|درهم|ر\.س|บาท)\b\.?)"
)
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY}{_GAP}\Z|\b[A-Z][A-Za-z]{{1,2}}\.?\Z")
_CURRENCY_AFTER = re.compile(rf"(?:[.,:][-–—]+)?{_GAP}(?:{_CURRENCY}|(?:zł|Kč|kr|đ)\b)|[.,:][-–—]")
_SCALE = re.compile(r"\s*(?:/\s*\d|[★⭐]|(?:out of|of|von|sur|de|su|van|z|из)\s+\d|stars?\b)", re.I)
_RATED = re.compile(r"(?:[★⭐]|\brat(?:ed|ing):?)\s*\Z", re.I)
_CURRENCY_CHARS = 10
_MAX_AMOUNT = 10**15

_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_UTC_TIME = re.compile(r"[T ](\d\d):[\d:.]{2,20} ?(?:Z|UTC|GMT|\+00:?00)$")
_FIRST_EVE_HOUR = 11  # in UTC: from then on it is tomorrow in New Zealand, and today in America
# How the months' names begin in the larger languages of Europe.
_MONTHS = (
    "jan ene gen sty янв oca січ led ιαν",
    "feb fév fev lut фев şub лют úno φεβ",
    "mar mär mrt maa мар бер bře μαρ μάρ",
    "apr avr abr kwi апр nis кві dub απρ",
    "may mai mag mei maj мая май тра kvě μαΐ μάι",
    "jun juin giu cze июн haz чер červn ιουν ιούν",
    "jul juil lug lip июл tem лип červenc ιουλ ιούλ",
    "aug aoû ago sie авг ağu сер srp αυγ αύγ",
    "sep set wrz сен eyl вер zář σεπ",
    "oct okt ott out paź окт eki жов říj οκτ",
    "nov lis ноя kas лис νοε νοέ",
    "dec déc dez dic des gru дек ara гру pro δεκ",
)
_DAY, _MONTH = r"(?P<day>\d\d?)(?:\f?[^\W\d]{1,2}\b)?", r"(?P<month>\d\d?|[^\W\d]{3,12})"
_BETWEEN = r"(?:[-\s.,/年月년월]{1,5}(?:(?:of|de)\s)?)"
_BEFORE_YEAR = [
    re.compile(rf"(?<!\w){first}{_BETWEEN}{second}{_BETWEEN}\Z")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_AFTER_YEAR = re.compile(rf"{_BETWEEN}{_MONTH}{_BETWEEN}(?P<day>\d\d?)(?!\d)")
_DATE_CHARS, _DECLARED_DATE_CHARS = 30, 60


def amount_of(declared: str) -> Decimal | None:
    """schema.org asks for `1299.50`, but sites also declare what they show."""
    try:
        amount = Decimal(declared)
    except InvalidOperation:
        found = _NUMBER.search(declared)
        amount = next(_readings(found))[0] if found else Decimal(0)
    return amount if amount.is_finite() and 0 < amount < _MAX_AMOUNT else None


def numbers_in(text: str) -> Iterator[tuple[Decimal, Span]]:
    """Each number under every reading that it has: `1,299` has two."""
    for found in _NUMBER.finditer(text):
        yield from _readings(found)


def _readings(found: re.Match[str]) -> Iterator[tuple[Decimal, Span]]:
    whole = "".join(filter(str.isdecimal, found[1]))
    yield Decimal(f"{whole}.{found[2] or 0}"), found.span()
    if plain := _PLAIN_FRACTION.fullmatch(found[0]):
        yield Decimal(f"{plain[1]}.{plain[2]}"), found.span()
    if found[2] and not re.search("[.,٫]", found.string[found.end(1) : found.end()]):
        yield Decimal(whole), found.span(1)  # two numbers side by side
        yield Decimal(found[2]), found.span(2)


def with_currency(text: str, span: Span) -> Span | None:
    """None unless the number has a currency."""
    start, end = span
    if any(unicodedata.category(each) == "Sc" for each in text[start:end]):
        return span
    before = _CURRENCY_BEFORE.search(text, max(start - _CURRENCY_CHARS, 0), start)
    if before:
        return before.start(), end
    after = _CURRENCY_AFTER.match(text, end)
    return (start, after.end()) if after else None


def is_rating(text: str, span: Span) -> bool:
    """Whether the words beside the number say so."""
    start, end = span
    return bool(_SCALE.match(text, end) or _RATED.search(text, max(start - 12, 0), start))


def roundings(amount: Decimal) -> list[Decimal]:
    """As it is, and then as a page may show a mean."""
    shorter = (amount.quantize(Decimal(step), ROUND_HALF_UP) for step in ("0.01", "0.1"))
    return list(dict.fromkeys([amount, *shorter]))


def days_of(declared: str) -> list[date]:
    """The days that it may name."""
    return [day for day, _ in dates_in(declared[:_DECLARED_DATE_CHARS])]


def day_elsewhere(declared: str) -> date | None:
    """The other day that a time in UTC may fall on where the site is."""
    if (days := days_of(declared)) and (utc := _UTC_TIME.search(declared)):
        with suppress(OverflowError):
            return days[0] + timedelta(-1 if int(utc[1]) < _FIRST_EVE_HOUR else 1)
    return None


def dates_in(text: str) -> Iterator[tuple[date, Span]]:
    """Each date under every reading that it has: `05/03/2024` has two."""
    for year in _YEAR.finditer(text):
        start = max(year.start() - _DATE_CHARS, 0)
        found = [each.search(text, start, year.start()) for each in _BEFORE_YEAR]
        for each in filter(None, found if any(found) else [_AFTER_YEAR.match(text, year.end())]):
            with suppress(ValueError):
                day = date(int(year[0]), _month(each["month"]), int(each["day"]))
                yield day, (min(each.start(), year.start()), max(each.end(), year.end()))


def _month(written: str) -> int:
    """0 if it is none."""
    if written.isdecimal():
        return int(written)
    name = written.lower()
    return next(
        (at for at, names in enumerate(_MONTHS, 1) if name.startswith(tuple(names.split()))), 0
    )
