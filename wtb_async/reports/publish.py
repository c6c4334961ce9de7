"""Writing all of a run's outputs from its journal."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wtb_async.journal.reader import Journal
from wtb_async.records.result import Summary
from wtb_async.records.run import Tool
from wtb_async.reports.result_file import result_path, write_result


@dataclass(frozen=True)
class ToolReport:
    tool: Tool
    summary: Summary
    failures: Counter[str]  # by published reason
    result_file: Path


@dataclass(frozen=True)
class Report:
    journal: Journal
    tools: list[ToolReport]


def publish(journal: Journal) -> Report:
    tools = [
        ToolReport(
            tool=tool,
            summary=write_result(journal, tool),
            failures=Counter(
                session.failure.published_reason
                for session in journal.sessions(tool.key)
                if session.failure
            ),
            result_file=result_path(journal.folder, tool),
        )
        for tool in journal.run.tools
    ]
    return Report(journal, tools)
