import json
from datetime import UTC, datetime
from pathlib import Path

import click

from wtb_async.commands import EXIT_FAILED

justify_tokenizer = click.option(
    "--justify-tokenizer",
    "justification",
    metavar="TEXT",
    help="Why the result uses another tokenizer than cl100k_base.",
)


@click.command("validate")
@click.argument("path", metavar="FILE|OUT", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--as-of",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]),
    metavar="DATE",
    help="Judge the data's age on this day (YYYY-MM-DD, in UTC).  [default: now]",
)
@justify_tokenizer
@click.option("--json", "as_data", is_flag=True, help="Print JSON.")
@click.pass_context
def command(
    ctx: click.Context, path: Path, as_of: datetime | None, justification: str | None, as_data: bool
) -> None:
    """Check anyone's result file, or a run's folder, against the protocol.

    Nothing is fetched. Exits with 1 if a rule fails, and with 2 if the file cannot be read.
    """
    from wtb_async.validation.listing import as_json, listing
    from wtb_async.validation.run_facts import zoned
    from wtb_async.validation.validator import Validator

    as_of = zoned(as_of) if as_of else datetime.now(UTC)
    validations = Validator(as_of, justification).check_path(path)
    if as_data:
        click.echo(json.dumps(as_json(validations, as_of), indent=2))
    else:
        click.echo("\n\n".join("\n".join(listing(each)) for each in validations))
    ctx.exit(0 if all(each.valid for each in validations) else EXIT_FAILED)
