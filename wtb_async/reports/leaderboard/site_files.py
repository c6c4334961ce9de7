"""Writing the leaderboard's site: the page, its JSON, the chart and the badges."""

import json
from operator import attrgetter
from pathlib import Path

from wtb_async.reports.bootstrap import as_json
from wtb_async.reports.document import Heading, html_fragment
from wtb_async.reports.escaping import html_text
from wtb_async.reports.html_page import PageShell, section, side_by_side
from wtb_async.reports.leaderboard import badges, sections
from wtb_async.reports.leaderboard.standings import Contender, Entry, Leaderboard
from wtb_async.reports.wording import counted
from wtb_async.store.files import cannot_write, refuse_foreign, replacing

JSON_FORMAT = 1
INDEX_FILE, JSON_FILE, CHART_FILE = "index.html", "leaderboard.json", "chart.svg"

_SIGNS = {
    JSON_FILE: b'"shared_sites":',
    CHART_FILE: b'<svg xmlns="http://www.w3.org/2000/svg" class="chart"',
    INDEX_FILE: b"<title>Web reading cost: leaderboard",
}
_STYLE = """
img { max-width: 100%; }
summary { margin: 4px 0; color: var(--muted); cursor: pointer; overflow-wrap: anywhere; }
@media print { ::details-content { content-visibility: visible; } }
"""
_LINKS = {"ranking": "Ranking", "trends": "Trends", "entries": "Entries", "method": "Method"}


def write_site(board: Leaderboard, folder: Path) -> Path:
    """Returns the page's path. It replaces an earlier leaderboard, and nobody else's files."""
    files = {
        JSON_FILE: json.dumps(_board(board), indent=2) + "\n",
        **{badges.badge_path(each): badges.badge(each) for each in board.tools},
        CHART_FILE: sections.main_chart(board).file(),
        INDEX_FILE: _page(board),
    }
    for name in files:
        refuse_foreign(folder / name, _SIGNS.get(name, badges.OPENING.encode()))
    try:
        (folder / badges.FOLDER).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    for name, text in files.items():
        with replacing(folder / name) as stream:
            stream.write(text.encode())
    # The badge of a tool that has left would go on showing its old rank.
    for path in set((folder / badges.FOLDER).glob("*.svg")) - {folder / name for name in files}:
        if path.read_bytes().startswith(badges.OPENING.encode()):
            path.unlink()
    return folder / INDEX_FILE


def _page(board: Leaderboard) -> str:
    trends = [
        section(html_fragment([Heading(chart.title)]), chart.inline())
        for label, figure in (("Net ratio", "net_ratio"), ("Ratio", "ratio"))
        if (chart := sections.trend_chart(board, label, attrgetter(f"standing.{figure}")))
    ]
    chart = sections.main_chart(board)
    downloads = ", ".join(f'<a href="{name}">{name}</a>' for name in (JSON_FILE, CHART_FILE))
    content = [
        section(html_fragment(sections.ranking(board)), anchor="ranking"),
        section(html_fragment([Heading(chart.title)]), chart.inline()) if chart.marks else "",
        side_by_side(trends, anchor="trends"),
        section(*map(_history, board.tools), anchor="entries"),
        section(html_fragment(sections.method(board)), f"<p>{downloads}</p>", anchor="method"),
    ]
    subtitle = (
        f"{counted(len(board.tools), 'tool')}, {board.ranking.basis.encoding} tokens. "
        f"Ages and validity are as of {board.as_of.date()}."
    )
    shell = PageShell("Web reading cost: leaderboard", style=_STYLE, images="'self' data:")
    links = {anchor: label for anchor, label in _LINKS.items() if trends or anchor != "trends"}
    return shell.page(subtitle, "".join(content), links)


def _history(tool: Contender) -> str:
    heading, *rest = sections.history(tool)
    path, words = map(html_text, (badges.badge_path(tool), badges.badge_text(tool)))
    remarks = filter(None, map(sections.remarks, reversed(tool.entries)))
    return "".join(
        [
            html_fragment([heading]),
            f'<a href="{path}"><img src="{path}" alt="{words}"></a>',
            html_fragment(rest),
            *(
                f"<details><summary>{html_text(line)}</summary>{html_fragment([items])}</details>"
                for line, items in remarks
            ),
        ]
    )


def _board(board: Leaderboard) -> dict[str, object]:
    return {
        "format": JSON_FORMAT,
        "as_of": board.as_of.isoformat(timespec="seconds"),
        "encoding": board.ranking.basis.encoding,
        "shared_sites": len(board.ranking.rows),
        "ratio_sites": board.ratio_sites,
        "warnings": list(sections.warnings(board)),
        "tools": [
            {"tool": each.name, "rank": each.rank, "badge": badges.badge_path(each)}
            | _entry(each.current)
            | {"entries": list(map(_entry, each.entries))}
            for each in board.tools
        ],
    }


def _entry(entry: Entry) -> dict[str, object]:
    standing, own = entry.standing, entry.standing.own
    return {
        "version": entry.results.version or None,
        "source": entry.source,
        "result_file_only": entry.only_a_file,
        "date": entry.date and entry.date.isoformat(timespec="seconds"),
        "age_days": entry.age_days,
        "valid": not entry.failed_rules,
        "failed_rules": entry.failed_rules,
        **as_json("net_ratio", standing.net_ratio),
        **as_json("ratio", standing.ratio),
        "fidelity": entry.kept,
        "own_sites": entry.own_sites,
        "own_ratio": own and own.geometric_mean.value,
        "left_out": standing.left_out,
        "notes": entry.results.notes,
    }
