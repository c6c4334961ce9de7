"""Reading a journal. It holds 12 bytes a session in memory, never the sessions."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from wtb_async.errors import InputError
from wtb_async.page.measures import MEASURES
from wtb_async.records.session import JOURNAL_FORMAT, Label, Session, Site, is_usable_time
from wtb_async.store.files import PLAN_FILE, SESSIONS_FILE
from wtb_async.store.manifest import digest_plan, read_manifest, shard_number
from wtb_async.store.ndjson import read_lines, read_records

_ABSENT = -1
_NO_SCORES = dict.fromkeys(measure.name for measure in MEASURES)
_sessions = msgspec.json.Decoder(Session)
_scores: msgspec.json.Decoder[Any] = msgspec.json.Decoder(
    msgspec.defstruct("Scores", [(name, float | None, None) for name in _NO_SCORES])
)


def encode_session(session: Session) -> bytes:
    """A session as a line of the journal."""
    fields = msgspec.structs.asdict(session)
    scores = fields.pop("scores")
    return msgspec.json.encode(fields | _NO_SCORES | scores) + b"\n"


def decode_session(line: bytes) -> Session:
    session = _sessions.decode(line)
    session.scores = msgspec.structs.asdict(_scores.decode(line))
    return session


class _Latest:
    """Where each site's last attempt with one tool is, by the site's index."""

    def __init__(self, site_count: int) -> None:
        self.offsets = array("q", [_ABSENT]) * site_count
        self.attempts = array("H", [0]) * site_count
        self.failed = bytearray(site_count)
        self.retried = bytearray(site_count)


class Journal:
    """A run's folder as it stood when opened. A site's last attempt is the one that counts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run = read_manifest(folder)
        if digest_plan(self.whole_list()) != (self.run.site_count, self.run.sites_sha256):
            raise InputError(f"{folder / PLAN_FILE} has been changed since the run began")
        self._latest = {tool.key: _Latest(self.run.site_count) for tool in self.run.tools}
        self.planned = sum(1 for _ in self.sites()) if self.run.shard else self.run.site_count
        self.counters: Counter[str] = Counter()  # attempts, by the counter that they used
        self.measures_versions: set[int] = set()  # several only if 1.1.0 resumed an older run
        for offset, session in self._records():
            self._note(offset, session)

    def sites(self) -> Iterator[tuple[int, Site]]:
        """The sites that this run set out to measure, each with its index."""
        shard = self.run.shard
        for index, site in enumerate(self.whole_list()):
            if shard is None or shard_number(site.url, shard) == shard.number:
                yield index, site

    def label(self, index: int) -> Label | None:
        return next(islice(self.whole_list(), index, None)).label

    def sessions(self, tool: str, indexes: Iterable[int] | None = None) -> Iterator[Session]:
        """A tool's sessions that count, in site-list order, or those of the sites at `indexes`."""
        if not self.done(tool):
            return
        offsets = self._latest[tool].offsets
        with (self.folder / SESSIONS_FILE).open("rb") as stream:
            for offset in offsets if indexes is None else map(offsets.__getitem__, indexes):
                if offset != _ABSENT:
                    stream.seek(offset)
                    yield decode_session(stream.readline())

    def attempts(self) -> Iterator[Session]:
        """Every line of the journal, in the order written."""
        return (session for _, session in self._records())

    def next_attempt(self, tool: str, index: int, *, retry_failed: bool) -> int | None:
        """The number of the attempt that is due for a session; None if it is finished."""
        latest = self._latest[tool]
        due = latest.offsets[index] == _ABSENT or (retry_failed and latest.failed[index])
        return latest.attempts[index] + 1 if due else None

    def done(self, tool: str) -> int:
        return self.run.site_count - self._latest[tool].offsets.count(_ABSENT)

    def failed(self, tool: str) -> int:
        return self._latest[tool].failed.count(1)

    def retried(self, tool: str) -> int:
        """How many of a tool's sites were measured again after a failure."""
        return self._latest[tool].retried.count(1)

    def has_finished(self, tool: str) -> bool:
        return self.done(tool) == self.planned

    @property
    def finished(self) -> bool:
        return all(map(self.has_finished, self._latest))

    def whole_list(self) -> Iterator[Site]:
        return (site for _, site in read_records(self.folder / PLAN_FILE, Site))

    def _records(self) -> Iterator[tuple[int, Session]]:
        path = self.folder / SESSIONS_FILE
        return read_lines(path, decode_session) if path.exists() else iter(())

    def _note(self, offset: int, session: Session) -> None:
        latest, index = self._latest.get(session.tool), session.index
        if session.format > JOURNAL_FORMAT:
            raise InputError(f"{self.folder} holds sessions that need a newer wtb-async")
        if latest is None or not 0 <= index < self.run.site_count:
            raise InputError(f"{self.folder} holds a session that it did not plan: {session.url}")
        if not _is_sound(session):
            raise InputError(f"{self.folder} holds a damaged session: {session.url}")
        latest.attempts[index] = max(0, min(session.attempt, 65_000))
        if self.run.counter_fault and session.counter == "native":
            return
        if latest.offsets[index] != _ABSENT and not latest.failed[index]:
            raise InputError(f"{self.folder} measures {session.url} again after a success")
        if session.counter:
            self.counters[session.counter] += 1
        self.measures_versions.add(session.measures_version)
        latest.retried[index] |= latest.failed[index]
        latest.offsets[index] = offset
        latest.failed[index] = session.failure is not None


def _is_sound(session: Session) -> bool:
    if not all(
        is_usable_time(moment) for moment in (session.started_at, session.captured_at) if moment
    ):
        return False
    if session.failure:
        return session.status == "failure"
    counts = (session.html_tokens, session.tool_tokens)
    return session.status == "success" and all(0 < (count or 0) < 2**32 for count in counts)
