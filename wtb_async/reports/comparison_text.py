"""A comparison in words and tables."""

from collections.abc import Iterator

from wtb_async.page.measures import Measure
from wtb_async.reports.bootstrap import MIN_SITES, Estimate
from wtb_async.reports.comparison import Comparison, Shift
from wtb_async.reports.comparison_inputs import COMPARED, ToolRows
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, Table
from wtb_async.reports.wording import counted, interval, points, relative, sentence_start, times

_MAX_LOST_SHOWN = 10


def comparison_report(
    comparisons: list[Comparison], unmatched: list[ToolRows], limit_percent: float | None
) -> Iterator[Block]:
    for found in comparisons:
        yield from _comparison_blocks(found)
        if limit_percent is None:
            continue
        if regressions := found.regressions(limit_percent):
            yield Alert(f"REGRESSION of more than {limit_percent:g}%: {' '.join(regressions)}")
        else:
            yield Paragraph(f"No regression of more than {limit_percent:g}% in {_tested(found)}.")
    for side in unmatched:
        yield Alert(f"Not compared: no later input has {side.label}.")


def _comparison_blocks(found: Comparison) -> Iterator[Block]:
    a, b = found.a, found.b
    yield Heading(f"A: {a.label}")
    yield Heading(f"B: {b.label}")
    yield Paragraph(
        f"{counted(found.common_urls, 'URL')} in common, of {len(a.rows):,} in A and "
        f"{len(b.rows):,} in B. Both succeeded on {len(found.pairs):,}, only A on "
        f"{len(found.lost):,}, and only B on {found.gained:,}."
    )
    if notes := [*(f"A: {note}" for note in a.notes), *(f"B: {note}" for note in b.notes)]:
        yield Bullets(notes)
    if found.ratio:
        columns = ["Where both succeeded", "A", "B", "Change", "95% interval"]
        yield Table(columns, list(_figure_rows(found.ratio, found.scores)))
        yield from _verdict(found.ratio, found.scores)
    if movers := found.movers():
        rows = [
            [old.url, times(old.ratio), times(new.ratio), relative(new.ratio / old.ratio - 1)]
            for old, new in movers
        ]
        yield Table(["Sites that moved most", "A", "B", "Change"], rows)
    if found.lost:
        shown = found.lost[:_MAX_LOST_SHOWN]
        rest = len(found.lost) - len(shown)
        yield Heading("Succeeded in A, but failed or absent in B")
        yield Bullets([*shown, f"and {rest:,} more"] if rest else shown)


def _tested(found: Comparison) -> str:
    *others, last = "ratio", "successes", *(measure.label.lower() for measure in found.scores)
    tested = f"{', '.join(others)} or {last}"
    if found.scores:
        return tested
    untested = sentence_start(", ".join(measure.label.lower() for measure in COMPARED))
    verb, pronoun = ("was", "it") if len(COMPARED) == 1 else ("were", "them")
    return f"{tested}. {untested} {verb} not tested, as only run folders hold {pronoun}"


def _figure_rows(ratio: Shift, scores: dict[Measure, Shift]) -> Iterator[list[str]]:
    before, after, change = ratio
    sides = times(before), times(after)
    yield ["Ratio (geometric mean)", *sides, relative(change.value), interval(change, relative)]
    for measure, (before, after, change) in scores.items():
        sides = f"{before:.1%}", f"{after:.1%}"
        yield [measure.label, *sides, f"{points(change.value)} points", interval(change, points)]


def _beyond_noise(change: Estimate) -> bool:
    return change.low is not None and change.high is not None and not change.low <= 0 <= change.high


def _verdict(ratio: Shift, scores: dict[Measure, Shift]) -> Iterator[Block]:
    change = ratio.change
    if change.low is None:
        yield Paragraph(f"With under {MIN_SITES} sites, a change cannot be told from noise.")
    elif _beyond_noise(change):
        direction = "higher" if change.value > 0 else "lower"
        yield Paragraph(f"B's ratio is {abs(change.value):,.1%} {direction} than A's.")
    else:
        yield Paragraph("The difference in ratio is within noise: these sites show no winner.")
    for measure, shift in scores.items():
        if _beyond_noise(shift.change):
            less = shift.change.value < 0
            words = f"B keeps {'less' if less else 'more'} of {measure.subject} than A."
            yield Paragraph(words) if less == measure.lower_is_better else Alert(words)
