"""`compare --json`: the whole comparison, for programs."""

from wtb_async.reports.comparison.changes import Compared, Comparison, DamagedPage, Shift
from wtb_async.reports.comparison.gates import Judged, Verdict, why_unscored
from wtb_async.reports.comparison.inputs import Results

_FORMAT = 1


def comparison_as_json(judged: Judged) -> dict[str, object]:
    return {
        "format": _FORMAT,
        "passed": judged.passed,
        "comparisons": [_comparison(*each) for each in judged.comparisons],
        "not_compared": list(map(_identity, judged.unmatched)),
    }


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
