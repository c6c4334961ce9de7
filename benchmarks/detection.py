"""How many saved notices are caught, and how many real pages are flagged.

usage: python benchmarks/detection.py DATA_FOLDER FOLDS_FOLDER

FOLDS_FOLDER is what fit_notices.py wrote. Each page is judged by the model that was fitted without
its host, served as 200 without headers. A rendering is html-to-markdown's. That of a notice is
checked against some other page, as when only the tool is blocked, and that of a real page against
the page itself.
"""

import csv
import gzip
import json
import lzma
import re
import sys
import time
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import html_to_markdown
from labelled_pages import FOLDS, labelled_pages
from publicsuffixlist import PublicSuffixList
from support import print_table
from w3lib.encoding import html_to_unicode

from wtb_async.errors import SessionError
from wtb_async.page import inspect
from wtb_async.page.content.page import read_page
from wtb_async.page.notices import detection
from wtb_async.page.notices.notice_model import NoticeModel, shipped_model
from wtb_async.records.response import Response

SOURCES = Path(__file__).with_name("notice_sources.tsv")  # on GitHub, with our labels
_OTHER_PAGE = b"<title>Tides</title><p>High water at the harbour comes fifty minutes later daily."


class Saved(NamedTuple):
    name: str
    html: bytes  # in UTF-8
    is_notice: bool
    groups: tuple[str, ...]
    fold: int | None  # the same for all pages of a host; None if no model is fitted on it


def labelled_notices(data: Path) -> list[Saved]:
    suffixes, pages = PublicSuffixList(), []
    with lzma.open(data / "notices.jsonl.xz") as lines:
        bodies = {row["id"]: row["html"].encode() for row in map(json.loads, lines)}
    with SOURCES.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            # The file is named after its host, where that is known.
            host = re.sub(r"^\d+-|(-robots)?\.(txt|html)$", "", Path(row["path"]).name)
            fold = zlib.crc32((suffixes.privatesuffix(host) or host).encode()) % FOLDS
            is_notice = row["label"] != "content"
            groups = ["Notices", f"Notices: {row['label']}"] if is_notice else ["Real lookalikes"]
            if row["language"] != "en":
                groups.append(f"{groups[0]}, not in English")
            pages.append(Saved(host, bodies[row["id"]], is_notice, tuple(groups), fold))
    return pages


def saved_pages(data: Path) -> list[Saved]:
    pages = labelled_notices(data)
    for page in labelled_pages(data):
        if page.is_whole:
            pages.append(Saved(page.id, page.html, False, ("Ordinary pages",), page.fold))
    for path in sorted(data.glob("responses/*/*.gz")):
        html = html_to_unicode("text/html", gzip.decompress(path.read_bytes()))[1].encode()
        is_notice = path.parent.name == "blocked"
        group = "Responses: notices" if is_notice else "Responses: real"
        pages.append(Saved(path.name, html, is_notice, (group,), None))
    return pages


def render(html: str) -> bytes:
    return (html_to_markdown.convert(html).content or "").encode()


def _reference(html: bytes) -> bytes:
    headers = (("Content-Type", "text/html; charset=utf-8"),)
    response = Response(url="https://site.test/", http_status=200, headers=headers, body=html)
    return inspect.inspect_baseline(response).reference


def failures(page: Saved) -> tuple[SessionError | None, SessionError | None]:
    """As served, and as rendered."""
    served = rendered = None
    try:
        reference = _reference(page.html)
    except SessionError as error:
        served = error
    if served or page.is_notice:
        reference = _reference(_OTHER_PAGE)
    try:
        inspect.inspect_output(render(page.html.decode()), None, (), reference)
    except SessionError as error:
        rendered = error
    return served, rendered


def checks_over_reading(pages: list[Saved]) -> float:
    """The CPU time of judging the pages over that of reading them, taking turns page by page."""
    reading_s = checks_s = 0.0
    for html in (page.html for page in pages):
        started_s = time.process_time()
        page = read_page(html)
        read_s = time.process_time()
        if detection.may_be_notice(page, html):
            detection.find_notice(inspect.outline_of(html, page))
        checks_s += time.process_time() - read_s
        reading_s += read_s - started_s
    return checks_s / reading_s


def main(data: Path, folds_folder: Path) -> None:
    models = {n: NoticeModel.read(folds_folder / f"notices-{n}.model") for n in range(FOLDS)}
    pages, groups = saved_pages(data), defaultdict(list)
    for page in pages:
        model = models.get(page.fold) or shipped_model()
        with patch.object(detection, "shipped_model", return_value=model):
            served, rendered = failures(page)
        if bool(served) != page.is_notice:
            print(f"Flagged {page.name}: {served.detail}" if served else f"Missed {page.name}")
        for group in page.groups:
            groups[group].append((served, rendered))
    rows = []
    for group, found in sorted(groups.items()):
        counts = (sum(map(bool, column)) for column in zip(*found, strict=True))
        rows.append([group, str(len(found)), *(f"{n} ({n / len(found):.1%})" for n in counts)])
    print_table(["Pages", "In all", "Failed as served", "Failed as rendered"], rows)
    ratio = checks_over_reading([page for page in pages if "Ordinary pages" in page.groups])
    print(f"On ordinary pages the checks take {ratio:.2f} times the CPU time of reading them.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
