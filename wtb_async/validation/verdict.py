"""The line that ends a run's summary. It must stay cheap: it runs after every sweep."""

from datetime import UTC, datetime

from wtb_async.records.run import Tool
from wtb_async.reports.escaping import one_line
from wtb_async.reports.result_file import result_head
from wtb_async.reports.wording import counted
from wtb_async.store.journal import Journal
from wtb_async.validation.case import Case
from wtb_async.validation.outcome import Status
from wtb_async.validation.row_facts import RowFacts
from wtb_async.validation.rules import judge
from wtb_async.validation.run_facts import RunFacts


def journal_case(
    journal: Journal, tool: Tool, as_of: datetime, tokenizer_justification: str | None = None
) -> Case:
    """The case of the result file that the journal gives."""
    run = RunFacts(journal, tool)
    return Case(
        sections=result_head(journal.run, tool),
        rows=RowFacts(run.rows(), run.done),
        run=run,
        as_of=as_of,
        tokenizer_justification=tokenizer_justification,
    )


def verdict_line(journal: Journal) -> str:
    """Publishable, or why not, for all of a run's tools.

    The result files are not read back: shape and arithmetic hold for what has just been written.
    """
    tools_by_reason: dict[str, list[str]] = {}
    warnings: dict[str, None] = {}
    for tool in journal.run.tools:
        outcomes = judge(journal_case(journal, tool, datetime.now(UTC)))
        warnings |= {name: None for name, it in outcomes.items() if it.status is Status.WARNED}
        failures = [name for name, it in outcomes.items() if it.status is Status.FAILED]
        if failures:
            first, *others = failures
            also = f" (also fails: {', '.join(others)})" if others and first != "real-run" else ""
            tools_by_reason.setdefault(outcomes[first].detail + also, []).append(tool.key)
    if tools_by_reason:
        return one_line(f"{_refusal(journal, tools_by_reason)} See `wtb-async validate`.")
    if warnings:
        found = f"{counted(len(warnings), 'warning')} ({', '.join(warnings)})"
        return f"Publishable, with {found}. See `wtb-async validate`."
    return "Publishable: the run meets the protocol's rules."


def _refusal(journal: Journal, tools_by_reason: dict[str, list[str]]) -> str:
    keys = [tool.key for tool in journal.run.tools]
    if list(tools_by_reason.values()) == [keys]:
        return f"Not publishable: {next(iter(tools_by_reason))}."
    parts = [
        f"Not publishable for {', '.join(who)}: {why}." for why, who in tools_by_reason.items()
    ]
    refused = {key for who in tools_by_reason.values() for key in who}
    if others := [key for key in keys if key not in refused]:
        parts.append(f"Publishable for {', '.join(others)}.")
    return " ".join(parts)
