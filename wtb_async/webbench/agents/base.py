"""What the runner needs of an agent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from wtb_async.runtime.clock import Clock
from wtb_async.webbench.records import Trace


@dataclass(frozen=True)
class Attempt:
    """One go at one task. The agent fills `trace` as it works, so a time-out loses nothing."""

    trace: Trace
    folder: Path
    max_steps: int
    timeout_s: float
    clock: Clock


class Agent(ABC):
    name: str
    tool: str | None = None

    @abstractmethod
    async def execute(self, attempt: Attempt) -> None:
        """Carry the task out. Cancelled at the deadline."""
