"""Describes the public surface as data: commands from their `--help`, names from `__all__`."""

import dataclasses
import inspect
import re
from concurrent.futures import ThreadPoolExecutor

import wtb_async

_OPTION = re.compile(r"^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)(?: (\S+))?(.*(?:\n {3,}.*)*)", re.M)


def commands(help_of, path=()):
    """Every command at or under `path`. `help_of(*path)` returns a help text."""
    text = help_of(*path)
    head, _, listed = text.partition("\nCommands")
    options = {}
    for flags, value, rest in _OPTION.findall(re.split(r"\n\w[\w ]*:\n", head, maxsplit=1)[1]):
        rest = " ".join(rest.split())
        number = re.search(r"\[default: ([\d.]+)[;\]]", rest)
        for flag in re.split(", | / ", flags):
            options[flag] = {
                "takes_value": bool(value),
                "choices": value[1:-1].split("|") if value.startswith("[") else None,
                "required": bool(re.search(r"[\[ ]required\]", rest)),
                "default": float(number[1]) if number else None,
            }
    arguments = [
        {"required": not word.startswith("["), "repeats": word.endswith("...")}
        for word in text.partition("\n\n")[0].partition("[OPTIONS]")[2].split()
    ]
    found = {" ".join(path): {"arguments": arguments, "options": options}}
    names = re.findall(r"^  (\S+)", listed, re.M)
    with ThreadPoolExecutor(4) as pool:
        for below in pool.map(lambda name: commands(help_of, (*path, name)), names):
            found |= below
    return found


def names():
    return {name: _describe(getattr(wtb_async, name)) for name in wtb_async.__all__}


def _describe(thing):
    if not inspect.isclass(thing):
        return _function(thing)
    fields = list(getattr(thing, "__struct_fields__", ()))
    if dataclasses.is_dataclass(thing):
        fields = [field.name for field in dataclasses.fields(thing)]
    members = {
        name: value
        for name, value in inspect.getmembers(thing)
        if not name.startswith("_") and not hasattr(Exception, name)
    }
    public = {getattr(wtb_async, name): name for name in wtb_async.__all__}
    return {
        "parameters": _parameters(thing),
        "bases": [public[base] for base in thing.__mro__[1:] if base in public],
        "abstract": sorted(getattr(thing, "__abstractmethods__", ())),
        "attributes": sorted(name for name in {*fields, *members} if not name.startswith("_")),
        "methods": {
            name: _function(value)
            for name, value in members.items()
            if inspect.isfunction(value) and name not in fields
        },
    }


def _function(function):
    return {"async": inspect.iscoroutinefunction(function), "parameters": _parameters(function)}


def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception with the built-in constructor
        return None
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "required": each.default is each.empty and not each.kind.name.startswith("VAR_"),
            "default": each.default if isinstance(each.default, str | int | float) else None,
        }
        for each in parameters
        if not each.name.startswith("_")
    ]
