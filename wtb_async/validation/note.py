"""The methodology note and the pull request's text, in Markdown."""

from collections.abc import Iterable, Mapping
from typing import Any

from wtb_async.journal.reader import Journal
from wtb_async.records.run import Tool
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.redaction import redact
from wtb_async.reports.markup import markdown_text
from wtb_async.reports.method import deviations, method_notes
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
    return "\n".join(
        [
            f"# Methodology: {_inert(_name(result))}\n",
            _common(journal, tool, result, validation),
            _section("Method", [*method_notes(journal, tool), *evidence]),
        ]
    )


def pull_request_text(
    journal: Journal, tool: Tool, result: Mapping[str, Any], validation: Validation
) -> str:
    return "\n".join(
        [
            f"Add WebTaskBench results for {_inert(_name(result))}\n",
            _common(journal, tool, result, validation),
            "The methodology note beside the result file says what fetched and counted.\n",
        ]
    )


def _common(journal: Journal, tool: Tool, result: Mapping[str, Any], validation: Validation) -> str:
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
    return "\n".join(
        [
            _section("Result", figures),
            _section("Deviations from the protocol", departures),
            _section("Validation warnings", (f"{each.detail}." for each in warnings.values())),
        ]
    )


def _name(result: Mapping[str, Any]) -> str:
    return f"{result['tool']['name']} {result['tool']['version']}"


def _section(title: str, items: Iterable[str]) -> str:
    return f"## {title}\n\n" + ("".join(f"- {_inert(item)}\n" for item in items) or "None.\n")


def _inert(text: str) -> str:
    return markdown_text(redact(text))
