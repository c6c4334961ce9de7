"""A site, and one line of the journal: one attempt to measure it with one tool."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

import msgspec

from wtb_async.records.failure import Code, Side, Trouble

JOURNAL_FORMAT = 3
UNDATED = datetime.min.replace(tzinfo=UTC)  # sorts before every date
RENDERING = "(rendered)"  # stands for a tool's key in the archive, and can be none
RENDERING_HEADERS = (("Content-Type", "text/html; charset=utf-8"),)  # with which one is read


class Category(StrEnum):
    """The protocol's four categories, in its order."""

    SAAS = "SaaS & Cloud"
    NEWS = "News & Media"
    DEV = "Dev Tools"
    GENERAL = "General"


class Label(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the user says that a page holds."""

    main_content: str | None = None
    wanted: tuple[str, ...] = msgspec.field(default=(), name="with")
    unwanted: tuple[str, ...] = msgspec.field(default=(), name="without")
    group: str | None = None

    @property
    def scores(self) -> bool:
        """False if it gives only a group."""
        return bool(self.main_content or self.wanted or self.unwanted)


class Site(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A plan's digest is of these as JSON: always with a category, and the rest only if given."""

    url: str
    category: Category = msgspec.field(default_factory=lambda: Category.GENERAL)
    group: str | None = None  # the user's own name for its kind of page
    label: Label | None = None


class Failure(msgspec.Struct, frozen=True):
    side: Side
    code: Code
    reason: str
    detail: str = ""

    @property
    def published_reason(self) -> str:
        """The result file's `failure_reason`, which says so when the tool was not at fault."""
        return self.reason if self.side is Side.TOOL else f"{self.side.title()}: {self.reason}"


class Timings(msgspec.Struct, kw_only=True):
    """Time worked in each stage. Time in a queue is left out."""

    baseline_ms: float = 0
    inspect_ms: float = 0
    tool_ms: float = 0
    tokenize_ms: float = 0

    @property
    def in_workers_s(self) -> float:
        return (self.inspect_ms + self.tokenize_ms) / 1000

    def add(self, name: Literal["inspect_ms", "tokenize_ms"], duration_s: float) -> None:
        setattr(self, name, max(0, int(getattr(self, name) * 10 + duration_s * 10_000 + 0.5) / 10))


def is_usable_time(moment: datetime) -> bool:
    """It has a time zone, and is far enough from the calendar's ends to be moved to another."""
    return moment.tzinfo is not None and 1 < moment.year < 9999


class Loss(msgspec.Struct, frozen=True):
    """A piece of a page's main content that an output lacks."""

    kind: str  # passage, heading, number, cell, code, meaning, fact, unwanted, link or control
    text: str


class Session(msgspec.Struct, kw_only=True):
    format: int = JOURNAL_FORMAT
    index: int  # the site's place in the planned list, from 0
    url: str
    category: Category
    group: str | None = None
    tool: str
    attempt: int = 1
    started_at: datetime
    status: Literal["success", "failure"] = "failure"
    html_tokens: int | None = None
    tool_tokens: int | None = None
    charged_tokens: int | None = None  # with --budget: the first tokens, which alone are scored
    html_bytes: int | None = None
    tool_bytes: int | None = None
    http_status: int | None = None
    final_url: str | None = None
    title: str | None = None
    charset: str | None = None
    inflated: str | None = None  # the content coding that was undone
    fetched_with: Literal["aiohttp", "curl", "replay"] | None = None
    captured_at: datetime | None = None  # when a replayed page was first fetched
    counter: Literal["native", "tiktoken", "tokenizers"] | None = None
    html_sha256: str | None = None  # tells the same page in two runs, and finds it in the archive
    text_digest: str | None = None  # tells the same text in two pages
    output_sha256: str | None = None
    timings: Timings = msgspec.field(default_factory=Timings)
    failure: Failure | None = None
    rendered_tokens: int | None = None  # with --rendered: of the HTML that was the reference
    rendered_sha256: str | None = None
    remeasured: Trouble | None = None  # why an attempt before this one was set aside
    measures_version: int = 1  # scores of two versions are never averaged or compared
    label_gaps: tuple[str, ...] | None = None  # if the page has a label: what of it is not there
    page_lacks: tuple[str, ...] = ()  # the purposes' measures for which it has nothing to keep
    lost: tuple[Loss, ...] = ()  # a few short ones, in page order
    scores: dict[str, float | None] = {}  # by measure; in the journal, each is a key of its own

    @property
    def fetched_at(self) -> datetime:
        """When the site served the page."""
        return self.captured_at or self.started_at

    @property
    def ratio(self) -> float | None:
        """The unrounded compression ratio of a success."""
        if self.failure or self.html_tokens is None or not self.tool_tokens:
            return None
        return self.html_tokens / self.tool_tokens
