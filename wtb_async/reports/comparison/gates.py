"""The gate of `compare`: what it tests, what failed, and what it could not test."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES, MEASURES_VERSION, Measure
from wtb_async.records.purposes import READ, Purpose
from wtb_async.reports.comparison.changes import DAMAGE, Comparison, Fall, Shift, compare
from wtb_async.reports.comparison.outputs import OutputChange, output_changes
from wtb_async.reports.table.inputs import Results, RunResults
from wtb_async.reports.table.needs import SLACK
from wtb_async.reports.wording import counted, fine_times, listed, percent, shortened
from wtb_async.sources.urls import quoted

NET_RATIO, LOST_SITES, DAMAGED_PAGES = "net_ratio", "lost_sites", "damaged_pages"

_HARMS = ("invented", "hidden_shown", "without_shown")  # no purpose wants more of them
_PAGES_NAMED = 3
_MAX_LINE_CHARS = 300


class Limits:
    """What `--gate` was given: a percentage for the purpose's checks, and any single check's."""

    def __init__(self, given: Iterable[str], purpose: Purpose) -> None:
        self.percent: float | None = None
        self.overrides: dict[str, float | None] = {}  # None switches a check off
        names = [NET_RATIO, LOST_SITES, DAMAGED_PAGES, *(each.name for each in MEASURES)]
        for text in given:
            name, named, figure = map(str.strip, text.rpartition("="))
            if not named:
                self.percent = _percent(figure)
            elif name in names:
                self.overrides[name] = None if figure.lower() == "off" else _percent(figure)
            else:
                raise InputError(f"--gate has no check {quoted(name)}, only {', '.join(names)}")
        if self.percent is None and set(self.overrides.values()) == {None}:
            raise InputError("--gate MEASURE=off leaves nothing to check. Add --gate PERCENT.")
        usual = (NET_RATIO, purpose.measure, *purpose.parts, *_HARMS)
        self._percents = dict.fromkeys(usual, self.percent)
        if self.percent is not None:
            is_off = self.overrides.get(purpose.measure, 0) is None
            self._percents |= {LOST_SITES: 0, DAMAGED_PAGES: None if is_off else DAMAGE * 100}
        self._percents |= self.overrides

    def share(self, check: str) -> float | None:
        """How much worse it may get. None if it is not checked."""
        return None if (limit := self._percents.get(check)) is None else limit / 100


def _percent(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (figure := float(text.removesuffix("%"))) <= 100:
            return figure
    raise InputError("--gate takes a percentage from 0 to 100, MEASURE=PERCENT or MEASURE=off")


@dataclass
class Verdict:
    limits: Limits
    checked: list[str] = field(default_factory=list)  # as names
    failures: list[str] = field(default_factory=list)  # as sentences
    not_checked: list[str] = field(default_factory=list)  # as sentences
    worst: dict[str, Fall] = field(default_factory=dict)  # each failure's worst page, by its URL
    changes: list[OutputChange] = field(default_factory=list)  # of those pages

    @property
    def passed(self) -> bool:
        return not self.failures

    def fail(self, what: str, falls: Sequence[Fall], show: Callable[[Fall], str]) -> None:
        pages = [f"{short(each.old.url)} ({show(each)})" for each in falls[:_PAGES_NAMED]]
        self.failures.append(f"{what}. It is worst at {listed(pages)}.")
        self.worst |= {each.old.url: each for each in falls[:1]}


@dataclass(frozen=True)
class Judged:
    """Everything that one `compare` found."""

    comparisons: list[tuple[Comparison, Verdict | None]]
    unmatched: list[Results]  # the first input's tools that no later input has

    @property
    def passed(self) -> bool:
        return all(verdict.passed for _, verdict in self.comparisons if verdict)


def judge(paths: Sequence[Path], purpose: Purpose, gate: Sequence[str]) -> Judged:
    limits = Limits(gate, purpose)
    damage = limits.share(DAMAGED_PAGES)
    found, unmatched = compare(paths, purpose, DAMAGE if damage is None else damage)
    return Judged([(each, _gate(each, limits) if gate else None) for each in found], unmatched)


def _gate(found: Comparison, limits: Limits) -> Verdict:
    verdict = Verdict(limits)
    if not found.pairs:
        verdict.failures.append("There is no site on which both succeeded.")
    elif found.purpose is not READ and not found.is_measured:
        verdict.failures.append(f"There is no page {found.purpose.pages} on both sides.")
    _check_ratio(verdict, "net ratio", found.net_ratio)
    if _needs_stand_in(found):
        _check_ratio(verdict, "ratio", found.ratio)
        _check_unexplained_rise(verdict, found)
    for measure, shift in found.scores.items():
        _check_share(verdict, measure, shift)
    _check_sites(verdict, found)
    _check_pages(verdict, found)
    verdict.not_checked += _gaps(found, limits)
    pages = [(each.old, each.new) for each in verdict.worst.values()]
    verdict.changes += output_changes(found.a, found.b, pages)
    return verdict


def _needs_stand_in(found: Comparison) -> bool:
    """Whether the net ratio is blind to some sites, so that the protocol's ratio is tested too."""
    return found.purpose is READ and (not found.is_measured or found.why_unscored is not None)


def _check_ratio(verdict: Verdict, name: str, shift: Shift | None) -> None:
    if shift and (limit := verdict.limits.share(NET_RATIO)) is not None:
        verdict.checked.append(name)
        if (fall := -shift.change.value) > limit + SLACK:
            verdict.fail(f"The {name} fell by {percent(fall, 1)}", shift.worst, _ratios)


def _check_unexplained_rise(verdict: Verdict, found: Comparison) -> None:
    """Or a baseline from before an upgrade would pass a change that guts every page."""
    limit = verdict.limits.share(NET_RATIO)
    are_runs = isinstance(found.a, RunResults) and isinstance(found.b, RunResults)
    if limit is None or not (are_runs and found.ratio) or found.measures_version:
        return
    if (rise := found.ratio.change.value) > limit + SLACK:
        verdict.failures.append(
            f"The ratio rose by {percent(rise, 1)}, and runs that were scored differently cannot "
            "show whether content was lost for that. Make A again, or `wtb-async rescore` it."
        )


def _check_share(verdict: Verdict, measure: Measure, shift: Shift) -> None:
    if (limit := verdict.limits.share(measure.name)) is None:
        return
    verdict.checked.append(measure.label.lower())
    change = shift.change.value
    span = f"from {percent(shift.before, 1)} to {percent(shift.after, 1)}"
    # A rise is held in points, as it often starts from nothing.
    if measure.lower_is_better and change > limit + SLACK:
        verdict.fail(f"{measure.label} rose {span}", shift.worst, _shares)
    elif not measure.lower_is_better and -change > (limit + SLACK) * shift.before:
        fall = f"{percent(-change / shift.before, 1)} of what A kept"
        verdict.fail(f"{measure.label} fell by {fall}, {span}", shift.worst, _shares)


def _check_sites(verdict: Verdict, found: Comparison) -> None:
    if (limit := verdict.limits.share(LOST_SITES)) is None:
        return
    verdict.checked.append("lost sites")
    lost, successes = found.lost_count, found.pairs + found.lost_count
    if lost > (limit + SLACK) * successes:
        urls = [short(url) for url, _ in found.lost[:_PAGES_NAMED]]
        verdict.failures.append(
            f"B failed on or lacks {lost:,} of the {counted(successes, 'site')} on which A "
            f"succeeded{', such as' if lost > len(urls) else ':'} {listed(urls)}"
        )


def _check_pages(verdict: Verdict, found: Comparison) -> None:
    if found.same_html and verdict.limits.share(DAMAGED_PAGES) is not None:
        verdict.checked.append(f"each of {counted(found.same_html, 'page')} by itself")
        if found.damaged:
            pages = counted(found.damaged_count, "page")
            what = f"{found.damage_words.capitalize()} was lost on {pages} with the same HTML"
            verdict.fail(what, found.damaged, _shares)


def _shares(page: Fall) -> str:
    return f"{percent(page.before)} to {percent(page.after)}"


def _ratios(page: Fall) -> str:
    old, new = ("failed" if at.failure else f"{at.tool_tokens:,}" for at in (page.old, page.new))
    return f"{fine_times(page.before)} to {fine_times(page.after)}; tokens {old} to {new}"


def short(text: str) -> str:
    return shortened(text, _MAX_LINE_CHARS)


def _gaps(found: Comparison, limits: Limits) -> Iterator[str]:
    version = found.measures_version
    if why := found.why_unscored:
        yield f"The net ratio, the kept shares and single pages were not checked {why}."
    if version and version < READ.since:
        yield (
            f"The net ratio and single pages were not checked, as version {version} of the "
            "measures has no fidelity."
        )
    elif version and found.purpose is READ and not found.is_measured:
        yield "Fidelity was not checked, as no page has main content on both sides."
    if version and version < MEASURES_VERSION:
        yield (
            "Markup, the content's links, facts, and invented or hidden text were not checked, as "
            "these runs have older measures. `wtb-async rescore` gives them today's."
        )
    taken = {NET_RATIO, LOST_SITES, DAMAGED_PAGES, *(each.name for each in found.scores)}
    for name, limit in limits.overrides.items():
        if limit is not None and name not in taken:
            yield f"{name} was not checked, as no page has it on both sides."
    if found.ratio and _needs_stand_in(found) and limits.share(NET_RATIO) is not None:
        yield "The protocol's ratio stood in for the net ratio, and does not see lost content."
    if not found.a.finished:
        yield "A is unfinished, so the sites that it never reached were not checked."
    if found.other_html:
        yield (
            f"The damage to {counted(found.other_html, 'page')} was not checked one by one, as "
            "the HTML differs between A and B. Make both runs with --replay on one archive."
        )
