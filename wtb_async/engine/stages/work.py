"""What moves through the pipeline's queues, and what the pipeline is told of its run."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import msgspec

from wtb_async.drivers.calling import Rendered
from wtb_async.errors import SessionError
from wtb_async.net.blame import Blame
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.records.evidence import MarkedPage
from wtb_async.records.failure import Side
from wtb_async.records.response import Response
from wtb_async.records.session import Failure, Session, Site, Timings
from wtb_async.runtime.secrets import about_page, redact
from wtb_async.runtime.tasks import Drain

_MAX_DETAIL_CHARS = 1000
_APOLOGY_BYTES = 600  # an output this short may only say that the tool was offline


class Job(msgspec.Struct, gc=False):
    """A site, and the attempt that is due for each tool that still needs it."""

    index: int
    site: Site
    attempts: tuple[tuple[str, int], ...]


class FetchedPage(msgspec.Struct):
    """A fetched baseline on its way to the tools."""

    job: Job
    session: Session  # what all the tools' sessions share
    response: Response
    html: bytes = b""  # its text in UTF-8, once it has been read
    reference: bytes = b""  # what outputs are held against

    @property
    def size_bytes(self) -> int:
        return len(self.response.body)


class Trial(msgspec.Struct):
    """One tool's turn at a page."""

    session: Session
    html: bytes | None  # kept only until a tool that converts it has done so
    reference: bytes
    output: Rendered | None = None

    @property
    def size_bytes(self) -> int:
        return len(self.output.utf8 if self.output else self.html or b"")


class HarnessError(SessionError):
    """Our own worker crashed or hung on this page, which says nothing of the site or the tool."""


def new_session(job: Job) -> Session:
    """What all the tools' sessions of a site share."""
    return Session(
        index=job.index,
        url=job.site.url,
        category=job.site.category,
        group=job.site.group,
        tool="",
        measures_version=MEASURES_VERSION,
        started_at=datetime.now(UTC),
    )


def per_tool(job: Job, shared: Session) -> Iterator[Session]:
    for tool, attempt in job.attempts:
        timings = Timings(**msgspec.structs.asdict(shared.timings))
        yield msgspec.structs.replace(shared, tool=tool, attempt=attempt, timings=timings)


async def guarded(
    blame: Blame, session: Session, fetches: bool, render: Callable[[], Awaitable[Rendered]]
) -> Rendered:
    """Call a tool, and again if this machine's trouble may explain what came of it."""
    return await blame.attempt(
        session.url if fetches and session.fetched_with != "replay" else None,
        render,
        partial(setattr, session, "remeasured"),
        lambda output: fetches and len(output.utf8) < _APOLOGY_BYTES,
    )


def fail(session: Session, side: Side, error: SessionError) -> Session:
    with about_page(session.url):
        reason, detail = redact(error.reason), redact(error.detail)
    if len(detail) > _MAX_DETAIL_CHARS:
        # A program's last words are usually the ones that explain it.
        detail = f"{detail[: _MAX_DETAIL_CHARS // 4]} … {detail[-_MAX_DETAIL_CHARS * 3 // 4 :]}"
    reason, detail = (text.encode(errors="replace").decode() for text in (reason, detail))
    side = Side.HARNESS if isinstance(error, HarnessError) else side
    session.failure = Failure(side, error.code, reason, detail)
    return session


# A session, evidence, or a WARC record. A record always comes before the sessions that cite it.
Finding = Session | MarkedPage | bytes


@dataclass(frozen=True)
class Hooks:
    sink: Callable[[Finding], Awaitable[None]]
    drain: Drain
    on_stop: Callable[[str, str], None]  # a tool's key, and why it has stopped
    answered_before: Sequence[str] = ()  # URLs that can show whether the network is up
    due_sites: int = 0
    test_urls: Callable[[str], Sequence[str]] = lambda tool: ()  # to test a tool's API on
    on_load: Callable[[str, dict[str, str]], None] = lambda tool, code: None  # `Tool.code` grew
    is_archived: Callable[[str, str | None, str], object] = lambda url, tool, sha256: False
