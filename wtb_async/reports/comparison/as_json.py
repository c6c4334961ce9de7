"""`compare --json`: the whole comparison, for programs."""

from wtb_async.reports.comparison.changes import Comparison, Fall, Shift
from wtb_async.reports.comparison.gates import Judged, Verdict
from wtb_async.reports.table.inputs import Results

_FORMAT = 1


def comparison_as_json(judged: Judged) -> dict[str, object]:
    return {
        "format": _FORMAT,
        "passed": judged.passed,
        "comparisons": [_comparison(*each) for each in judged.comparisons],
        "not_compared": list(map(_identity, judged.unmatched)),
    }


def _comparison(found: Comparison, verdict: Verdict | None) -> dict[str, object]:
    why = found.why_unscored
    return {
        "a": _identity(found.a) | {"urls": found.urls[0], "notes": found.a.notes},
        "b": _identity(found.b) | {"urls": found.urls[1], "notes": found.b.notes},
        "purpose": found.purpose.name,
        "passed": not verdict or verdict.passed,
        "gates": [_gate(verdict)] if verdict else [],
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
        "damaged_pages": [_damaged(found, page) for page in found.damaged],
        "lost_sites": [{"url": url, "reason": reason} for url, reason in found.lost],
        "moved_most": [{"url": url, "a": a, "b": b} for url, a, b in found.movers],
    }


def _gate(verdict: Verdict) -> dict[str, object]:
    return {
        "flag": "--gate",
        "percent": verdict.limits.percent,
        "overrides": verdict.limits.overrides,
        "passed": verdict.passed,
        "checked": verdict.checked,
        "failures": verdict.failures,
        "not_checked": verdict.not_checked,
        "output_changes": [
            each._asdict() | {"edits": [edit._asdict() for edit in each.edits]}
            for each in verdict.changes
        ],
    }


def _identity(results: Results) -> dict[str, object]:
    return {"tool": results.name, "version": results.version or None, "source": str(results.source)}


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
        "worst_pages": [{"url": at.old.url, "a": at.before, "b": at.after} for at in shift.worst],
    }


def _damaged(found: Comparison, page: Fall) -> dict[str, object]:
    fell = {each.name: {"a": a, "b": b} for each, (a, b) in found.fell_with(page).items()}
    return {
        "url": page.old.url,
        found.purpose.measure: fell.pop(found.purpose.measure),
        "fell": fell,
        "lost": [{"kind": loss.kind, "text": loss.text} for loss in found.lost_on(page)],
    }
