"""`--tool` values that define a tool themselves: `[NAME=]cmd:...` and `[NAME=]py:...`."""

import re
from pathlib import Path
from typing import NamedTuple

COMMAND_PREFIX = "cmd:"

_INLINE = re.compile(rf"(?:([^=:]*)=\s*)?({COMMAND_PREFIX}|py:)(.*)", re.DOTALL)


class Inline(NamedTuple):
    name: str | None
    key: str  # of the `[tools.NAME]` table that would say the same
    value: str


def read_inline(spec: str) -> Inline | None:
    if not (match := _INLINE.fullmatch(spec)):
        return None
    name, kind, value = match.groups()
    key = "command" if kind == COMMAND_PREFIX else "function"
    return Inline(name and name.strip(), key, value)


def storable(spec: str) -> str:
    """The value less its command, which may hold a secret."""
    inline = read_inline(spec)
    return spec.removesuffix(inline.value) if inline and inline.key == "command" else spec


def must_be_repeated(stored: str) -> str | None:
    """Why a resumed run cannot take this value from its folder, if it cannot."""
    if not (inline := read_inline(stored)):
        return None
    if inline.key == "command":
        return "a command may hold secrets, so it is not stored"
    # A run's folder may be a stranger's, and must not get to name `os:system`.
    module, _, function = inline.value.partition(":")
    path = Path(*module.removesuffix(".py").split("."))
    is_local = "/" not in module and (Path(f"{path}.py").is_file() or path.is_dir())
    if is_local and function.isidentifier():
        return None
    return "only a function from the working folder is run unasked"
