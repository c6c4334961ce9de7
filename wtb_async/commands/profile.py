"""`wtb-async profile`: how fast this machine counts tokens, and with which settings."""

from pathlib import Path

import click

from wtb_async.tokens import MAX_DEFAULT_WORKERS


@click.command("profile")
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(path_type=Path))
@click.option(
    "--workers",
    type=click.IntRange(1, 64),
    metavar="N",
    help=f"The most workers to try.  [default: the cores, up to {MAX_DEFAULT_WORKERS}]",
)
@click.option(
    "--megabytes",
    type=click.IntRange(1, 1000),
    default=16,
    show_default=True,
    metavar="N",
    help="The most text to count in each pass.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
def command(paths: tuple[Path, ...], workers: int | None, megabytes: int, as_json: bool) -> None:
    """Measure the token counters on this machine, and recommend settings.

    Each PATH is a page or a folder of pages; .gz files are unpacked. With none, pages are
    generated.
    """
    import msgspec
    from rich.console import Console

    from wtb_async.commands._loop import run_async
    from wtb_async.runtime.limits import cores
    from wtb_async.tokens.profile import measure_profile
    from wtb_async.tokens.profile_table import describe

    max_workers = workers or min(cores(), MAX_DEFAULT_WORKERS)
    with Console(stderr=True).status("Reading the pages", refresh_per_second=2) as status:
        profile = run_async(
            lambda: measure_profile(paths, megabytes * 10**6, max_workers, status.update)
        )
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(profile)))
        return
    console = Console(highlight=False, markup=False)
    for part in describe(profile):
        console.print(part)
