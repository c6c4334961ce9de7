"""The two gates of `compare`: what each tests, what failed, and what it could not test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wtb_async.page.measures import Measure
from wtb_async.reports.comparison.changes import SLACK, Comparison, Shift, compare
from wtb_async.reports.comparison.inputs import Results
from wtb_async.reports.ranking import CONTENT, FIDELITY, FIRST_VERSION_WITH_FIDELITY
from wtb_async.reports.wording import counted, percent, shortened

GATE = "--gate"
REGRESSION = "--fail-on-regression"

_MAX_URL_CHARS = 300


@dataclass
class Verdict:
    flag: str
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

    comparisons: list[tuple[Comparison, list[Verdict]]]
    unmatched: list[Results]  # the first input's tools that no later input has

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for _, verdicts in self.comparisons for verdict in verdicts]

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)


def judge(
    paths: Sequence[Path], gate_percent: float | None, regression_percent: float | None
) -> Judged:
    comparisons, unmatched = compare(paths)
    gates = (_gate, gate_percent), (_regression, regression_percent)
    judged = [
        (found, [test(found, limit) for test, limit in gates if limit is not None])
        for found in comparisons
    ]
    return Judged(judged, unmatched)


def _gate(found: Comparison, limit_percent: float) -> Verdict:
    """Sees every loss: of net ratio, of any kept share, of any site, and on any one page."""
    verdict = Verdict(GATE, limit_percent)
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


def _regression(found: Comparison, limit_percent: float) -> Verdict:
    """Tests the protocol's ratio, the share of sites lost, and content kept."""
    verdict = Verdict(REGRESSION, limit_percent)
    _check_ratio(verdict, "ratio", found.ratio)
    too_many = verdict.beyond_limit(found.lost_count, found.pairs + found.lost_count)
    verdict.check("successes", too_many, _lost_sites(found))
    for measure, shift in found.scores.items():
        if measure.name == CONTENT:
            _check_share(verdict, measure, shift)
    if why := why_unscored(found):
        verdict.not_checked.append(f"Content kept was not tested {why}.")
    return verdict


def why_unscored(found: Comparison) -> str | None:
    """Ends a sentence about scores that were left out. None if none was."""
    version = found.measures_version
    others = {pair: n for pair, n in found.versions.items() if pair != (version, version)}
    if not others:
        return None
    if not all(map(all, others)):
        return "because a result file holds no scores; only run folders do"
    if found.a.results.rendered != found.b.results.rendered:
        return "because only one run was made with --rendered, so they were scored on other pages"
    old, new = (" and ".join(map(str, sorted(set(side)))) for side in zip(*others, strict=True))
    return (
        f"on {sum(others.values()):,} of {counted(found.pairs, 'site')}, which A scored with "
        f"version {old} of the measures and B with version {new}. Scores of two versions are "
        "never averaged or compared"
    )


def _has_fidelity(found: Comparison) -> bool:
    return any(measure.name == FIDELITY for measure in found.scores)


def _needs_stand_in(found: Comparison) -> bool:
    """Whether the net ratio is blind to some sites, so that the protocol's ratio is tested too."""
    return not _has_fidelity(found) or why_unscored(found) is not None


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
    if why := why_unscored(found):
        yield f"The net ratio, the kept shares and single pages were not checked {why}."
    if (found.measures_version or FIRST_VERSION_WITH_FIDELITY) < FIRST_VERSION_WITH_FIDELITY:
        yield (
            "The net ratio and single pages were not checked, as version "
            f"{found.measures_version} of the measures has no fidelity."
        )
    elif found.measures_version and not _has_fidelity(found):
        yield "Fidelity was not checked, as no page has main content on both sides."
    if found.ratio and _needs_stand_in(found):
        yield "The protocol's ratio stood in for the net ratio, and does not see lost content."
    if not found.a.results.finished:
        yield "A is unfinished, so the sites that it never reached were not checked."
    if found.other_html:
        yield (
            f"The fidelity of {counted(found.other_html, 'page')} was not checked one by one, as "
            "the HTML differs between A and B. Make both runs with --replay on one archive."
        )
