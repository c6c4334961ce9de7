"""`wtb-async profile`: how fast this machine counts tokens, and with which settings."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wtb_async.tokens import MAX_DEFAULT_WORKERS

if TYPE_CHECKING:
    from rich.table import Table

    from wtb_async.tokens.profile import Profile, SizeBand, Trial

_SPEED_COLUMNS = ("Pass", "MB/s", "Mtok/s", "p50 ms", "p95 ms", "p99 ms")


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
def profile_command(
    paths: tuple[Path, ...], workers: int | None, megabytes: int, as_json: bool
) -> None:
    """Measure the token counters on this machine, and recommend settings.

    Each PATH is a page or a folder of pages; .gz files are unpacked. With none, pages are
    generated.
    """
    import msgspec
    from rich.console import Console

    from wtb_async.commands._loop import run_async
    from wtb_async.demo.pages import generate_page
    from wtb_async.errors import InputError
    from wtb_async.reports.escaping import one_line
    from wtb_async.runtime.limits import cores
    from wtb_async.tokens.profile import measure_profile
    from wtb_async.tokens.profile_pages import load_pages

    max_workers = workers or min(cores(), MAX_DEFAULT_WORKERS)
    with Console(stderr=True).status("Reading the pages", refresh_per_second=2) as status:
        notes: list[str] = []
        try:
            pages = load_pages(paths, megabytes * 10**6, notes.append, generate_page)
        except InputError as error:
            raise InputError(one_line(str(error))) from None  # it may hold a file's name
        profile = run_async(lambda: measure_profile(pages, notes, max_workers, status.update))
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(profile)))
        return
    console = Console(highlight=False, markup=False)
    for part in _describe(profile):
        console.print(part)


def _describe(profile: "Profile") -> Iterator["str | Table"]:
    yield (
        f"Pages: {profile.pages:,}. Size: {profile.size_bytes / 1e6:,.2f} MB. "
        f"Tokens: {profile.tokens:,}. Cores: {profile.cores}.\n"
        "Cold is the first pass in fresh processes; warm is the same pages again.\n"
    )
    trials = _table("Counter", "Workers", "Start ms")
    for trial in profile.trials:
        workers = f"{trial.mode}: {trial.workers}"
        _add_rows(trials, trial, workers, f"{trial.start_ms:,.0f}")
    yield trials

    yield "\nBy page size, on one thread:\n"
    sizes = _table("Counter", "Size", "Pages")
    for band in profile.by_size:
        _add_rows(sizes, band, band.size, f"{band.pages:,}")
    yield sizes

    best = profile.recommended
    yield (
        "\nRecommended:\n"
        f"  wtb-async count --counter {best.counter} --workers {best.workers}\n"
        f"  wtb-async run --counter {best.counter}\n"
        "A run's --workers also parse pages, so leave it at its default there."
    )
    yield from (f"\n{note}" for note in profile.notes)


def _table(counter: str, label: str, *figures: str) -> "Table":
    from rich.table import Column, Table

    columns = (Column(name, justify="right") for name in (*figures, *_SPEED_COLUMNS))
    return Table(counter, label, *columns, box=None, pad_edge=False, collapse_padding=True)


def _add_rows(table: "Table", measured: "Trial | SizeBand", label: str, figure: str) -> None:
    for lead, speed in (
        ((measured.counter, label, figure, "cold"), measured.cold),
        (("", "", "", "warm"), measured.warm),
    ):
        latencies = (f"{ms:,.2f}" for ms in (speed.p50_ms, speed.p95_ms, speed.p99_ms))
        table.add_row(
            *lead, f"{speed.mb_per_s:,.1f}", f"{speed.tokens_per_s / 1e6:,.2f}", *latencies
        )
