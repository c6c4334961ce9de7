"""The protocol's result file. The keys and their order are those of its example."""

from typing import Literal

import msgspec

PROTOCOL_VERSION = "1.0"


class Row(msgspec.Struct, omit_defaults=True):
    url: str
    category: str
    html_tokens: int | None
    tool_tokens: int | None
    ratio: float | None
    status: Literal["success", "failure"]
    failure_reason: str | None = None


class CategorySummary(msgspec.Struct):
    n: int
    avg_ratio: float


class Summary(msgspec.Struct):
    sites_attempted: int
    sites_succeeded: int
    sites_failed: int
    avg_ratio: float | None
    median_ratio: float | None
    peak_ratio: float | None
    peak_url: str | None
    by_category: dict[str, CategorySummary]
