"""`wtb-async sites`: show a site list as it will be read."""

import csv
import io
from collections import Counter

import click


@click.command("sites")
@click.argument("file", required=False, type=click.Path(readable=False), metavar="[FILE|URL]")
@click.option(
    "--category",
    "categories",
    multiple=True,
    metavar="NAME",
    help="Keep only this category. Repeatable.",
)
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Keep N sites, balanced across the categories.",
)
@click.option("--seed", type=int, default=42, show_default=True, help="Seed of the sample.")
@click.option(
    "--lenient", is_flag=True, help="Skip bad URLs, and read unknown categories as General."
)
@click.option("--allow-private", is_flag=True, help="Let a sitemap lead to private addresses.")
def command(
    file: str | None,
    categories: tuple[str, ...],
    sample: int | None,
    seed: int,
    lenient: bool,
    allow_private: bool,
) -> None:
    """Print a site list or sitemap as url,category CSV, and check the protocol's minimums.

    Without FILE, print the bundled list. Only sitemaps are fetched, never the sites.
    """
    from wtb_async.records.session import Category
    from wtb_async.records.settings import Settings
    from wtb_async.sources.categories import shortfalls
    from wtb_async.sources.site_lists import read_sites, select

    counts: Counter[Category] = Counter()
    # Held back until the last row is read, so that a bad one leaves no half list in a pipe.
    output = io.BytesIO()
    text = io.TextIOWrapper(output, encoding="utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("url", "category"))
    listed = read_sites(file, _note, Settings(lenient=lenient, allow_private=allow_private))
    for site in select(listed, categories=categories, sample=sample, seed=seed):
        counts[site.category] += 1
        writer.writerow((site.url, site.category))
    text.flush()
    click.echo(output.getvalue(), nl=False)

    total = counts.total()
    shares = ", ".join(f"{name} {counts[name]:,}" for name in Category if counts[name])
    _note(f"{total:,} {'site' if total == 1 else 'sites'}: {shares}")
    if sample is not None and total < sample:
        _note(f"--sample asked for {sample:,}, but there are no more.")
    missed = shortfalls(counts)
    if missed:
        _note("\n  - ".join(["The list does not meet the protocol's minimums:", *missed]))
    else:
        _note("The list meets the protocol's minimums.")
    if file is None:
        _note("The bundled list is model-compiled and was not checked live.")


def _note(message: str) -> None:
    click.echo(message, err=True)
