"""Where a run's time went, what held it back, and the flag that would help."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wtb_async.records.failure import Trouble
from wtb_async.records.run import Run, Sitting, StageLoad, Tool
from wtb_async.reports.document import Block, Heading, Paragraph, Table
from wtb_async.reports.wording import counted, percent
from wtb_async.store.journal import Journal
from wtb_async.tokens import CL100K

# Shares of the wall time. Starting and winding down keep any stage well short of 100%.
_FULL_CORES = 0.8
_FULL_STAGE = 0.6
_STARVED = 0.4
_TROUBLED = 0.25
_SLOW_LOOP_MS = 50
_NETWORK_PARTS = {Trouble.LINK: "this machine's network link", Trouble.RESOLVER: "the DNS resolver"}
_TROUBLES = {
    Trouble.OUTAGE: "the network was down",
    Trouble.RESOLVER: "the DNS resolver was failing",
    Trouble.LINK: "our own fetches had filled the link",
    Trouble.SLEEP: "this machine was asleep or stopped",
    Trouble.SHORTAGE: "this machine was short of files, memory or temporary space",
}
_MORE_MACHINES = "More cores would help, or more machines with --shard."


class _Stage(NamedTuple):
    """A stage's time as shares of what its slots had: their number times the wall time."""

    label: str
    load: StageLoad
    tool: Tool | None
    capacity_s: float

    def share(self, state: Literal["busy_s", "idle_s", "blocked_s"]) -> float:
        spent_s: float = getattr(self.load, state)
        return min(1, max(0, spent_s / self.capacity_s))


def time_section(journal: Journal) -> Iterator[Block]:
    """Of a run that was started several times, it tells of the start that measured most."""
    run = journal.run
    timed = [each for each in run.sittings if each.sessions and each.wall_s > 0 and each.stages]
    if not timed:
        return
    sitting = max(reversed(timed), key=lambda each: each.sessions)
    stages = list(_stages(run, sitting))
    which = f" (the largest of {len(run.sittings)} starts)" if len(run.sittings) > 1 else ""
    yield Heading("Where the time went")
    yield Paragraph(
        f"{counted(sitting.sessions, 'session')} in {sitting.wall_s:,.1f} s{which}, using "
        f"{percent(_core_share(sitting))} of {counted(sitting.cores, 'core')}. Event-loop lag: "
        f"mean {sitting.loop_lag_mean_ms:,.0f} ms, worst {sitting.loop_lag_max_ms:,.0f} ms."
    )
    yield Table(
        ["Stage", "Slots", "Busy", "Waiting for work", "Held up"],
        [_stage_row(stage) for stage in stages],
    )
    for trouble, cause in _TROUBLES.items():
        if count := sum(each.remeasured.get(trouble, 0) for each in run.sittings):
            yield Paragraph(f"Measured again because {cause}: {counted(count, 'session')}.")
    yield Paragraph(f"Bottleneck: {_bottleneck(journal, sitting, stages)}")


def time_in_brief(journal: Journal) -> Iterator[str]:
    if lines := [block.text for block in time_section(journal) if isinstance(block, Paragraph)]:
        total, *troubles, bottleneck = lines
        yield from (*troubles, f"{total.partition(', using ')[0]}. {bottleneck}")


def _stages(run: Run, sitting: Sitting) -> Iterator[_Stage]:
    tools = {tool.key: tool for tool in run.tools}
    subject = "pages"
    for load in sitting.stages:
        label, tool = load.name, tools.get(load.name)
        if tool:
            subject = "outputs"
        elif label in ("inspect", "tokenize"):
            label = f"{label} {subject}"
        yield _Stage(label, load, tool, max(1, load.slots) * sitting.wall_s)


def _stage_row(stage: _Stage) -> list[str]:
    """Seconds are those of an average slot, so that they compare with the wall time."""
    load = stage.load
    spent_s = (load.busy_s, load.idle_s, load.blocked_s)
    slots = max(1, load.slots)
    return [stage.label, f"{load.slots:,}", *(f"{max(0, s) / slots:,.1f} s" for s in spent_s)]


def _core_share(sitting: Sitting) -> float:
    return min(1, sitting.cpu_s / (sitting.wall_s * max(1, sitting.cores)))


def _bottleneck(journal: Journal, sitting: Sitting, stages: list[_Stage]) -> str:
    run, settings = journal.run, journal.run.settings
    baseline, *later = stages
    busiest, busy_share = _busiest(later or stages)
    if trouble := _own_trouble(sitting, baseline):
        return trouble
    if _core_share(sitting) >= _FULL_CORES:
        remedy = _cpu_remedy(journal, busiest)
        return f"the cores, which were full; {busiest.load.name} was busiest. {remedy}"
    if settings.rate and _requests(run, sitting) / settings.rate >= _FULL_STAGE * sitting.wall_s:
        return f"the limit of --rate {settings.rate:g}. Raise it if the sites can bear more."
    if busiest is not baseline and busy_share >= _FULL_STAGE:
        remedy = _stage_remedy(journal, sitting, busiest)
        return f"{busiest.load.name}, busy {percent(busy_share)} of the time. {remedy}"
    for stage in later:
        # Nothing after it was full, so what held it up was its own pace.
        if stage.tool and stage.tool.fetches and stage.share("blocked_s") >= _FULL_STAGE:
            return (
                f"the rate limit of {stage.label}, or its vendor's requests to wait. If your plan "
                f"allows more, raise rate_per_minute under [tools.{stage.label}] in a --config."
            )
    if sitting.loop_lag_mean_ms >= _SLOW_LOOP_MS:
        return "the event loop, which ran late. Lower --concurrency, or split the run with --shard."
    # A slot of the first stage waits for work only while sites are being held back.
    waits_s = baseline.load.waits_s
    deferred = waits_s is None or waits_s.get("per-host", 0) >= _STARVED * sitting.wall_s
    if settings.per_host and deferred and baseline.share("idle_s") >= _STARVED:
        return (
            f"the limit of --per-host {settings.per_host}, as many sites share a domain. "
            "Raise it if those servers can bear more."
        )
    if baseline.share("busy_s") >= _FULL_STAGE:
        if sitting.sessions > baseline.load.slots * len(run.tools):
            return f"waiting for the sites. Raise --concurrency above {baseline.load.slots}."
        return "waiting for the sites, all of which were fetched at once. No flag would help."
    return "no stage was full. The time went to starting up and to the slowest sessions."


def _own_trouble(sitting: Sitting, baseline: _Stage) -> str | None:
    """This machine's trouble, when it cost sessions or took much of the time."""
    waits_s, least = baseline.load.waits_s or {}, baseline.load.least_slots
    worst = max(_TROUBLES, key=lambda trouble: sitting.remeasured.get(trouble, 0))
    if sitting.remeasured.get(worst):
        if least and worst in _NETWORK_PARTS:
            return (
                f"{_NETWORK_PARTS[worst]}, which gave way. The run backed off to {least} at once. "
                "If our load was the cause, start with a lower --concurrency."
            )
        if waits_s.get("set-aside", 0) >= _TROUBLED * sitting.wall_s:
            return f"the time while {_TROUBLES[worst]}. No flag would help."
    for trouble, name in _NETWORK_PARTS.items():
        waited_s = waits_s.get(trouble, 0)
        if waited_s >= _FULL_STAGE * max(baseline.load.busy_s, sitting.wall_s) and (
            _core_share(sitting) < _STARVED
        ):
            return f"{name}, it seems: fetches spent most of their time waiting on it."
    return None


def _busiest(stages: list[_Stage]) -> tuple[_Stage, float]:
    """Stages of one name take turns on the same workers, so their shares add up."""
    shares: defaultdict[str, float] = defaultdict(float)
    for stage in stages:
        shares[stage.load.name] += stage.share("busy_s")
    busiest = max(stages, key=lambda stage: shares[stage.load.name])
    return busiest, min(1, shares[busiest.load.name])


def _requests(run: Run, sitting: Sitting) -> float:
    """--rate paces the baseline and every tool that fetches."""
    return sitting.sessions / len(run.tools) * (1 + sum(tool.fetches for tool in run.tools))


def _stage_remedy(journal: Journal, sitting: Sitting, stage: _Stage) -> str:
    slots = stage.load.slots
    if stage.load.name == "journal":
        return "Put --out on a faster disk."
    waits_for_sites = stage.tool is not None and stage.tool.fetches
    if slots >= sitting.cores and not waits_for_sites:
        return f"It has a slot for every core. {_cpu_remedy(journal, stage)}"
    return f"Raise {'--tool-concurrency' if stage.tool else '--workers'} above {slots}."


def _cpu_remedy(journal: Journal, stage: _Stage) -> str:
    could_be_native = journal.run.settings.encoding == CL100K and not (
        journal.counters["native"] or journal.run.counter_fault
    )
    if stage.load.name in ("inspect", "tokenize") and could_be_native:
        return "--counter native counts faster."
    return _MORE_MACHINES
