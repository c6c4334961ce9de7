"""The methodology note and the pull request's text, in Markdown."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wtb_async.records.run import Tool
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports.document import (
    Block,
    Bullets,
    Heading,
    Paragraph,
    markdown_document,
    or_none,
)
from wtb_async.reports.method import deviations, method_notes
from wtb_async.runtime.secrets import redact
from wtb_async.store.journal import Journal
from wtb_async.validation.outcome import Status
from wtb_async.validation.validator import Validation


def methodology_note(
    journal: Journal, tool: Tool, result: Mapping[str, Any], validation: Validation
) -> str:
    run = journal.run
    evidence = [f"The planned site list has the SHA-256 digest {run.sites_sha256}."]
    if run.settings.archive:
        evidence.append("The pages and the tool's outputs were archived, and can be recounted.")
    else:
        evidence.append("The pages and the tool's outputs were not archived.")
    method = _section("Method", [*method_notes(journal, tool), *evidence])
    blocks = [*_common(journal, tool, result, validation), *method]
    return markdown_document(f"Methodology: {_name(result)}", blocks)


def pull_request_text(
    journal: Journal, tool: Tool, result: Mapping[str, Any], validation: Validation
) -> str:
    pointer = Paragraph(
        "The methodology note beside the result file says what fetched and counted."
    )
    blocks = [*_common(journal, tool, result, validation), pointer]
    title = f"Add WebTaskBench results for {_name(result)}"
    return markdown_document(title, blocks).removeprefix("# ")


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
