"""What moves through the pipeline's queues."""

from collections.abc import Iterator

import msgspec

from wtb_async.errors import SessionError
from wtb_async.records.failure import Failure, Side
from wtb_async.records.response import Headers, Response
from wtb_async.records.session import Session, Site, Timings
from wtb_async.runtime.secrets import redact

_MAX_DETAIL_CHARS = 1000


class Job(msgspec.Struct, gc=False):
    """A site, and the attempt that is due for each tool that still needs it."""

    index: int
    site: Site
    attempts: tuple[tuple[str, int], ...]


class Page(msgspec.Struct):
    """A fetched baseline on its way to the tools."""

    job: Job
    session: Session  # what all the tools' sessions share
    response: Response
    utf8: bytes = b""
    reference: bytes = b""


class Trial(msgspec.Struct):
    """One tool's turn at a page."""

    session: Session
    reference: bytes
    response: Response | None  # kept only until a tool that converts it has done so
    output: bytes = b""
    http_status: int | None = None
    headers: Headers = ()


def per_tool(job: Job, shared: Session) -> Iterator[Session]:
    for tool, attempt in job.attempts:
        timings = Timings(**msgspec.structs.asdict(shared.timings))
        yield msgspec.structs.replace(shared, tool=tool, attempt=attempt, timings=timings)


def fail(session: Session, side: Side, error: SessionError) -> Session:
    detail = redact(error.detail)
    if len(detail) > _MAX_DETAIL_CHARS:
        # A program's last words are usually the ones that explain it.
        detail = f"{detail[: _MAX_DETAIL_CHARS // 4]} … {detail[-_MAX_DETAIL_CHARS * 3 // 4 :]}"
    reason, detail = (text.encode(errors="replace").decode() for text in (error.reason, detail))
    session.failure = Failure(side, error.code, redact(reason), detail)
    return session
