"""What the client and the workers tell each other."""

import msgspec

from wtb_async.engine.items import Job
from wtb_async.records.run import StageLoad, Tool
from wtb_async.records.session import Session
from wtb_async.records.settings import Settings


class Requirements(msgspec.Struct):
    """What a worker must have for its sessions to belong in the journal."""

    versions: dict[str, str]
    settings: Settings
    tools: list[Tool]


class Share(msgspec.Struct, frozen=True):
    """One batch's part of a tool's limits. With no `concurrency`, the worker's default holds."""

    concurrency: int | None
    rate_per_minute: float | None


class Batch(msgspec.Struct):
    requirements: Requirements
    jobs: list[Job]
    shares: dict[str, Share]
    rate_per_s: float | None
    delay_s: float  # keeps the first request from crowding those of other batches
    answered_before: list[str]
    queue_name: str
    drain_name: str


class Report(msgspec.Struct):
    """Sent as a batch goes on. The records are written before the sessions that cite them."""

    records: list[bytes] = []
    sessions: list[Session] = []
    stopped: dict[str, str] = {}


class Outcome(msgspec.Struct):
    loads: list[StageLoad]
    recounted_texts: int
