"""What lies behind each entry, copied into the site: its result file, its report and its sites."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from wtb_async.reports.escaping import file_name, spreadsheet_text
from wtb_async.reports.leaderboard.standings import GivenList, Leaderboard
from wtb_async.reports.one_run.sections import CSV_FILE, HTML_FILE, MARKDOWN_FILE
from wtb_async.reports.publish import publish
from wtb_async.reports.result_file import read_result, result_path
from wtb_async.reports.table.inputs import Results, RunResults
from wtb_async.runtime.secrets import redact, without_credentials
from wtb_async.store.files import RUN_FILE, cannot_write, refuse_foreign, write_whole
from wtb_async.store.journal import Journal

FOLDER = "evidence"
SITES_FILE = "sites.csv"
BOARD_SITES = f"{FOLDER}/{SITES_FILE}"

_MARK = ".wtb-async"  # says that the folder is ours
_INPUT_FOLDER = re.compile(r"[a-z0-9-]+--[0-9a-f]{12}")
_WEB_ADDRESS = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)

Links = dict[str, str]  # the address of each kind of evidence


def check_folder(site: Path) -> None:
    folder = site / FOLDER
    if not (folder / _MARK).exists():
        for path in folder.iterdir() if folder.is_dir() else [folder]:
            refuse_foreign(path)


def write_evidence(board: Leaderboard, site: Path) -> dict[Results, Links]:
    folders: dict[Path, Path] = {}
    write_file(site / FOLDER / _MARK, "wtb-async leaderboard replaces what is in this folder.\n")
    write_file(site / BOARD_SITES, _as_csv(board.site_list))
    links = {}
    for results in (entry.results for entry in board.entries):
        if results.source not in folders:
            folders[results.source] = _write_input(results, site / FOLDER)
        files, source = _write_result(results, folders[results.source])
        links[results] = {kind: path.relative_to(site).as_posix() for kind, path in files.items()}
        if _WEB_ADDRESS.fullmatch(source):
            links[results]["source"] = without_credentials(source)
    in_use = {
        *(each.resolve() for each in folders.values()),
        *(p.resolve().parent for p in folders),
    }
    for folder in (site / FOLDER).iterdir():
        if _INPUT_FOLDER.fullmatch(folder.name) and folder.resolve() not in in_use:
            _remove(folder)
    return links


def listed_sites(results: Results) -> Iterator[tuple[str, ...]]:
    """Each URL, with its category where that is known."""
    if isinstance(results, RunResults):
        sites = [site for _, site in results.journal.sites()]
    elif isinstance(results, GivenList):
        sites = results.given
    else:
        return ((each.url,) for each in results.sessions(at for at, _ in results.sites()))
    return ((without_credentials(site.url), str(site.category)) for site in sites)


def _write_input(results: Results, evidence: Path) -> Path:
    is_run = isinstance(results, RunResults)
    digest = sha256((results.source / RUN_FILE if is_run else results.source).read_bytes())
    name = file_name(results.source.resolve().stem)
    folder = evidence / f"{name}--{digest.hexdigest()[:12]}"
    write_file(folder / SITES_FILE, _as_csv(results))
    if isinstance(results, RunResults) and not _holds_credentials(results.journal):
        # Written afresh: a page that came with someone's run could do anything on our host.
        publish(results.journal, into=folder)
    return folder


def _holds_credentials(journal: Journal) -> bool:
    """Releases before 2.0 kept a URL's token, which their reports would show."""
    urls = (url for each in journal.attempts() for url in (each.url, each.final_url or ""))
    return any(without_credentials(url) != url for url in urls)


def _write_result(results: Results, folder: Path) -> tuple[dict[str, Path], str]:
    """The entry's files, and the tool's source as its result states it."""
    files, source = {}, ""
    original, copy = results.source, folder / f"{file_name(results.source.stem)}.json"
    if isinstance(results, RunResults):
        files["report"], source = folder / HTML_FILE, results.tool.identity.source
        original, copy = (result_path(each, results.tool) for each in (results.source, folder))
    if original.exists():
        text, document = read_result(original)
        write_file(copy, redact(text))
        with suppress(LookupError, TypeError):
            source = str(document["tool"]["source"])
    files |= {"result": copy, "sites": folder / SITES_FILE}
    return {kind: path for kind, path in files.items() if path.exists()}, source


def _as_csv(results: Results) -> str:
    rows, text = [*listed_sites(results)], io.StringIO()
    header = ("url", "category")[: max(map(len, rows), default=1)]
    csv.writer(text).writerows([header, *(map(spreadsheet_text, row) for row in rows)])
    return text.getvalue()


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(path.parent, error) from error
    write_whole(path, text.encode())


def _remove(folder: Path) -> None:
    """The evidence of an entry that has left, and nothing that someone put beside it."""
    copied = folder.name.rpartition("--")[0] + ".json"
    for pattern in (SITES_FILE, HTML_FILE, MARKDOWN_FILE, CSV_FILE, copied, "result-*.json"):
        for path in folder.glob(pattern):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()
