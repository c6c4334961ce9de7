"""The entries of a plain list, or of a table as a spreadsheet saves it."""

import csv
from collections.abc import Callable, Iterator
from itertools import chain, islice

from wtb_async.sources.entries import Entry, LineError, numbered_lines
from wtb_async.sources.layout import Layout, find_layout, is_blank, split, without_comment
from wtb_async.sources.urls import is_url

Lines = Iterator[tuple[int, str]]


def table_entries(text: str, notify: Callable[[str], None]) -> Iterator[Entry]:
    layout = find_layout(text, notify)
    lines = islice(numbered_lines(text), layout.header_line, None)
    return _rows(lines, layout, notify) if layout.delimiter else _plain(lines, layout)


def _plain(lines: Lines, layout: Layout) -> Iterator[Entry]:
    for number, line in lines:
        line = line.strip()
        if is_blank(line) or line[0] == "#":
            continue
        url = without_comment(line)
        if url[0] == '"':
            url, *more = _quoted_row(number, url, iter(()), ",")
            if any(more):
                raise _too_wide(number, layout)
        if (url,) != layout.header:
            yield number, url, ""


def _rows(lines: Lines, layout: Layout, notify: Callable[[str], None]) -> Iterator[Entry]:
    delimiter, _, header, width, url_column, category_column = layout
    heading = header[url_column] if url_column < len(header) else None
    doubtful_count = first_doubtful = 0
    for number, line in lines:
        if "#" in line and line.lstrip(" \ufeff").startswith("#"):
            # Before the URL's column, "#" may also begin a cell, such as #1 or #N/A.
            if url_column and any(map(is_url, split(line, delimiter)[url_column:][:1])):
                doubtful_count += 1
                first_doubtful = first_doubtful or number
            continue
        if line.startswith(("sep=", '"sep=')) and is_blank(line):
            continue
        if '"' in line:
            cells = _quoted_row(number, line, lines, delimiter)
        else:
            # In a headed table, " #" may start a cell, or sit in a name before the URL.
            cells = (line if header else without_comment(line)).split(delimiter)
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise _too_wide(number, layout)
            cells += [""] * (width - len(cells))
        url = without_comment(cells[url_column].strip())
        if not url and not any(cell.strip() for cell in cells):
            continue
        if url == heading:
            continue  # lists that were joined end to end repeat their header
        category = "" if category_column is None else without_comment(cells[category_column])
        yield number, url, category
    if doubtful_count:
        notify(
            f"rows that start with '#' are skipped as comments: {doubtful_count:,} with a URL, "
            f"the first on line {first_doubtful}"
        )


def _quoted_row(number: int, line: str, lines: Lines, delimiter: str) -> list[str]:
    """The row that starts on `line`. It takes from `lines` while a quoted cell is open."""
    source = chain([line.rstrip(" ") + "\n"], (f"{line}\n" for _, line in lines))
    try:
        return next(csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise LineError(number, f"a quoted cell is not closed properly ({error})") from None


def _too_wide(number: int, layout: Layout) -> LineError:
    fix = (
        "name every column in the header" if layout.header else "add a header such as url,category"
    )
    return LineError(
        number,
        f"the row has more than {layout.width} cells; "
        f"put quotes around a URL that holds {layout.delimiter or ','!r}, or {fix}",
    )
