"""Writing the leaderboard's site: the page, its JSON, the chart, the badges and the evidence."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from wtb_async.records.purposes import READ
from wtb_async.records.session import UNDATED
from wtb_async.reports.bootstrap import as_json
from wtb_async.reports.leaderboard import badges, evidence, sections
from wtb_async.reports.leaderboard.page import CHART_FILE, INDEX_FILE, JSON_FILE, TITLE, page
from wtb_async.reports.leaderboard.standings import Entry, Leaderboard
from wtb_async.reports.table.inputs import Results
from wtb_async.store.files import refuse_foreign

JSON_FORMAT = 1

_SIGNS = {
    JSON_FILE: b'"shared_sites":',
    CHART_FILE: b'<svg xmlns="http://www.w3.org/2000/svg" class="chart"',
    INDEX_FILE: f"<title>{TITLE}".encode(),
}


def write_site(boards: Sequence[Leaderboard], folder: Path) -> Path:
    """Returns the page's path. It replaces an earlier leaderboard, and nobody else's files."""
    board = boards[0]
    files = {badges.badge_path(tool): badges.badge(tool, board) for tool in board.tools}
    for name in (*_SIGNS, *files):
        refuse_foreign(folder / name, _SIGNS.get(name, badges.OPENING.encode()))
    evidence.check_folder(folder)
    links = evidence.write_evidence(board, folder)
    files |= {
        JSON_FILE: json.dumps(_board(board, links), indent=2) + "\n",
        CHART_FILE: sections.main_chart(board).file(),
        INDEX_FILE: page(boards, links),
    }
    for name, text in files.items():
        evidence.write_file(folder / name, text)
    # The badge of a tool that has left would go on showing its old rank.
    for path in set((folder / badges.FOLDER).glob("*.svg")) - {folder / name for name in files}:
        if path.read_bytes().startswith(badges.OPENING.encode()):
            path.unlink()
    return folder / INDEX_FILE


def _board(board: Leaderboard, links: Mapping[Results, evidence.Links]) -> dict[str, object]:
    def entry(each: Entry) -> dict[str, object]:
        return _entry(each) | {"evidence": links[each.results]}

    return {
        "format": JSON_FORMAT,
        "as_of": board.as_of.isoformat(timespec="seconds"),
        "encoding": board.ranking.basis.encoding,
        "purpose": board.ranking.purpose.name,
        "shared_sites": len(board.ranking.rows),
        "site_list": evidence.BOARD_SITES,
        "warnings": sections.warnings(board),
        "tools": [
            {"tool": tool.name, "rank": tool.rank, "badge": badges.badge_path(tool)}
            | entry(tool.current)
            | {"entries": [*map(entry, sorted(tool.entries, key=lambda e: e.date or UNDATED))]}
            for tool in board.tools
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
        "fidelity": standing.ranked.scores[READ.measure] if standing.ranked else None,
        "kept": entry.kept,
        "success_rate": entry.success_rate,
        "sites": entry.sites,
        "ratio_sites": len(standing.ratio_rows),
        "own_sites": entry.own_sites,
        "own_ratio": own and own.geometric_mean.value,
        "left_out": standing.left_out,
        "notes": entry.results.notes,
    }
