from pathlib import Path

import click

from wtb_async.commands import EXIT_FAILED


@click.command("merge")
@click.argument(
    "folders",
    metavar="DIR...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Folder for the merged run.",
)
@click.pass_context
def command(ctx: click.Context, folders: tuple[Path, ...], out: Path) -> None:
    """Join the shards of a run. Exits with 1 if any is missing or unfinished."""
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.engine.merge import merge

    journal = merge(folders, out, lambda message: click.echo(message, err=True))
    publish_and_print(journal)
    ctx.exit(0 if journal.finished else EXIT_FAILED)
