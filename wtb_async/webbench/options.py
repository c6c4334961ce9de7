"""What a run is asked to do. Field names are the flags' names."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wtb_async.webbench.records import Price, Setup

BROWSER = "browser"
READER = "reader"
MCP_PREFIX = "mcp:"


@dataclass(frozen=True)
class Filters:
    category: Sequence[str] = ()
    allow: Sequence[str] = ()
    block: Sequence[str] = ()
    sample: int | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path = Path()
    dataset: str | None = None
    filters: Filters = field(default_factory=Filters)
    resume: bool = False
    retry_infrastructure: bool = False
    repeat: int | None = None  # by default 1, or when resuming that of the results
    max_idle: int = 3
    price: Price | None = None
    concurrency: int = 4
    agent: str | None = None
    tool: Sequence[str] = ()
    config: Path | None = None
    storage_state: Path | None = None
    vision: bool = False
    allow_domain: Sequence[str] = ()
    upload: Sequence[Path] = ()
    model: str | None = None
    judge_model: str | None = None
    judge_screenshots: bool = False
    base_url: str | None = None
    max_steps: int | None = None  # like `repeat`, these two have their defaults in `Setup`
    timeout: float | None = None
    model_timeout: float = 600
    max_tokens: int | None = None
    not_given: Container[str] = ()  # the fields that are at their default for want of a flag

    @property
    def setup(self) -> Setup:
        usual = Setup()
        return Setup(
            self.max_steps or usual.max_steps,
            self.timeout or usual.timeout_s,
            tuple(self.allow_domain),
            self.storage_state is not None,
            tuple(sorted(path.name for path in self.upload)),
        )
