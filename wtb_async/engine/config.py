"""Settings from a config file, flags or keyword arguments, fitted to this machine."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from wtb_async.drivers.options import read_options
from wtb_async.drivers.registry import ReadyTool
from wtb_async.errors import InputError
from wtb_async.records.settings import Settings
from wtb_async.runtime.limits import allow_open_files, worker_count
from wtb_async.runtime.text_files import read_decoded
from wtb_async.sources.urls import has_scheme
from wtb_async.tokens import is_tokenizer_path

CONFIG_FORMAT = 1

_MAX_CONFIG_BYTES = 2**20
_PATH_KEYS = ("sites", "out", "replay", "truth")
_NOT_STORABLE = re.compile("[\0\ud800-\udfff]")
_LIST_KEYS = ("tool", "category")
_FILES_IN_RESERVE = 48
# A fetch may hold a look-up and two racing sockets, and a program holds its pipes.
_FILES_PER_SLOT = 4


def read_config(path: Path) -> dict[str, Any]:
    """A config file's settings, checked. Its paths are relative to the file."""
    text, guessed_encoding = read_decoded(path, max_bytes=_MAX_CONFIG_BYTES)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    if guessed_encoding and not repr(table).isascii():
        raise InputError(f"{path} has a non-ASCII value in an unknown encoding; save it as UTF-8")
    if (version := table.pop("format", CONFIG_FORMAT)) != CONFIG_FORMAT:
        raise InputError(f"{path} has format {version!r}; this release reads {CONFIG_FORMAT}")
    table.pop("strict", None)  # format 1 has this key, which asks for what every run now does
    given = {key.replace("-", "_"): value for key, value in table.items()}
    try:
        if len(given) < len(table):
            raise InputError("a key is given twice, with - and with _")
        if isinstance(given.get("tools"), list):
            raise InputError("list the tools to run under `tool`; `tools` holds their tables")
        make_settings(given)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for key in given.keys() & _PATH_KEYS:
        if key != "sites" or not has_scheme(given[key]):
            given[key] = path.parent / os.path.expanduser(given[key])  # noqa: PTH111
    if is_tokenizer_path(given.get("encoding", "")):
        given["encoding"] = path.absolute().parent / os.path.expanduser(given["encoding"])  # noqa: PTH111
    return given


def make_settings(given: Mapping[str, Any]) -> Settings:
    """Check the given settings, and fill in the defaults."""
    values = {}
    for key, value in given.items():
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if key in _PATH_KEYS and isinstance(value, str) and _NOT_STORABLE.search(value):
            raise InputError(f"bad value for `{key}`: {value!r} is not a path in UTF-8")
        key = "purpose" if key == "for" else key
        values[key] = [value] if key in _LIST_KEYS and isinstance(value, str) else value
    if isinstance(encoding := values.get("encoding"), str):
        values["encoding"] = findable(encoding)
    return read_options(values, Settings, also=())


def findable(encoding: str) -> str:
    """With a tokenizer's path in full, so that `--resume` and `verify` find it from any folder."""
    if _NOT_STORABLE.search(encoding):
        raise InputError(f"bad value for `encoding`: {encoding!r} is not a name or path in UTF-8")
    return str(Path(encoding).expanduser().absolute()) if is_tokenizer_path(encoding) else encoding


def within_file_limit(
    settings: Settings, tools: Sequence[ReadyTool], notify: Callable[[str], None]
) -> Settings:
    slots = sum(ready.driver.concurrency for ready in tools) + worker_count(settings.workers)
    reserved = _FILES_IN_RESERVE + _FILES_PER_SLOT * slots
    limit = allow_open_files(reserved + _FILES_PER_SLOT * settings.concurrency)
    affordable = max(1, (limit - reserved) // _FILES_PER_SLOT)
    if affordable >= settings.concurrency:
        return settings
    notify(
        f"Concurrency is lowered to {affordable} to stay within the limit of {limit} open files "
        "(ulimit -n)."
    )
    return msgspec.structs.replace(settings, concurrency=affordable)
