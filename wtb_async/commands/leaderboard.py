from datetime import UTC, datetime
from pathlib import Path

import click

from wtb_async.commands.checks import as_of_option


@click.command("leaderboard")
@click.argument(
    "inputs", nargs=-1, required=True, metavar="RUN_OR_RESULT...", type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    required=True,
    metavar="SITE",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write the site into.",
)
@as_of_option
def command(inputs: tuple[Path, ...], out: Path, as_of: datetime | None) -> None:
    """Write a static site that ranks tools and shows their trends.

    Each input is a run's folder, anyone's result file, or the bare list of rows that the
    protocol's own harness writes. Nothing is fetched.
    """
    from wtb_async.commands._summary import print_blocks
    from wtb_async.reports.document import Paragraph
    from wtb_async.reports.leaderboard.sections import ranking
    from wtb_async.reports.leaderboard.site_files import write_site
    from wtb_async.reports.leaderboard.standings import rank
    from wtb_async.validation.facts import zoned
    from wtb_async.validation.validator import Validator

    as_of = zoned(as_of) if as_of else datetime.now(UTC)
    board = rank(inputs, Validator(as_of).failed_rules, as_of)
    index = write_site(board, out)
    print_blocks([*ranking(board), Paragraph(f"Wrote {index}")])
