"""The rules that need a run's journal, and the list of all rules in their printed order."""

from collections.abc import Callable
from typing import Any

from wtb_async.reports.wording import counted
from wtb_async.validation import method_rules, site_rules
from wtb_async.validation.facts import Facts, RowFacts, RunFacts
from wtb_async.validation.findings import Finding, failed, not_checkable, passed, warned

NO_JOURNAL = not_checkable(
    "There is no journal for this file", "Validate the folder of the run that made it."
)


def real_run(run: RunFacts, _: Facts) -> Finding:
    if run.journal.run.demo:
        return failed("This is a demo run, on generated pages", "Use `wtb-async run`.")
    return passed("Not a demo")


def counter(run: RunFacts, _: Facts) -> Finding:
    if _voided(run):
        return failed(
            "tiktoken contradicted the native counter, which voided its counts",
            "Measure those sites again with --resume --counter tiktoken.",
        )
    if run.journal.run.counter_fault:
        return passed("The native counter's counts were voided; all that remain are tiktoken's")
    return passed("No count was voided")


def finished(run: RunFacts, _: Facts) -> Finding:
    found = f"{run.done:,} of {counted(run.journal.planned, 'planned site')} measured"
    if _voided(run):
        return not_checkable(f"{found}, without the voided ones", "Meet `counter` first.")
    if run.done < run.journal.planned:
        return failed(f"The run is unfinished: {found}", "Go on with --resume.")
    if retried := run.journal.retried(run.tool.key):
        return warned(
            f"{found}, {retried:,} of them again after a failure",
            "The protocol has no retries: state them, as the note from `submit` does.",
        )
    return passed(found)


def whole_list(run: RunFacts, _: Facts) -> Finding:
    shard, site_count = run.journal.run.shard, run.journal.run.site_count
    if shard and run.journal.planned < site_count:
        return failed(
            f"This is shard {shard.number}/{shard.count} alone, with "
            f"{run.journal.planned:,} of {site_count:,} sites",
            "Join all the shards with `wtb-async merge`.",
        )
    return passed("Not a lone shard")


def planned_sites(run: RunFacts, _rows: RowFacts, _: Facts) -> Finding:
    if run.dropped:
        return failed(
            f"{counted(run.dropped.count, 'site')} dropped from the planned list: {run.dropped}",
            "Every planned site must be reported. `wtb-async report` rebuilds the result file; "
            "an altered journal needs a new run.",
        )
    return passed("No site was dropped after the run began; how they were chosen was not checked")


def _voided(run: RunFacts) -> bool:
    return bool(run.journal.run.counter_fault) and run.done < run.journal.planned


# Each rule is called with the parts that it names, and then the facts.
_RULES: dict[str, tuple[Callable[..., Finding], tuple[str, ...]]] = {
    "real-run": (real_run, ("run",)),
    "counter": (counter, ("run",)),
    "finished": (finished, ("run",)),
    "whole-list": (whole_list, ("run",)),
    "planned-sites": (planned_sites, ("run", "results")),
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


def judge(facts: Facts) -> dict[str, Finding]:
    """Each rule's finding, by its name."""
    parts: dict[str, Any] = {**facts.sections, "results": facts.rows, "run": facts.run}
    findings = {}
    for name, (rule, needs) in _RULES.items():
        if missing := next((need for need in needs if parts.get(need) is None), None):
            findings[name] = NO_JOURNAL if missing == "run" else unreadable(missing)
        else:
            findings[name] = rule(*(parts[need] for need in needs), facts)
    return findings


def unreadable(section: str) -> Finding:
    return not_checkable(f"`{section}` cannot be read", "Meet `version` and `schema` first.")
