"""Reading each tool's results from a run's folder, a result file or a bare list of rows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from wtb_async.errors import InputError
from wtb_async.records.failure import Code, Side
from wtb_async.records.result import PROTOCOL_VERSION
from wtb_async.records.run import Tool
from wtb_async.records.session import UNDATED, Category, Failure, Session
from wtb_async.records.settings import PROTOCOL_ENCODING
from wtb_async.reports.method import deviations
from wtb_async.reports.result_file import UNKNOWN, is_bare_list, read_result
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import without_credentials
from wtb_async.sources.urls import quoted, url_key
from wtb_async.store.journal import Journal

T = TypeVar("T")


_MAJOR_VERSION = PROTOCOL_VERSION.partition(".")[0]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
# The protocol's registry names its files TOOL-DATE.json.
_DATED_NAME = re.compile(r"(.+)[-_ ]([0-9]{4}-[0-9]{2}-[0-9]{2})")
_STATUSES = ("success", "failure")
_NOT_THE_TOOL = {side.title(): side for side in Side if side is not Side.TOOL}


class Results(ABC):
    """One tool's results in one run."""

    rendered = False  # whether it was scored against pages as a browser renders them
    finished = True
    truth: str | None = None  # the digest of the labels that it was scored against
    budget: int | None = None

    def __init__(self, name: str, version: str, source: Path, encoding: str) -> None:
        self.name = name
        self.version = "" if version == UNKNOWN else version
        self.source = source
        self.encoding = encoding
        self.notes: list[str] = []

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}".rstrip()

    @abstractmethod
    def sites(self) -> Iterator[tuple[int, str]]:
        """Each planned site's index, and a key that is the same for every spelling of its URL."""

    @abstractmethod
    def sessions(self, indexes: Iterable[int]) -> Iterator[Session]:
        """Those of the sites at `indexes` that were measured."""


class RunResults(Results):
    def __init__(self, journal: Journal, tool: Tool) -> None:
        encoding = journal.run.encoding_name.lower()
        super().__init__(tool.key, tool.identity.version, journal.folder, encoding)
        self.journal, self.tool = journal, tool
        self.rendered = journal.run.settings.rendered
        self.truth, self.budget = journal.run.truth_sha256, journal.run.settings.budget
        self.notes += deviations(journal, tool)
        if (done := journal.done(tool.key)) < journal.planned:
            planned = counted(journal.planned, "site")
            self.notes.append(f"The run is unfinished: {done:,} of {planned}.")
            self.finished = False

    def sites(self) -> Iterator[tuple[int, str]]:
        for index, site in self.journal.sites():
            # Each demo serves the same pages on another port.
            url = without_credentials(site.url)
            yield index, urlsplit(url).path if self.journal.run.demo else url_key(url)

    def sessions(self, indexes: Iterable[int]) -> Iterator[Session]:
        return self.journal.sessions(self.tool.key, indexes)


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

    def sites(self) -> Iterator[tuple[int, str]]:
        return enumerate(url_key(without_credentials(row.url).strip()) for row in self._rows)

    def sessions(self, indexes: Iterable[int]) -> Iterator[Session]:
        """A row stands for a session that no version of the measures scored."""
        for index in indexes:
            row = self._rows[index]
            yield Session(
                index=index,
                url=without_credentials(row.url),
                category=Category.GENERAL,
                tool=self.name,
                started_at=self.published or UNDATED,
                html_tokens=row.html_tokens,
                tool_tokens=row.tool_tokens,
                failure=_failure(row),
                measures_version=0,
            )


def _failure(row: _Row) -> Failure | None:
    if row.claims_success and row.html_tokens and row.tool_tokens:
        return None
    reason = without_credentials(str(row.failure_reason or "No reason is given"))
    whose, _, rest = reason.partition(": ")
    side = _NOT_THE_TOOL.get(whose)
    return Failure(side or Side.TOOL, Code.TOOL_ERROR, rest if side else reason)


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
