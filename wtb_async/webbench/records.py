"""Tasks, traces and results. The original runner's fields come first, in its order."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple, Self, get_args

import msgspec

from wtb_async.runtime.secrets import without_credentials

# GENERAL is ours, for the tasks of a set that has no categories.
Category = Literal["READ", "CREATE", "UPDATE", "DELETE", "FILE_MANIPULATION", "GENERAL"]
Verdict = Literal["PASS", "PARTIAL", "FAIL"]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Ordinal = Annotated[int, msgspec.Meta(ge=1, le=1000)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
TaskId = int | str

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
    id: Count | str
    url: str
    category: Category
    task: str

    def masked(self) -> "Task":
        """As results and traces have it. Only the task files keep a key that is in a URL."""
        url, text = without_credentials(self.url), without_credentials(self.task)
        return Task(self.id, url, self.category, text)


class Tokens(msgspec.Struct, frozen=True):
    input: Count = 0
    output: Count = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: Self) -> "Tokens":
        return Tokens(self.input + other.input, self.output + other.output)


class Price(msgspec.Struct, frozen=True):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars

    def of(self, tokens: Tokens) -> float:
        return (tokens.input * self.input + tokens.output * self.output) / 1e6


class Setup(msgspec.Struct, frozen=True):
    """What an agent was allowed and given, which a resumed run must not lose."""

    max_steps: int = 25
    timeout_s: float = 600
    allow_domain: tuple[str, ...] = ()
    logins: bool = False
    uploads: tuple[str, ...] = ()


class Start(msgspec.Struct, frozen=True):
    """The rest of a run's flags. Those that may hold a secret are only named, or digested."""

    endpoint: str
    reader_flags: tuple[str, ...]  # which of `tool` and `config` were given
    concurrency: Annotated[int, msgspec.Meta(ge=1)]
    model_timeout: float
    max_idle: int
    max_tokens: int | None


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
    element: str = ""  # what the ref that it names stood for, such as `link "Basket"`


class Trace(msgspec.Struct, kw_only=True):
    task_id: TaskId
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
    repeat: Ordinal = 1
    setup: Setup | None = None  # not recorded before 2.0
    tool_fingerprint: str | None = None

    @property
    def key(self) -> "Key":
        return Key(self.task.id, self.tool, self.repeat)


class Download(msgspec.Struct):
    name: str
    size_bytes: int
    sha256: str
    start: str  # its first characters, if it is text


class Requirement(msgspec.Struct, kw_only=True):
    requirement: str
    evidence: str | None = None
    met: bool


class Result(msgspec.Struct, kw_only=True):
    id: TaskId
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
    repeat: Ordinal = 1  # which run of the task this is
    repeats: Ordinal = 1  # how many were asked for
    vision: bool = False
    page_tokens: Count | None = None
    price: Price | None = None
    screenshots_judged: int | None = None  # None without --judge-screenshots
    requirements: list[Requirement] = []
    setup: Setup | None = None
    start: Start | None = None
    judge_endpoint: str | None = None
    tool_fingerprint: str | None = None

    @property
    def key(self) -> "Key":
        return Key(self.id, self.tool, self.repeat)

    @property
    def attempt(self) -> str:
        """What was judged. The original runner keeps no trace, so its lines go by their time."""
        return self.trace or f"{self.id}@{self.timestamp or ''}"

    @property
    def judge(self) -> str | None:
        """Who gave the verdict. A model that sees screenshots is another judge."""
        if self.judge_model and self.screenshots_judged is not None:
            return f"{self.judge_model}+screenshots"
        return self.judge_model

    @property
    def was_judged(self) -> bool:
        """Whether a model gave this verdict. The original runner does not name its judge."""
        return bool(self.judge or not self.format) and self.error != JUDGE_ERROR

    @property
    def met_infrastructure(self) -> bool:
        return self.verdict == "FAIL" and self.error in INFRASTRUCTURE


class Key(NamedTuple):
    """One run of a task. Its latest line is the one that counts."""

    task_id: TaskId
    tool: str | None
    repeat: int


def id_order(task_id: TaskId) -> tuple[bool, list[TaskId]]:
    """Sorts numbers first, and `Shop--2` before `Shop--10`."""
    if isinstance(task_id, int):
        return False, [task_id]
    parts = re.split(r"([0-9]{1,15})", task_id)
    return True, [int(part) if at % 2 else part for at, part in enumerate(parts)]
