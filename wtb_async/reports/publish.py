"""Writing all of a run's outputs, in one pass over its journal."""

import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from operator import attrgetter
from typing import BinaryIO

from wtb_async.records.failure import Failure
from wtb_async.records.run import Tool
from wtb_async.records.session import Session
from wtb_async.reports.csv_file import CsvWriter
from wtb_async.reports.document import markdown_document
from wtb_async.reports.figures import Report, Successes, ToolReport
from wtb_async.reports.html_file import HtmlWriter
from wtb_async.reports.method import Provenance
from wtb_async.reports.result_file import ResultWriter, result_path
from wtb_async.reports.sections import CSV_FILE, HTML_FILE, MARKDOWN_FILE, whole_report
from wtb_async.store.files import replacing
from wtb_async.store.journal import Journal

_MAX_REASONS = 200


class _ToolWriter:
    """Takes one tool's sessions, and writes its result file."""

    def __init__(self, journal: Journal, tool: Tool, stream: BinaryIO) -> None:
        self._tool = tool
        self._path = result_path(journal.folder, tool)
        self._result = ResultWriter(stream, journal.run, tool)
        self._successes = Successes()
        self._shared = bytearray()
        self._failures: Counter[str] = Counter()
        self._provenance = Provenance()

    def add(self, session: Session, *, shared: bool) -> None:
        self._result.add(session)
        self._provenance.add(session)
        if session.failure:
            self._failures[self._cause(session.failure)] += 1
        else:
            self._successes.add(session)
            self._shared.append(shared)

    def finish(self) -> ToolReport:
        own = self._successes.figures()
        return ToolReport(
            tool=self._tool,
            summary=self._result.finish(),
            result_file=self._path,
            own=own,
            shared=own if all(self._shared) else self._successes.figures(self._shared),
            failures=self._failures,
            provenance=self._provenance,
        )

    def _cause(self, failure: Failure) -> str:
        reason = failure.published_reason
        if reason in self._failures or len(self._failures) < _MAX_REASONS:
            return reason
        return Failure(failure.side, failure.code, f"Other ({failure.code})").published_reason


def publish(journal: Journal, *, price: float | None = None) -> Report:
    """Write the result files and the reports. `price` overrides the run's own."""
    run, folder = journal.run, journal.folder
    # A tool with no success at all, such as one whose key is refused, would leave no site shared.
    working = sum(journal.done(tool.key) > journal.failed(tool.key) for tool in run.tools)
    with ExitStack() as files:
        page = HtmlWriter(files.enter_context(replacing(folder / HTML_FILE)))
        sheet = CsvWriter(files.enter_context(replacing(folder / CSV_FILE)))
        writers = {
            tool.key: _ToolWriter(
                journal, tool, files.enter_context(replacing(result_path(folder, tool)))
            )
            for tool in run.tools
        }
        for sessions in _by_site(journal):
            shared = sum(session.failure is None for session in sessions) == working
            for session in sessions:
                writers[session.tool].add(session, shared=shared)
                sheet.add(session)
                page.add(session)
        tools = [writer.finish() for writer in writers.values()]
        report = Report(journal, tools, run.settings.price if price is None else price)
        page.finish(report)
    with replacing(folder / MARKDOWN_FILE) as stream:
        stream.write(markdown_document("Web reading cost", whole_report(report)).encode())
    return report


def _by_site(journal: Journal) -> Iterator[list[Session]]:
    index = attrgetter("index")
    merged = heapq.merge(*(journal.sessions(tool.key) for tool in journal.run.tools), key=index)
    return (list(sessions) for _, sessions in groupby(merged, index))
