"""The user's logins: a Playwright storage state, whose values must reach no output."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from wtb_async.errors import InputError
from wtb_async.runtime.secrets import declare_secret
from wtb_async.runtime.text_files import read_text

_MAX_BYTES = 32 * 2**20
# Shorter values are switches, such as "true" or "en-US", and masking them would garble pages.
_MIN_SECRET_CHARS = 8


class _Entry(msgspec.Struct):
    name: str
    value: str


class _Origin(msgspec.Struct, rename="camel"):
    origin: str
    local_storage: list[_Entry] = []
    indexed_db: object = msgspec.field(default=None, name="indexedDB")


class _State(msgspec.Struct):
    cookies: list[_Entry]
    origins: list[_Origin] = []


def read_storage_state(path: Path) -> Any:
    """The state as Playwright takes it. Its values are masked in all our text from now on."""
    try:
        given = msgspec.json.decode(read_text(path, max_bytes=_MAX_BYTES))
        state = msgspec.convert(given, _State)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a Playwright storage state: {error}") from None
    entries = [*state.cookies, *(each for origin in state.origins for each in origin.local_storage)]
    values = [entry.value for entry in entries], [origin.indexed_db for origin in state.origins]
    for secret in _strings([*values]):
        if len(secret) >= _MIN_SECRET_CHARS:
            for spelling in (secret, unquote(secret), quote(secret, safe="")):
                declare_secret(spelling)
    return given


def _strings(value: object) -> Iterator[str]:
    """Every string in a value, also inside strings that hold JSON."""
    if isinstance(value, str):
        yield value
        if value.startswith(("{", "[", '"')):
            with suppress(msgspec.DecodeError):
                yield from _strings(msgspec.json.decode(value))
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)
