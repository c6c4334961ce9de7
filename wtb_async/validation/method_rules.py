"""The protocol's rules for the tool, the date and the way of measuring."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from wtb_async.records.settings import PROTOCOL_ENCODING, PROTOCOL_TIMEOUT_S, USER_AGENT
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import redact
from wtb_async.sources.urls import quoted
from wtb_async.validation.facts import Facts, is_stated, locate
from wtb_async.validation.findings import Finding, failed, passed, warned

Section = Mapping[str, Any]

_MAX_AGE = timedelta(days=30)
# Covers time zones, and an --as-of date that stands for the start of its day.
_CLOCK_SLACK = timedelta(days=1)
_TIMEOUT_MS = round(PROTOCOL_TIMEOUT_S * 1000)
_METHODS = ("curl -sL", "curl -Ls", "curl -s -L", "curl -L -s")
# The rest of the command as the protocol spells it out.
_METHOD_EXTRAS = ("--max-time 30", f"-H User-Agent: {USER_AGENT}", "<url>", "\\")
_STATE_IT = "State `{0}` in the config's [tools.NAME] table, or fill in `tool.{0}` in the file."


def tool_version(tool: Section, _: Facts) -> Finding:
    found = f"The tool {quoted(tool['name'])} has version {quoted(tool['version'])}"
    if not is_stated(tool["name"]):
        return failed(f"{found}, but no name", _STATE_IT.format("name"))
    if not is_stated(tool["version"]) or tool["version"].strip().casefold() == "latest":
        return failed(f"{found}, which names no release", _STATE_IT.format("version"))
    return passed(found)


def tool_source(tool: Section, _: Facts) -> Finding:
    found = f"The tool's source is {quoted(tool['source'])}"
    if objection := locate(tool["source"]).objection:
        return failed(f"{found} ({objection}); it must be public", _STATE_IT.format("source"))
    return passed(f"{found}; it was not fetched")


def freshness(published: str, facts: Facts) -> Finding:
    try:
        oldest = newest = datetime.fromisoformat(published.upper())
    except ValueError:
        return failed(f"{quoted(published)} is not a usable date", "Correct `published`.")
    basis, run = "`published`", facts.run
    if run and run.undated:
        pages = counted(run.undated, "replayed page")
        return failed(f"No capture date for {pages}", "Measure the live sites.")
    if run and run.oldest and run.newest:
        newest = max(newest, run.newest)
        if run.oldest - oldest < _CLOCK_SLACK:  # or else `published` was set back
            basis = "the oldest capture" if run.replayed else "the oldest session"
            oldest = run.oldest
    if newest - facts.as_of >= _CLOCK_SLACK:
        return failed(
            f"Dated {newest.date()}, which is in the future on {facts.as_of.date()}",
            "Correct the date, the clock or --as-of.",
        )
    age = max(facts.as_of - oldest, timedelta())
    found = (
        f"The data is {counted(age.days, 'day')} old on {facts.as_of.date()}, going by {basis} "
        f"({oldest.date()}); it must be under {_MAX_AGE.days}"
    )
    return passed(found) if age < _MAX_AGE else failed(found, "Measure the sites again.")


def tokenizer(stated: Section, facts: Facts) -> Finding:
    library, model = stated["library"], stated["model"]
    if model != PROTOCOL_ENCODING:
        found = f"Counted with {quoted(model)} in place of {PROTOCOL_ENCODING}"
        reasons = (facts.tokenizer_justification, stated.get("justification"))
        if reason := next(filter(is_stated, reasons), None):
            return warned(
                f"{found}, because: {redact(reason)[:1000]}",
                f"Do not compare these figures with {PROTOCOL_ENCODING} results.",
            )
        return failed(
            f"{found}, with no justification",
            f"Count with {PROTOCOL_ENCODING}, or give the reason with --justify-tokenizer "
            "or in `tokenizer.justification`.",
        )
    if library.casefold() != "tiktoken":
        return warned(
            f"Counted with {PROTOCOL_ENCODING}, but by {quoted(library)}",
            "Say in the methodology note how its counts were checked against tiktoken's.",
        )
    return passed(f"tiktoken's {PROTOCOL_ENCODING}")


def baseline(stated: Section, facts: Facts) -> Finding:
    method, user_agent = stated["method"], stated["user_agent"]
    found = f"Fetched by {quoted(method)} as {quoted(user_agent)}"
    if _short_form(method) not in _METHODS or user_agent != USER_AGENT:
        return failed(
            f"{found}; the protocol's baseline is {_METHODS[0]!r} as {USER_AGENT!r}",
            "Count the raw body of that request, with no rendering or other change.",
        )
    if facts.run and facts.run.replayed:
        return warned(
            "The pages were replayed from an archive, so its maker chose how they were fetched",
            "Publish the archive with the result, or measure the live sites.",
        )
    return passed(found)


def timeout(baseline: Section, environment: Section, _: Facts) -> Finding:
    baseline_ms, tool_ms = int(baseline["timeout_ms"]), int(environment["timeout_ms"])
    found = f"The time-out was {baseline_ms:,} ms for the baseline and {tool_ms:,} ms for the tool"
    if baseline_ms == tool_ms == _TIMEOUT_MS:
        return passed(found)
    return failed(f"{found}; it must be {_TIMEOUT_MS:,}", "Run again with the standard time-out.")


def _short_form(method: str) -> str:
    method = " ".join(method.replace('"', "").replace("'", "").split())
    for extra in _METHOD_EXTRAS:
        method = f"{method} ".replace(f" {extra} ", " ").strip()
    return method
