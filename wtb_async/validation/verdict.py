"""The verdict as it is printed: rule by rule, as JSON, or in the line that ends a run."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from wtb_async.reports.escaping import one_line
from wtb_async.reports.method import is_replayed
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import redact
from wtb_async.store.journal import Journal
from wtb_async.validation.facts import journal_facts
from wtb_async.validation.findings import Status
from wtb_async.validation.rules import judge
from wtb_async.validation.validator import Validation

_JSON_FORMAT = 1
# A run that fails one of these rules was not made for the registry.
PRIVATE_RULES = {"real-run", "sites", "categories", "public-sites", "domains"}


def listing(validation: Validation, *, only: Status | None = None) -> Iterator[str]:
    yield _safe(str(validation.file))
    for name, finding in (validation.having(only) if only else validation.findings).items():
        yield f"  {_label(finding.status):<14} {name:<16} {_safe(finding.detail)}"
        if finding.remedy:
            yield f"  {'':<31} Remedy: {finding.remedy}"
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
                        "status": finding.status,
                        "detail": _safe(finding.detail),
                        "remedy": finding.remedy,
                    }
                    for name, finding in each.findings.items()
                ],
            }
            for each in validations
        ],
    }


def _label(status: Status) -> str:
    return status.replace("_", " ")


def _safe(text: str) -> str:
    return one_line(redact(text))


def verdict_line(journal: Journal) -> str | None:
    """Publishable, or why not, for all of a run's tools. None for a run that is clearly private.

    It ends every sweep, so it must stay cheap. The result files are not read back: shape and
    arithmetic hold for what has just been written.
    """
    failures: dict[str, dict[str, str]] = {}  # each tool's failed rules, with their details
    warnings: dict[str, None] = {}
    for tool in journal.run.tools:
        findings = judge(journal_facts(journal, tool, datetime.now(UTC))).items()
        warnings |= {name: None for name, it in findings if it.status is Status.WARNED}
        failures[tool.key] = {n: it.detail for n, it in findings if it.status is Status.FAILED}
    if all(failures.values()) and (
        is_replayed(journal.run) or any(each.keys() & PRIVATE_RULES for each in failures.values())
    ):
        return None
    if any(failures.values()):
        return one_line(f"{_refusal(failures)} See `wtb-async validate`.")
    if warnings:
        found = f"{counted(len(warnings), 'warning')} ({', '.join(warnings)})"
        return f"Publishable, with {found}. See `wtb-async validate`."
    return "Publishable: the run meets the protocol's rules."


def _refusal(failures: dict[str, dict[str, str]]) -> str:
    """What bars every tool, if anything does, since that must be mended first."""
    first, *others = failures.values()
    common = {rule: why for rule, why in first.items() if all(rule in each for each in others)}
    for rule, why in common.items():
        if all(each[rule] == why for each in others):
            return f"Not publishable: {_reason({rule: why} | common)}."
    tools_by_reason: dict[str, list[str]] = {}
    for key, rules in failures.items():
        if rules:
            tools_by_reason.setdefault(_reason(rules), []).append(key)
    parts = [
        f"Not publishable for {', '.join(who)}: {why}." for why, who in tools_by_reason.items()
    ]
    if sound := [key for key, rules in failures.items() if not rules]:
        parts.append(f"Publishable for {', '.join(sound)}.")
    return " ".join(parts)


def _reason(rules: dict[str, str]) -> str:
    first, *others = rules
    also = f" (also fails: {', '.join(others)})" if others and first != "real-run" else ""
    return rules[first] + also
