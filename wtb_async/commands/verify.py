from pathlib import Path

import click

from wtb_async.commands import EXIT_FAILED


@click.command("verify")
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def command(ctx: click.Context, out: Path) -> None:
    """Recount a run's archive, and check its journal and results."""
    from wtb_async.reports.escaping import one_line
    from wtb_async.validation.verify import verify

    found = verify(out)
    for difference in found.differences:
        click.echo(one_line(difference))
    if found.differences:
        click.echo(f"NOT VERIFIED. Differences: {len(found.differences):,}.")
        ctx.exit(EXIT_FAILED)
    click.echo(
        f"Verified: tiktoken's counts of {found.records:,} archived texts agree with "
        f"{found.sessions:,} sessions and with the result files."
    )
    if not found.finished:
        click.echo("The run is unfinished: some planned sites have no session.")
