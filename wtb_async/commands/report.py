import math
from pathlib import Path

import click


@click.command("report")
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--price",
    type=click.FloatRange(0, 1e6),
    metavar="AMOUNT",
    help="Price of a million tokens.  [default: the run's own]",
)
def command(out: Path, price: float | None) -> None:
    """Rebuild a run's results and reports from its journal, and print the summary."""
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.store.journal import Journal

    if price is not None and math.isnan(price):
        raise click.BadParameter("it is not a number.", param_hint="'--price'")
    publish_and_print(Journal(out), price=price)
