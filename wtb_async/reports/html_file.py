"""`report.html`: one file that needs nothing else and may load nothing else."""

import base64
import hashlib
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template
from typing import BinaryIO

import msgspec

from wtb_async.page.measures import MEASURES
from wtb_async.records.session import Session
from wtb_async.reports import sections
from wtb_async.reports.document import (
    Alert,
    Block,
    html_fragment,
)
from wtb_async.reports.escaping import one_line
from wtb_async.reports.figures import CONTENT, LITTLE_KEPT, Report
from wtb_async.reports.time_spent import time_section
from wtb_async.reports.wording import counted

MAX_ROWS = 200_000

_MAX_NOTE_CHARS = 300
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("chart.umd.min.js", "common.js", "charts.js", "sessions.js")


class HtmlWriter:
    """The rows go into the page's head as they are read, and the figures follow at the end."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._rows = 0
        self._scripts = [_asset(name) for name in _SCRIPTS]
        style = _asset("report.css")
        head, self._body = _asset("report.html").split("$rows")
        hashes = {"script_hashes": _hashes(self._scripts), "style_hashes": _hashes([style])}
        stream.write(Template(head).substitute(hashes, style=style).encode())

    def add(self, session: Session) -> None:
        if self._rows == MAX_ROWS:
            return
        failure = session.failure
        note = (failure.detail if failure else session.title) or ""
        row = (  # in the order of FIELD in sessions.js
            one_line(session.url),
            session.tool,
            session.category,
            session.html_tokens,
            session.tool_tokens,
            session.ratio and round(session.ratio, 1),
            failure and one_line(failure.published_reason),
            one_line(note[:_MAX_NOTE_CHARS]),
            *(session.scores[measure.name] for measure in MEASURES),
        )
        self._stream.write((b",\n" if self._rows else b"") + _script_json(row))
        self._rows += 1

    def finish(self, report: Report) -> None:
        journal = report.journal
        cards = (html_fragment(sections.tool_section(report, each)) for each in report.tools)
        page = Template(self._body).substitute(
            subtitle=escape(_subtitle(report)),
            run_alerts=html_fragment(sections.run_alerts(report)),
            leaderboard=html_fragment(
                [*sections.leaderboard(report), *sections.kept_alerts(report)]
            ),
            tools="".join(f"<section>{card}</section>" for card in cards),
            row_limit=html_fragment(self._row_limit(report)),
            method=html_fragment(
                [*sections.deviation_section(report), *sections.method_section(report)]
            ),
            time_spent=html_fragment(time_section(journal)),
            figures=_script_json(_chart_data(report)).decode(),
            scripts="".join(f"<script>{script}</script>" for script in self._scripts),
        )
        self._stream.write(page.encode())

    def _row_limit(self, report: Report) -> Iterable[Block]:
        total = sum(each.summary.sites_attempted for each in report.tools)
        if total > self._rows:
            yield Alert(
                f"This table holds the first {self._rows:,} of {total:,} sessions. The figures "
                f"above and {sections.CSV_FILE} cover them all."
            )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")


def _hashes(sources: Iterable[str]) -> str:
    digests = (hashlib.sha256(source.encode()).digest() for source in sources)
    return " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)


def _script_json(value: object) -> bytes:
    """Without a `<`, nothing in it can end its script element."""
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


def _subtitle(report: Report) -> str:
    run = report.journal.run
    return (
        f"{counted(report.journal.planned, 'site')}, {counted(len(run.tools), 'tool')}, "
        f"{one_line(run.encoding_name)} tokens. Run begun on {run.created_at:%Y-%m-%d}."
    )


def _chart_data(report: Report) -> dict[str, object]:
    tools = [
        {
            "name": each.tool.key,
            "ratio": each.shared and each.shared.geometric_mean,
            "kept": each.shared and each.shared.scores[CONTENT],
            "categories": {
                name: found.avg_ratio for name, found in each.summary.by_category.items()
            },
            "failures": [(one_line(cause), n) for cause, n in sections.commonest_failures(each)],
        }
        for each in report.tools
    ]
    measures = [{"label": each.label, "isContent": each.name == CONTENT} for each in MEASURES]
    return {"tools": tools, "measures": measures, "littleKept": LITTLE_KEPT}
