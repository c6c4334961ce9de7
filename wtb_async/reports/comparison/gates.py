"""The gate of `compare`: what it tests, what failed, and what it could not test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wtb_async.page.measures import Measure
from wtb_async.records.purposes import READ, Purpose
from wtb_async.reports.comparison.changes import SLACK, Comparison, Shift, compare
from wtb_async.reports.table.columns import FIDELITY
from wtb_async.reports.table.inputs import Results
from wtb_async.reports.wording import counted, percent, shortened

_MAX_URL_CHARS = 300


@dataclass
class Verdict:
    percent: float
    checked: list[str] = field(default_factory=list)  # as names
    failures: list[str] = field(default_factory=list)  # as sentences
    not_checked: list[str] = field(default_factory=list)  # as sentences

    @property
    def passed(self) -> bool:
        return not self.failures

    def beyond_limit(self, fall: float, whole: float = 1) -> bool:
        return fall > (self.percent / 100 + SLACK) * whole

    def check(self, name: str, failed: bool, failure: str) -> None:
        self.checked.append(name)
        if failed:
            self.failures.append(failure)


@dataclass(frozen=True)
class Judged:
    """Everything that one `compare` found."""

    comparisons: list[tuple[Comparison, Verdict | None]]
    unmatched: list[Results]  # the first input's tools that no later input has

    @property
    def passed(self) -> bool:
        return all(verdict.passed for _, verdict in self.comparisons if verdict)


def judge(paths: Sequence[Path], purpose: Purpose, gate_percent: float | None) -> Judged:
    found, unmatched = compare(paths, purpose)
    verdicts = [None if gate_percent is None else _gate(each, gate_percent) for each in found]
    return Judged(list(zip(found, verdicts, strict=True)), unmatched)


def _gate(found: Comparison, limit_percent: float) -> Verdict:
    """Sees every loss: of net ratio, of any kept share, of any site, and on any one page."""
    verdict = Verdict(limit_percent)
    if found.net_ratio:
        _check_ratio(verdict, "net ratio", found.net_ratio)
    if _needs_stand_in(found):
        _check_ratio(verdict, "ratio", found.ratio)
    for measure, shift in found.scores.items():
        if not measure.lower_is_better:
            _check_share(verdict, measure, shift)
    verdict.check("lost sites", found.lost_count > 0, _lost_sites(found))
    if found.same_html:
        pages = counted(found.damaged_count, "page")
        verdict.check(
            f"the fidelity of each of {counted(found.same_html, 'page')}",
            found.damaged_count > 0,
            f"More than a quarter of the fidelity was lost on {pages} with the same HTML.",
        )
    verdict.not_checked += _gaps(found)
    return verdict


def _has_fidelity(found: Comparison) -> bool:
    return any(measure.name == FIDELITY for measure in found.scores)


def _needs_stand_in(found: Comparison) -> bool:
    """Whether the net ratio is blind to some sites, so that the protocol's ratio is tested too."""
    return not _has_fidelity(found) or found.why_unscored is not None


def _check_ratio(verdict: Verdict, name: str, shift: Shift | None) -> None:
    if shift is None:
        verdict.failures.append("There is no site on which both succeeded.")
    else:
        fall = -shift.change.value
        verdict.check(name, verdict.beyond_limit(fall), f"The {name} fell by {percent(fall, 1)}.")


def _check_share(verdict: Verdict, measure: Measure, shift: Shift) -> None:
    fall = -shift.change.value
    verdict.check(
        measure.label.lower(),
        verdict.beyond_limit(fall, shift.before),
        f"{measure.label} fell by {percent(fall / (shift.before or 1), 1)} of what A kept, from "
        f"{percent(shift.before, 1)} to {percent(shift.after, 1)}, and most at "
        f"{shortened(shift.worst_url or '', _MAX_URL_CHARS)}",
    )


def _lost_sites(found: Comparison) -> str:
    successes = found.pairs + found.lost_count
    return (
        f"B failed on or lacks {found.lost_count:,} of the {counted(successes, 'site')} on "
        f"which A succeeded ({percent(found.lost_count / (successes or 1), 1)})."
    )


def _gaps(found: Comparison) -> Iterator[str]:
    if why := found.why_unscored:
        yield f"The net ratio, the kept shares and single pages were not checked {why}."
    if (found.measures_version or READ.since) < READ.since:
        yield (
            "The net ratio and single pages were not checked, as version "
            f"{found.measures_version} of the measures has no fidelity."
        )
    elif found.measures_version and not _has_fidelity(found):
        yield "Fidelity was not checked, as no page has main content on both sides."
    if found.ratio and _needs_stand_in(found):
        yield "The protocol's ratio stood in for the net ratio, and does not see lost content."
    if not found.a.finished:
        yield "A is unfinished, so the sites that it never reached were not checked."
    if found.other_html:
        yield (
            f"The fidelity of {counted(found.other_html, 'page')} was not checked one by one, as "
            "the HTML differs between A and B. Make both runs with --replay on one archive."
        )
