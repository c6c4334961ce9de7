"""The rules that need a run's journal."""

from wtb_async.reports.wording import counted
from wtb_async.validation.case import Case
from wtb_async.validation.outcome import Outcome, failed, not_checkable, passed, warned
from wtb_async.validation.row_facts import RowFacts
from wtb_async.validation.run_facts import RunFacts


def real_run(run: RunFacts, _: Case) -> Outcome:
    if run.journal.run.demo:
        return failed("This is a demo run, on generated pages", "Use `wtb-async run`.")
    return passed("Not a demo")


def counter(run: RunFacts, _: Case) -> Outcome:
    if _voided(run):
        return failed(
            "tiktoken contradicted the native counter, which voided its counts",
            "Measure those sites again with --resume --counter tiktoken.",
        )
    if run.journal.run.counter_fault:
        return passed("The native counter's counts were voided; all that remain are tiktoken's")
    return passed("No count was voided")


def finished(run: RunFacts, _: Case) -> Outcome:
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


def whole_list(run: RunFacts, _: Case) -> Outcome:
    shard, site_count = run.journal.run.shard, run.journal.run.site_count
    if shard and run.journal.planned < site_count:
        return failed(
            f"This is shard {shard.number}/{shard.count} alone, with "
            f"{run.journal.planned:,} of {site_count:,} sites",
            "Join all the shards with `wtb-async merge`.",
        )
    return passed("Not a lone shard")


def planned_sites(run: RunFacts, _rows: RowFacts, _: Case) -> Outcome:
    if run.dropped:
        return failed(
            f"{counted(run.dropped.count, 'site')} dropped from the planned list: {run.dropped}",
            "Every planned site must be reported. `wtb-async report` rebuilds the result file; "
            "an altered journal needs a new run.",
        )
    return passed("No site was dropped after the run began; how they were chosen was not checked")


def _voided(run: RunFacts) -> bool:
    return bool(run.journal.run.counter_fault) and run.done < run.journal.planned
