from pathlib import Path

import click

from wtb_async.commands import EXIT_FAILED


@click.command("rescore")
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Folder for the new run.",
)
@click.option(
    "--encoding",
    metavar="NAME",
    help="A tiktoken encoding, a tokenizer.json file or hf:NAME.  [default: the run's own]",
)
@click.pass_context
def command(ctx: click.Context, folder: Path, out: Path, encoding: str | None) -> None:
    """Count and measure an archived run again, calling no tool."""
    from wtb_async.commands._loop import run_async
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.engine.rescore import rescore

    def notify(message: str) -> None:
        click.echo(message, err=True)

    journal = run_async(lambda: rescore(folder, out, encoding, notify))
    publish_and_print(journal)
    ctx.exit(0 if journal.finished else EXIT_FAILED)
