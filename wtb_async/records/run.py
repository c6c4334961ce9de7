"""`run.json`: what a journal's sessions were measured with."""

from datetime import datetime
from pathlib import PureWindowsPath

import msgspec

from wtb_async.records.session import JOURNAL_FORMAT
from wtb_async.records.settings import Settings


class Identity(msgspec.Struct, frozen=True):
    """A tool as the result file names it. An empty field is one that nobody has stated."""

    name: str
    version: str = ""
    source: str = ""
    license: str = ""


class Tool(msgspec.Struct, kw_only=True, frozen=True):
    """A tool as one run used it."""

    key: str  # names its sessions and its result file
    identity: Identity
    fetches: bool = True  # false when it converts the baseline's body
    on_archive: bool = False  # it joined a live run later, and is given the archived pages
    deviations: tuple[str, ...] = ()
    fingerprint: str = ""  # a digest of its command or options, which may hold secrets
    # What a user's tool has loaded: each file's digest, and each library's version. It grows.
    code: dict[str, str] = {}


class Shard(msgspec.Struct, frozen=True):
    number: int  # from 1
    count: int
    by_domain: bool


class StageLoad(msgspec.Struct, kw_only=True):
    """How a stage's slots spent their time, summed over the slots."""

    name: str
    slots: int
    busy_s: float = 0
    idle_s: float = 0  # waiting for work
    blocked_s: float = 0  # waiting for the next stage, or for a rate limit
    # Only for the baseline: what its slots waited on, and the fewest that trouble left it.
    waits_s: dict[str, float] | None = None
    least_slots: int | None = None


class Sitting(msgspec.Struct, kw_only=True):
    """One start of the engine. A resumed run has several."""

    started_at: datetime
    wall_s: float = 0
    cpu_s: float = 0
    cores: int = 1
    sessions: int = 0
    stages: list[StageLoad] = []
    loop_lag_mean_ms: float = 0
    loop_lag_max_ms: float = 0
    recounted_texts: int = 0
    remeasured: dict[str, int] = {}  # sessions, by the trouble that had them measured again
    stopped: dict[str, str] = {}  # why a tool, or under "" the whole run, stopped early


class Run(msgspec.Struct, kw_only=True):
    format: int = JOURNAL_FORMAT
    created_at: datetime
    settings: Settings
    tools: list[Tool]
    site_count: int  # of the whole list, also in a shard
    sites_sha256: str
    site_file_sha256: str | None = None  # spares a resume from reading the same file again
    shard: Shard | None = None
    replay_sha256: str | None = None
    truth_sha256: str | None = None  # of the user's labels, if pages were scored against any
    unused_labels: list[str] = []  # by the name that each gives its page
    tokenizer_sha256: str | None = None  # of the tokenizer.json, if one did the counting
    demo: bool = False
    platform: str
    versions: dict[str, str]
    # Set when tiktoken contradicts the native counter; that voids every native count.
    counter_fault: str | None = None
    rescored_with: str | None = None  # the release that scored the stored outputs again
    sittings: list[Sitting] = []

    @property
    def encoding_name(self) -> str:
        """Fit to publish. Every tokenizer's file has the same name, so its digest is added."""
        encoding = self.settings.encoding
        if not self.tokenizer_sha256 or encoding.startswith("hf:"):
            return encoding
        return f"{PureWindowsPath(encoding).name} (SHA-256 {self.tokenizer_sha256[:12]})"
