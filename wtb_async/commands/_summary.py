"""The end that `run`, `demo` and `report` share: write the outputs, print the summary."""

import io
import shutil
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from wtb_async.commands import EXIT_FAILED, EXIT_INTERRUPTED
from wtb_async.store.journal import Journal

if TYPE_CHECKING:
    from wtb_async.reports.document import Block

_PIPED_WIDTH = 160


def publish_and_print(journal: Journal, **asked: Any) -> None:
    """The keywords are those of `publish`."""
    from wtb_async.reports.document import Paragraph
    from wtb_async.reports.one_run.summary import terminal_summary
    from wtb_async.reports.publish import publish
    from wtb_async.validation.verdict import verdict_line

    summary = terminal_summary(publish(journal, **asked))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
    print_blocks([*summary, *map(Paragraph, filter(None, [verdict_line(journal)]))], width)


def print_blocks(blocks: Iterable["Block"], width: int | None = None) -> None:
    from wtb_async.reports.document import terminal_lines

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a URL may not fit its code page
    lines = (
        click.style(line.text, bold=True, fg="red" if line.loud else None)
        if line.bold
        else line.text
        for line in terminal_lines(blocks, width)
    )
    click.echo("\n".join(lines))


def exit_status(journal: Journal, *, interrupted: bool) -> int:
    if interrupted:
        return EXIT_INTERRUPTED
    succeeded = any(journal.done(t.key) > journal.failed(t.key) for t in journal.run.tools)
    # A shard can come out empty, which must not fail its CI job.
    return 0 if journal.finished and (succeeded or not journal.planned) else EXIT_FAILED
