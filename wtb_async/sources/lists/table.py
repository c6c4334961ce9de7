"""A site list that is plain lines, or a table as a spreadsheet saves it, with or without a header.

`csv.Sniffer` cannot tell which: it takes the commas inside a plain list's URLs for delimiters.
The delimiter here is the one that yields a header, a URL or a category.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from wtb_async.records.session import Category
from wtb_async.sources.categories import find_category
from wtb_async.sources.tables import DELIMITERS, Entry, LineError, numbered_lines, read_row, split
from wtb_async.sources.urls import has_scheme, is_url, quoted

_HEAD_LINES = 200
_HEAD_LINE_CHARS = 20_000
_HEAD_COLUMNS = 50
_NUMBER = re.compile(r"[0-9][0-9.,' ]*")
_TRAILING_COMMENT = re.compile(r"\s#.*")
_MISTYPED_URL = re.compile(r"\s*\w*:?//|\s*https?:", re.IGNORECASE)
# A cheap search of the whole text, as the first category may come after many bare URLs.
_LAST_CELL = re.compile(r'([\t,;|])[ "]*+([SNDGsndg][A-Za-z &_-]{6,16}+)"?[\t,;| ]*+(?=$|#)', re.M)
# Best first: beside a URL column, "site" or "domain" is a label for it.
_URL_NAMES = (
    *("url", "urls", "startingurl", "starturl", "websiteurl", "siteurl", "pageurl", "uri"),
    *("link", "links", "href", "webaddress", "website", "websites", "homepage", "webpage"),
    *("webseite", "siteweb", "sitioweb", "origin", "domain", "domains", "domainname"),
    *("rootdomain", "host", "hostname", "address", "adresse", "site", "sites", "page", "loc"),
)
_CATEGORY_NAME = re.compile(r"(?:site|website)?[ck]ategor(?:y|ies?|ia|i)(?:name)?")

_Rows = list[list[str]]


class Fields(NamedTuple):
    """Positions among a header's cells or an object's keys."""

    urls: tuple[int, ...]  # candidates, best first
    categories: tuple[int, ...]
    groups: tuple[int, ...]
    webbench: bool  # its categories are kinds of task, and it repeats sites by design


@lru_cache(maxsize=64)
def find_fields(names: tuple[str, ...]) -> Fields:
    keys = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).lower()) for name in names]
    webbench = "task" in keys and ("startingurl" in keys or "starturl" in keys)
    urls = [at for name in _URL_NAMES for at, key in enumerate(keys) if key == name]
    urls += [
        at
        for at, name in enumerate(names)
        if at not in urls and re.search(r"\burls?\b", name.replace("_", " "), re.IGNORECASE)
    ]
    # `url.example` and `web.site` are data.
    urls = [at for at in urls if not re.search(r"\w\.\w|://", names[at])]
    categories = [at for at, key in enumerate(keys) if _CATEGORY_NAME.fullmatch(key)]
    groups = tuple(at for at, key in enumerate(keys) if key == "group")
    return Fields(tuple(urls), () if webbench else tuple(categories), groups, webbench)


class _Columns(NamedTuple):
    delimiter: str = ""  # none in a plain list, where a line is one URL
    header_line: int = 0
    header: tuple[str, ...] = ()
    width: int = 1
    url_column: int = 0
    category_column: int | None = None
    group_column: int | None = None


def table_entries(text: str, notify: Callable[[str], None]) -> Iterator[Entry]:
    delimiter, header_line, header, width, url_column, *columns = _find_columns(text, notify)
    lines = islice(numbered_lines(text), header_line, None)
    heading = header[url_column] if url_column < len(header) else None
    doubtful: list[int] = []
    for number, line in lines:
        line = line if delimiter else line.strip()
        if "#" in line and line.lstrip(" \ufeff").startswith("#"):
            # Before the URL's column, "#" may also begin a cell, such as #1 or #N/A.
            if url_column and any(map(is_url, split(line, delimiter)[url_column:][:1])):
                doubtful.append(number)
            continue
        if (not delimiter or line.startswith(("sep=", '"sep=', "|", "-"))) and _is_blank(line):
            continue
        if not delimiter:
            line = _without_comment(line)
            cells = read_row(number, line, iter(()), ",") if line[0] == '"' else [line]
        elif '"' in line:
            cells = read_row(number, line.rstrip(" "), lines, delimiter)
        else:
            # In a headed table, " #" may start a cell, or sit in a name before the URL.
            cells = (line if header else _without_comment(line)).split(delimiter)
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                fix = "name every column in the header" if header else "add a header: url,category"
                quote = f"put quotes around a URL that holds {delimiter or ','!r}"
                raise LineError(number, f"the row has more than {width} cells; {quote}, or {fix}")
            cells += [""] * (width - len(cells))
        url = _without_comment(cells[url_column].strip())
        # Lists that were joined end to end repeat their header.
        if url != heading and (url or any(map(str.strip, cells))):
            category, group = ("" if at is None else cells[at] for at in columns)
            yield number, url, _without_comment(category), _without_comment(group)
    if doubtful:
        found = f"{len(doubtful):,} with a URL, the first on line {doubtful[0]}"
        notify(f"rows that start with '#' are skipped as comments: {found}")


def _find_columns(text: str, notify: Callable[[str], None]) -> _Columns:
    lines = ((number, line) for number, line in numbered_lines(text) if not _is_skipped(line))
    head = [(number, line[:_HEAD_LINE_CHARS]) for number, line in islice(lines, _HEAD_LINES)]
    first_data = next((at for at, (_, line) in enumerate(head) if _is_data(line)), len(head))
    if _heads_the_rest([line for _, line in head[first_data:]]):
        first_data += 1
    header = _find_header(head[:first_data], head[first_data:])
    if header is None:
        return _without_header(text, [line for _, line in head], notify)
    at, delimiter = header
    number, line = head[at]
    if at:
        notify(f"the header is on line {number}; the text above it is skipped")
    names, below = split(line, delimiter), [line for _, line in head[at + 1 :]]
    if len(names) > 1:
        return _with_header(number, names, [split(x, delimiter) for x in below], delimiter, notify)
    # One heading says nothing about delimiters, so the rows must.
    return _without_header(text, below, notify)._replace(header_line=number, header=tuple(names))


def _without_comment(line: str) -> str:
    return _TRAILING_COMMENT.sub("", line).rstrip() if "#" in line else line


def _is_blank(line: str) -> bool:
    """Also true of an empty row, a ruled line, and the `sep=;` hint that Excel reads."""
    return line.strip(DELIMITERS + ' "-:') in ("", "sep=")


def _is_skipped(line: str) -> bool:
    line = line.strip()
    if line.startswith("#"):
        # A rank column is often headed "#".
        delimiter = line[1:2] or "#"
        return not (delimiter in DELIMITERS and find_fields(tuple(split(line, delimiter))).urls)
    return _is_blank(line)


def _is_data(line: str) -> bool:
    """Also true of a row with a bad URL, which must be reported and not skipped as a title."""
    line = _without_comment(line)
    for delimiter in DELIMITERS:
        cells = [cell for cell in split(line, delimiter) if cell]
        if any(is_url(cell) or _MISTYPED_URL.match(cell) for cell in cells):
            return True
        if len(cells) > 1 and any(map(find_category, cells)):
            return True
    return False


def _heads_the_rest(lines: list[str]) -> bool:
    """Whether the first line only seems to be data, by a heading such as `Avg.Visits`."""
    for delimiter in DELIMITERS if len(lines) > 1 else "":
        first = split(lines[0], delimiter)[:_HEAD_COLUMNS]
        dotted = {at for at, cell in enumerate(first) if is_url(cell)}
        if dotted and len(first) > 1 and not any(map(_MISTYPED_URL.match, first)):
            rows = [split(line, delimiter) for line in lines[1:]]
            with_urls = {at for at in range(len(first)) if _count(rows, at, is_url)}
            named = set(find_fields(tuple(first)).urls)
            if with_urls & named or (with_urls and not with_urls & dotted):
                return not any(map(find_category, first))
    return False


def _find_header(
    above: list[tuple[int, str]], data: list[tuple[int, str]]
) -> tuple[int, str] | None:
    # The fullest and lowest wins, because a title such as "Websites" also reads as a header.
    named = [
        (sum(map(bool, row)), at, len(row), delimiter)
        for at, (_, line) in enumerate(above)
        for delimiter in DELIMITERS
        if find_fields(tuple(row := split(line, delimiter))).urls
    ]
    if named:
        _, at, _, delimiter = max(named)
        return at, delimiter
    # Headings in other words still show as a row of labels right above the rows of URLs.
    for delimiter in DELIMITERS if above and data else "":
        labels, row = split(above[-1][1], delimiter), split(data[0][1], delimiter)
        if len(labels) == len(row) > 1 and all(label[:1].isalpha() for label in labels):
            return len(above) - 1, delimiter
    return None


def _with_header(
    number: int, names: list[str], rows: _Rows, delimiter: str, notify: Callable[[str], None]
) -> _Columns:
    fields = find_fields(tuple(names))
    columns = range(len(names))
    with_urls = [at for at in (*fields.urls, *columns) if _count(rows, at, is_url)]
    url_column = (with_urls or fields.urls or [0])[0]
    if fields.urls and names[fields.urls[0]].lower() == "url":
        url_column = fields.urls[0]  # bad values there are errors, not a cue to look elsewhere
    keys = [name.lower() for name in names]
    for at in (url_column, *fields.categories, *fields.groups):
        if keys[at] and keys.count(keys[at]) > 1:
            raise LineError(number, f"two columns are headed {names[at]!r}; rename one")
    if url_column not in fields.urls or len(set(with_urls)) > 1:
        notify(f"line {number} is the header; URLs come from column {quoted(names[url_column])}")

    category_column = fields.categories[0] if fields.categories else None
    if not (fields.categories or fields.groups or fields.webbench):
        guess = _category_column(rows, url_column)
        if guess is not None and _holds_categories(rows, guess):
            category_column = guess
            notify(f"categories come from column {guess + 1}")
        elif any(_count(rows, at, _is_text) for at in columns if at != url_column):
            notify("no column is headed 'category' or 'group', so every site is General")
    # Unnamed columns at the end do not count: a cell there may be the tail of a cut URL.
    last_named = max(at for at in columns if names[at])
    width = max(last_named, url_column, category_column or 0) + 1
    columns_used = url_column, category_column, next(iter(fields.groups), None)
    return _Columns(delimiter, number, tuple(names), width, *columns_used)


def _without_header(text: str, lines: list[str], notify: Callable[[str], None]) -> _Columns:
    lines = [_without_comment(line).strip(" ") for line in lines]
    delimiter = _delimiter(text, lines)
    if not delimiter:
        for mark in DELIMITERS if lines else "":
            if all(mark in line and not line.startswith('"') for line in lines):
                notify(f"there is no header, so each line is one URL, with any {mark!r} in it")
        return _Columns()
    rows = [split(line, delimiter) for line in lines]
    columns = range(min(max(map(len, rows)), _HEAD_COLUMNS))
    url_column = max(columns, key=lambda at: _count(rows, at, is_url))
    category_column = _category_column(rows, url_column)
    width = max(url_column, category_column or 0) + 1
    if category_column is None:
        # Anything but a rank after the URL has to be a category, or it may be the URL's own tail.
        if _count(rows, width, _NUMBER.fullmatch) < len(rows):
            category_column = width
        width += 1
    elif category_column > url_column:
        width = len(columns)  # a cut URL would spoil the category, so further cells are safe
    if any(_count(rows, at, _is_text) for at in set(range(width)) - {url_column, category_column}):
        notify(f"there is no header; URLs come from column {url_column + 1}")
    return _Columns(delimiter, 0, (), width, url_column, category_column)


def _delimiter(text: str, lines: list[str]) -> str:
    def votes(delimiter: str) -> int:
        count = 0
        for line in lines:
            row = split(line, delimiter)
            if len(row) > 1 and any(map(is_url, row)):
                several = "?" not in row[0] and has_scheme(row[1])  # a query may hold URLs
                count += several or not is_url(line) or any(map(find_category, row))
        return count

    best = max(DELIMITERS, key=votes)
    if votes(best):
        return best
    if len(lines) > 1 and lines[0][-1:] in DELIMITERS and len({line[-1:] for line in lines}) == 1:
        return lines[0][-1:]  # a spreadsheet's empty column
    if any(delimiter in text for delimiter in DELIMITERS):
        for cell in _LAST_CELL.finditer(text):
            if find_category(cell[2]):
                before = text[text.rfind("\n", 0, cell.start()) + 1 : cell.start()]
                if before.strip() and not before.lstrip().startswith("#") and " #" not in before:
                    return cell[1]
    return ""


def _category_column(rows: _Rows, url_column: int) -> int | None:
    columns = range(min(max(map(len, rows), default=0), _HEAD_COLUMNS))
    counts = {at: _count(rows, at, find_category) for at in columns if at != url_column}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _holds_categories(rows: _Rows, column: int) -> bool:
    """General is an everyday word, so it says little of a column with another heading."""
    found = [find_category(row[column]) for row in rows if column < len(row) and row[column]]
    known = [category for category in found if category]
    return all(found) or (2 * len(known) >= len(found) and set(known) != {Category.GENERAL})


def _is_text(cell: str) -> bool:
    return bool(cell) and not _NUMBER.fullmatch(cell)


def _count(rows: _Rows, column: int, test: Callable[[str], object]) -> int:
    return sum(1 for row in rows if column < len(row) and test(row[column]))
