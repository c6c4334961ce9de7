"""Reading a `[tools.NAME]` table, and saying in words how it departs from a tool's defaults."""

import difflib
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from wtb_async.errors import InputError, ToolUnavailableError
from wtb_async.runtime.secrets import without_credentials

S = TypeVar("S", bound=msgspec.Struct)

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# Deviations go into a tool's fingerprint as this leaves them, so it must stay as it is.
# Other secrets are masked afterwards.
_SECRET_NAME = re.compile(r"auth|cookie|key$|token$|secret|passw", re.IGNORECASE)


class Tuning(msgspec.Struct, kw_only=True, frozen=True):
    """The keys that every table takes. A driver is given the rest."""

    driver: str | None = None
    concurrency: int | None = None
    rate_per_minute: float | None = None
    name: str = ""
    version: str = ""
    source: str = ""
    license: str = ""
    deviations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.concurrency is not None and not 1 <= self.concurrency <= 20_000:
            raise InputError("`concurrency` must be from 1 to 20,000")
        if self.rate_per_minute and not 0.01 <= self.rate_per_minute <= 1e8:
            raise InputError("`rate_per_minute` must be from 0.01 to 100,000,000, or 0 for none")


def read_options(
    table: Mapping[str, Any], shape: type[S], also: Sequence[str] = Tuning.__struct_fields__
) -> S:
    """Check a table against a struct, naming an unknown key or a wrong type."""
    refuse_unknown(table, shape.__struct_encode_fields__, also)
    try:
        return msgspec.convert(dict(table), shape)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        where = f"bad value for `{place.rstrip('`')}`: " if place else ""
        raise InputError(f"{where}{problem}") from None


def refuse_unknown(keys: Iterable[str], known: Sequence[str], also: Sequence[str] = ()) -> None:
    for key in keys:
        if key not in known:
            choices = [*known, *also]
            close = difflib.get_close_matches(key, choices, n=1)
            close += [choice for choice in choices if choice.startswith(key)]
            hint = f"did you mean `{close[0]}`?" if close else f"use {', '.join(choices)}"
            raise InputError(f"unknown key `{key}`; {hint}")


def expand(text: str, encode: Callable[[str], str] = str) -> str:
    """Put the environment's values in place of each `${NAME}`. They count as secrets."""

    def value_of(match: re.Match[str]) -> str:
        from wtb_async.net.api_client import read_key

        if value := read_key(match[1]):
            return encode(value)
        raise ToolUnavailableError(f"set {match[1]}")

    return _VARIABLE.sub(value_of, text)


def expand_values(table: Mapping[str, str]) -> dict[str, str]:
    """Headers or variables, expanded."""
    return {name: expand(value) for name, value in table.items()}


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with each string value changed."""
    if isinstance(value, Mapping):
        return {key: map_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def describe_options(options: Mapping[str, Any], noun: str = "option") -> list[str]:
    """A deviation for each option. These are published, so secrets are left out."""
    return [f"The tool ran with the {noun} {setting}." for setting in _settings(options, "")]


def describe_arguments(arguments: Sequence[str]) -> list[str]:
    shown, hidden = [], False
    for argument in arguments:
        name = re.split(r"[=:]", argument)[0]
        secret = bool(_SECRET_NAME.search(name))
        if hidden and not argument.startswith("-"):
            shown.append("[redacted]")
        else:
            shown.append(f"{name}=[redacted]" if secret and name != argument else argument)
        hidden = secret and name == argument
    sentence = without_credentials(f"The tool ran with the arguments {shlex.join(shown)}.")
    return [sentence] if shown else []


def _settings(options: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for key, value in sorted(options.items()):
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{key}.")
        elif isinstance(value, str) and _SECRET_NAME.search(key):
            yield f"{prefix}{key} = [redacted]"
        else:
            yield without_credentials(f"{prefix}{key} = {msgspec.json.encode(value).decode()}")
