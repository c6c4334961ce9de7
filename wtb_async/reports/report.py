"""What is known of a run once its sessions have been read."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wtb_async.records.result import Summary
from wtb_async.records.run import Tool
from wtb_async.reports.figures import Figures
from wtb_async.reports.method import Provenance
from wtb_async.store.journal import Journal

HTML_FILE = "report.html"
MARKDOWN_FILE = "report.md"
CSV_FILE = "sessions.csv"


@dataclass(frozen=True)
class ToolReport:
    tool: Tool
    summary: Summary
    result_file: Path
    own: Figures | None  # over all its successes
    shared: Figures | None  # over the sites on which every tool succeeded
    failures: Counter[str]  # by published reason
    provenance: Provenance


@dataclass(frozen=True)
class Report:
    journal: Journal
    tools: list[ToolReport]
    price: float  # of a million tokens

    @property
    def ranked(self) -> list[ToolReport]:
        """Highest ratio first. Unlike the other averages, this one weighs every site alike."""
        return sorted(
            self.tools, key=lambda each: -each.shared.geometric_mean.value if each.shared else 1
        )
