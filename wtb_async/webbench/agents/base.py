"""What the runner needs of an agent, and what a model needs to work a site through."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from wtb_async.runtime.clock import Clock
from wtb_async.runtime.secrets import redact
from wtb_async.webbench.folder import DOWNLOADS_FOLDER, plain_files
from wtb_async.webbench.judging.blockers import Obstacle
from wtb_async.webbench.records import Setup, Trace
from wtb_async.webbench.tasks.bounds import Bounds

JPEG = {"format": "jpeg", "quality": 60}  # how DevTools is asked for a step's screenshot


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


@dataclass(frozen=True)
class Attempt:
    """One go at one task. The agent fills `trace` as it works, so a time-out loses nothing."""

    trace: Trace
    folder: Path
    setup: Setup
    clock: Clock
    bounds: Bounds
    uploads: Sequence[Path]

    @property
    def keeps_screenshots(self) -> bool:
        return not self.setup.logins  # a secret cannot be masked in a picture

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
    fingerprint: str | None = None  # of the tool's version, code and options
    tool: str | None = None

    @abstractmethod
    async def execute(self, attempt: Attempt) -> None:
        """Carry the task out. Cancelled at the deadline."""


class Picture(NamedTuple):
    data: bytes
    suffix: str


@dataclass(frozen=True)
class View:
    url: str
    text: str
    obstacle: Obstacle | None = None
    picture: Picture | None = None
    tabs: Sequence[str] = ()


class Controls(ABC):
    """A way to see a site and act on it."""

    actions: Mapping[str, str]  # each with its description for the model

    @abstractmethod
    async def open(self, url: str) -> tuple[str, View]:
        """Like `act`, for going to the task's start URL."""

    @abstractmethod
    async def act(self, action: str, target: str, text: str) -> tuple[str, View]:
        """What came of the action, in words, and the page afterwards."""
