"""The sessions that count, as rows: in `sessions.csv` for a spreadsheet, or for Python."""

import codecs
import csv
import heapq
import os
from collections.abc import Iterator
from datetime import UTC
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

from wtb_async.page.measures import MEASURES
from wtb_async.records.purposes import ACT, FACTS, READ
from wtb_async.records.session import Session
from wtb_async.reports.escaping import spreadsheet_text
from wtb_async.reports.table.columns import net_ratio
from wtb_async.store.journal import Journal

# Users' sheets rely on this order, so a new column goes at the end.
_FIRST_COLUMNS = (
    *("url", "category", "tool", "status", "html_tokens", "tool_tokens", "ratio", "content_kept"),
    *("links_kept", "html_bytes", "tool_bytes", "http_status", "final_url", "title"),
    *("failure_side", "failure_code", "failure_reason", "failure_detail", "attempt"),
    *("fetched_at_utc", "baseline_ms", "tool_ms", "net_ratio", "measures_version"),
    *("rendered_tokens", "remeasured", "numbers_kept", "tables_kept", "code_kept", "headings_kept"),
    *("controls_kept", "noise", "fidelity", "group", "charged_tokens"),
    *("net_ratio_act", "net_ratio_facts"),
)
_EMPTY_ROW = dict.fromkeys([*_FIRST_COLUMNS, *(measure.name for measure in MEASURES)])
_NET_RATIOS = {"net_ratio": READ, "net_ratio_act": ACT, "net_ratio_facts": FACTS}
_FOREIGN_TEXT = ("url", "group", "tool", "final_url", "title", "failure_reason", "failure_detail")


def read_run(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Each site's last attempt with each tool, as a dict with the keys of `sessions.csv`.

    Figures are numbers, the time is a datetime, text is exact and an empty cell is None.
    Raises InputError if `path` is not a run's folder.
    """
    return map(session_row, sessions_by_site(Journal(Path(path))))


def sessions_by_site(journal: Journal) -> Iterator[Session]:
    by_tool = (journal.sessions(tool.key) for tool in journal.run.tools)
    return heapq.merge(*by_tool, key=attrgetter("index"))


def session_row(session: Session) -> dict[str, Any]:
    ratio = session.ratio
    row = _EMPTY_ROW.copy()
    row.update(
        session.scores,
        url=session.url,
        category=str(session.category),
        tool=session.tool,
        status=session.status,
        html_tokens=session.html_tokens,
        tool_tokens=session.tool_tokens,
        ratio=ratio and round(ratio, 1),
        html_bytes=session.html_bytes,
        tool_bytes=session.tool_bytes,
        http_status=session.http_status,
        final_url=session.final_url,
        title=session.title,
        attempt=session.attempt,
        fetched_at_utc=session.fetched_at.astimezone(UTC),
        baseline_ms=session.timings.baseline_ms,
        tool_ms=session.timings.tool_ms,
        group=session.group,
        charged_tokens=session.charged_tokens,
        measures_version=session.measures_version,
        rendered_tokens=session.rendered_tokens,
        remeasured=session.remeasured and str(session.remeasured),
    )
    for column, purpose in _NET_RATIOS.items():
        row[column] = (net := net_ratio(session, purpose)) and round(net, 4)
    if failure := session.failure:
        row.update(
            failure_side=str(failure.side),
            failure_code=str(failure.code),
            failure_reason=failure.published_reason,
            failure_detail=failure.detail or None,
        )
    return row


class CsvWriter:
    def __init__(self, stream: BinaryIO) -> None:
        # Without the byte-order mark, Excel reads the file in the machine's code page.
        stream.write(codecs.BOM_UTF8)
        self._writer = csv.writer(codecs.getwriter("utf-8")(stream))
        self._writer.writerow(_EMPTY_ROW)

    def add(self, session: Session) -> None:
        row = session_row(session)
        for column in _FOREIGN_TEXT:
            if text := row[column]:
                row[column] = spreadsheet_text(text)
        # With a `T` or a zone in it, Excel would keep it as text.
        row["fetched_at_utc"] = row["fetched_at_utc"].isoformat(" ", "seconds")[:19]
        self._writer.writerow(row.values())
