"""Gathering a run's figures in one pass over its sessions, and ranking its tools."""

import heapq
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress, filterfalse, groupby, pairwise
from operator import attrgetter, itemgetter, truediv
from typing import TypeVar

from wtb_async.page.measures import MEASURES, MEASURES_VERSION
from wtb_async.records.result import Summary
from wtb_async.records.session import Session
from wtb_async.reports import bootstrap
from wtb_async.reports.failures import Failures
from wtb_async.reports.method import Provenance
from wtb_async.reports.one_run.figures import (
    HIGH_RATIO,
    LITTLE_KEPT,
    Figures,
    Report,
    Sizes,
    ToolReport,
    main_measure,
)
from wtb_async.reports.ranking import (
    mean_net_ratio,
    net_ratio,
    paired_lead,
    ranks,
    tokens_without_tool,
)
from wtb_async.reports.result_file import result_path
from wtb_async.store.journal import Journal

T = TypeVar("T", int, float)

WORST_PAGES = 5

_HARDLY_A_LOSS = 0.99
_NAMES = [measure.name for measure in MEASURES]
_scores_of = itemgetter(*_NAMES)


def sessions_by_site(journal: Journal) -> Iterable[list[Session]]:
    index = attrgetter("index")
    merged = heapq.merge(*(journal.sessions(tool.key) for tool in journal.run.tools), key=index)
    return (list(sessions) for _, sessions in groupby(merged, index))


class Successes:
    """A tool's successful sessions, at 4 bytes a figure. A score that is unknown is NaN."""

    def __init__(self) -> None:
        self.indexes, self.versions = array("I"), array("i")
        self._html_tokens, self._tool_tokens, self._tool_ms = array("I"), array("I"), array("f")
        self._tokens_without_tool = array("I")
        self._scores = array("f")  # one session's after another's

    def add(self, session: Session) -> None:
        assert session.html_tokens is not None and session.tool_tokens
        self.indexes.append(session.index)
        self.versions.append(session.measures_version)
        self._html_tokens.append(session.html_tokens)
        self._tool_tokens.append(session.tool_tokens)
        self._tokens_without_tool.append(tokens_without_tool(session))
        self._tool_ms.append(session.timings.tool_ms)
        self._scores.fromlist([math.nan if s is None else s for s in _scores_of(session.scores)])

    def figures(self, version: int, chosen: bytes | None = None) -> Figures | None:
        """Over all, or over those whose byte in `chosen` is set. Only `version`'s scores count."""

        def part(column: "array[T]") -> "array[T]":
            return column if chosen is None else array(column.typecode, compress(column, chosen))

        html, tool = part(self._html_tokens), part(self._tool_tokens)
        if not html:
            return None
        scored = bytes(map(version.__eq__, part(self.versions)))
        columns = ((name, part(self._scores[at :: len(_NAMES)])) for at, name in enumerate(_NAMES))
        ratios = array("d", map(truediv, html, tool))
        sound, kept, scores = ratios, None, {}
        for name, column in columns:
            known = array("f", filterfalse(math.isnan, compress(column, scored)))
            scores[name] = _tidy(math.fsum(known) / len(known)) if known else None
            if known and name == main_measure(version):
                kept = bootstrap.mean(known).through(_tidy)
                sound = _without_gutted(ratios, column, scored)
        sound_sites, sound_total = len(sound), math.fsum(sound)
        del sound
        draws = bootstrap.resampler(len(ratios))
        html_totals, tool_totals = draws.totals(html), draws.totals(tool)
        without = part(self._tokens_without_tool)
        without_totals = html_totals if without == html else draws.totals(without)
        return Figures(
            sites=len(ratios),
            mean=bootstrap.mean(ratios),
            median=bootstrap.median(ratios),
            geometric_mean=bootstrap.geometric_mean(ratios),
            total_over_total=bootstrap.quotient(html_totals, tool_totals),
            html_tokens=bootstrap.quotient(without_totals, draws.counts),
            tool_tokens=bootstrap.quotient(tool_totals, draws.counts),
            median_tool_ms=round(bootstrap.median(part(self._tool_ms)).value, 2),
            sizes=Sizes.of(tool),
            scores=scores,
            kept=kept,
            gutted_sites=len(ratios) - sound_sites,
            mean_without_gutted=sound_total / sound_sites if sound_sites else None,
        )


def _tidy(share: float) -> float:
    """Six places undo what storing a share in 4 bytes added. It never becomes 0 or 1 by that."""
    return share if share in (0, 1) else min(max(round(share, 6), 0.000001), 0.999999)


def _without_gutted(
    ratios: Sequence[float], kept: Sequence[float], scored: bytes
) -> "array[float]":
    sites = zip(ratios, kept, scored, strict=True)
    return array("d", (r for r, k, s in sites if not (r >= HIGH_RATIO and k < LITTLE_KEPT and s)))


class _ToolTally:
    def __init__(self, site_count: int) -> None:
        self.successes, self.failures, self.provenance = Successes(), Failures(), Provenance()
        self._site_count = site_count
        # By the version of the measures, as are the worst pages.
        self.net_ratios = defaultdict[int, "array[float]"](
            lambda: array("d", [math.nan]) * site_count
        )
        self._worst: defaultdict[int, list[tuple[float, int, Session]]] = defaultdict(list)

    def add(self, session: Session) -> None:
        self.provenance.add(session)
        if (net := net_ratio(session)) is not None:
            self.net_ratios[session.measures_version][session.index] = net
        if session.failure:
            self.failures.add(session.failure)
            return
        self.successes.add(session)
        kept = session.scores.get(main_measure(session.measures_version))
        if kept is not None and kept < _HARDLY_A_LOSS:
            heap = self._worst[session.measures_version]
            push = heapq.heappush if len(heap) < WORST_PAGES else heapq.heappushpop
            push(heap, (-kept, -session.index, session))

    def has_net_ratio(self, version: int) -> bytes:
        return bytes(map(math.isfinite, self.net_ratios.get(version, ())))

    def succeeded(self) -> bytes:
        mask = bytearray(self._site_count)
        for index in self.successes.indexes:
            mask[index] = 1
        return bytes(mask)

    def worst(self, version: int) -> list[Session]:
        return [session for _, _, session in sorted(self._worst[version], reverse=True)]


class Tally:
    """It keeps a few numbers a session, and the text of a tool's worst pages alone."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._tools = {tool.key: _ToolTally(journal.run.site_count) for tool in journal.run.tools}
        self._html_tokens = array("I")
        self._first_try_versions: set[int] = set()

    def add_site(self, sessions: Sequence[Session]) -> None:
        html_tokens = None
        for session in sessions:
            self._tools[session.tool].add(session)
            if not session.failure:
                html_tokens = tokens_without_tool(session)
                if session.attempt == 1:
                    self._first_try_versions.add(session.measures_version)
        if html_tokens:
            self._html_tokens.append(html_tokens)

    def report(self, summaries: Mapping[str, Summary], price: float) -> Report:
        journal, tallies = self._journal, self._tools
        versions = sum((Counter(each.successes.versions) for each in tallies.values()), Counter())
        commonest = max(versions, key=versions.__getitem__, default=0)
        # A few retried sites are no fair sample, so they alone do not bring in newer measures.
        version = max([commonest, *self._first_try_versions]) or MEASURES_VERSION
        sites, keys = self._shared_sites(lambda tally: tally.has_net_ratio(version))
        nets = {key: tallies[key].net_ratios[version] for key in keys}
        if not all(sites):
            nets = {key: array("d", compress(column, sites)) for key, column in nets.items()}
        if not nets:  # as in a run of 1.0.0, where plain ratios are compared
            sites, keys = self._shared_sites(_ToolTally.succeeded)
            version = commonest
        reports = []
        for tool in journal.run.tools:
            key, tally = tool.key, tallies[tool.key]
            own = tally.successes.figures(version)
            chosen = bytes(map(sites.__getitem__, tally.successes.indexes))
            ranked = own if all(chosen) else tally.successes.figures(version, chosen)
            report = ToolReport(
                tool=tool,
                summary=summaries[key],
                result_file=result_path(journal.folder, tool),
                own=own,
                ranked=ranked if key in keys else None,
                net_ratio=mean_net_ratio(nets.get(key, ())),
                worst=tally.worst(version),
                failures=tally.failures,
                provenance=tally.provenance,
            )
            reports.append(report)
        reports.sort(key=_standing, reverse=True)
        for each, rank in zip(reports, ranks([it.ranking_ratio for it in reports]), strict=True):
            each.rank = rank
        for each, behind in pairwise(reports):
            if behind.net_ratio:
                each.lead = paired_lead(nets[each.tool.key], nets[behind.tool.key])
        return Report(
            journal=journal,
            tools=reports,
            ranked_sites=sites.count(1),
            html_sizes=Sizes.of(self._html_tokens) if self._html_tokens else None,
            measures_version=version,
            left_out=versions.total() - versions[version],
            price=price,
        )

    def _shared_sites(self, counts: Callable[[_ToolTally], bytes]) -> tuple[bytes, list[str]]:
        """A byte for each site, set if it counts for every tool that is ranked, and those tools."""
        # A tool that stopped early would shrink the ranking to the few sites that it reached.
        done = {key: self._journal.done(key) for key in self._tools}
        most = max(done.values())
        enough = most if most == self._journal.planned else most / 2
        masks = {
            key: mask
            for key, tally in self._tools.items()
            if done[key] >= enough and any(mask := counts(tally))
        }
        sites = bytes(map(all, zip(*masks.values(), strict=True)))
        return (sites, list(masks)) if any(sites) else (bytes(self._journal.run.site_count), [])


def _standing(each: ToolReport) -> tuple[float, float]:
    """Between two tools with one ratio, the one that kept more ranks first."""
    ratio, kept = each.ranking_ratio, each.ranked.kept if each.ranked else None
    return ratio.value if ratio else 0, kept.value if kept else 0
