"""`web-bench-report.html`: the figures, and a list of the tasks that opens onto their traces."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from wtb_async.errors import InputError
from wtb_async.reports.charts import Bar, bar_chart
from wtb_async.reports.document import Alert, Block, Bullets, Heading, Paragraph, html_fragment
from wtb_async.reports.escaping import html_text, spreadsheet_text
from wtb_async.reports.html_page import PageShell, section, side_by_side
from wtb_async.reports.wording import counted, interval
from wtb_async.store.files import cannot_write, write_whole
from wtb_async.webbench.folder import VIEWER_FILE, VIEWER_FOLDER, Traces, read_trace, trace_pages
from wtb_async.webbench.judging.labels import Label, stamps, trace_cell
from wtb_async.webbench.records import JUDGE_ERROR, SCORES, Result, id_order
from wtb_async.webbench.report import trace_markup
from wtb_async.webbench.report.rates import percentage, rate
from wtb_async.webbench.report.results import Results, names, title_of
from wtb_async.webbench.report.sections import by_category
from wtb_async.webbench.tasks.selection import site_name

# A whole run's pages come to hundreds of megabytes. Past this, each trace gets a file of its own.
MAX_INLINE_CHARS = 4_000_000

_ASSETS = Path(__file__).with_name("assets")
_IMAGES = "'self' file: data:"
_OUTCOMES: dict[str, str] = {"unlabelled": "Not labelled yet", "labelled": "Labelled"}
# These would give verdicts away.
_JUDGED_OUTCOMES: dict[str, str] = {verdict: verdict for verdict in SCORES} | {
    "infrastructure": "Infrastructure failures",
    JUDGE_ERROR: "Judge errors",
    "disputed": "Label differs from verdict",
}


class Cards(NamedTuple):
    """The report's sections, grouped as the page lays them out."""

    tools: list[Block]
    overall: list[list[Block]]
    rates: list[list[Block]]
    agreement: list[list[Block]]
    details: list[list[Block]]
    method: list[Block]


def write_viewer(folder: Path, results: Results, labels: Mapping[str, Label], cards: Cards) -> None:
    entries = _Entries(folder, results, labels)
    facts = html_fragment([Heading("The run"), Bullets(results.facts())])
    figures = [
        f'<div class="alerts">{html_fragment(map(Alert, results.warnings()))}</div>',
        side_by_side(
            [section(_chart(results), facts), *_sections(cards.overall)], anchor="overall"
        ),
        *_sections([cards.tools, *cards.rates]),
        side_by_side(_sections(cards.agreement), anchor="agreement") if cards.agreement else "",
    ]
    content = [
        f'<div class="judged figures">{"".join(figures)}</div>',
        section(_task_list(entries, results), anchor="tasks"),
        f'<div class="judged">{side_by_side(_sections(cards.details), anchor="details")}</div>',
        section(html_fragment(cards.method), anchor="method"),
    ]
    anchors = "overall", *(["agreement"] if cards.agreement else []), "tasks", "details", "method"
    task_count = counted(len({row.id for row in results.rows}), "task")
    page = _shell("WebBench report", "labels.js", "list.js").page(
        f"{task_count}. Agent: {names(row.agent for row in results.rows)}.",
        "".join(content),
        {anchor: anchor.title() for anchor in anchors},
    )
    write_whole(folder / VIEWER_FILE, page.encode())


def _shell(title: str, *scripts: str) -> PageShell:
    style, *code = ((_ASSETS / name).read_text("utf-8") for name in ("viewer.css", *scripts))
    return PageShell(title, scripts=code, style=style, images=_IMAGES)


def _sections(cards: Iterable[list[Block]]) -> list[str]:
    return [section(html_fragment(card)) for card in cards if card]


def _chart(results: Results) -> str:
    tools = {title_of(rows): rows for rows in results.by_tool.values()}
    title = "Pass rate by tool" if len(tools) > 1 else "Pass rate"
    categories = by_category(results.rows)
    whole = {"All tasks": results.rows, **(categories if len(categories) > 1 else {})}
    parts = tools if len(tools) > 1 else whole
    bars = []
    for number, (name, rows) in enumerate(parts.items()):
        passed = rate(rows)
        figure = f"{percentage(passed.value)} ({interval(passed, percentage)})"
        bars.append(Bar(name, passed, figure, number if parts is tools else 0))
    return html_fragment([Heading(title)]) + bar_chart(title, bars).inline()


class _Entries:
    """Makes each task's entry, and the files of the traces that the page has no room for."""

    def __init__(self, folder: Path, results: Results, labels: Mapping[str, Label]) -> None:
        self._traces, self._files = Traces(folder), folder / VIEWER_FOLDER
        self._labels, self._stamps = labels, stamps(results.history)
        self._repeated = any(row.repeat > 1 for row in results.rows)
        self._room_chars = MAX_INLINE_CHARS
        self.unused_files = set(trace_pages(folder))
        self.controls = (
            '<div class="controls"><label><input id="blind" type="checkbox" autocomplete="off" '
            f'data-run="{self._stamps[results.history[0].attempt]}"> '
            "Hide the judge's verdicts</label>"
            '<span id="waiting" role="status"></span><button id="export">Export labels</button>'
            '</div><div id="unstored" class="alert" hidden><p>This browser does not let the page '
            "store anything. Export your labels before you leave it.</p></div>"
        )

    def identity(self, row: Result) -> str:
        """The attributes by which the script knows a trace, and its imported label."""
        label = self._labels.get(row.attempt)
        return _attributes(
            id=spreadsheet_text(str(row.id)),
            trace=trace_cell(row),
            stamp=self._stamps[row.attempt],
            label=(label and label.verdict) or "",
            labelled=label.timestamp.isoformat() if label else "",
        )

    def entry(self, row: Result) -> str:
        evidence, checksum = self._evidence(row)
        label = self._labels.get(row.attempt)
        data = _attributes(
            verdict=row.verdict,
            failure="infrastructure" if row.met_infrastructure else row.error or "",
            category=row.category,
            tool=row.tool or "",
            former_key=f"{row.attempt} {checksum} {label and label.verdict}",
        )
        run = self._repeated and f"run\xa0{row.repeat}"
        about = " · ".join(
            each for each in (site_name(row.url), row.category, row.tool, run) if each
        )
        error = f' <span class="judged failure">{html_text(row.error)}</span>' if row.error else ""
        word = "NONE" if row.error == JUDGE_ERROR else row.verdict
        return (
            f'<details class="task" id="{_anchor(row)}"{self.identity(row)}{data}'
            f"{' data-judged' * row.was_judged}><summary>"
            f'<span class="judged verdict {word.lower()}">{word}</span><span class="about">'
            f'<span class="name"><b>{html_text(str(row.id))}</b> {html_text(about)}</span>{error}'
            f'</span><span class="yours"></span><span class="words">{html_text(row.task)}</span>'
            f'</summary><p><a href="#{_anchor(row)}">Link to this trace</a></p>'
            f"{trace_markup.task(row)}{trace_markup.judgement(row)}{evidence}</details>\n"
        )

    def _evidence(self, row: Result) -> tuple[str, int]:
        """With the checksum under which 1.1.0 had the browser keep the trace's label."""
        attempt = self._traces.of(row)
        if attempt is None:
            return html_fragment([Paragraph("No trace of this task is in the folder.")]), 0
        try:
            trace = read_trace(attempt)
        except InputError as error:
            return html_fragment([Alert(str(error))]), 0
        outcome = trace_markup.outcome(trace)
        checksum = zlib.crc32(f"{trace.duration_ms}{outcome}".encode())
        if self._room_chars > 0:
            whole = outcome + trace_markup.steps(trace, attempt)
            self._room_chars -= len(whole)
            return whole, checksum
        self._write(row, outcome + trace_markup.steps(trace, attempt, to_folder="../"))
        words = f"Open the answer and its {counted(len(trace.actions), 'step')}"
        target = f"{VIEWER_FOLDER}/{quote(attempt.name)}.html"
        return f'<p><a class="onward" href="{target}">{words}</a></p>', checksum

    def _write(self, row: Result, evidence: str) -> None:
        path = self._files / f"{row.trace}.html"
        content = section(
            f'<p><a class="onward" href="../{VIEWER_FILE}#{_anchor(row)}">Back to the report</a>'
            f'</p>{self.controls}<div class="own-page"{self.identity(row)}>'
            f"{trace_markup.task(row)}{trace_markup.judgement(row)}{evidence}</div>"
        )
        page = _shell(f"Task {row.id}", "labels.js").page(site_name(row.url), content)
        self.unused_files.discard(path)
        try:
            self._files.mkdir(exist_ok=True)
            path.write_text(page, "utf-8")
        except OSError as error:
            raise cannot_write(path, error) from error


def _anchor(row: Result) -> str:
    return f"task-{quote(row.attempt)}"


def _attributes(**data: str) -> str:
    return "".join(f' data-{key.replace("_", "-")}="{html_text(data[key])}"' for key in data)


def _task_list(entries: _Entries, results: Results) -> str:
    rows = sorted(results.rows, key=lambda row: (id_order(row.id), row.tool or "", row.repeat))
    listed = "".join(map(entries.entry, rows))
    for path in entries.unused_files:
        path.unlink(missing_ok=True)
    # A label on an earlier attempt is still to be exported.
    current = {row.attempt for row in rows}
    earlier = {line.attempt: line for line in results.history if line.attempt not in current}
    listed += "".join(f"<i hidden{entries.identity(line)}></i>" for line in earlier.values())
    selects = [
        _select("outcome", "All tasks", _JUDGED_OUTCOMES | _OUTCOMES),
        _select("category", "All categories", {name: name for name in by_category(rows)}),
        _select("tool", "All tools", {tool: tool for tool in results.by_tool if tool}),
    ]
    return (
        "<h2>Tasks</h2><p>Open a task to see its trace and give your own verdict, or press that "
        "again to withdraw it. Export your labels, and <code>wtb-async webbench label FILE</code> "
        "measures the judge against them.</p>"
        f"<noscript><p>Filters and labels need JavaScript.</p></noscript>{entries.controls}"
        '<div class="controls"><input id="search" type="search" placeholder="Search" '
        f'aria-label="Search" autocomplete="off">{"".join(selects)}</div>'
        f'<p id="filters"></p><div id="list">{listed}</div>'
        '<div class="controls"><span id="shown" role="status"></span>'
        '<button id="previous">Previous</button><button id="next">Next</button></div>'
    )


def _select(name: str, everything: str, choices: Mapping[str, str]) -> str:
    options = "".join(
        f'<option value="{html_text(value)}"'
        f"{' class=judged' * (name == 'outcome' and value in _JUDGED_OUTCOMES)}>"
        f"{html_text(text)}</option>"
        for value, text in {"": everything, **choices}.items()
    )
    attributes = f'id="{name}" aria-label="{name.title()}" autocomplete="off"'
    return f"<select {attributes}{' hidden' * (len(choices) < 2)}>{options}</select>"
