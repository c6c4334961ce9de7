"""`sessions.csv`: the sessions that count, for a spreadsheet."""

import codecs
import csv
from datetime import UTC, datetime
from typing import BinaryIO

from wtb_async.page.measures import MEASURES
from wtb_async.records.session import Session
from wtb_async.reports.escaping import spreadsheet_text

# In the order of 1.0.0, on which users' sheets rely. Any later measure comes after them.
_FIRST_COLUMNS = (
    *("url", "category", "tool", "status", "html_tokens", "tool_tokens", "ratio", "content_kept"),
    *("links_kept", "html_bytes", "tool_bytes", "http_status", "final_url", "title"),
    *("failure_side", "failure_code", "failure_reason", "failure_detail", "attempt"),
    *("fetched_at_utc", "baseline_ms", "tool_ms"),
)
_COLUMNS = tuple(dict.fromkeys([*_FIRST_COLUMNS, *(measure.name for measure in MEASURES)]))


class CsvWriter:
    def __init__(self, stream: BinaryIO) -> None:
        # Without the byte-order mark, Excel reads the file in the machine's code page.
        self._writer = csv.writer(codecs.getwriter("utf-8-sig")(stream))
        self._writer.writerow(_COLUMNS)

    def add(self, session: Session) -> None:
        ratio, failure = session.ratio, session.failure
        cells = {
            "url": spreadsheet_text(session.url),
            "category": session.category,
            "tool": spreadsheet_text(session.tool),
            "status": session.status,
            "html_tokens": session.html_tokens,
            "tool_tokens": session.tool_tokens,
            "ratio": ratio and round(ratio, 1),
            "html_bytes": session.html_bytes,
            "tool_bytes": session.tool_bytes,
            "http_status": session.http_status,
            "final_url": session.final_url and spreadsheet_text(session.final_url),
            "title": session.title and spreadsheet_text(session.title),
            "failure_side": failure and failure.side,
            "failure_code": failure and failure.code,
            "failure_reason": failure and spreadsheet_text(failure.published_reason),
            "failure_detail": failure and spreadsheet_text(failure.detail),
            "attempt": session.attempt,
            "fetched_at_utc": _spreadsheet_time(session.captured_at or session.started_at),
            "baseline_ms": session.timings.baseline_ms,
            "tool_ms": session.timings.tool_ms,
            **session.scores,
        }
        self._writer.writerow([cells[column] for column in _COLUMNS])


def _spreadsheet_time(moment: datetime) -> str:
    """With a `T` or a zone in it, Excel would keep it as text."""
    return moment.astimezone(UTC).isoformat(" ", "seconds").removesuffix("+00:00")
