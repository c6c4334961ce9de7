"""Writing both reports: a function of the results, the selection, the labels and the traces."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import msgspec

from wtb_async.errors import InputError
from wtb_async.reports.document import Alert, Block, Bullets, Heading, markdown_document
from wtb_async.store.files import write_whole
from wtb_async.store.ndjson import read_records
from wtb_async.webbench.folder import (
    PRICE_FILE,
    REPORT_FILE,
    RESULTS_FILE,
    TASKS_FILE,
    VIEWER_FILE,
    check_reports_are_ours,
    read_results,
)
from wtb_async.webbench.judging.labels import read_labels
from wtb_async.webbench.records import Price, TaskId
from wtb_async.webbench.report import sections
from wtb_async.webbench.report.rates import Rows
from wtb_async.webbench.report.results import Results, title_of
from wtb_async.webbench.report.viewer import Cards, write_viewer
from wtb_async.webbench.tasks.dataset import Notify, read_tasks

Section = Callable[[Rows], Iterable[Block]]


class _Quote(msgspec.Struct):
    price: Price
    models: set[str | None]  # those that it was given for


def publish(folder: Path, notify: Notify, price: Price | None = None) -> list[str]:
    """Write the reports, and return the summary's lines. `price` overrides the run's own."""
    check_reports_are_ours(folder)
    history = read_results(folder)
    if not history:
        raise InputError(f"There are no results in {folder / RESULTS_FILE}")
    results = Results(history, _chosen_ids(folder / TASKS_FILE, notify))
    labels = read_labels(folder)
    verdicts = {name: label.verdict for name, label in labels.items() if label.verdict}
    price, agreed = _kept_price(folder, results, price), sections.agreements(history, verdicts)
    groups, warnings = list(results.by_tool.values()), list(results.warnings())

    def cards(*wanted: Section) -> list[list[Block]]:
        return [card for rows in groups for each in wanted if (card := titled(each, rows))]

    def titled(section: Section, rows: Rows) -> list[Block]:
        blocks = list(section(rows))
        if blocks and len(groups) > 1:
            blocks[0] = Heading(f"{blocks[0][0]}: {title_of(rows)}")
        return blocks

    figures = Cards(
        tools=list(sections.success_against_tokens(groups)) if any(results.by_tool) else [],
        overall=cards(sections.overall),
        rates=cards(sections.repeats, lambda rows: sections.cost(rows, price), sections.categories),
        agreement=[list(each.section()) for each in agreed],
        details=cards(
            sections.time_by_category,
            sections.tokens_by_category,
            sections.failure_modes,
            sections.worst_sites,
            sections.best_sites,
        ),
        method=[Heading("Method"), Bullets(sections.METHOD)],
    )
    blocks = chain(
        [Bullets(results.facts()), *map(Alert, warnings), *figures.tools],
        *(*figures.overall, *figures.rates, *figures.agreement, *figures.details),
        *(*cards(sections.sample_failures), figures.method),
    )
    write_whole(folder / REPORT_FILE, markdown_document("WebBench report", blocks).encode())
    write_viewer(folder, results, labels, figures)
    return [
        *chain(*(sections.summary(tool, rows, price) for tool, rows in results.by_tool.items())),
        *(each.summary() for each in agreed),
        *warnings,
        f"Report: {folder / REPORT_FILE}",
        f"With the traces: {folder / VIEWER_FILE}",
    ]


def _kept_price(folder: Path, results: Results, given: Price | None) -> Price | None:
    """The price that was given last, so that a later command's report has the same costs."""
    path, models = folder / PRICE_FILE, {row.model for row in results.rows}
    if given:
        write_whole(path, msgspec.json.encode(_Quote(given, models)) + b"\n")
        return given
    quotes = [quote for _, quote in read_records(path, _Quote)] if path.exists() else []
    return quotes[0].price if quotes and models <= quotes[0].models else results.price


def _chosen_ids(path: Path, notify: Notify) -> set[TaskId] | None:
    try:
        return {task.id for task in read_tasks(path, notify)} if path.exists() else None
    except InputError as error:
        notify(f"The report cannot say whether the run is complete: {error}")
        return None
