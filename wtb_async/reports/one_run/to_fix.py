"""What a tool's maker should fix next: its losses by kind across pages, and its clutter."""

import heapq
from array import array
from collections.abc import Iterator, Sequence
from math import fsum
from typing import NamedTuple

from wtb_async.page.measures import MEASURES, Measure
from wtb_async.records.evidence import CLUTTER, MarkedPage
from wtb_async.records.purposes import Purpose
from wtb_async.reports.one_run.report import Report
from wtb_async.reports.table.figures import known
from wtb_async.reports.table.ranking import Standing
from wtb_async.store.evidence import clutter_shares

SLIGHT_LOSS = 0.01  # of a page's score; less is not worth opening the page for

_PAGES_TO_OPEN = 3
_SUMS_OF_OTHERS = ("fidelity", "actions_kept", "word_f1", "noise")
_LABELS = {
    "content_kept": "Text lost",
    "meaning_kept": "Formulas and signs lost",
    "invented": "Text invented",
    "hidden_shown": "Hidden text shown",
}
# What to call a fault, by the measure that finds it.
KINDS = {
    each.name: _LABELS.get(each.name) or each.label.replace(" kept", " lost")
    for each in MEASURES
    if each.name not in _SUMS_OF_OTHERS
}


class Fault(NamedTuple):
    measure: Measure
    pages: int  # that have it
    of_pages: int  # that could
    share: float  # lost, or wrongly shown, on average over the latter
    urls: list[str]  # of pages to open


class Clutter(NamedTuple):
    label: str
    share: float  # of the tool's clutter tokens in the whole run
    urls: list[str]


def faults(each: Standing, marked: Sequence[MarkedPage], purpose: Purpose) -> list[Fault]:
    """The purpose's own first, by size. The pages to open are the worst that have evidence."""
    rows, found = each.own.rows if each.own else (), []
    shown = {page.index for page in marked if page.tool == each.name}
    for measure in (each for each in MEASURES if each.name in KINDS):
        perfect = 0 if measure.lower_is_better else 1
        losses = array("d", (abs(perfect - at) for at in each.column.scores(measure.name, rows)))
        if pages := sum(loss >= SLIGHT_LOSS for loss in losses):  # which NaN is not
            by_row, counted = zip(losses, rows, strict=True), known(losses)
            hit = ((row not in shown, -loss, row) for loss, row in by_row if loss >= SLIGHT_LOSS)
            worst = [row for *_, row in heapq.nsmallest(_PAGES_TO_OPEN, hit)]
            share = fsum(counted) / len(counted)
            found.append(Fault(measure, pages, len(counted), share, _urls(each, worst)))
    own = (purpose.measure, *purpose.parts)
    return sorted(found, key=lambda at: (at.measure.name not in own, -at.share * at.of_pages))


def clutter(report: Report, each: Standing, marked: Sequence[MarkedPage]) -> Iterator[Clutter]:
    """The costliest first."""
    rows = {page.index for page in marked}.intersection(report.rows)
    own = [page for page in marked if page.tool == each.name and page.index in rows]
    for kind, share in clutter_shares(marked, each.name).items():
        tokens = [(count, page.index) for page in own if (count := page.clutter.get(kind))]
        most = [index for _, index in heapq.nlargest(_PAGES_TO_OPEN, tokens)]
        if share >= SLIGHT_LOSS:
            yield Clutter(CLUTTER.get(kind, kind), share, _urls(each, most))


def _urls(each: Standing, rows: Sequence[int]) -> list[str]:
    return [session.url for row in rows for session in each.column.sessions([row])]
