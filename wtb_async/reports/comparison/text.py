"""A comparison in words and tables, for a terminal or for a pull request."""

from collections.abc import Iterator, Sequence

from wtb_async.records.purposes import READ
from wtb_async.reports.bootstrap import MIN_SITES
from wtb_async.reports.comparison.changes import Comparison
from wtb_async.reports.comparison.gates import Judged, Verdict, short
from wtb_async.reports.comparison.outputs import OutputChange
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
    loss_title,
    percent,
    points,
    relative,
    times,
)

MAX_COMMENT_BYTES = 65_000  # GitHub refuses a comment of more than 65,536 characters
_MAX_LOST_SHOWN = 10
_MAX_PAGES_SHOWN = 25
_CLEAR = 0.05  # a change in a share that is worth a word on too few sites for an interval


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
    limits = verdict.limits
    parts = [] if limits.percent is None else [f"{limits.percent:g}%"]
    parts += [f"{k} {'off' if v is None else f'{v:g}%'}" for k, v in limits.overrides.items()]
    at = ", ".join(parts)
    if verdict.passed:
        checked = listed(verdict.checked) or "nothing"
        yield Paragraph(f"The gate passed at {at}. It checked {checked}.")
    else:
        yield from (Alert(f"GATE FAILED at {at}:"), Bullets(verdict.failures))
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
    if verdict and verdict.worst:
        yield from _output_changes(verdict.changes)
    yield from _damaged_pages(found)
    if found.lost:
        yield Heading("Succeeded in A, but failed or absent in B")
        shown = [f"{short(url)} ({short(why)})" for url, why in found.lost[:_MAX_LOST_SHOWN]]
        rest = found.lost_count - len(shown)
        yield Bullets([*shown, f"and {rest:,} more"] if rest else shown)
    if found.movers:
        rows = [
            [short(url), times(old), times(new), relative(new / old - 1)]
            for url, old, new in found.movers
        ]
        yield Table(["Sites whose ratio moved most", "A", "B", "Change"], rows)


def _output_changes(changes: Sequence[OutputChange]) -> Iterator[Block]:
    if not changes:
        yield Paragraph("To see how the outputs changed, make both runs with --archive.")
        return
    yield Heading("How the output changed on the worst pages")
    for url, old, new, edits in changes:
        yield Paragraph(f"{short(url)} ({old or 0:,} tokens in A, {new or 0:,} in B):")
        lines = []
        for edit in edits:
            for side, shown, count in (("A", edit.a, edit.a_lines), ("B", edit.b, edit.b_lines)):
                lines += [f'{side}: "{line}"' for line in shown]
                if rest := count - len(shown):
                    lines.append(f"{side}: and {counted(rest, 'more line')}")
        yield Bullets(lines or ["Only its blank lines differ, if anything."])


def _notes(of_a: Sequence[str], of_b: Sequence[str]) -> Iterator[str]:
    yield from (f"{'Both' if note in of_b else 'A'}: {note}" for note in of_a)
    yield from (f"B: {note}" for note in of_b if note not in of_a)


def _figure_rows(found: Comparison) -> Iterator[list[str]]:
    net = "Net ratio" + ("" if found.purpose is READ else f" for {found.purpose.activity}")
    for label, shift in ((net, found.net_ratio), ("Ratio (geometric mean)", found.ratio)):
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
            said.append(f"With under {MIN_SITES} sites, a change cannot be told from chance.")
        elif change.differs_from(0):
            direction = "higher" if change.value > 0 else "lower"
            said.append(f"B's {name} is {percent(abs(change.value), 1)} {direction} than A's.")
        else:
            said.append(f"The difference in {name} may be chance.")
    yield Paragraph(" ".join(dict.fromkeys(said)))
    yield from _gains_and_losses(found)


def _gains_and_losses(found: Comparison) -> Iterator[Block]:
    """A kept share is told only if the purpose needs it, so that dropping menus is no loss."""
    needed = found.purpose.measure, *found.purpose.parts
    moved = [
        (measure, change.value)
        for measure, (_, _, change, _, _) in found.scores.items()
        if change.differs_from(0) or (change.low is None and abs(change.value) >= _CLEAR)
    ]
    for block, what, sign in ((Paragraph, "gain", 1), (Alert, "loss", -1)):
        kept = [each.subject for each, by in moved if each.name in needed and by * sign > 0]
        unwanted = [each.subject for each, by in moved if each.lower_is_better and by * sign < 0]
        more, less = ("more", "less") if sign > 0 else ("less", "more")
        parts = [f"keeps {more} of {listed(kept)}"] if kept else []
        parts += [f"has {less} {each.removeprefix('the ')}" for each in unwanted]
        if parts:
            yield block(f"A {what}: B {', and '.join(parts)}.")


def _damaged_pages(found: Comparison) -> Iterator[Block]:
    shown = found.damaged[:_MAX_PAGES_SHOWN]
    if shown:
        yield Heading(f"Pages that lost {found.damage_words}, on the same HTML")
    for page in shown:
        fell = found.fell_with(page).items()
        shares = ((each.label.lower(), percent(a), percent(b)) for each, (a, b) in fell)
        falls = ", ".join(f"{name} {a} to {b}" for name, a, b in shares if a != b)
        lost = [f"{loss_title(loss.kind)}: {short(loss.text)}" for loss in found.lost_on(page)]
        yield Paragraph(f"{short(page.old.url)} ({falls}){':' if lost else ''}")
        if lost:
            yield Bullets(lost)
    if rest := found.damaged_count - len(shown):
        yield Paragraph(f"And {counted(rest, 'more page')}; see compare --json.")
