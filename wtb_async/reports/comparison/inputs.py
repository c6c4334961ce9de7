"""Reading each tool's results from a run's folder, a result file or a bare list of rows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import msgspec

from wtb_async.errors import InputError
from wtb_async.records.failure import Side
from wtb_async.records.result import PROTOCOL_VERSION
from wtb_async.records.run import Tool
from wtb_async.records.session import Loss, Session
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports.failures import reason_with_error
from wtb_async.reports.method import deviations
from wtb_async.reports.ranking import net_ratio
from wtb_async.reports.result_file import UNKNOWN, is_bare_list, read_result
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import without_login
from wtb_async.sources.urls import quoted, url_key
from wtb_async.store.journal import Journal

T = TypeVar("T")

_MAJOR_VERSION = PROTOCOL_VERSION.partition(".")[0]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
# The protocol's registry names its files TOOL-DATE.json.
_DATED_NAME = re.compile(r"(.+)[-_ ]([0-9]{4}-[0-9]{2}-[0-9]{2})")
_STATUSES = ("success", "failure")
_NOT_THE_TOOL = tuple(f"{side.title()}: " for side in Side if side is not Side.TOOL)


class Outcome(IntEnum):
    UNMEASURED = 0  # the baseline or the harness failed
    TOOL_FAILED = 1
    SUCCEEDED = 2


class SiteRow(NamedTuple):
    """A site's row. Only a success has counts, and only one from a run has scores."""

    place: int  # by which `Results.rows` finds it again
    url: str
    outcome: Outcome
    reason: str = ""
    html_tokens: int = 0
    tool_tokens: int = 0
    net_ratio: float | None = None
    html_sha256: str | None = None  # of the HTML that it was scored against
    measures_version: int = 0
    scores: Mapping[str, float | None] = {}
    lost: tuple[Loss, ...] = ()
    started_at: datetime | None = None
    fetched_at: datetime | None = None


class Results(ABC):
    """One tool's results in one run."""

    def __init__(self, name: str, version: str, source: Path, encoding: str) -> None:
        self.name = name
        self.version = "" if version == UNKNOWN else version
        self.source = source
        self.encoding = encoding
        self.notes: list[str] = []
        self.rendered = False  # whether it was scored against pages as a browser renders them
        self.finished = True

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".rstrip() + f" ({self.source})"

    def site_key(self, url: str) -> str:
        """The same for every spelling of a site's URL."""
        return url_key(url.strip())

    @abstractmethod
    def rows(self, places: Iterable[int] | None = None) -> Iterator[SiteRow]:
        """All of them, or those at `places`."""


class RunResults(Results):
    def __init__(self, journal: Journal, tool: Tool) -> None:
        encoding = journal.run.encoding_name.lower()
        super().__init__(tool.key, tool.identity.version, journal.folder, encoding)
        self.journal, self.tool = journal, tool
        self.rendered = journal.run.settings.rendered
        self.notes += deviations(journal, tool)
        if (done := journal.done(tool.key)) < journal.planned:
            planned = counted(journal.planned, "site")
            self.notes.append(f"The run is unfinished: {done:,} of {planned}.")
            self.finished = False

    def site_key(self, url: str) -> str:
        # Each demo serves the same pages on another port.
        return urlsplit(url).path if self.journal.run.demo else super().site_key(url)

    def rows(self, places: Iterable[int] | None = None) -> Iterator[SiteRow]:
        return map(_session_row, self.journal.sessions(self.tool.key, places))


def _session_row(session: Session) -> SiteRow:
    outcome, reason = Outcome.SUCCEEDED, ""
    if failure := session.failure:
        outcome = Outcome.TOOL_FAILED if failure.side is Side.TOOL else Outcome.UNMEASURED
        reason = reason_with_error(failure)
    return SiteRow(
        session.index,
        session.url,
        outcome,
        reason,
        session.html_tokens or 0,
        session.tool_tokens or 0,
        net_ratio(session),
        session.rendered_sha256 or session.html_sha256,
        session.measures_version,
        session.scores,
        session.lost,
        session.started_at,
        session.fetched_at,
    )


# Only what a comparison needs, so that any other field may be absent, extra or wrong.
class _Head(msgspec.Struct):
    protocol_version: str | float


class _Tool(msgspec.Struct, frozen=True):
    name: str | None = None
    version: str | int | float | None = None


class _Tokenizer(msgspec.Struct):
    model: str
    library: str | None = None


class _Row(msgspec.Struct, gc=False):
    url: str
    status: str
    html_tokens: _Count | None = None
    tool_tokens: _Count | None = None
    failure_reason: Any = None

    @property
    def claims_success(self) -> bool:
        return self.status.strip().lower() == "success"


class _BareRow(_Row):
    status: str = "success"
    som_tokens: _Count | None = None

    def __post_init__(self) -> None:
        self.tool_tokens = self.tool_tokens or self.som_tokens


class _ResultFile(msgspec.Struct):
    tokenizer: _Tokenizer
    results: list[_Row]
    tool: _Tool = _Tool()
    published: Any = None


class FileResults(Results):
    def __init__(self, path: Path) -> None:
        document = read_result(path)[1]
        bare = is_bare_list(document)
        result = _bare_result(document, path) if bare else _whole_result(document, path)
        tool, tokenizer = result.tool, result.tokenizer
        name = (tool.name or "").strip() or path.stem
        super().__init__(name, str(tool.version or ""), path, tokenizer.model.strip().lower())
        self.published = _moment(result.published)
        self._rows = result.results
        if bare:
            self.notes.append(
                "It is a bare list of rows, as the protocol's own harness writes for Plasmate. "
                f"Its name and date are from the file's name, and {PROTOCOL_ENCODING} is assumed."
            )
        if tokenizer.library and tokenizer.library.lower() != "tiktoken":
            self.notes.append(f"Its tokens were counted by {tokenizer.library}, not tiktoken.")
        claimed = (row for row in self._rows if row.claims_success)
        if uncounted := sum(not (row.html_tokens and row.tool_tokens) for row in claimed):
            self.notes.append(
                f"A success without both counts is taken as a failure: {counted(uncounted, 'row')}."
            )
        if odd := sum(row.status.strip().lower() not in _STATUSES for row in self._rows):
            self.notes.append(
                f"A status other than success is taken as a failure: {counted(odd, 'row')}."
            )

    def rows(self, places: Iterable[int] | None = None) -> Iterator[SiteRow]:
        for place in range(len(self._rows)) if places is None else places:
            row = self._rows[place]
            url, reason = without_login(row.url), str(row.failure_reason or "No reason is given")
            if row.claims_success and row.html_tokens and row.tool_tokens:
                yield SiteRow(place, url, Outcome.SUCCEEDED, "", row.html_tokens, row.tool_tokens)
            elif reason.startswith(_NOT_THE_TOOL):
                yield SiteRow(place, url, Outcome.UNMEASURED, without_login(reason))
            else:
                yield SiteRow(place, url, Outcome.TOOL_FAILED, without_login(reason))


def read_results(path: Path) -> list[Results]:
    if path.is_dir():
        journal = Journal(path)
        return [RunResults(journal, tool) for tool in journal.run.tools]
    return [FileResults(path)]


def _whole_result(document: object, path: Path) -> _ResultFile:
    version = str(_convert(document, _Head, path).protocol_version)
    if version.strip().removeprefix("v").partition(".")[0] != _MAJOR_VERSION:
        raise InputError(
            f"{path} has protocol version {quoted(version)}. Results of another major version "
            f"than {_MAJOR_VERSION} are not comparable."
        )
    return _convert(document, _ResultFile, path)


def _bare_result(document: object, path: Path) -> _ResultFile:
    dated = _DATED_NAME.fullmatch(path.stem)
    name, day = dated.groups() if dated else (path.stem, None)
    rows: list[_Row] = [*_convert(document, list[_BareRow], path)]
    return _ResultFile(_Tokenizer(PROTOCOL_ENCODING), rows, _Tool(name), day)


def _moment(stated: object) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(stated).upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _convert(document: object, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(document, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a result file: {error}") from None
