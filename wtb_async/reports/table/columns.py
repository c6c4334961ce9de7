"""The table: a row for each site, and a column for each tool's results in one run or file.

It holds about 100 bytes a session, and no text. What is not known is NaN.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from hashlib import blake2b
from math import isnan, nan
from typing import NamedTuple

from wtb_async.records.failure import Side
from wtb_async.records.purposes import READ, Purpose
from wtb_async.records.session import Category, Session
from wtb_async.reports.failures import Failures
from wtb_async.reports.method import Provenance
from wtb_async.reports.table.inputs import Results, RunResults
from wtb_async.reports.wording import counted
from wtb_async.store.journal import Journal

FIDELITY, CONTENT = READ.measure, "content_kept"

Rows = Sequence[int]

_UNPLANNED = -1
_WHOLE = 1e6  # scores are held in millionths, which four bytes hold exactly


class Outcome(IntEnum):
    ABSENT = 0
    UNMEASURED = 1  # the baseline or the harness failed
    FAILED = 2
    SUCCEEDED = 3

    @classmethod
    def of(cls, session: Session) -> "Outcome":
        if session.failure is None:
            return cls.SUCCEEDED
        # An output that we could not score counts against it, or it would be a way to drop a site.
        side = session.failure.side
        is_the_tools = side is Side.TOOL or (side is Side.HARNESS and session.tool_bytes)
        return cls.FAILED if is_the_tools else cls.UNMEASURED


class Basis(NamedTuple):
    """What two columns must share for their scores to be compared."""

    encoding: str
    measures_version: int  # 0 for a result file
    rendered: bool = False
    truth: str | None = None
    budget: int | None = None

    def difference(self, other: "Basis") -> str:
        """Ends the sentence "It was scored ..."."""
        if self.truth != other.truth:
            return f"against the truth {self.truth[:12]}" if self.truth else "with no --truth"
        if self.budget != other.budget:
            return f"with --budget {self.budget}" if self.budget else "with no --budget"
        if self.rendered != other.rendered:
            return f"{'with' if self.rendered else 'without'} --rendered"
        return f"with version {self.measures_version} of the measures"


def among(rows: Rows, chosen: Iterable[int]) -> Rows:
    """Some of the rows. If that is all of them, the many rankings of a table share one array."""
    found = array("I", chosen)
    return rows if len(found) == len(rows) else found


def net_ratio(session: Session, purpose: Purpose = READ) -> float | None:
    """A ratio that losing content cannot raise. None if the session does not count."""
    if session.measures_version < purpose.since or purpose.measure in session.page_lacks:
        return None
    measure = purpose.measure
    kept = nan if (score := session.scores.get(measure)) is None else score
    net = _net(Outcome.of(session), _page_tokens(session), _charged(session), kept, measure)
    return None if isnan(net) else net


def _net(outcome: int, page_tokens: float, tokens: float, kept: float, measure: str) -> float:
    """What a tool lost must still be read from the HTML, and all of it if the tool failed."""
    if outcome != Outcome.SUCCEEDED:
        return nan if outcome == Outcome.UNMEASURED else 1.0
    if isnan(kept):
        # Every page is there to be read, but not every page has controls or facts to lose.
        return 1.0 if measure == FIDELITY else nan
    return max(1.0, page_tokens / (tokens + (1 - kept) * page_tokens))


def _charged(session: Session) -> int:
    return session.charged_tokens or session.tool_tokens or 0


def _page_tokens(session: Session) -> int:
    """What must be read to get the page's content with no tool."""
    return max(session.html_tokens or 0, session.rendered_tokens or 0)


class Column:
    def __init__(self, results: Results, indexes: Rows) -> None:
        """`indexes` has, for each row, the site's index in `results`."""
        self.results, self._indexes, size = results, indexes, len(indexes)
        self.failures, self.provenance = Failures(), Provenance()
        self.outcomes, self.versions = bytearray(size), array("q", [0]) * size
        self.html_digests = array("q", [0]) * size  # of the HTML that it was scored against
        self.html_tokens, self.page_tokens, self.tool_tokens, self.tool_ms = (
            array("d", [nan]) * size for _ in range(4)
        )
        self.charged_tokens = self.tool_tokens[:] if results.budget else self.tool_tokens
        self._scores = defaultdict[str, "array[float]"](lambda: array("f", [nan]) * size)
        self._version = (False, 0)
        self._lacking = defaultdict[str, bytearray](lambda: bytearray(size))  # by measure

    def add(self, row: int, session: Session) -> None:
        self.provenance.add(session)
        self.outcomes[row], self.versions[row] = Outcome.of(session), session.measures_version
        # A few retried sites are no fair sample, so they alone do not bring in newer measures.
        is_fair = session.attempt == 1 and not session.failure
        self._version = max(self._version, (is_fair, session.measures_version))
        self.page_tokens[row] = _page_tokens(session) or nan
        if session.failure:
            self.failures.add(session.failure)
            for measure in session.page_lacks:
                self._lacking[measure][row] = True
            return
        self.html_tokens[row] = session.html_tokens or nan
        self.charged_tokens[row] = _charged(session)
        self.tool_tokens[row] = session.tool_tokens or nan
        self.tool_ms[row] = session.timings.tool_ms
        self.html_digests[row] = hash(session.rendered_sha256 or session.html_sha256 or "")
        for measure, score in session.scores.items():
            if score is not None:
                self._scores[measure][row] = score * _WHOLE

    @property
    def basis(self) -> Basis:
        """An old journal may mix versions of the measures. Only one version's scores are read."""
        run = self.results
        return Basis(run.encoding, self._version[1], run.rendered, run.truth, run.budget)

    def planned(self) -> bytes:
        """A byte for each row, set if the site is in its list."""
        return bytes(index != _UNPLANNED for index in self._indexes)

    def measured(self, rows: Rows) -> Rows:
        return among(rows, filter(self.outcomes.__getitem__, rows))

    def successes(self, rows: Rows) -> Rows:
        return among(rows, (row for row in rows if self.outcomes[row] == Outcome.SUCCEEDED))

    def scored(self, rows: Rows) -> Rows:
        """Those on which the tool was judged, by the version of the measures that is read."""
        version, judged = self.basis.measures_version, Outcome.FAILED
        found = (r for r in rows if self.versions[r] == version and self.outcomes[r] >= judged)
        return among(rows, found)

    def ratios(self, rows: Rows) -> Sequence[float]:
        return array("d", (self.html_tokens[row] / self.tool_tokens[row] for row in rows))

    def scores(self, measure: str, rows: Rows) -> Sequence[float]:
        if measure not in self._scores:
            return array("d", [nan]) * len(rows)
        scores, versions, version = (
            self._scores[measure],
            self.versions,
            self.basis.measures_version,
        )
        return array("d", (scores[r] / _WHOLE if versions[r] == version else nan for r in rows))

    def net_ratios(self, measure: str, rows: Rows) -> Sequence[float]:
        """A site that it did not run counts as a failure, so leaving one out cannot help."""
        version, nets = self.basis.measures_version, array("d")
        lacking = self._lacking.get(measure)
        for row, kept in zip(rows, self.scores(measure, rows), strict=True):
            outcome, tokens = self.outcomes[row], self.charged_tokens[row]
            if (outcome and self.versions[row] != version) or (lacking and lacking[row]):
                outcome = Outcome.UNMEASURED
            nets.append(_net(outcome, self.page_tokens[row], tokens, kept, measure))
        return nets

    def sessions(self, rows: Iterable[int]) -> Iterator[Session]:
        """The whole sessions, read again from their source."""
        indexes = map(self._indexes.__getitem__, rows)
        return self.results.sessions(index for index in indexes if index != _UNPLANNED)


class Table:
    def __init__(self, columns: Sequence[Column], size: int) -> None:
        self.columns, self.rows = columns, range(size)
        self._groups = defaultdict[str, "array[int]"](lambda: array("I"))
        self._categories = {str(each): array("I") for each in Category}
        self._is_grouped = bytearray(size)

    @classmethod
    def for_run(cls, journal: Journal) -> "Table":
        """An empty one, to be filled as the journal is read. A site's row is its index."""
        rows = range(journal.run.site_count)
        return cls([Column(RunResults(journal, t), rows) for t in journal.run.tools], len(rows))

    @classmethod
    def joined(cls, inputs: Sequence[Results]) -> "Table":
        """A full one, in which the sites of different lists meet by URL."""
        row_of: dict[bytes, int] = {}
        plans = [_plan(results, row_of) for results in inputs]
        size = len(row_of)
        del row_of
        for plan in plans:
            plan.extend([_UNPLANNED] * (size - len(plan)))
        table = cls(list(map(Column, inputs, plans)), size)
        for column, plan in zip(table.columns, plans, strict=True):
            rows = iter(table.rows)
            for session in column.sessions(table.rows):
                table.add(column, next(r for r in rows if plan[r] == session.index), session)
        return table

    def add(self, column: Column, row: int, session: Session) -> None:
        column.add(row, session)
        if session.measures_version and not self._is_grouped[row]:
            self._is_grouped[row] = True
            self._categories[session.category].append(row)
            if session.group:
                self._groups[session.group].append(row)

    @property
    def groups(self) -> Mapping[str, Rows]:
        """The rows of each. The protocol's categories stand in where the user has named none."""
        return self._groups or {name: rows for name, rows in self._categories.items() if rows}


def _plan(results: Results, row_of: dict[bytes, int]) -> "array[int]":
    """Its sites' indexes by row. A site that no earlier input has gets a new row."""
    indexes, repeats = array("i", [_UNPLANNED]) * len(row_of), 0
    for index, key in results.sites():
        row = row_of.setdefault(blake2b(key.encode(), digest_size=15).digest(), len(row_of))
        if row == len(indexes):
            indexes.append(index)
        elif indexes[row] == _UNPLANNED:
            indexes[row] = index
        else:
            repeats += 1
    note = f"A URL is repeated in {counted(repeats, 'row')}; its first counts."
    if repeats and note not in results.notes:
        results.notes.append(note)
    return indexes
