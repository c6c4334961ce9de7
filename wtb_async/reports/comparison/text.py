"""A comparison in words and tables, for a terminal or for a pull request."""

from collections.abc import Iterator, Sequence

from wtb_async.reports.bootstrap import MIN_SITES
from wtb_async.reports.comparison.changes import Comparison, DamagedPage
from wtb_async.reports.comparison.gates import Judged, Verdict
from wtb_async.reports.document import (
    Alert,
    Block,
    Bullets,
    Heading,
    Paragraph,
    Table,
    markdown_document,
)
from wtb_async.reports.table.inputs import Results
from wtb_async.reports.wording import (
    counted,
    interval,
    listed,
    percent,
    points,
    relative,
    shortened,
    times,
)

MAX_COMMENT_BYTES = 65_000  # GitHub refuses a comment of more than 65,536 characters
_MAX_LOST_SHOWN = 10
_MAX_PAGES_SHOWN = 25
_MAX_LINE_CHARS = 300


def terminal_report(judged: Judged) -> Iterator[Block]:
    """Each verdict comes last, where the end of a log shows it."""
    for found, verdict in judged.comparisons:
        yield Heading(f"A: {_label(found.a)}")
        yield Heading(f"B: {_label(found.b)}")
        yield from _details(found, verdict)
        yield from _verdict(verdict)
    yield from _unmatched(judged)


def pull_request_comment(judged: Judged) -> str:
    """The verdicts come first, and details are dropped from the end until the comment fits."""
    blocks: list[Block] = [*_unmatched(judged)]
    details: list[Block] = []
    for found, verdict in judged.comparisons:
        sides = f"A: {_label(found.a)}. B: {_label(found.b)}."
        blocks += [Paragraph(sides), *_verdict(verdict)]
        details += [Heading(sides)] if len(judged.comparisons) > 1 else []
        details += _details(found, verdict)
    blocks += details
    title, ending = f"Web reading cost: {_outcome(judged)}", list[Block]()
    while len((text := markdown_document(title, blocks + ending)).encode()) > MAX_COMMENT_BYTES:
        del blocks[len(blocks) * 9 // 10 :]
        ending = [Alert("The rest does not fit in a comment. See compare --json.")]
    return text


def _outcome(judged: Judged) -> str:
    if not (verdicts := [verdict for _, verdict in judged.comparisons if verdict]):
        return "a comparison"
    if not judged.passed:
        return "the gate failed"
    partly = judged.unmatched or any(verdict.not_checked for verdict in verdicts)
    return "the gate passed, but not everything was checked" if partly else "the gate passed"


def _unmatched(judged: Judged) -> Iterator[Block]:
    return (Alert(f"Not compared: no later input has {_label(side)}.") for side in judged.unmatched)


def _label(side: Results) -> str:
    return f"{side.title} ({side.source})"


def _verdict(verdict: Verdict | None) -> Iterator[Block]:
    if verdict is None:
        return
    if verdict.passed:
        checked = listed(verdict.checked)
        yield Paragraph(f"The gate passed at {verdict.percent:g}%. It checked {checked}.")
    else:
        yield from (Alert(f"GATE FAILED at {verdict.percent:g}%:"), Bullets(verdict.failures))
    if verdict.not_checked:
        yield Alert(" ".join(verdict.not_checked))


def _details(found: Comparison, verdict: Verdict | None) -> Iterator[Block]:
    in_a, in_b = found.urls
    yield Paragraph(
        f"{counted(found.common_urls, 'URL')} in common, of {in_a:,} in A and {in_b:,} in B. "
        f"Both succeeded on {found.pairs:,}, only A on {found.lost_count:,}, and only B on "
        f"{found.gained:,}."
    )
    if notes := list(_notes(found.a.notes, found.b.notes)):
        yield Bullets(notes)
    if rows := list(_figure_rows(found)):
        yield Table(["Figure", "A", "B", "Change", "95% interval", "Sites"], rows)
        yield from _findings(found)
    if not verdict and (why := found.why_unscored):  # a verdict says so itself
        yield Paragraph(f"The net ratio and the scores are left out {why}.")
    yield from _damaged_pages(found)
    if found.lost:
        yield Heading("Succeeded in A, but failed or absent in B")
        shown = [f"{_short(url)} ({_short(why)})" for url, why in found.lost[:_MAX_LOST_SHOWN]]
        rest = found.lost_count - len(shown)
        yield Bullets([*shown, f"and {rest:,} more"] if rest else shown)
    if found.movers:
        rows = [
            [_short(url), times(old), times(new), relative(new / old - 1)]
            for url, old, new in found.movers
        ]
        yield Table(["Sites whose ratio moved most", "A", "B", "Change"], rows)


def _short(text: str) -> str:
    return shortened(text, _MAX_LINE_CHARS)


def _notes(of_a: Sequence[str], of_b: Sequence[str]) -> Iterator[str]:
    yield from (f"{'Both' if note in of_b else 'A'}: {note}" for note in of_a)
    yield from (f"B: {note}" for note in of_b if note not in of_a)


def _figure_rows(found: Comparison) -> Iterator[list[str]]:
    for label, shift in (("Net ratio", found.net_ratio), ("Ratio (geometric mean)", found.ratio)):
        if shift:
            before, after, change, sites, _ = shift
            moved = relative(change.value), interval(change, relative)
            yield [label, times(before), times(after), *moved, f"{sites:,}"]
    for measure, (before, after, change, sites, _) in found.scores.items():
        moved = f"{points(change.value)} points", interval(change, points)
        yield [measure.label, percent(before, 1), percent(after, 1), *moved, f"{sites:,}"]


def _findings(found: Comparison) -> Iterator[Block]:
    said = []
    for name, shift in (("net ratio", found.net_ratio), ("ratio", found.ratio)):
        if shift is None:
            continue
        if not any(change := shift.change):
            said.append(f"The {name} did not change.")
        elif change.low is None:
            said.append(f"With under {MIN_SITES} sites, a change cannot be told from noise.")
        elif change.differs_from(0):
            direction = "higher" if change.value > 0 else "lower"
            said.append(f"B's {name} is {percent(abs(change.value), 1)} {direction} than A's.")
        else:
            said.append(f"The difference in {name} is within noise.")
    yield Paragraph(" ".join(dict.fromkeys(said)))
    moved = [
        (each, shift.change.value)
        for each, shift in found.scores.items()
        if shift.change.differs_from(0)
    ]
    for block, worse in ((Paragraph, False), (Alert, True)):
        if parts := [
            f"{'less' if change < 0 else 'more'} of {measure.subject}"
            for measure, change in moved
            if ((change < 0) != measure.lower_is_better) == worse
        ]:
            yield block(f"B keeps {listed(parts)} than A.")


def _damaged_pages(found: Comparison) -> Iterator[Block]:
    shown = found.damaged[:_MAX_PAGES_SHOWN]
    if shown:
        yield Heading("Pages that lost more than a quarter of their fidelity, on the same HTML")
    for page in shown:
        yield Paragraph(f"{_short(page.url)} ({_falls(page)}){':' if page.lost else ''}")
        if page.lost:
            yield Bullets([f"Lost {loss.kind}: {_short(loss.text)}" for loss in page.lost])
    if rest := found.damaged_count - len(shown):
        yield Paragraph(f"And {counted(rest, 'more page')}; see compare --json.")


def _falls(page: DamagedPage) -> str:
    shown = ((each.label.lower(), percent(a), percent(b)) for each, (a, b) in page.fell.items())
    return ", ".join(f"{name} {a} to {b}" for name, a, b in shown if a != b)
