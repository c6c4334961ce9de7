"""Progress on stderr: a bar on a terminal, plain lines otherwise."""

import sys
import time
from typing import TYPE_CHECKING, Self

from wtb_async.commands import note
from wtb_async.engine.recording import Observer
from wtb_async.records.session import Session

if TYPE_CHECKING:
    from rich.progress import Progress

_LINE_INTERVAL_S = 5


class ProgressDisplay(Observer):
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._due = self._recorded = self._failed = 0
        self._started_s = self._printed_s = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def notice(self, message: str) -> None:
        if self._bar:
            self._bar.console.print(message, markup=False, highlight=False, emoji=False)
        else:
            note(message)

    def started(self, due: int, done: int) -> None:
        self._due, self._started_s = due, time.monotonic()
        self.notice(f"Sessions to measure: {due:,}" + (f"; already done: {done:,}" if done else ""))
        if due and sys.stderr.isatty():
            self._bar = _new_bar()
            self._bar.add_task("", total=due)
            self._bar.start()

    def recorded(self, session: Session) -> None:
        self._recorded += 1
        self._failed += session.failure is not None
        now_s = time.monotonic()
        is_due = now_s - self._printed_s >= _LINE_INTERVAL_S or self._recorded == self._due
        if not (self._bar or is_due):
            return
        pace = (
            f"{self._recorded / max(now_s - self._started_s, 1e-3):.1f}/s, {self._failed:,} failed"
        )
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._recorded, description=pace)
        else:
            self._printed_s = now_s
            self.notice(f"{self._recorded:,}/{self._due:,} sessions, {pace}")


def _new_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description},"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        refresh_per_second=5,
        redirect_stdout=False,
    )
