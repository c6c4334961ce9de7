"""What a sweep is asked to do. Field names are the config file's keys and the flags' names."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

USER_AGENT = "WebTaskBench/1.0"
PROTOCOL_TIMEOUT_S = 30.0
PROTOCOL_ENCODING = "cl100k_base"
DEFAULT_TOOL = "html-to-markdown"
DEFAULT_PRICE = 3.0


class Settings(msgspec.Struct, kw_only=True, frozen=True):
    # What is measured
    sites: str | None = None
    lenient: bool = False
    category: tuple[str, ...] = ()
    sample: Annotated[int, Meta(ge=1)] | None = None
    seed: int = 42
    shard: str | None = None
    replay: str | None = None
    truth: str | None = None
    tool: Annotated[tuple[str, ...], Meta(min_length=1)] = (DEFAULT_TOOL,)
    tools: dict[str, dict[str, Any]] = {}
    # How it is measured
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = PROTOCOL_TIMEOUT_S
    max_bytes: Annotated[int, Meta(ge=1, le=2**31)] = 32 * 2**20
    baseline: Literal["aiohttp", "curl"] = "aiohttp"
    encoding: str = PROTOCOL_ENCODING
    allow_private: bool = False
    respect_robots: bool = False
    archive: bool = False
    rendered: bool = False
    budget: Annotated[int, Meta(ge=1, le=2**31)] | None = None
    # How fast
    concurrency: Annotated[int, Meta(ge=1, le=20_000)] = 32
    per_host: Annotated[int, Meta(ge=0)] = 4
    tool_concurrency: Annotated[int, Meta(ge=1, le=20_000)] | None = None
    rate: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    workers: Annotated[int, Meta(ge=1, le=1024)] | None = None
    counter: Literal["auto", "native", "tiktoken"] = "auto"
    cluster: str | None = None
    # Where it goes
    out: str | None = None
    resume: bool = False
    retry_failed: bool = False
    purpose: Literal["read", "act", "facts"] = "read"  # `--for`, which Python reserves
    price: Annotated[float, Meta(ge=0, le=1e6)] = DEFAULT_PRICE


# A journal holds sessions measured under one value of each of these.
MEASUREMENT_FIELDS = (
    "timeout",
    "max_bytes",
    "baseline",
    "encoding",
    "allow_private",
    "respect_robots",
    "archive",
    "rendered",
    "budget",
)
