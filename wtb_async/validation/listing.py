"""Validations as text for a terminal, and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from wtb_async.reports.escaping import one_line
from wtb_async.runtime.secrets import redact
from wtb_async.validation.outcome import Status
from wtb_async.validation.validator import Validation

_JSON_FORMAT = 1


def listing(validation: Validation, *, only: Status | None = None) -> Iterator[str]:
    yield _safe(str(validation.file))
    for name, outcome in (validation.having(only) if only else validation.outcomes).items():
        yield f"  {_label(outcome.status):<14} {name:<16} {_safe(outcome.detail)}"
        if outcome.remedy:
            yield f"  {'':<31} Remedy: {outcome.remedy}"
    counts = ", ".join(f"{len(validation.having(status))} {_label(status)}" for status in Status)
    yield f"{'Valid' if validation.valid else 'Not valid'}: {counts}."


def as_json(validations: Sequence[Validation], as_of: datetime) -> dict[str, object]:
    return {
        "format": _JSON_FORMAT,
        "as_of": as_of.isoformat(timespec="seconds"),
        "valid": all(each.valid for each in validations),
        "files": [
            {
                "file": str(each.file),
                "valid": each.valid,
                "rules": [
                    {
                        "rule": name,
                        "status": outcome.status,
                        "detail": _safe(outcome.detail),
                        "remedy": outcome.remedy,
                    }
                    for name, outcome in each.outcomes.items()
                ],
            }
            for each in validations
        ],
    }


def _label(status: Status) -> str:
    return status.replace("_", " ")


def _safe(text: str) -> str:
    return one_line(redact(text))
