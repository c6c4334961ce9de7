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


def or_none(block: Bullets | Table) -> Block:
    """The word "None." in place of a list or table with nothing in it."""
    entries = block.items if isinstance(block, Bullets) else block.rows
    return block if entries else Paragraph("None.")
