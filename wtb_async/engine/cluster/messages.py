"""What the client and the workers tell each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from wtb_async.drivers.registry import ReadyTool
from wtb_async.engine.stages.work import Job
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.run import StageLoad, Tool
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings


class Requirements(msgspec.Struct):
    """What a worker must have for its sessions to belong in the journal."""

    versions: dict[str, str]
    settings: Settings
    tools: list[Tool]
    tokenizer_sha256: str | None = None


class Share(msgspec.Struct, frozen=True):
    """One batch's part of a tool's limits. With no `concurrency`, the worker's default holds."""

    concurrency: int | None
    rate_per_minute: float | None


class Batch(msgspec.Struct):
    requirements: Requirements
    jobs: list[Job]
    addresses: dict[str, str]  # as in `Source`
    shares: dict[str, Share]
    rate_per_s: float | None
    delay_s: float  # keeps the first request from crowding those of other batches
    answered_before: list[str]
    test_urls: dict[str, Sequence[str]]
    queue_name: str
    drain_name: str


class Findings(msgspec.Struct):
    """Sent as a batch goes on. The records are written before the sessions that cite them."""

    records: list[bytes] = []
    sessions: list[Session] = []
    marked: list[MarkedPage] = []
    stopped: dict[str, str] = {}
    code: dict[str, dict[str, str]] = {}  # what each tool has loaded


class BatchLoad(msgspec.Struct):
    loads: list[StageLoad]
    recounted_texts: int


@dataclass(frozen=True)
class Division:
    """Each lane has one batch out at a time, so the lanes' shares add up to the limits."""

    lanes: int
    shares: dict[str, Share]
    rate_per_s: float | None
    spacing_s: float  # between two requests, under the strictest rate of the whole run


def divide(settings: Settings, tools: Sequence[ReadyTool], worker_count: int) -> Division:
    # A local tool's default concurrency is sized for one machine, so each worker keeps it.
    caps = {
        each.tool.key: each.driver.concurrency
        for each in tools
        if each.driver.hosted
        or settings.tool_concurrency
        or "concurrency" in settings.tools.get(each.tool.key, {})
    }
    lanes = min([worker_count, *caps.values()])
    shares, rates_per_s = {}, [settings.rate] if settings.rate else []
    for each in tools:
        cap, rate = caps.get(each.tool.key), each.driver.rate_per_minute
        shares[each.tool.key] = Share(cap and cap // lanes, rate and rate / lanes)
        rates_per_s += [rate / 60] if rate else []
    spacing_s = 1 / min(rates_per_s) if rates_per_s else 0
    return Division(lanes, shares, settings.rate and settings.rate / lanes, spacing_s)
