"""Everything that one `compare` found, and its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wtb_async.reports.comparison.changes import Compared, Comparison, DamagedPage, Shift, compare
from wtb_async.reports.comparison.gates import Verdict, gate, regression, why_unscored
from wtb_async.reports.comparison.inputs import Results

JSON_FORMAT = 1


@dataclass(frozen=True)
class Judged:
    comparisons: list[tuple[Comparison, list[Verdict]]]
    unmatched: list[Results]  # the first input's tools that no later input has

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for _, verdicts in self.comparisons for verdict in verdicts]

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    def as_json(self) -> dict[str, object]:
        return {
            "format": JSON_FORMAT,
            "passed": self.passed,
            "comparisons": [_comparison(*each) for each in self.comparisons],
            "not_compared": list(map(_identity, self.unmatched)),
        }


def judge(
    paths: Sequence[Path], gate_percent: float | None, regression_percent: float | None
) -> Judged:
    comparisons, unmatched = compare(paths)
    gates = (gate, gate_percent), (regression, regression_percent)
    judged = [
        (found, [test(found, percent) for test, percent in gates if percent is not None])
        for found in comparisons
    ]
    return Judged(judged, unmatched)


def _comparison(found: Comparison, verdicts: list[Verdict]) -> dict[str, object]:
    why = why_unscored(found)
    return {
        "a": _side(found.a),
        "b": _side(found.b),
        "passed": all(verdict.passed for verdict in verdicts),
        "gates": [{"passed": verdict.passed} | vars(verdict) for verdict in verdicts],
        "sites": {
            "common": found.common_urls,
            "both_succeeded": found.pairs,
            "lost": found.lost_count,
            "gained": found.gained,
            "same_html": found.same_html,
            "other_html": found.other_html,
            "damaged": found.damaged_count,
        },
        "net_ratio": _shift(found.net_ratio),
        "ratio": _shift(found.ratio),
        "measures_version": found.measures_version,
        "measures": {measure.name: _shift(shift) for measure, shift in found.scores.items()},
        "left_out": why and f"Scores are left out {why}.",
        "damaged_pages": list(map(_page, found.damaged)),
        "lost_sites": [site._asdict() for site in found.lost],
        "moved_most": [{"url": url, "a": a, "b": b} for url, a, b in found.movers],
    }


def _identity(results: Results) -> dict[str, object]:
    return {"tool": results.name, "version": results.version or None, "source": str(results.source)}


def _side(side: Compared) -> dict[str, object]:
    return _identity(side.results) | {"urls": side.urls, "notes": side.notes}


def _shift(shift: Shift | None) -> dict[str, object] | None:
    if shift is None:
        return None
    change, low, high = shift.change
    return {
        "a": shift.before,
        "b": shift.after,
        "change": change,
        "interval": None if low is None else [low, high],
        "sites": shift.sites,
    }


def _page(page: DamagedPage) -> dict[str, object]:
    return {
        "url": page.url,
        "fidelity": {"a": page.before, "b": page.after},
        "fell": {measure.name: {"a": a, "b": b} for measure, (a, b) in page.fell.items()},
        "lost": [{"kind": loss.kind, "text": loss.text} for loss in page.lost],
    }
