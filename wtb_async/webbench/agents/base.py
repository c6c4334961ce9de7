"""What the runner needs of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from wtb_async.runtime.clock import Clock
from wtb_async.runtime.secrets import redact
from wtb_async.webbench.bounds import Bounds
from wtb_async.webbench.downloads import plain_files
from wtb_async.webbench.folder import DOWNLOADS_FOLDER
from wtb_async.webbench.records import Trace


def as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def excerpt(text: str, max_chars: int = 200) -> str:
    """Both ends of a long text, since a log has the cause last.

    It is masked before it is cut, or half a secret would get through.
    """
    text, half = redact(text), max_chars // 2
    return f"{text[:half]} ... {text[-half:]}" if text[max_chars:] else text


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One go at one task. The agent fills `trace` as it works, so a time-out loses nothing."""

    trace: Trace
    folder: Path
    max_steps: int
    timeout_s: float
    clock: Clock
    bounds: Bounds
    uploads: Sequence[Path]
    keeps_screenshots: bool

    @property
    def downloads(self) -> Path:
        return self.folder / DOWNLOADS_FOLDER

    @property
    def wants_screenshots(self) -> bool:
        return self.keeps_screenshots or self.trace.vision

    def files(self) -> dict[str, Path]:
        """All that may be uploaded, by name. A model picks a name, and never gives a path."""
        return {path.name: path for path in (*plain_files(self.downloads), *self.uploads)}


class Agent(ABC):
    name: str
    tool: str | None = None

    @abstractmethod
    async def execute(self, attempt: Attempt) -> None:
        """Carry the task out. Cancelled at the deadline."""
