"""Writing all of a run's outputs, in one pass over its journal."""

from contextlib import ExitStack

from wtb_async.reports.document import markdown_document
from wtb_async.reports.one_run.csv_file import CsvWriter
from wtb_async.reports.one_run.figures import Report
from wtb_async.reports.one_run.html_file import HtmlWriter
from wtb_async.reports.one_run.sections import (
    CSV_FILE,
    HTML_FILE,
    MARKDOWN_FILE,
    TITLE,
    whole_report,
)
from wtb_async.reports.one_run.tallies import Tally, sessions_by_site
from wtb_async.reports.result_file import ResultWriter, result_path
from wtb_async.store.files import replacing
from wtb_async.store.journal import Journal


def publish(journal: Journal, *, price: float | None = None) -> Report:
    """Write the result files and the reports. `price` overrides the run's own."""
    run, folder, tally = journal.run, journal.folder, Tally(journal)
    with ExitStack() as files:
        page = HtmlWriter(files.enter_context(replacing(folder / HTML_FILE)))
        sheet = CsvWriter(files.enter_context(replacing(folder / CSV_FILE)))
        results = {
            tool.key: ResultWriter(
                files.enter_context(replacing(result_path(folder, tool))), run, tool
            )
            for tool in run.tools
        }
        for sessions in sessions_by_site(journal):
            tally.add_site(sessions)
            for session in sessions:
                results[session.tool].add(session)
                sheet.add(session)
                page.add(session)
        summaries = {key: results.pop(key).finish() for key in list(results)}
        report = tally.report(summaries, run.settings.price if price is None else price)
        page.finish(report)
    with replacing(folder / MARKDOWN_FILE) as stream:
        stream.write(markdown_document(TITLE, whole_report(report)).encode())
    return report
