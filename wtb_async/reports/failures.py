"""A tool's failed sessions, by whose fault they were and by cause, in bounded memory."""

import re
from collections import Counter
from typing import NamedTuple

from wtb_async.records.failure import Code, Side
from wtb_async.records.session import Failure
from wtb_async.reports.wording import shortened

MAX_CAUSES_SHOWN = 12
WHOSE_FAULT = {
    Side.TOOL: ("The tool's fault", "We could read the page, and the tool gave no content for it."),
    Side.BASELINE: (
        "No tool's fault",
        "The site gave us no usable page, so there was nothing to hold a tool against.",
    ),
    Side.HARNESS: ("Our fault", "wtb-async itself failed, and no tool gains by it."),
}

_MAX_KINDS = 200
_MAX_QUOTE_CHARS = 160
# What differs between two tellings of one error.
_PARTICULARS = re.compile(r"\S*[/\d]\S*")
_NAMES_AN_ERROR = re.compile(r"error|exception|fatal|panic", re.IGNORECASE)
_SUM = re.compile(r"(?:All other causes|Other \(\w+\))$")
_STACK_FRAME = re.compile(r"at |File \"")


class Cause(NamedTuple):
    side: Side
    reason: str  # as published
    sites: int

    @property
    def is_sum(self) -> bool:
        """Whether it stands for several rarer causes."""
        return bool(_SUM.search(self.reason))


class Failures:
    def __init__(self) -> None:
        self.by_side: Counter[Side] = Counter()
        self.script_shells = 0
        self._causes: Counter[tuple[Side, str]] = Counter()
        self._errors: Counter[tuple[str, str]] = Counter()
        self._quotes: dict[tuple[str, str], str] = {}
        self._varied: set[tuple[str, str]] = set()  # kinds whose tellings are not all the same

    def add(self, failure: Failure) -> None:
        side, code = failure.side, failure.code
        self.by_side[side] += 1
        self.script_shells += side is Side.BASELINE and code is Code.SCRIPT_SHELL
        cause = (side, failure.published_reason)
        if cause not in self._causes and len(self._causes) >= _MAX_KINDS:
            cause = (side, Failure(side, code, f"Other ({code})").published_reason)
        self._causes[cause] += 1
        if side is Side.TOOL:
            self._add_error(failure)

    def commonest(self) -> list[Cause]:
        """The rest are summed for each side apart, so that none is charged with another's."""
        causes = [Cause(*key, sites) for key, sites in self._causes.most_common(MAX_CAUSES_SHOWN)]
        for side in Side:
            if rest := self.by_side[side] - sum(c.sites for c in causes if c.side is side):
                reason = Failure(side, Code.TOOL_ERROR, "All other causes").published_reason
                causes.append(Cause(side, reason, rest))
        return causes

    def commonest_error(self) -> tuple[str, int] | None:
        """What the tool itself said most often, and on how many sites."""
        return next(((self._quotes[kind], n) for kind, n in self._errors.most_common(1)), None)

    def is_commonest_exact(self) -> bool:
        """Whether those sites had the very same message, and not only a like one."""
        return self._varied.isdisjoint(kind for kind, _ in self._errors.most_common(1))

    def _add_error(self, failure: Failure) -> None:
        said = _telling_line(failure.detail)
        # Any other detail, such as "0 bytes", is ours, and means little without its reason.
        is_its_own = said and failure.code is Code.TOOL_ERROR
        quote = said if is_its_own else f"{failure.reason}: {said}".removesuffix(": ")
        kind = (failure.reason, _PARTICULARS.sub("", quote))
        if kind in self._errors or len(self._errors) < _MAX_KINDS:
            self._errors[kind] += 1
            if self._quotes.setdefault(kind, quote) != quote:
                self._varied.add(kind)


def reason_with_error(failure: Failure) -> str:
    """The published reason, and then what went wrong in the tool, if that is known."""
    said = _telling_line(failure.detail) if failure.side is Side.TOOL else ""
    return f"{failure.published_reason}: {said}" if said else failure.published_reason


def _telling_line(detail: str) -> str:
    """Of a stack trace, the line that holds the message."""
    lines = [line for line in map(str.strip, detail.splitlines()) if line]
    named = [x for x in lines if _NAMES_AN_ERROR.search(x) and not _STACK_FRAME.match(x)]
    return shortened((named or lines or [""])[-1], _MAX_QUOTE_CHARS)
