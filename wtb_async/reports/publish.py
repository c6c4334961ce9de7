"""Writing all of a run's outputs, in one pass over its journal."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import BinaryIO

from wtb_async.records.purposes import PURPOSES
from wtb_async.records.run import Tool
from wtb_async.reports.document import markdown_document
from wtb_async.reports.one_run.csv_file import CsvWriter, sessions_by_site
from wtb_async.reports.one_run.html_file import HtmlWriter
from wtb_async.reports.one_run.report import Report, rank_run
from wtb_async.reports.one_run.sections import (
    CSV_FILE,
    HTML_FILE,
    MARKDOWN_FILE,
    TITLE,
    whole_report,
)
from wtb_async.reports.result_file import ResultWriter, as_filled_in, result_path
from wtb_async.reports.table.columns import Table
from wtb_async.reports.table.needs import Need
from wtb_async.store.files import refuse_foreign, replacing, write_whole
from wtb_async.store.journal import Journal


def outputs(folder: Path, tools: Iterable[Tool]) -> dict[Path, bytes]:
    """Each file that is made from a journal, with the sign that tells it from a user's own."""
    return {
        folder / HTML_FILE: f"<title>{TITLE}".encode(),
        folder / MARKDOWN_FILE: f"# {TITLE}".encode(),
        folder / CSV_FILE: b"url,category,tool,status,",
    } | {result_path(folder, tool): b'"protocol_version"' for tool in tools}


def publish(
    journal: Journal,
    *,
    price: float | None = None,
    purpose: str | None = None,
    group: str | None = None,
    needs: Iterable[str] = (),
    into: Path | None = None,
) -> Report:
    """Write the reports, and each finished tool's result file.

    The options of `report` change the reports, and never a result file. `into` is another folder.
    """
    run, folder, table = journal.run, into or journal.folder, Table.for_run(journal)
    columns = {column.results.name: column for column in table.columns}
    wanted, floors = PURPOSES[purpose or run.settings.purpose], tuple(map(Need.parse, needs))
    for path, sign in outputs(folder, run.tools).items():
        refuse_foreign(path, sign)
    with ExitStack() as files:
        page = HtmlWriter(files.enter_context(replacing(folder / HTML_FILE)))
        sheet = CsvWriter(files.enter_context(replacing(folder / CSV_FILE)))
        results = {
            tool.key: ResultWriter(
                files.enter_context(_result_stream(journal, tool, folder)),
                run,
                as_filled_in(journal.folder, tool),
            )
            for tool in run.tools
        }
        for session in sessions_by_site(journal):
            table.add(columns[session.tool], session.index, session)
            results[session.tool].add(session)
            sheet.add(session)
            page.add(session)
        summaries = {key: results.pop(key).finish() for key in list(results)}
        price = run.settings.price if price is None else price
        ranking = rank_run(table, wanted, group, floors)
        report = Report(journal, table, ranking, summaries, price)
        page.finish(report)
    write_whole(folder / MARKDOWN_FILE, markdown_document(TITLE, whole_report(report)).encode())
    return report


def _result_stream(journal: Journal, tool: Tool, folder: Path) -> AbstractContextManager[BinaryIO]:
    """The protocol has no way to say that a result is unfinished, so such a one is not kept."""
    path = result_path(folder, tool)
    if journal.has_finished(tool.key):
        return replacing(path)
    path.unlink(missing_ok=True)
    return Path(os.devnull).open("wb")
