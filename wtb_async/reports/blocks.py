"""The pieces that every report is made of. Their text is raw: each format escapes it."""

from collections.abc import Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Alert(NamedTuple):
    """Something that changes how the figures should be read."""

    text: str


class Bullets(NamedTuple):
    items: Sequence[str]


class Table(NamedTuple):
    """The first column names the row, and the others hold figures."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Heading | Paragraph | Alert | Bullets | Table
