"""What a tool must provide to be measured."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

from wtb_async.drivers.options import Tuning, refuse_unknown
from wtb_async.errors import ToolError
from wtb_async.records.run import Identity
from wtb_async.runtime.limits import check_size
from wtb_async.tokens.counters import to_utf8


@dataclass(kw_only=True, slots=True)
class Request:
    """One page for a tool to render."""

    url: str
    final_url: str = ""  # where the baseline's redirects ended, for a tool that converts it
    timeout_s: float
    max_bytes: int
    allow_private: bool = False
    replayed: bool = False  # `url` is a frozen page: keep off the live web
    proxy: str | None = None  # in a replay: answers any request from the frozen pages
    env: Mapping[str, str] = field(default_factory=dict)  # makes a program use and trust `proxy`
    # Time inside `with request.off_clock():` is not the tool's: use it to wait for a restart.
    off_clock: Callable[[], AbstractContextManager[Any]] = nullcontext
    utf8: bytes | None = field(default=None, repr=False)  # `html`, still in bytes

    @property
    def html(self) -> str:
        """The baseline's text, for a driver whose `fetches` is false."""
        if self.utf8 is None:
            raise AttributeError("only a driver with `fetches = False` is given the page")
        return self.utf8.decode()


@dataclass(frozen=True)
class Output:
    """A tool's output, with what the site answered it where the tool says so."""

    content: str | bytes
    http_status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


class Driver(ABC):
    """A tool under test. The engine owns deadlines, counting and records."""

    fetches: bool = True  # false: the tool converts `request.html`
    hosted: bool = False  # true: it runs elsewhere, so it cannot reach replayed pages
    # Where it finds a replayed page. "own url" is for a tool that always uses `request.proxy`.
    replay_at: Literal["any port", "steady port", "own url"] = "any port"
    concurrency: int = 4
    rate_per_minute: float | None = None
    deviations: Sequence[str] = ()  # each departure from the tool's shipped defaults
    # For a tool with an `options` table: its other keys. Any further key in a flag is an option.
    table_keys: Sequence[str] | None = None
    code: dict[str, str] | None = None  # what it has loaded, as in `loaded_code`
    has_loose_files = False  # true: `code` may gain files between two starts of a run

    def __init__(self, options: Mapping[str, Any]) -> None:
        """`options` is the tool's own part of its `[tools.NAME]` table."""
        refuse_unknown(options, (), also=Tuning.__struct_fields__)

    @abstractmethod
    async def identify(self) -> Identity:
        """Name the installed tool, or raise ToolUnavailableError with the remedy."""

    @abstractmethod
    async def render(self, request: Request) -> str | bytes | Output:
        """The tool's output for one page, exactly as produced. Cancelled at the deadline."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Holds whatever the sessions share, such as a browser, for the length of a run."""
        yield


def as_utf8(output: object, max_bytes: int) -> bytes:
    if not isinstance(output, str | bytes):
        raise ToolError(f"it returned {type(output).__name__}, not text")
    utf8 = to_utf8(output) if isinstance(output, str) else bytes(output)
    check_size(len(utf8), max_bytes)
    return utf8
