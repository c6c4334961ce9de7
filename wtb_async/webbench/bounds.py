"""Which URLs belong to a task's site."""

import re
from contextlib import suppress

from yarl import URL

from wtb_async.net.domains import literal_address, registered_domain
from wtb_async.sources.urls import normalise_url
from wtb_async.webbench.records import Task

# Every published task has this sentence. In a few, its domain is not the start URL's.
_RULE = re.compile(r"Only use (\S+) to achieve the task")


class Bounds:
    """The registered domains of the start URL and of the site that the task names."""

    def __init__(self, task: Task) -> None:
        self._places: set[tuple[str, int | None]] = set()
        for url in (task.url, *_RULE.findall(task.task)):
            with suppress(ValueError):
                self._places.add(_place(URL(normalise_url(url))))

    def holds(self, url: str) -> bool:
        try:
            parsed = URL(url)
            return parsed.scheme in ("http", "https") and _place(parsed) in self._places
        except ValueError:
            return False


def _place(url: URL) -> tuple[str, int | None]:
    """Another port is another service, except that a named site has both usual ones."""
    usual = url.port in (80, 443) and literal_address(url.raw_host or "") is None
    return registered_domain(str(url.origin())), None if usual else url.port
