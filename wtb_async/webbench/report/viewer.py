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
from wtb_async.store.files import cannot_write, replacing
from wtb_async.webbench.folder import VIEWER_FILE, VIEWER_FOLDER, Traces, read_trace, trace_pages
from wtb_async.webbench.judging.labels import trace_cell
from wtb_async.webbench.records import SCORES, Result, Verdict, id_order
from wtb_async.webbench.report import trace_markup
from wtb_async.webbench.report.rates import percentage, rate
from wtb_async.webbench.report.results import Results, names, title_of
from wtb_async.webbench.report.sections import by_category
from wtb_async.webbench.tasks.selection import site_name

# A whole run's pages come to hundreds of megabytes. Past this, each trace gets a file of its own.
MAX_INLINE_CHARS = 4_000_000

_ASSETS = Path(__file__).with_name("assets")
_IMAGES = "'self' file: data:"


class Cards(NamedTuple):
    """The report's sections, grouped as the page lays them out."""

    tools: list[Block]
    overall: list[list[Block]]
    rates: list[list[Block]]
    agreement: list[list[Block]]
    details: list[list[Block]]
    method: list[Block]


def write_viewer(
    folder: Path, results: Results, labels: Mapping[str, Verdict], cards: Cards
) -> None:
    style, script = ((_ASSETS / name).read_text("utf-8") for name in ("viewer.css", "viewer.js"))
    facts = html_fragment([Heading("The run"), Bullets(results.facts())])
    content = [
        f'<div class="alerts">{html_fragment(map(Alert, results.warnings()))}</div>',
        side_by_side(
            [section(_chart(results), facts), *_sections(cards.overall)], anchor="overall"
        ),
        *_sections([cards.tools, *cards.rates]),
        side_by_side(_sections(cards.agreement), anchor="agreement") if cards.agreement else "",
        section(_task_list(_Entries(folder, style), results, labels), anchor="tasks"),
        side_by_side(_sections(cards.details), anchor="details"),
        section(html_fragment(cards.method), anchor="method"),
    ]
    anchors = "overall", *(["agreement"] if cards.agreement else []), "tasks", "details", "method"
    task_count = counted(len({row.id for row in results.rows}), "task")
    page = PageShell("WebBench report", scripts=[script], style=style, images=_IMAGES).page(
        f"{task_count}. Agent: {names(row.agent for row in results.rows)}.",
        "".join(content),
        {anchor: anchor.title() for anchor in anchors},
    )
    with replacing(folder / VIEWER_FILE) as stream:
        stream.write(page.encode())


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

    def __init__(self, folder: Path, style: str) -> None:
        self._traces, self._files = Traces(folder), folder / VIEWER_FOLDER
        self._style = style
        self._room_chars = MAX_INLINE_CHARS
        self._unused = set(trace_pages(folder))

    def entry(self, row: Result, label: Verdict | None, *, repeated: bool) -> str:
        evidence, fingerprint = self._evidence(row)
        data = {
            "id": spreadsheet_text(str(row.id)),
            "trace": trace_cell(row),
            "verdict": row.verdict,
            "infrastructure": "yes" if row.met_infrastructure else "",
            "category": row.category,
            "tool": row.tool or "",
            "label": label or "",
            # A label kept in the browser must not outlive its trace, or a later import.
            "key": f"{row.attempt} {fingerprint} {label}",
        }
        attributes = "".join(f' data-{name}="{html_text(text)}"' for name, text in data.items())
        about = [site_name(row.url), row.category, row.tool, repeated and f"run\xa0{row.repeat}"]
        error = f' <span class="judged failure">{html_text(row.error)}</span>' if row.error else ""
        return (
            f'<details class="task" id="task-{html_text(quote(row.attempt))}"{attributes}><summary>'
            f'<span class="judged verdict {row.verdict.lower()}">{row.verdict}</span>'
            f'<span class="about"><b>{html_text(str(row.id))}</b> '
            f"{html_text(' · '.join(each for each in about if each))}{error}</span>"
            f'<span class="yours"></span><span class="words">{html_text(row.task)}</span></summary>'
            f"{trace_markup.task(row)}{trace_markup.judgement(row)}{evidence}</details>\n"
        )

    def remove_unused_files(self) -> None:
        for path in self._unused:
            path.unlink(missing_ok=True)

    def _evidence(self, row: Result) -> tuple[str, int]:
        attempt = self._traces.of(row)
        if attempt is None:
            return html_fragment([Paragraph("No trace of this task is in the folder.")]), 0
        try:
            trace = read_trace(attempt)
        except InputError as error:
            return html_fragment([Alert(str(error))]), 0
        outcome = trace_markup.outcome(trace)
        fingerprint = zlib.crc32(f"{trace.duration_ms}{outcome}".encode())
        if self._room_chars > 0:
            whole = outcome + trace_markup.steps(trace, attempt)
            self._room_chars -= len(whole)
            return whole, fingerprint
        steps = trace_markup.steps(trace, attempt, to_folder="../")
        back = f'<p><a href="../{VIEWER_FILE}#task-{quote(row.attempt)}">Back to the report</a></p>'
        self._write(attempt.name, row, section(back, trace_markup.task(row), outcome, steps))
        words = f"Open the answer and its {counted(len(trace.actions), 'step')}"
        return (
            f'<p><a href="{VIEWER_FOLDER}/{quote(attempt.name)}.html">{words}</a></p>',
            fingerprint,
        )

    def _write(self, name: str, row: Result, content: str) -> None:
        path = self._files / f"{name}.html"
        shell = PageShell(f"Task {row.id}", style=self._style, images=_IMAGES)
        self._unused.discard(path)
        try:
            self._files.mkdir(exist_ok=True)
            path.write_text(shell.page(site_name(row.url), content), "utf-8")
        except OSError as error:
            raise cannot_write(path, error) from error


def _task_list(entries: _Entries, results: Results, labels: Mapping[str, Verdict]) -> str:
    rows = sorted(results.rows, key=lambda row: (id_order(row.id), row.tool or "", row.repeat))
    repeated = any(row.repeat > 1 for row in rows)
    listed = [entries.entry(row, labels.get(row.attempt), repeated=repeated) for row in rows]
    entries.remove_unused_files()
    # An id alone says which trace was labelled only while each task has had one attempt.
    attempts = {line.attempt for line in results.history if line.trace}
    needs_trace = len(attempts) > len({line.id for line in results.history if line.trace})
    outcomes: dict[str, str] = {
        **{verdict: verdict for verdict in SCORES},
        "infrastructure": "Infrastructure failures",
        "unlabelled": "Not labelled yet",
        "disputed": "Label differs from verdict",
    }
    selects = [
        _select("outcome", "All verdicts", outcomes),
        _select("category", "All categories", {name: name for name in by_category(rows)}),
        _select("tool", "All tools", {tool: tool for tool in results.by_tool if tool}),
    ]
    return (
        "<h2>Tasks</h2><p>Open a task to see its trace and give your own verdict. Export those, "
        "and <code>wtb-async webbench label FILE</code> measures the judge against them.</p>"
        '<noscript><p>Filters and labels need JavaScript.</p></noscript><div class="controls">'
        '<input id="search" type="search" placeholder="Search tasks, sites and errors" '
        f'aria-label="Search">{"".join(selects)}</div><div class="controls">'
        '<label><input id="blind" type="checkbox"> Hide the judge\'s verdicts</label>'
        f'<button id="export"{" data-with-trace" * needs_trace}>Export labels</button></div>'
        f'<div id="list">{"".join(listed)}</div>'
        '<div class="controls"><span id="shown" role="status"></span>'
        '<button id="previous">Previous</button><button id="next">Next</button></div>'
    )


def _select(name: str, everything: str, choices: Mapping[str, str]) -> str:
    options = "".join(
        f'<option value="{html_text(value)}">{html_text(text)}</option>'
        for value, text in {"": everything, **choices}.items()
    )
    hidden = "" if len(choices) > 1 else " hidden"
    return f'<select id="{name}" aria-label="{name.title()}"{hidden}>{options}</select>'
