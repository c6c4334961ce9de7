from pathlib import Path

import click


@click.command("report")
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(out: Path) -> None:
    """Rebuild a run's results from its journal, and print the summary."""
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.journal.reader import Journal

    publish_and_print(Journal(out))
