"""`sessions.csv`: the sessions that count, for a spreadsheet."""

import codecs
import csv
from datetime import UTC, datetime
from typing import BinaryIO

from wtb_async.records.session import Session
from wtb_async.reports.escaping import spreadsheet_text

_COLUMNS = (
    "url",
    "category",
    "tool",
    "status",
    "html_tokens",
    "tool_tokens",
    "ratio",
    "content_kept",
    "links_kept",
    "html_bytes",
    "tool_bytes",
    "http_status",
    "final_url",
    "title",
    "failure_side",
    "failure_code",
    "failure_reason",
    "failure_detail",
    "attempt",
    "fetched_at_utc",
    "baseline_ms",
    "tool_ms",
)


class CsvWriter:
    def __init__(self, stream: BinaryIO) -> None:
        # Without the byte-order mark, Excel reads the file in the machine's code page.
        self._writer = csv.writer(codecs.getwriter("utf-8-sig")(stream))
        self._writer.writerow(_COLUMNS)

    def add(self, session: Session) -> None:
        ratio, failure = session.ratio, session.failure
        self._writer.writerow(
            (
                spreadsheet_text(session.url),
                session.category,
                spreadsheet_text(session.tool),
                session.status,
                session.html_tokens,
                session.tool_tokens,
                ratio and round(ratio, 1),
                session.scores["content_kept"],
                session.scores["links_kept"],
                session.html_bytes,
                session.tool_bytes,
                session.http_status,
                session.final_url and spreadsheet_text(session.final_url),
                session.title and spreadsheet_text(session.title),
                failure and failure.side,
                failure and failure.code,
                failure and spreadsheet_text(failure.published_reason),
                failure and spreadsheet_text(failure.detail),
                session.attempt,
                _spreadsheet_time(session.captured_at or session.started_at),
                session.timings.baseline_ms,
                session.timings.tool_ms,
            )
        )


def _spreadsheet_time(moment: datetime) -> str:
    """With a `T` or a zone in it, Excel would keep it as text."""
    return moment.astimezone(UTC).isoformat(" ", "seconds").removesuffix("+00:00")
