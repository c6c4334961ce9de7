"""Reading the two sides of a comparison, from run folders or from anyone's result files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import msgspec

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES
from wtb_async.records.result import PROTOCOL_VERSION
from wtb_async.records.run import Tool
from wtb_async.records.session import Session
from wtb_async.reports.method import deviations
from wtb_async.reports.result_file import UNKNOWN, read_result
from wtb_async.reports.wording import counted
from wtb_async.runtime.secrets import without_login
from wtb_async.sources.urls import quoted, url_key
from wtb_async.store.journal import Journal

T = TypeVar("T")

COMPARED = [measure for measure in MEASURES if measure.compared]
_MAJOR_VERSION = PROTOCOL_VERSION.partition(".")[0]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class SiteRow(NamedTuple):
    """A site's row. A failure has no counts."""

    url: str
    html_tokens: int = 0
    tool_tokens: int = 0
    scores: tuple[float | None, ...] = (None,) * len(COMPARED)

    @property
    def succeeded(self) -> bool:
        return self.html_tokens > 0 and self.tool_tokens > 0

    @property
    def ratio(self) -> float:
        return self.html_tokens / self.tool_tokens


@dataclass(eq=False)
class ToolRows:
    """One tool's rows in one run."""

    name: str
    version: str
    source: Path
    encoding: str
    notes: list[str] = field(default_factory=list)
    rows: dict[str, SiteRow] = field(default_factory=dict)  # by `url_key`

    @property
    def label(self) -> str:
        version = "" if self.version in ("", UNKNOWN) else f" {self.version}"
        return f"{self.name}{version} ({self.source})"

    def take(self, rows: Iterable[SiteRow]) -> None:
        repeats = 0
        for row in rows:
            repeats += self.rows.setdefault(url_key(row.url.strip()), row) is not row
        if repeats:
            self.notes.append(f"A URL is repeated in {counted(repeats, 'row')}; its first counts.")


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


class _ResultFile(msgspec.Struct):
    tokenizer: _Tokenizer
    results: list[_Row]
    tool: _Tool = _Tool()


def read_tools(path: Path) -> list[ToolRows]:
    if path.is_dir():
        journal = Journal(path)
        return [_from_journal(journal, tool) for tool in journal.run.tools]
    return [_from_file(path)]


def _from_journal(journal: Journal, tool: Tool) -> ToolRows:
    encoding, notes = journal.run.encoding_name.lower(), deviations(journal, tool)
    if (done := journal.done(tool.key)) < journal.planned:
        notes.append(f"The run is unfinished: {done:,} of {counted(journal.planned, 'site')}.")
    side = ToolRows(tool.key, tool.identity.version, journal.folder, encoding, notes)
    side.take(map(_session_row, journal.sessions(tool.key)))
    return side


def _session_row(session: Session) -> SiteRow:
    if session.failure:
        return SiteRow(session.url)
    scores = tuple(session.scores[measure.name] for measure in COMPARED)
    return SiteRow(session.url, session.html_tokens or 0, session.tool_tokens or 0, scores)


def _from_file(path: Path) -> ToolRows:
    document = read_result(path)[1]
    version = str(_convert(document, _Head, path).protocol_version)
    if version.strip().removeprefix("v").partition(".")[0] != _MAJOR_VERSION:
        raise InputError(
            f"{path} has protocol version {quoted(version)}. Results of another major version "
            f"than {_MAJOR_VERSION} are not comparable."
        )
    result = _convert(document, _ResultFile, path)
    tool, tokenizer = result.tool, result.tokenizer
    encoding = tokenizer.model.strip().lower()
    side = ToolRows(tool.name or path.stem, str(tool.version or ""), path, encoding)
    if tokenizer.library and tokenizer.library.lower() != "tiktoken":
        side.notes.append(f"Its tokens were counted by {tokenizer.library}, not tiktoken.")
    side.take(map(_file_row, result.results))
    claimed = filter(_claims_success, result.results)
    if uncounted := sum(not (row.html_tokens and row.tool_tokens) for row in claimed):
        side.notes.append(
            f"A success without both counts is taken as a failure: {counted(uncounted, 'row')}."
        )
    return side


def _file_row(row: _Row) -> SiteRow:
    url = without_login(row.url)
    if _claims_success(row):
        return SiteRow(url, row.html_tokens or 0, row.tool_tokens or 0)
    return SiteRow(url)


def _claims_success(row: _Row) -> bool:
    return row.status.strip().lower() == "success"


def _convert(document: object, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(document, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a result file: {error}") from None
