"""The rules `version` and `schema`, which decide what the other rules can read."""

import json
import re
from collections.abc import Iterator, Sequence
from importlib import resources
from itertools import islice
from typing import Any, NamedTuple

from wtb_async.runtime.secrets import redact
from wtb_async.sources.urls import quoted
from wtb_async.validation.findings import Examples, Finding, failed, not_checkable, passed

_MAX_PROBLEMS = 1000
_VERSION = re.compile(r"([0-9]+)(?:\.[0-9]+){0,2}")


class Shape(NamedTuple):
    version: Finding
    schema: Finding
    sections: dict[str, Any]  # the top-level keys that conform


def schema_text() -> str:
    return resources.files(__package__).joinpath("result.schema.json").read_text("utf-8")


def check_shape(document: Any) -> Shape:
    sections = dict(document) if isinstance(document, dict) else {}
    stated = sections.get("protocol_version")
    version = _VERSION.fullmatch(stated) if isinstance(stated, str) else None
    if version and version[1] != "1":
        refusal = failed(
            f"Protocol {quoted(version[0])} is another major version than 1, so not comparable",
            "Measure under protocol 1.x.",
        )
        return Shape(refusal, not_checkable("The schema is for 1.x", "Meet `version` first."), {})
    problems = Examples()
    for path, message in islice(_problems(document), _MAX_PROBLEMS):
        problems.add(f"{_spelt(path)}: {message}")
        if path:
            sections.pop(path[0], None)
    if problems.count == _MAX_PROBLEMS:
        sections = {}  # what comes after the last problem was not looked at
    return Shape(
        passed(f"Protocol {quoted(sections['protocol_version'])}")
        if "protocol_version" in sections
        else not_checkable("`protocol_version` cannot be read", "Meet `schema` first."),
        failed(str(problems), "Correct these fields; `wtb-async schema` prints the schema.")
        if problems
        else passed("Every field has its type and range"),
        sections,
    )


def _problems(document: Any) -> Iterator[tuple[list[str | int], str]]:
    import jsonschema_rs

    def errors(validator: Any, value: Any, *at: str | int) -> Iterator[tuple[list[str | int], str]]:
        try:
            for error in validator.iter_errors(value):
                yield [*at, *error.instance_path], _explained(error)
        except ValueError:  # the library's limit on nesting
            keys = [] if at or not isinstance(value, dict) else value
            yield from (([key], "not checked, as the file is nested too deeply") for key in keys)
            yield [*at], "nested too deeply"

    schema = json.loads(schema_text())
    schema["$defs"]["reason"] = True  # the rule `failure-reasons` says more about these
    whole, row = (
        jsonschema_rs.Draft202012Validator(part, validate_formats=True, mask="it")
        for part in (schema, {"$ref": "#/$defs/row", "$defs": schema["$defs"]})
    )
    rows = document.get("results") if isinstance(document, dict) else None
    if not isinstance(rows, list):
        yield from errors(whole, document)
        return
    # Rows go one at a time: the library would gather a million errors before it gave the first.
    yield from errors(whole, document | {"results": []})
    for index, each in enumerate(rows):
        yield from errors(row, each, "results", index)


def _explained(error: Any) -> str:
    value, keyword = error.instance, error.schema_path[-1]
    if keyword == "pattern" and error.instance_path != ["protocol_version"]:
        return "it holds a control character"
    hint = " such as 2026-04-01T00:00:00Z" if keyword == "format" else ""
    if isinstance(value, dict | list):
        return f"{error.message}"
    shown = quoted(value) if isinstance(value, str) else json.dumps(value)[:40]
    return f"{error.message}{hint} (found {shown})"


def _spelt(path: Sequence[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{redact(step)[:60]}" for step in path)
    return "".join(steps).removeprefix(".") or "the file"
