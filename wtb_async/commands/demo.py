from pathlib import Path
from typing import TYPE_CHECKING

import click

from wtb_async.errors import InputError

if TYPE_CHECKING:
    from wtb_async.runtime.tasks import Drain
    from wtb_async.store.journal import Journal


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Folder for the run.  [default: a new dated folder]",
)
@click.pass_context
def command(ctx: click.Context, out: Path | None) -> None:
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
