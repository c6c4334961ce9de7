"""Reading back the records of a run's own archive."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from warcio.archiveiterator import WARCIterator

from wtb_async.archive.members import DamagedArchiveError, whole_members
from wtb_async.archive.records import LISTED_URL, TOOL
from wtb_async.records.response import Response


@dataclass(frozen=True)
class Evidence:
    """An archived baseline, or a tool's output."""

    url: str  # as listed
    tool: str | None  # None for a baseline
    sha256: str
    payload: bytes
    response: Response | None


def read_evidence(path: Path, url: str | None = None) -> Iterator[Evidence]:
    """Every baseline and output, or those of one listed URL."""
    for member in whole_members(path):
        try:
            yield from (each for each in _parse(member.record) if url in (None, each.url))
        except Exception as error:  # warcio's errors have no common root
            where = f"{path} is damaged in the record at byte {member.start:,}"
            raise DamagedArchiveError(f"{where}: {' '.join(str(error).split())[:300]}") from None


def _parse(records: bytes) -> Iterator[Evidence]:
    for record in WARCIterator(io.BytesIO(records), check_digests=True):
        payload = record.raw_stream.read()
        url = unquote(record.rec_headers.get_header(LISTED_URL, ""))
        if record.digest_checker.problems:
            raise ValueError(f"its own digest does not match the record of {url or 'the run'}")
        if not url:
            continue
        response = record.http_headers and Response(
            url=url,
            http_status=int(record.http_headers.get_statuscode()),
            headers=tuple(record.http_headers.headers),
            body=payload,
        )
        digest = hashlib.sha256(payload).hexdigest()
        yield Evidence(url, record.rec_headers.get_header(TOOL), digest, payload, response or None)
