"""A run's summary for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from wtb_async.journal.files import SESSIONS_FILE
from wtb_async.reports.publish import Report, ToolReport


def summary_lines(report: Report) -> Iterator[RenderableType]:
    journal = report.journal
    if journal.run.demo:
        yield Text("Demonstration: these figures come from generated pages, not from the web.")
    for each in report.tools:
        yield from _tool_lines(each)
        if retried := journal.retried(each.tool.key):
            yield Text(f"{retried:,} failed sessions were retried.")
        if (done := journal.done(each.tool.key)) < journal.planned:
            yield Text(f"UNFINISHED: {done:,} of {journal.planned:,} sites. Go on with --resume.")
    yield Text(f"\nJournal: {journal.folder / SESSIONS_FILE}")
    for each in report.tools:
        yield Text(f"Result:  {each.result_file}")


def _tool_lines(each: ToolReport) -> Iterator[RenderableType]:
    summary, identity = each.summary, each.tool.identity
    yield Text(
        f"\n{identity.name} {identity.version}: "
        f"{summary.sites_succeeded:,} of {summary.sites_attempted:,} sites succeeded",
        style="bold",
    )
    if summary.sites_succeeded:
        yield Text(
            f"Ratio: mean {summary.avg_ratio}x, median {summary.median_ratio}x, "
            f"peak {summary.peak_ratio}x ({summary.peak_url})"
        )
        table = Table("Category", "Sites", "Mean ratio", box=box.SIMPLE_HEAD)
        for name, figures in summary.by_category.items():
            table.add_row(name, f"{figures.n:,}", f"{figures.avg_ratio}x")
        yield table
    if each.failures:
        table = Table("Failure", "Sites", box=box.SIMPLE_HEAD)
        for reason, count in each.failures.most_common():
            table.add_row(Text(reason), f"{count:,}")
        yield table
