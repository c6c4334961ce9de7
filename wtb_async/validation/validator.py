"""Checking a result file, or every result of a run, against all the rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from wtb_async.errors import InputError
from wtb_async.records.result import Row
from wtb_async.records.run import Tool
from wtb_async.reports.result_file import is_bare_list, read_result, result_path
from wtb_async.reports.table.inputs import Results, RunResults
from wtb_async.runtime.secrets import redact
from wtb_async.store.files import PLAN_FILE, RUN_FILE, SESSIONS_FILE
from wtb_async.store.journal import Journal
from wtb_async.validation import arithmetic
from wtb_async.validation.facts import Facts, RowFacts, RunFacts, journal_facts
from wtb_async.validation.findings import Finding, Status, failed, not_checkable
from wtb_async.validation.journal_check import REBUILD, agreement
from wtb_async.validation.rules import NO_JOURNAL, judge, unreadable
from wtb_async.validation.schema import check_shape


@dataclass(frozen=True)
class Validation:
    file: Path
    findings: Mapping[str, Finding]  # by the rule's name

    def having(self, status: Status) -> dict[str, Finding]:
        return {name: each for name, each in self.findings.items() if each.status is status}

    @property
    def valid(self) -> bool:
        return not self.having(Status.FAILED)


@dataclass(frozen=True)
class Validator:
    as_of: datetime
    tokenizer_justification: str | None = None

    def check_path(self, path: Path) -> list[Validation]:
        """A run's folder or a result file. Raises InputError if it cannot be read."""
        if path.is_dir():
            journal = Journal(path)
            if not journal.run.tools:
                raise InputError(f"{path / RUN_FILE} names no tool")
            return [self.check_tool(journal, tool)[0] for tool in journal.run.tools]
        _, document = read_result(path)
        if is_bare_list(document):
            refusal = failed(
                "It is a bare list of rows, as the protocol's own harness writes, and not a result "
                "file: it names no tool, date or tokenizer, so no other rule can be checked",
                "Measure with `wtb-async run`. `compare` and `leaderboard` read the list as it is.",
            )
            return [Validation(path, {"schema": refusal})]
        return [Validation(path, self._judge(document, _run_beside(path, document)))]

    def check_tool(self, journal: Journal, tool: Tool) -> tuple[Validation, str]:
        """The validation of a tool's result file, and the text that it judged."""
        path = result_path(journal.folder, tool)
        if path.exists():
            text, document = read_result(path)
            return Validation(path, self._judge(document, RunFacts(journal, tool))), text
        finished = journal.has_finished(tool.key)
        absent = not_checkable("There is no result file", REBUILD if finished else "Use --resume.")
        findings = {
            **dict.fromkeys(("version", "schema"), absent),
            **judge(journal_facts(journal, tool, self.as_of, self.tokenizer_justification)),
            **dict.fromkeys(("ratios", "summary"), absent),
            "journal": failed(f"{path.name} is missing", REBUILD) if finished else absent,
        }
        return Validation(path, findings), ""

    def failed_rules(self, results: Results) -> dict[str, str]:
        """Each rule that a leaderboard's entry fails, with the reason."""
        if isinstance(results, RunResults):
            validation = self.check_tool(results.journal, results.tool)[0]
        else:
            [validation] = self.check_path(results.source)
        return {name: redact(it.detail) for name, it in validation.having(Status.FAILED).items()}

    def _judge(self, document: Any, run: RunFacts | None) -> dict[str, Finding]:
        version, schema, sections = check_shape(document)
        row_facts = None
        ratios = summary = journal = unreadable("results")
        if "results" in sections:
            # Not strict, because JSON Schema takes 100.0 for an integer.
            rows = msgspec.convert(sections["results"], list[Row], strict=False)
            row_facts = RowFacts(rows, len(rows))
            ratios = arithmetic.ratios(rows)
            stated = sections.get("summary")
            summary = arithmetic.summary(rows, stated) if stated else unreadable("summary")
            if run:
                journal = agreement(sections, rows, run)
        elif run:
            for _ in run.rows():  # freshness still needs the sessions' dates
                pass
        facts = Facts(sections, row_facts, run, self.as_of, self.tokenizer_justification)
        return {
            "version": version,
            "schema": schema,
            **judge(facts),
            "ratios": ratios,
            "summary": summary,
            "journal": journal if run else NO_JOURNAL,
        }


def _run_beside(path: Path, document: Any) -> RunFacts | None:
    """The run in the file's folder, if the file has the name of its result or of its tool."""
    folder = path.parent
    # One of these names alone may be another program's file.
    if sum((folder / name).is_file() for name in (RUN_FILE, PLAN_FILE, SESSIONS_FILE)) < 2:
        return None
    journal = Journal(folder)
    stated = document.get("tool") if isinstance(document, dict) else None
    name = stated.get("name") if isinstance(stated, dict) else None
    tools = [tool for tool in journal.run.tools if result_path(folder, tool).name == path.name]
    tools = tools or [tool for tool in journal.run.tools if tool.identity.name == name]
    return RunFacts(journal, tools[0]) if len(tools) == 1 else None
