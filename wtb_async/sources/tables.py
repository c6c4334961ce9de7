"""Reading a table as a spreadsheet saves it, with errors that name the line."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from wtb_async.errors import InputError

DELIMITERS = "\t,;|"
_MAX_TITLE_LINES = 20
_MAX_HEADER_CHARS = 10_000

Lines = Iterator[tuple[int, str]]
Row = list[str]
# A site list's line number, URL, category and group. A plain tuple, as there may be millions.
Entry = tuple[int, str, str, str]


class LineError(Exception):
    """A text cannot be read past this line."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@contextmanager
def naming_the_line(source: object, unit: str = "line") -> Iterator[None]:
    """Turns a LineError into an InputError that says where in `source` it is."""
    try:
        yield
    except LineError as error:
        raise InputError(f"{source}, {unit} {error.line}: {error}") from None


def read_columns(text: str, names: Sequence[str]) -> Iterator[tuple[int, Row]]:
    """Each row's line number and its cells under `names`, of which the last may be free text.

    Titles above the header, other columns, empty rows and repeated headers are skipped.
    """

    def keys(cells: Sequence[str]) -> Row:
        # WebBench's files say "Starting URL" or just "URL".
        return [re.sub(r'[\s_"-]', "", c.lower()).removeprefix("starting") for c in cells]

    lines, wanted = numbered_lines(text), keys(names)
    headers = (
        (delimiter, keys(line[:_MAX_HEADER_CHARS].split(delimiter)))
        for _, line in islice(lines, _MAX_TITLE_LINES)
        for delimiter in DELIMITERS
    )
    for delimiter, header in headers:  # noqa: B007
        if all(header.count(key) == 1 for key in wanted):
            break
    else:
        raise LineError(1, f"no header names {', '.join(names[:-1])} and {names[-1]}, once each")
    positions = [header.index(key) for key in wanted]
    for number, line in lines:
        cells = read_row(number, line, lines, delimiter)
        if any(map(str.strip, cells[len(header) :])):
            advice = f"put the {names[-1].lower()} in quotes"
            raise LineError(number, f"more cells than columns; {advice}")
        if any(map(str.strip, cells)) and keys(cells) != header:
            yield number, [cells[at].strip() if at < len(cells) else "" for at in positions]


def read_row(number: int, line: str, lines: Lines, delimiter: str) -> Row:
    """The row that starts on `line`. It takes from `lines` while a quoted cell is open."""
    source = chain([f"{line}\n"], (f"{line}\n" for _, line in lines))
    try:
        return next(csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise LineError(number, f"a quoted cell is not closed properly ({error})") from None


def split(line: str, delimiter: str) -> Row:
    """One line's cells, however badly it is quoted."""
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def numbered_lines(text: str) -> Lines:
    """Each line with its number, without ever holding them all."""
    return enumerate((line[0] for line in re.finditer(r"(?m)^(?!\Z).*", text)), 1)
