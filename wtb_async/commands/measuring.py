"""The commands beside `run` that make a run: demo, merge and rescore."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wtb_async.commands import EXIT_FAILED, NEW_FOLDER, RUN_FOLDER, note
from wtb_async.errors import InputError

if TYPE_CHECKING:
    from wtb_async.runtime.tasks import Drain
    from wtb_async.store.journal import Journal


@click.command("demo")
@click.option(
    "--out",
    type=NEW_FOLDER,
    metavar="DIR",
    help="Folder for the run.  [default: a new dated folder]",
)
@click.pass_context
def demo_command(ctx: click.Context, out: Path | None) -> None:
    """Run the real pipeline on a built-in site, with no network."""
    from wtb_async.commands._loop import run_interruptibly
    from wtb_async.commands._progress import ProgressDisplay
    from wtb_async.commands._summary import exit_status, publish_and_print
    from wtb_async.demo.site import demo_settings, serve_demo
    from wtb_async.engine.sweep import run_sweep
    from wtb_async.store.files import RUN_FILE

    if out and (out / RUN_FILE).exists():
        raise InputError(f"{out} already holds a run. Choose another --out.")

    async def sweep_demo(drain: "Drain") -> "Journal":
        async with serve_demo() as sites:
            given = demo_settings() | {"out": out}
            return await run_sweep(given, sites=sites, observer=display, drain=drain, demo=True)

    with ProgressDisplay() as display:
        journal, interrupted = run_interruptibly(sweep_demo, display.notice)
    publish_and_print(journal)
    ctx.exit(exit_status(journal, interrupted=interrupted))


@click.command("merge")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=RUN_FOLDER)
@click.option(
    "--out", required=True, type=NEW_FOLDER, metavar="DIR", help="Folder for the merged run."
)
@click.pass_context
def merge_command(ctx: click.Context, folders: tuple[Path, ...], out: Path) -> None:
    """Join the shards of a run. Exits with 1 if any is missing or unfinished."""
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.engine.merge import merge

    journal = merge(folders, out, note)
    publish_and_print(journal)
    ctx.exit(0 if journal.finished else EXIT_FAILED)


@click.command("rescore")
@click.argument("folder", metavar="DIR", type=RUN_FOLDER)
@click.option(
    "--out", required=True, type=NEW_FOLDER, metavar="DIR", help="Folder for the new run."
)
@click.option(
    "--encoding",
    metavar="NAME",
    help="A tiktoken encoding, a tokenizer.json file or hf:NAME.  [default: the run's own]",
)
@click.option(
    "--budget",
    type=click.IntRange(0, 2**31),
    metavar="N",
    help="Score and charge only each output's first N tokens; 0 for all.  [default: the run's own]",
)
@click.option(
    "--truth",
    type=click.Path(path_type=Path),
    help="Score pages against these labels.  [default: the run's own]",
)
@click.pass_context
def rescore_command(
    ctx: click.Context,
    folder: Path,
    out: Path,
    encoding: str | None,
    budget: int | None,
    truth: Path | None,
) -> None:
    """Count and measure an archived run again, calling no tool."""
    from wtb_async.commands._loop import run_async
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.engine.rescore import rescore

    journal = run_async(lambda: rescore(folder, out, encoding, note, budget=budget, truth=truth))
    publish_and_print(journal)
    ctx.exit(0 if journal.finished else EXIT_FAILED)
