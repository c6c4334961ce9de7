"""The end that `run`, `demo` and `report` share: write the outputs, print the summary."""

import sys

from wtb_async.commands import EXIT_FAILED, EXIT_INTERRUPTED
from wtb_async.journal.reader import Journal


def publish_and_print(journal: Journal) -> None:
    from rich.console import Console

    from wtb_async.reports.publish import publish
    from wtb_async.reports.terminal import summary_lines

    console = Console(highlight=False, emoji=False, width=None if sys.stdout.isatty() else 120)
    for line in summary_lines(publish(journal)):
        console.print(line, soft_wrap=True)


def exit_status(journal: Journal, *, interrupted: bool) -> int:
    if interrupted:
        return EXIT_INTERRUPTED
    succeeded = any(journal.done(t.key) > journal.failed(t.key) for t in journal.run.tools)
    return 0 if succeeded else EXIT_FAILED
