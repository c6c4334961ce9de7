"""What a pipeline is told of the run around it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from wtb_async.records.session import Session
from wtb_async.runtime.tasks import Drain

# A session, or a WARC record. A record always comes before the sessions that cite it.
Finding = Session | bytes


@dataclass(frozen=True)
class Hooks:
    sink: Callable[[Finding], Awaitable[None]]
    drain: Drain
    on_stop: Callable[[str, str], None]  # a tool's key, and why it has stopped
    answered_before: Sequence[str] = ()  # URLs that can show whether the network is up
    due_sites: int = 0
