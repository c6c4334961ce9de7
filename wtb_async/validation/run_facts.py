"""What only a journal can tell about a tool's result."""

from collections.abc import Iterator
from datetime import UTC, datetime

from wtb_async.records.result import Row
from wtb_async.records.run import Tool
from wtb_async.records.session import Session
from wtb_async.reports.method import is_replayed
from wtb_async.reports.result_file import to_row
from wtb_async.sources.urls import quoted
from wtb_async.store.journal import Journal
from wtb_async.validation.outcome import Tally
from wtb_async.validation.places import locate


class RunFacts:
    """Filled in as `rows` is read, so that one pass over the journal serves every rule."""

    def __init__(self, journal: Journal, tool: Tool) -> None:
        self.journal = journal
        self.tool = tool
        self.done = journal.done(tool.key)
        self.oldest: datetime | None = None  # when a page was fetched from its site
        self.newest: datetime | None = None
        self.last_started_at: datetime | None = None
        self.replayed = is_replayed(journal.run)
        self.undated = 0  # replayed pages with no capture date
        self.led_private = Tally()
        self.dropped = Tally()  # planned sites that something else has replaced or removed

    def rows(self) -> Iterator[Row]:
        """The rows that the result file should have. Read it once."""
        plan = self.journal.sites()
        for session in self.journal.sessions(self.tool.key):
            site = next((site for index, site in plan if index == session.index), None)
            if site is None or (site.url, site.category) != (session.url, session.category):
                self.dropped.add(f"{quoted((site or session).url)} (altered in the journal)")
            self._note_date(session)
            moved = session.final_url if session.final_url != session.url else None
            if moved and self.journal.run.settings.allow_private and locate(moved).objection:
                self.led_private.add(f"{quoted(session.url)} (leads to {quoted(moved)})")
            yield to_row(session)

    def _note_date(self, session: Session) -> None:
        self.replayed |= session.fetched_with == "replay"
        if self.replayed and session.captured_at is None and session.failure is None:
            self.undated += 1
        started_at = zoned(session.started_at)
        fetched_at = zoned(session.captured_at) if session.captured_at else started_at
        if self.oldest is None or fetched_at < self.oldest:
            self.oldest = fetched_at
        if self.newest is None or fetched_at > self.newest:
            self.newest = fetched_at
        if self.last_started_at is None or started_at > self.last_started_at:
            self.last_started_at = started_at


def zoned(moment: datetime) -> datetime:
    """A time that names no zone is in UTC."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
