import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from wtb_async.store.journal import Journal


@click.command("report")
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--price",
    type=click.FloatRange(0, 1e6),
    metavar="AMOUNT",
    help="Price of a million tokens.  [default: the run's own]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary's figures as JSON.")
def command(out: Path, price: float | None, as_json: bool) -> None:
    """Rebuild a run's results and reports from its journal, and print the summary."""
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.store.journal import Journal

    if price is not None and math.isnan(price):
        raise click.BadParameter("it is not a number.", param_hint="'--price'")
    if as_json:
        _publish_and_print_json(Journal(out), price)
    else:
        publish_and_print(Journal(out), price=price)


def _publish_and_print_json(journal: "Journal", price: float | None) -> None:
    import json

    from wtb_async.reports.json_report import report_as_json
    from wtb_async.reports.publish import publish

    click.echo(json.dumps(report_as_json(publish(journal, price=price)), indent=2))
