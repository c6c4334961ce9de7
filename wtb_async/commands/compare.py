from pathlib import Path

import click

from wtb_async.commands import EXIT_FAILED


def _percent(_ctx: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        if 0 <= (percent := float(text.removesuffix("%"))) <= 100:
            return percent
    except ValueError:
        pass
    raise click.BadParameter("give a percentage from 0 to 100, such as 5.")


@click.command("compare")
@click.argument(
    "inputs", nargs=-1, required=True, metavar="A B...", type=click.Path(path_type=Path)
)
@click.option(
    "--fail-on-regression",
    "limit_percent",
    callback=_percent,
    metavar="PERCENT",
    help="Exit 1 if B's geometric mean ratio or content kept is more than PERCENT below A's, "
    "or if B fails on or lacks more than PERCENT of the sites on which A succeeded.",
)
@click.pass_context
def command(ctx: click.Context, inputs: tuple[Path, ...], limit_percent: float | None) -> None:
    """Compare runs or result files with the first one, site by site.

    Each is a run's folder or anyone's result file. Given one folder, it compares that run's
    tools with its first tool.
    """
    from wtb_async.commands._summary import print_blocks
    from wtb_async.reports.comparison import compare
    from wtb_async.reports.comparison_text import comparison_report

    comparisons, unmatched = compare(inputs)
    print_blocks(comparison_report(comparisons, unmatched, limit_percent))
    if limit_percent is not None and any(each.regressions(limit_percent) for each in comparisons):
        ctx.exit(EXIT_FAILED)
