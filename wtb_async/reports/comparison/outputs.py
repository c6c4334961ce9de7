"""How a page's output changed between two runs, from their archives."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from wtb_async.records.session import Session
from wtb_async.reports.table.inputs import Results, RunResults
from wtb_async.reports.wording import shortened
from wtb_async.runtime.secrets import redact
from wtb_async.store.archive import read_archive
from wtb_async.store.files import ARCHIVE_FILE

_MAX_COMPARED_LINES = 3000  # matching them is quadratic at worst
_EDITS_SHOWN, _LINES_SHOWN = 3, 3
_LINE_CHARS, _CONTEXT_CHARS, _QUOTE_CHARS = 160, 30, 24


class Edit(NamedTuple):
    """A few lines of a stretch of A's output, and of what stands in its place in B's."""

    a: list[str]
    b: list[str]
    a_lines: int
    b_lines: int


class OutputChange(NamedTuple):
    url: str
    a_tokens: int | None
    b_tokens: int | None
    edits: list[Edit]  # a few, in the output's order


def output_changes(
    a: Results, b: Results, pages: Sequence[tuple[Session, Session]]
) -> Iterator[OutputChange]:
    """For those of `pages` whose outputs both archives hold."""
    olds = _outputs(a, [old for old, _ in pages])
    news = _outputs(b, [new for _, new in pages]) if olds else {}
    for old, new in pages:
        if old.output_sha256 in olds and new.output_sha256 in news:
            lost = [at.text[:_QUOTE_CHARS] for at in new.lost if at not in old.lost]
            edits = _edits(olds[old.output_sha256], news[new.output_sha256], lost)
            yield OutputChange(old.url, old.tool_tokens, new.tool_tokens, edits)


def _outputs(results: Results, sessions: Sequence[Session]) -> dict[str | None, list[str]]:
    """Their lines, by their digest."""
    path = results.source / ARCHIVE_FILE
    wanted = {each.output_sha256 for each in sessions}
    found: dict[str | None, list[str]] = {}
    if wanted and isinstance(results, RunResults) and results.journal.run.settings.archive:
        for each in read_archive(path) if path.exists() else ():
            if each.tool and each.sha256 in wanted:
                text = redact(each.payload.decode(errors="replace"))
                found[each.sha256] = [line for line in text.splitlines() if line.strip()]
            if len(found) == len(wanted):
                break
    return found


def _edits(old: list[str], new: list[str], lost: Sequence[str]) -> list[Edit]:
    """Those that hold something `lost` come first, as the largest is often a menu."""
    same = _shared_start(old, new)
    old, new = old[same:], new[same:]
    matcher = SequenceMatcher(None, old[:_MAX_COMPARED_LINES], new[:_MAX_COMPARED_LINES])
    stretches = [
        (old[a_start:a_end], new[b_start:b_end])
        for kind, a_start, a_end, b_start, b_end in matcher.get_opcodes()
        if kind != "equal"
    ]
    found = [
        next((at for at, line in enumerate(a) if any(each in line for each in lost)), None)
        for a, _ in stretches
    ]
    sizes = [sum(map(len, a + b)) for a, b in stretches]
    chosen = sorted(range(len(sizes)), key=lambda at: (found[at] is None, -sizes[at]))
    return [_edit(*stretches[at], found[at] or 0) for at in sorted(chosen[:_EDITS_SHOWN])]


def _edit(old: list[str], new: list[str], first: int) -> Edit:
    shown = old[first : first + _LINES_SHOWN], new[:_LINES_SHOWN]
    # A long line is shown from where the two part.
    for at, pair in enumerate(list(zip(*shown, strict=False))):
        if (start := _shared_start(*pair) - _CONTEXT_CHARS) > _CONTEXT_CHARS:
            for side in shown:
                side[at] = "…" + side[at][start:]
    a, b = ([shortened(line, _LINE_CHARS) for line in side] for side in shown)
    return Edit(a, b, len(old), len(new))


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
