"""Prices, ratings and dates, in the ways that pages write them. Spans are of characters."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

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

_ISO_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
# How the months' names begin in the larger languages of Europe.
_MONTHS = (
    "jan ene gen sty янв oca",
    "feb fév fev lut фев şub",
    "mar mär mrt maa мар",
    "apr avr abr kwi апр nis",
    "may mai mag mei maj мая май",
    "jun juin giu cze июн haz",
    "jul juil lug lip июл tem",
    "aug aoû ago sie авг ağu",
    "sep set wrz сен eyl",
    "oct okt ott out paź окт eki",
    "nov lis ноя kas",
    "dec déc dez dic des gru дек ara",
)
_DAY, _MONTH = r"(?P<day>\d\d?)(?:\f?[^\W\d]{1,2}\b)?", r"(?P<month>\d\d?|[^\W\d]{3,12})"
_BETWEEN = r"(?:[-\s.,/年月년월]{1,5}(?:(?:of|de)\s)?)"
_BEFORE_YEAR = [
    re.compile(rf"(?<!\w){first}{_BETWEEN}{second}{_BETWEEN}\Z")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_AFTER_YEAR = re.compile(rf"{_BETWEEN}{_MONTH}{_BETWEEN}(?P<day>\d\d?)(?!\d)")
_DATE_CHARS = 30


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


def dates_in(text: str, declared: str) -> Iterator[Span]:
    """Where the text has the day that an ISO date names."""
    if not (date := _ISO_DATE.match(declared)):
        return
    month, day = int(date[2]), int(date[3])
    for year in re.finditer(rf"(?<!\d){date[1]}(?!\d)", text):
        start = max(year.start() - _DATE_CHARS, 0)
        found = [each.search(text, start, year.start()) for each in _BEFORE_YEAR]
        for each in found if any(found) else [_AFTER_YEAR.match(text, year.end())]:
            if each and int(each["day"]) == day and _is_month(each["month"], month):
                yield min(each.start(), year.start()), max(each.end(), year.end())
                break


def _is_month(written: str, month: int) -> bool:
    if written.isdecimal():
        return int(written) == month
    return 1 <= month <= 12 and written.lower().startswith(tuple(_MONTHS[month - 1].split()))
