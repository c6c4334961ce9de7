"""What a model works a site through: a browser, an MCP server or a sweep's tool."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wtb_async.webbench.blockers import Obstacle

JPEG = {"format": "jpeg", "quality": 60}  # how DevTools is asked for a step's screenshot


class RefusedError(Exception):
    """An action that the agent may not take."""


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
