"""WCXB's pages with their labelled main content, by Murrough Foley (CC-BY-4.0)."""

import gzip
import hashlib
import json
import lzma
import re
import sys
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList
from w3lib.encoding import html_to_unicode

FOLDS = 5
# The SHA-256 of what the models are fitted on: each pattern's files, unpacked, in order of name.
DIGESTS = {
    "pages/*.html.gz": "474504655375bf9f7400ba8dcda37ee0a7ee2e58e9094a5834199605fb65eb2d",
    "pages-truth.jsonl.gz": "fa92f5357927b14fdb7a9c9fba7933518bb39a6db95dc82dddf1a5f1f01ac66b",
    "more-pages.jsonl.xz": "b8fafb33175cbff4d48d09d10ce54e808d6230954beee51ff9c7119dd6317e5b",
    "notices.jsonl.xz": "bb266f12da9d9fc964c46fbdf71c8513c1584060ac468266b8d833cb0044d380",
}


class Labelled(NamedTuple):
    id: str
    url: str
    page_type: str
    html: bytes  # in UTF-8
    label: str
    fold: int  # the same for all pages of a site
    is_whole: bool  # whether it still has its scripts and styles


def check_digests(data: Path) -> None:
    for pattern, expected in DIGESTS.items():
        digest, paths = hashlib.sha256(), sorted(data.glob(pattern))
        for path in paths:
            digest.update((lzma if path.suffix == ".xz" else gzip).decompress(path.read_bytes()))
        if digest.hexdigest() != expected:
            fault = f"has the SHA-256 {digest.hexdigest()}" if paths else "is missing"
            sys.exit(f"{data / pattern} {fault}. The models are fitted on the data in {__file__}.")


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
