"""The leaderboard's `index.html`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from wtb_async.reports.charts import Chart
from wtb_async.reports.document import Block, Bullets, Heading, html_fragment
from wtb_async.reports.escaping import html_text, markdown_text
from wtb_async.reports.html_page import PageShell, section, side_by_side
from wtb_async.reports.leaderboard import badges, sections
from wtb_async.reports.leaderboard.evidence import BOARD_SITES, Links, listed_sites
from wtb_async.reports.leaderboard.standings import Contender, Entry, Leaderboard
from wtb_async.reports.table.inputs import Results
from wtb_async.reports.wording import counted

TITLE = "Web reading cost: leaderboard"
INDEX_FILE, JSON_FILE, CHART_FILE = "index.html", "leaderboard.json", "chart.svg"

_SITES_SHOWN = 200
_INVITATION = (
    f'<p>See <a href="#sites">the sites</a>. To enter a tool, run it on <a href="{BOARD_SITES}">'
    "this list</a>.</p>"
)
_STYLE = """
img { max-width: 100%; }
summary { margin: 4px 0; color: var(--muted); cursor: pointer; overflow-wrap: anywhere; }
#about li { margin: 4px 0; }
#sites { columns: 24em; font-size: 13px; }
td.evidence { white-space: normal; }
.snippet code { display: block; padding: 8px; background: var(--page); border-radius: 6px; }
.snippet code { font-size: 12px; overflow-wrap: anywhere; user-select: all; }
@media screen and (max-width: 700px) { .wide td.evidence { grid-column: 1 / -1; } }
@media print {
  ::details-content { content-visibility: visible; }
  .snippet, .evidence { display: none; }
}
"""
_RELATIVE = "<p>Replace each ./ with this site's address, or copy it from the published page.</p>"
# A README needs whole addresses, and only the browser knows where the site is.
_SCRIPT = """
const site = new URL(".", location.href).href.replaceAll("(", "%28").replaceAll(")", "%29");
for (const code of location.host ? document.querySelectorAll(".snippet code") : []) {
  code.textContent = code.textContent.split("](./").join(`](${site}`);
  code.nextElementSibling.remove();
}
"""


def page(boards: Sequence[Leaderboard], links: Mapping[Results, Links]) -> str:
    """The first board is for the chosen purpose. Each other one adds its ranking."""
    board, *others = boards
    chart, trends = sections.main_chart(board), [*sections.trend_charts(board)]
    downloads = ", ".join(f'<a href="{name}">{name}</a>' for name in (JSON_FILE, CHART_FILE))
    remarks = html_fragment([*sections.cautions(board), *sections.apart(board)])
    content = [
        section(html_fragment(sections.opening(boards)), _INVITATION, anchor="about"),
        section(_ranking(board, links), remarks, anchor="ranking"),
        _card(chart) if chart.marks else "",
        *(section(_ranking(other, links)) for other in others if other.ranked),
        side_by_side(map(_card, trends), anchor="trends") if trends else "",
        section(*(_history(tool, board, links) for tool in board.tools), anchor="entries"),
        section(
            html_fragment([Heading("Method"), Bullets(sections.METHOD)]),
            _site_list(board),
            f"<p>{downloads}</p>",
            anchor="method",
        ),
    ]
    subtitle = (
        f"{counted(len(board.tools), 'tool')}, {board.ranking.basis.encoding} tokens. "
        f"Ages and validity are as of {board.as_of.date()}."
    )
    anchors = "about", "ranking", *(["trends"] if trends else []), "entries", "method"
    shell = PageShell(TITLE, scripts=[_SCRIPT], style=_STYLE, images="'self' data:")
    return shell.page(subtitle, "".join(content), {each: each.title() for each in anchors})


def _card(chart: Chart) -> str:
    return section(html_fragment([Heading(chart.title)]), chart.inline())


def _site_list(board: Leaderboard) -> str:
    urls = [url for url, *_ in islice(listed_sites(board.site_list), _SITES_SHOWN)]
    summary = "The sites" if len(board.ranking.rows) <= _SITES_SHOWN else "The first sites"
    return f'<h2>{summary}</h2><div id="sites">{html_fragment([Bullets(urls)])}</div>'


def _ranking(board: Leaderboard, links: Mapping[Results, Links]) -> str:
    entries = [tool.current for tool in sections.inside(board)]
    return _with_evidence(sections.ranking(board), entries, links)


def _history(tool: Contender, board: Leaderboard, links: Mapping[Results, Links]) -> str:
    heading, table = sections.history(tool)
    path, words = badges.badge_path(tool), badges.badge_text(tool, board)
    snippet = (
        f"[![{markdown_text(f'Web reading cost of {heading.text}')}](./{path})](./{INDEX_FILE})"
    )
    remarks = filter(None, map(sections.remarks, reversed(tool.entries)))
    return "".join(
        [
            html_fragment([heading]),
            f'<a href="{path}"><img src="{path}" alt="{html_text(words)}"></a>',
            _with_evidence([table], reversed(tool.entries), links),
            *(_details(line, html_fragment([items])) for line, items in remarks),
            '<div class="snippet">',
            _details("Markdown for this badge", f"<code>{html_text(snippet)}</code>{_RELATIVE}"),
            "</div>",
        ]
    )


def _with_evidence(
    blocks: Iterable[Block], entries: Iterable[Entry], links: Mapping[Results, Links]
) -> str:
    """Adds a column of links to the blocks' one table, whose rows are the entries."""
    cells = ['<th class="evidence">Evidence</th>']
    for entry in entries:
        found = links[entry.results].items()
        anchors = (f'<a href="{html_text(to)}" rel="nofollow">{kind}</a>' for kind, to in found)
        cells.append(f'<td class="evidence" data-label="Evidence">{", ".join(anchors)}</td>')
    *rows, rest = html_fragment(blocks).split("</tr>")
    return "".join(f"{row}{cell}</tr>" for row, cell in zip(rows, cells, strict=False)) + rest


def _details(summary: str, markup: str) -> str:
    return f"<details><summary>{html_text(summary)}</summary>{markup}</details>"
