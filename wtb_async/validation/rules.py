"""The rules that judge a result from its facts, in the order in which they are listed."""

from collections.abc import Callable
from typing import Any

from wtb_async.validation import method_rules, run_rules, site_rules
from wtb_async.validation.case import Case
from wtb_async.validation.outcome import Outcome, not_checkable

NO_JOURNAL = not_checkable(
    "There is no journal for this file", "Validate the folder of the run that made it."
)

# Each rule is called with the parts that it names, and then the case.
_RULES: dict[str, tuple[Callable[..., Outcome], tuple[str, ...]]] = {
    "real-run": (run_rules.real_run, ("run",)),
    "counter": (run_rules.counter, ("run",)),
    "finished": (run_rules.finished, ("run",)),
    "whole-list": (run_rules.whole_list, ("run",)),
    "planned-sites": (run_rules.planned_sites, ("run", "results")),
    "sites": (site_rules.sites, ("results",)),
    "successes": (site_rules.successes, ("results",)),
    "categories": (site_rules.categories, ("results",)),
    "category-share": (site_rules.category_share, ("results",)),
    "unique-urls": (site_rules.unique_urls, ("results",)),
    "failure-reasons": (site_rules.failure_reasons, ("results",)),
    "public-sites": (site_rules.public_sites, ("results",)),
    "domains": (site_rules.domains, ("results",)),
    "tool-version": (method_rules.tool_version, ("tool",)),
    "tool-source": (method_rules.tool_source, ("tool",)),
    "freshness": (method_rules.freshness, ("published",)),
    "tokenizer": (method_rules.tokenizer, ("tokenizer",)),
    "baseline": (method_rules.baseline, ("baseline",)),
    "timeout": (method_rules.timeout, ("baseline", "environment")),
}


def judge(case: Case) -> dict[str, Outcome]:
    """Each rule's outcome, by its name."""
    parts: dict[str, Any] = {**case.sections, "results": case.rows, "run": case.run}
    outcomes = {}
    for name, (rule, needs) in _RULES.items():
        if missing := next((need for need in needs if parts.get(need) is None), None):
            outcomes[name] = NO_JOURNAL if missing == "run" else unreadable(missing)
        else:
            outcomes[name] = rule(*(parts[need] for need in needs), case)
    return outcomes


def unreadable(section: str) -> Outcome:
    return not_checkable(f"`{section}` cannot be read", "Meet `version` and `schema` first.")
