"""Putting a valid result and its note into a checkout of the registry. Nothing is sent or run."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wtb_async.errors import InputError
from wtb_async.records.run import Run, Tool
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports.document import (
    Block,
    Bullets,
    Heading,
    Paragraph,
    markdown_document,
    or_none,
)
from wtb_async.reports.escaping import file_name
from wtb_async.reports.method import deviations, method_notes
from wtb_async.runtime.secrets import redact
from wtb_async.sources.urls import quoted
from wtb_async.store.files import cannot_write, write_whole
from wtb_async.store.journal import Journal
from wtb_async.validation.findings import Status
from wtb_async.validation.validator import Validation

_FOLDER = Path("results", "third-party")
_POINTER = Paragraph("The methodology note beside the result file says what fetched and counted.")


@dataclass(frozen=True)
class Submission:
    files: list[Path]
    git_commands: list[str]
    pull_request: str


def choose_tool(run: Run, wanted: str | None) -> Tool:
    """The tool with this key or name; with none wanted, the run's only tool."""
    tools = [tool for tool in run.tools if wanted in (None, tool.key)] or [
        tool for tool in run.tools if tool.identity.name.casefold() == (wanted or "").casefold()
    ]
    if len(tools) == 1:
        return tools[0]
    keys = ", ".join(quoted(tool.key) for tool in run.tools)
    raise InputError(f"Choose one of this run's tools with --tool: {keys}")


def write_submission(
    journal: Journal, tool: Tool, validation: Validation, text: str, checkout: Path
) -> Submission:
    """`text` is the result file as `validation` judged it."""
    assert validation.valid
    result = json.loads(text)
    published = datetime.fromisoformat(result["published"].upper()).astimezone(UTC)
    stem = f"{file_name(result['tool']['name'])}-{published.date()}"
    name, common = _name(result), list(_common(journal, tool, result, validation))
    note = markdown_document(f"Methodology: {name}", [*common, *_method(journal, tool)])
    request = markdown_document(f"Add WebTaskBench results for {name}", [*common, _POINTER])
    files = {_FOLDER / f"{stem}.json": text, _FOLDER / f"{stem}.md": note}
    checkout = checkout.resolve()
    _write_all({checkout / path: content.encode() for path, content in files.items()}, checkout)
    names, branch = [path.as_posix() for path in files], f"results-{stem}"
    commands = (
        ["switch", "-c", branch],
        ["add", "--", *names],
        ["commit", "-m", f"Add results: {stem}", "--", *names],
        ["push", "-u", "origin", branch],
    )
    return Submission(
        files=[checkout / path for path in files],
        git_commands=[shlex.join(["git", "-C", str(checkout), *each]) for each in commands],
        pull_request=request.removeprefix("# "),
    )


def _write_all(files: dict[Path, bytes], checkout: Path) -> None:
    """Write every file, or none if one of them would replace something else."""
    folder = checkout / _FOLDER
    if not folder.resolve().is_relative_to(checkout):
        raise InputError(f"{folder} leads out of the checkout")
    for path, content in files.items():
        if path.is_symlink() or (path.exists() and not _holds(path, content)):
            raise InputError(
                f"{path} already exists with other content, so nothing was written. "
                "Remove it if this result replaces it."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    for path, content in files.items():
        write_whole(path, content)


def _holds(path: Path, content: bytes) -> bool:
    # git may have checked it out with Windows line ends.
    return path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == content


def _method(journal: Journal, tool: Tool) -> list[Block]:
    run = journal.run
    evidence = [f"The planned site list has the SHA-256 digest {run.sites_sha256}."]
    if run.settings.archive:
        evidence.append("The pages and the tool's outputs were archived, and can be recounted.")
    else:
        evidence.append("The pages and the tool's outputs were not archived.")
    return _section("Method", [*method_notes(journal, tool), *evidence])


def _common(
    journal: Journal, tool: Tool, result: Mapping[str, Any], validation: Validation
) -> Iterator[Block]:
    summary, stated = result["summary"], result["tool"]
    figures = [
        f"{_name(result)}, from {stated['source']} (licence: {stated['license']}).",
        f"{summary['sites_succeeded']:,} of {summary['sites_attempted']:,} sites succeeded, "
        f"under protocol {result['protocol_version']}.",
        f"Ratio over every success: mean {summary['avg_ratio']}x, "
        f"median {summary['median_ratio']}x, peak {summary['peak_ratio']}x.",
    ]
    departures = deviations(journal, tool)
    warnings = validation.having(Status.WARNED)
    if result["tokenizer"]["model"] != PROTOCOL_ENCODING:
        departures.append(warnings.pop("tokenizer").detail)  # it holds the justification
    if journal.retried(tool.key):
        departures.append(f"{warnings.pop('finished').detail}.")
    yield from _section("Result", figures)
    yield from _section("Deviations from the protocol", departures)
    yield from _section("Validation warnings", (f"{each.detail}." for each in warnings.values()))


def _name(result: Mapping[str, Any]) -> str:
    return redact(f"{result['tool']['name']} {result['tool']['version']}")


def _section(title: str, items: Iterable[str]) -> list[Block]:
    return [Heading(title), or_none(Bullets([redact(item) for item in items]))]
