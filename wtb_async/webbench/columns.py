"""What the tables of tasks, labels and published results have in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from wtb_async.sources.tables import LineError, Row, read_columns

_NUMBER = re.compile(r"'?([0-9]{1,15}|[0-9]{1,3}(?:[,. \xa0\u202f'][0-9]{3})+)(?:[.,]00?)?")


def read_first_columns(text: str, choices: Iterable[Sequence[str]]) -> list[tuple[int, Row]] | None:
    """The rows under the first set of names that the header has, if it has any of them."""
    for names in choices:
        try:
            return list(read_columns(text, names, optional_prefix="starting"))
        except LineError as error:
            if error.line > 1:  # a row's fault; a missing header is reported at line 1
                raise
    return None


@contextmanager
def at_line(number: int) -> Iterator[None]:
    """Turns a bad value into a LineError."""
    try:
        yield
    except (ValueError, msgspec.DecodeError) as error:
        raise LineError(number, str(error)) from None
    except RecursionError:
        raise LineError(number, "the JSON is nested too deeply") from None


def parse_number(text: str) -> int:
    """A numeric id, in any of the ways that a spreadsheet shows one."""
    digits = _NUMBER.fullmatch(text)
    if not digits:
        raise ValueError(f"the ID {text[:40]!r} is not a whole number")
    return int(re.sub("[^0-9]", "", digits[1]))
