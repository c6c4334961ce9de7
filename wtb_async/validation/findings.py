"""What a rule says about a result."""

from collections.abc import Callable, Iterable
from enum import StrEnum

import msgspec

_MAX_EXAMPLES = 3


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    WARNED = "warned"
    NOT_CHECKABLE = "not_checkable"


class Finding(msgspec.Struct, frozen=True):
    status: Status
    detail: str  # the figures
    remedy: str | None = None


def passed(detail: str) -> Finding:
    return Finding(Status.PASSED, detail)


def failed(detail: str, remedy: str) -> Finding:
    return Finding(Status.FAILED, detail, remedy)


def warned(detail: str, remedy: str) -> Finding:
    return Finding(Status.WARNED, detail, remedy)


def not_checkable(detail: str, remedy: str) -> Finding:
    return Finding(Status.NOT_CHECKABLE, detail, remedy)


class Examples:
    """How often something was found, with the first few examples."""

    def __init__(self, examples: Iterable[str] = ()) -> None:
        self.count = 0
        self._examples: list[str] = []
        for example in examples:
            self.add(example)

    def add(self, example: str | Callable[[], str]) -> None:
        """One that is costly to word may be a function, since most are only counted."""
        self.count += 1
        if self.count <= _MAX_EXAMPLES:
            self._examples.append(example if isinstance(example, str) else example())

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        more = self.count - len(self._examples)
        return "; ".join(self._examples) + (f"; and {more:,} more" if more else "")
