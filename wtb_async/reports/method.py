"""How a run was measured, and how that departs from the protocol, as plain sentences."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from wtb_async.records.run import Run, Tool
from wtb_async.records.session import Session
from wtb_async.records.settings import PROTOCOL_ENCODING, PROTOCOL_TIMEOUT_S, USER_AGENT, Settings
from wtb_async.reports.wording import counted
from wtb_async.store.journal import Journal


class Provenance:
    """What a tool's sessions say of how they were made."""

    def __init__(self) -> None:
        self.fetched_with: Counter[str | None] = Counter()
        self.counters: Counter[str | None] = Counter()
        self.inflated = self.remeasured = self.unrendered = 0
        self.oldest: datetime | None = None
        self.newest: datetime | None = None
        self.begun: datetime | None = None

    def add(self, session: Session) -> None:
        self.fetched_with[session.fetched_with] += 1
        self.counters[session.counter] += 1
        self.inflated += session.inflated is not None
        self.remeasured += session.remeasured is not None
        self.unrendered += bool(session.html_tokens and not session.rendered_tokens)
        moment = session.fetched_at
        self.oldest = min(self.oldest or moment, moment)
        self.newest = max(self.newest or moment, moment)
        self.begun = min(self.begun or session.started_at, session.started_at)


def deviations(journal: Journal, tool: Tool) -> list[str]:
    """Each way in which a tool's result departs from the protocol. The text is not escaped."""
    return [*_run_deviations(journal.run), *tool.deviations]


def _run_deviations(run: Run) -> Iterator[str]:
    """The deviations that all of a run's tools share."""
    settings = run.settings
    if run.demo:
        yield "This is a demonstration on generated pages, not a measurement of the web."
    if is_replayed(run):
        digest = f" (SHA-256 {run.replay_sha256})" if run.replay_sha256 else ""
        yield f"The pages were replayed from an archive{digest}, not fetched live."
    if run.shard:
        yield f"This is shard {run.shard.number} of {run.shard.count}: a part of the site list."
    if settings.timeout != PROTOCOL_TIMEOUT_S:
        yield f"The time-out was {settings.timeout:g} s, not {PROTOCOL_TIMEOUT_S:g} s."
    if settings.encoding != PROTOCOL_ENCODING:
        yield f"Tokens were counted with {run.encoding_name}, not {PROTOCOL_ENCODING}."
    if settings.max_bytes != (usual_bytes := Settings().max_bytes):
        yield (
            f"A body or output over {settings.max_bytes:,} bytes failed its session; "
            f"the usual limit is {usual_bytes:,}."
        )
    if settings.rendered:
        yield (
            "Outputs were held against each page as Chromium rendered it, and an empty script "
            "shell that rendered to content was a usable page. html_tokens is the served HTML's."
        )
    if run.rescored_with:
        yield f"The stored outputs were counted and scored again by wtb-async {run.rescored_with}."
    if settings.respect_robots:
        yield "robots.txt was obeyed, and a page that it refuses is a failure."
    if settings.allow_private:
        yield "Public URLs were allowed to lead to private addresses."


def method_notes(journal: Journal, tool: Tool, seen: Provenance | None = None) -> list[str]:
    """What really fetched and counted. Without `seen`, it reads the tool's sessions.

    The notes count sites, not sessions, so that one which several tools share stays true.
    """
    if seen is None:
        seen = Provenance()
        for session in journal.sessions(tool.key):
            seen.add(session)
    return [
        *_site_notes(journal.run, seen),
        *_fetch_notes(journal.run, seen),
        *_count_notes(journal.run, seen),
        *_tool_notes(journal, tool),
    ]


def is_replayed(run: Run) -> bool:
    return bool(run.replay_sha256 or run.settings.replay)


def _library(run: Run, name: str) -> str:
    return f"{name} {run.versions.get(name, '')}".strip()


def _site_notes(run: Run, seen: Provenance) -> Iterator[str]:
    settings = run.settings
    yield (
        f"Measured with {_library(run, 'wtb-async')} on {run.platform}, "
        f"over a list of {counted(run.site_count, 'site')} fixed before the first fetch."
    )
    if settings.category:
        yield f"The list was limited to these categories: {', '.join(settings.category)}."
    if settings.sample:
        yield f"The list is a sample with balanced categories, drawn with seed {settings.seed}."
    if seen.oldest and seen.newest:
        first, last = seen.oldest.date(), seen.newest.date()
        days = f"on {first}" if first == last else f"from {first} to {last}"
        yield f"The pages were fetched {days} (UTC)."


def _fetch_notes(run: Run, seen: Provenance) -> Iterator[str]:
    if is_replayed(run):
        yield "Each baseline is the response that the archive holds for its URL."
    elif run.settings.baseline == "curl":
        yield f"The baseline was fetched by curl itself, as {USER_AGENT}."
    else:
        yield (
            f"The baseline was fetched by {_library(run, 'aiohttp')} as {USER_AGENT}, set up to "
            "act as curl -sL; wtb-async's tests compare its bodies with those of real curl."
        )
        if fallbacks := seen.fetched_with["curl"]:
            yield f"curl itself fetched {counted(fallbacks, 'page')} that aiohttp could not."
    if seen.remeasured:
        yield (
            f"For {counted(seen.remeasured, 'session')}, an attempt was set aside and made again "
            "because the measuring machine was in trouble; `remeasured` in the journal says why."
        )
    if run.settings.rendered and seen.unrendered:
        yield (
            f"Chromium gave no content for {counted(seen.unrendered, 'usable page')}, so there "
            "the served HTML was the reference."
        )
    if seen.inflated:
        yield (
            f"{counted(seen.inflated, 'page')} came compressed unasked. Such a body was inflated "
            "before counting, where curl would have kept the compressed bytes."
        )
    yield (
        "A baseline that is not content (an error status, a challenge, a consent wall, an empty "
        "script shell) fails its session, with a reason that starts 'Baseline:'."
    )


def _count_notes(run: Run, seen: Provenance) -> Iterator[str]:
    tiktoken = _library(run, "tiktoken")
    if run.counter_fault:
        yield f"The native counts are void, as tiktoken contradicted one: {run.counter_fault}"
    if native := seen.counters["native"]:
        recounted = sum(sitting.recounted_texts for sitting in run.sittings)
        check = f"{counted(recounted, 'text')} of this run again and agreed"
        yield (
            f"wtb-async's native {run.settings.encoding} counter, which is tested equal to "
            f"tiktoken, was used on {counted(native, 'site')}. {tiktoken} counted "
            f"{check if recounted else 'no text of this run again'}."
        )
    if plain := seen.counters["tiktoken"]:
        share = f" on {counted(plain, 'site')}" if native else ""
        yield f"Tokens were counted by {tiktoken} with {run.settings.encoding}{share}."
    if run.tokenizer_sha256:
        yield (
            f"Tokens were counted by Hugging Face's {_library(run, 'tokenizers')} with "
            f"{run.encoding_name}, with no special tokens added and no truncation or padding. "
            f"The file's full SHA-256 is {run.tokenizer_sha256}."
        )


def _tool_notes(journal: Journal, tool: Tool) -> Iterator[str]:
    if tool.fetches:
        yield "The tool fetched each page itself, and its output was counted as produced."
    else:
        yield (
            "The tool does not fetch: it converted the baseline's body, and its output was "
            "counted as produced."
        )
    if retried := journal.retried(tool.key):
        yield f"The run retried {counted(retried, 'site')} that failed; the last attempt counts."
    else:
        yield "No failed session was retried."
    if (done := journal.done(tool.key)) < journal.planned:
        yield f"The run is unfinished: {done:,} of {journal.planned:,} sites were measured."
