"""WCXB's pages with their labelled main content, by Murrough Foley (CC-BY-4.0)."""

import gzip
import json
import lzma
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList
from w3lib.encoding import html_to_unicode

FOLDS = 5


class Labelled(NamedTuple):
    id: str
    url: str
    page_type: str
    html: bytes  # in UTF-8
    label: str
    fold: int  # the same for all pages of a site
    is_whole: bool  # whether it still has its scripts and styles


def labelled_pages(data: Path) -> list[Labelled]:
    suffixes, pages = PublicSuffixList(), []
    with (
        gzip.open(data / "pages-truth.jsonl.gz") as whole,
        lzma.open(data / "more-pages.jsonl.xz") as more,
    ):
        rows = [*map(json.loads, whole), *map(json.loads, more)]
    for row in rows:
        if not row["main_content"]:
            continue
        html = row.get("html")
        if html is None:
            body = gzip.decompress((data / f"pages/{row['id']}.html.gz").read_bytes())
            html = html_to_unicode("text/html", body)[1]
        host = urlsplit(row["url"]).hostname or ""
        fold = zlib.crc32((suffixes.privatesuffix(host) or host).encode()) % FOLDS
        facts = row["id"], row["url"], row["page_type"], html.encode(errors="replace")
        pages.append(Labelled(*facts, row["main_content"], fold, "html" not in row))
    return pages


def word_scores(found: str, label: str) -> tuple[float, float, float]:
    """Precision, recall and F1 over bags of words, as WCXB scores an extractor."""
    ours, theirs = (Counter(re.findall(r"\w+", text.lower())) for text in (found, label))
    shared, sizes = (ours & theirs).total(), (ours.total() or 1, theirs.total() or 1)
    return shared / sizes[0], shared / sizes[1], 2 * shared / sum(sizes)
