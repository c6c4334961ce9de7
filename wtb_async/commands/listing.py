"""The commands that list what a run can measure: sites and tools."""

import csv
import io
from collections import Counter
from pathlib import Path

import click

from wtb_async.commands import COUNT, FILE, note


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
    "--sample", type=COUNT, metavar="N", help="Keep N sites, balanced across the categories."
)
@click.option("--seed", type=int, default=42, show_default=True, help="Seed of the sample.")
@click.option(
    "--lenient", is_flag=True, help="Skip bad URLs, and read unknown categories as General."
)
@click.option("--allow-private", is_flag=True, help="Let a sitemap lead to private addresses.")
def sites_command(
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
    from wtb_async.reports.wording import counted
    from wtb_async.sources.categories import shortfalls
    from wtb_async.sources.site_lists import read_sites, select

    listed = read_sites(file, note, Settings(lenient=lenient, allow_private=allow_private))
    chosen = list(select(listed, categories=categories, sample=sample, seed=seed))
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    width = 3 if any(site.group for site in chosen) else 2
    writer.writerow(("url", "category", "group")[:width])
    writer.writerows((site.url, site.category, site.group)[:width] for site in chosen)
    click.echo(output.getvalue().encode(), nl=False)  # UTF-8 on any console

    counts = Counter(site.category for site in chosen)
    shares = ", ".join(f"{name} {counts[name]:,}" for name in Category if counts[name])
    note(f"{counted(len(chosen), 'site')}: {shares}")
    if sample is not None and len(chosen) < sample:
        note(f"--sample asked for {sample:,}, but there are no more.")
    if missed := shortfalls(counts):
        note("\n  - ".join(["The list does not meet the protocol's minimums:", *missed]))
    else:
        note("The list meets the protocol's minimums.")
    if file is None:
        note("The bundled list is model-compiled and was not checked live.")


@click.command("tools")
@click.option("--config", type=FILE, help="Also check the [tools.NAME] tables of this TOML file.")
def tools_command(config: Path | None) -> None:
    """List each tool with its version, and what would make it ready.

    Nothing is fetched and no hosted API is called, so a key is found but not tried.
    """
    from wtb_async.commands._loop import run_async
    from wtb_async.drivers.registry import survey
    from wtb_async.engine.config import make_settings, read_config
    from wtb_async.reports.escaping import one_line

    settings = make_settings(read_config(config) if config else {})
    rows = [("Tool", "Version", "Status")]
    for tool in run_async(lambda: survey(settings)):
        ready = tool.remedy is None
        version = tool.version or ("unknown" if ready else "-")
        status = "ready" if ready else f"not ready: {tool.remedy}"
        rows.append((one_line(tool.name), one_line(version), one_line(status)))
    name_width, version_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for name, version, status in rows:
        click.echo(f"{name:{name_width}}  {version:{version_width}}  {status}")
