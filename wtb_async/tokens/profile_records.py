"""A profile, as `wtb-async profile --json` prints it."""

from typing import Literal

from msgspec import Struct

from wtb_async.tokens.counters import Counter

Mode = Literal["threads", "processes"]


class Speed(Struct):
    mb_per_s: float
    tokens_per_s: int
    p50_ms: float
    p95_ms: float
    p99_ms: float


class Trial(Struct):
    counter: Counter
    mode: Mode
    workers: int
    start_ms: float  # starting the workers and loading the counter
    cold: Speed  # the first pass, with empty caches
    warm: Speed  # the same pages again


class SizeBand(Struct):
    """The pages of one size, on one thread."""

    counter: Counter
    size: str
    pages: int
    cold: Speed
    warm: Speed


class Recommendation(Struct):
    counter: Counter
    workers: int


class Profile(Struct, kw_only=True):
    format: int = 1
    cores: int
    pages: int
    size_bytes: int
    tokens: int
    trials: list[Trial]
    by_size: list[SizeBand]
    recommended: Recommendation
    notes: list[str]
