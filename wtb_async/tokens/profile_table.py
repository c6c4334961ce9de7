"""A profile, laid out for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Column, Table

from wtb_async.tokens.profile_records import Profile, SizeBand, Trial

_SPEED_COLUMNS = ("Pass", "MB/s", "Mtok/s", "p50 ms", "p95 ms", "p99 ms")


def describe(profile: Profile) -> Iterator[RenderableType]:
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


def _table(counter: str, label: str, *figures: str) -> Table:
    columns = (Column(name, justify="right") for name in (*figures, *_SPEED_COLUMNS))
    return Table(counter, label, *columns, box=None, pad_edge=False, collapse_padding=True)


def _add_rows(table: Table, measured: Trial | SizeBand, label: str, figure: str) -> None:
    for lead, speed in (
        ((measured.counter, label, figure, "cold"), measured.cold),
        (("", "", "", "warm"), measured.warm),
    ):
        latencies = (f"{ms:,.2f}" for ms in (speed.p50_ms, speed.p95_ms, speed.p99_ms))
        table.add_row(
            *lead, f"{speed.mb_per_s:,.1f}", f"{speed.tokens_per_s / 1e6:,.2f}", *latencies
        )
