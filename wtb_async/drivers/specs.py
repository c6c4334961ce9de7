"""`--tool` values that say more than a name: `[NAME=]KIND:...` and `[NAME=]TOOL,key=value,...`."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wtb_async.errors import InputError

COMMAND_PREFIX = "cmd:"

# Each kind's key in the `[tools.NAME]` table that would say the same.
_KEYS = {"cmd": "command", "py": "function", "js": "js", "files": "files"}
_DEFINITION = re.compile(rf"(?:([^=:]*)=\s*)?({'|'.join(_KEYS)}):(.*)", re.DOTALL)
_VARIANT = re.compile(r"(?:([^=,]*)=)?([^=,]+)(?:,(.*))?", re.DOTALL)
_PAIR = re.compile(
    r"""\s*([\w-]+(?:\.[\w-]+)?)\s*=\s*("[^"]*"|'[^']*'|\[.*?\]|[^,]*?)\s*(?:,(?=.)|,?$)"""
)
# Such a setting can hold no secret, and cannot choose a program or a host.
_HARMLESS = re.compile(
    r"(?!program|.*(key|token|secret|passw))\w+=([a-z_-]{1,20}|-?[\d.]{1,9})", re.I
)


class Spec(NamedTuple):
    name: str | None  # before the =
    tool: str  # a built-in, a plugin or a table; empty when the value defines the tool itself
    settings: dict[str, Any]


def read_spec(text: str) -> Spec:
    if match := _DEFINITION.fullmatch(text):
        name, tool, settings = match[1], "", {_KEYS[match[2]]: match[3]}
    elif match := _VARIANT.fullmatch(text):
        name, tool, settings = match[1], match[2].strip(), _settings(match[3] or "")
    else:
        raise InputError("Write --tool as TOOL, NAME=TOOL,key=value or NAME=py:MODULE:FUNCTION")
    if name is not None and not re.search(r"\w", name):
        raise InputError("Put a name before the = of --tool, as in mine=py:MODULE:FUNCTION")
    return Spec(name and name.strip(), tool, settings)


def _settings(text: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    while text:
        if not (pair := _PAIR.match(text)):
            raise InputError(
                "Write a tool's options as key=value, with commas between them and a --tool for "
                "each tool, as in --tool linked=trafilatura,include_links=true"
            )
        if pair[1] in settings:
            raise InputError(f"--tool gives `{pair[1]}` twice")
        settings[pair[1]], text = _value(pair[1], pair[2]), text[pair.end() :]
    return settings


def _value(key: str, text: str) -> object:
    """As in TOML, except that a string needs no quotes."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if key != "version":
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(f"value = {text}")["value"]
    return text.strip("\"'")


def storable(text: str) -> str:
    """The value less any command or options that may hold a secret."""
    spec = read_spec(text)
    if not spec.tool:
        return text.removesuffix(spec.settings.get("command", ""))
    head, _, pairs = text.partition(",")
    is_harmless = all(map(_HARMLESS.fullmatch, filter(None, pairs.split(","))))
    return text.rstrip(",") if is_harmless else f"{head},"


def must_be_repeated(stored: str) -> str | None:
    """Why a resumed run cannot take this value from its folder, if it cannot."""
    spec = read_spec(stored)
    if spec.tool:
        is_whole = stored == storable(stored) and not stored.endswith(",")
        return None if is_whole else "their values may hold secrets, so they are not stored"
    ((key, value),) = spec.settings.items()
    if key == "command":
        return "a command may hold secrets, so it is not stored"
    # A run's folder may be a stranger's, and must not get to name `os:system`.
    if key == "function":
        module, _, function = value.partition(":")
        path = Path(*module.removesuffix(".py").split("."))
        is_local = "/" not in module and (Path(f"{path}.py").is_file() or path.is_dir())
        is_local = is_local and function.isidentifier()
    else:
        is_local = Path(value).expanduser().resolve().is_relative_to(Path.cwd())
    return None if is_local else "only a tool from the working folder is used unasked"
