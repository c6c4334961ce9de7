import json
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
    "--gate",
    "gate_percent",
    callback=_percent,
    metavar="PERCENT",
    help="Exit 1 if B's net ratio or any kept share is more than PERCENT below A's, if B loses a "
    "site, or if a page with the same HTML loses more than a quarter of its fidelity.",
)
@click.option(
    "--fail-on-regression",
    "regression_percent",
    callback=_percent,
    metavar="PERCENT",
    help="Exit 1 if B's geometric mean ratio or content kept is more than PERCENT below A's, "
    "or if B fails on or lacks more than PERCENT of the sites on which A succeeded.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the whole comparison as JSON.")
@click.option("--markdown", is_flag=True, help="Print a comment for a pull request.")
@click.pass_context
def command(
    ctx: click.Context,
    inputs: tuple[Path, ...],
    gate_percent: float | None,
    regression_percent: float | None,
    as_json: bool,
    markdown: bool,
) -> None:
    """Compare runs or result files with the first one, site by site.

    Each is a run's folder or anyone's result file. Given one folder, it compares that run's
    tools with its first tool.
    """
    from wtb_async.commands._summary import print_blocks
    from wtb_async.reports.comparison.judged import judge
    from wtb_async.reports.comparison.text import pull_request_comment, terminal_report

    if as_json and markdown:
        raise click.UsageError("Give --json or --markdown, not both.")
    judged = judge(inputs, gate_percent, regression_percent)
    if as_json:
        click.echo(json.dumps(judged.as_json(), indent=2))
    elif markdown:
        click.echo(pull_request_comment(judged).encode(), nl=False)  # UTF-8 on any console
    else:
        print_blocks(terminal_report(judged))
    if not judged.passed:
        ctx.exit(EXIT_FAILED)
