"""Tasks, traces and results. The original runner's fields come first, in its order."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self, get_args

import msgspec

Category = Literal["READ", "CREATE", "UPDATE", "DELETE", "FILE_MANIPULATION"]
Verdict = Literal["PASS", "PARTIAL", "FAIL"]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]

CATEGORIES: tuple[Category, ...] = get_args(Category)
SCORES: dict[Verdict, float] = {"PASS": 1.0, "PARTIAL": 0.5, "FAIL": 0.0}

# Values of a result's `error`, which is an open set.
AUTH_REQUIRED = "auth_required"
CAPTCHA = "captcha"
SITE_DOWN = "site_down"
INFRASTRUCTURE = (AUTH_REQUIRED, CAPTCHA, SITE_DOWN, "paywall", "geo_block")
BLOCKERS = (*INFRASTRUCTURE, "popup")
AGENT_ERROR = "agent_error"
JUDGE_ERROR = "judge_error"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Task(msgspec.Struct, frozen=True):
    id: Count
    url: str
    category: Category
    task: str


class Tokens(msgspec.Struct, frozen=True):
    input: Count = 0
    output: Count = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: Self) -> "Tokens":
        return Tokens(self.input + other.input, self.output + other.output)


class Usage(msgspec.Struct):
    """The tokens of several calls, added up as they are made."""

    tokens: Tokens = Tokens()
    estimated: bool = False


class Action(msgspec.Struct):
    step: int
    action: str
    target: str = ""
    result: str = ""
    text: str = ""  # what was typed or chosen
    note: str = ""  # the agent's own words
    url: str = ""  # where it was afterwards
    page: str = ""  # what it was shown afterwards
    blocker: str | None = None  # what the engine recognised afterwards
    screenshot: str | None = None  # of the page afterwards: a file in the attempt's folder


class Trace(msgspec.Struct, kw_only=True):
    task_id: int
    actions: list[Action] = []
    final_url: str | None = None
    blockers: list[str] = []  # as the agent reports them
    extracted_data: object = None
    duration_ms: int = 0
    format: Literal[1] = 1
    task: Task
    agent: str
    model: str | None = None
    tool: str | None = None
    usage: Usage | None = None  # None when the agent does not say
    downloads: list["Download"] = []
    recognised: str | None = None  # the blocker that the engine saw on the last page
    # `blocked`: the first page was a blocker, so the agent never had a turn.
    ending: Literal["answer", "blocked", "step_limit", "timeout", "agent_error"] = "answer"
    detail: str = ""
    vision: bool = False  # the model was shown the screenshots too
    allowed_domains: list[str] = []  # where the agent might go, besides the task's site
    page_tokens: Count | None = None  # of all that the browser or tool returned, in cl100k_base


class Download(msgspec.Struct):
    name: str
    size_bytes: int
    sha256: str
    start: str  # its first characters, if it is text


class Result(msgspec.Struct, kw_only=True):
    id: int
    url: str
    category: str
    task: str = ""
    score: Annotated[float, msgspec.Meta(ge=0, le=1)]
    verdict: Verdict
    reasoning: str | None = None
    error: str | None = None
    duration_ms: Count | Annotated[float, msgspec.Meta(ge=0)] | None = None
    tokens_used: Tokens | None = None
    timestamp: str | None = None
    # The original runner writes none of the rest.
    format: Literal[1] | None = None
    agent: str | None = None
    model: str | None = None
    tool: str | None = None
    judge_model: str | None = None  # None when no model was needed
    agent_tokens: Tokens | None = None
    tokens_estimated: bool = False
    requirements_met: int | None = None
    requirements_total: int | None = None
    pages_left_out: int = 0  # of the judge's evidence, for lack of room
    trace: str | None = None  # its folder's name

    @property
    def key(self) -> "Key":
        return self.id, self.tool


Key = tuple[int, str | None]  # a task's id, and the reader's tool
