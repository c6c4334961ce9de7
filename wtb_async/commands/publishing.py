"""The commands for publishing a result: validate, schema, submit and verify."""

import json
from datetime import UTC, datetime
from pathlib import Path

import click

from wtb_async.commands import EXIT_FAILED, RUN_FOLDER, note
from wtb_async.errors import WtbError


def _in_utc(_ctx: click.Context, _option: click.Parameter, given: datetime | None) -> datetime:
    return given.replace(tzinfo=given.tzinfo or UTC) if given else datetime.now(UTC)


as_of_option = click.option(
    "--as-of",
    callback=_in_utc,
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]),
    metavar="DATE",
    help="Judge the data's age on this day (YYYY-MM-DD, in UTC).  [default: now]",
)
justify_tokenizer = click.option(
    "--justify-tokenizer",
    "justification",
    metavar="TEXT",
    help="Why the result uses another tokenizer than cl100k_base.",
)


@click.command("validate")
@click.argument("path", metavar="FILE|OUT", type=click.Path(path_type=Path, readable=False))
@as_of_option
@justify_tokenizer
@click.option("--json", "as_data", is_flag=True, help="Print JSON.")
@click.pass_context
def validate_command(
    ctx: click.Context, path: Path, as_of: datetime, justification: str | None, as_data: bool
) -> None:
    """Check anyone's result file, or a run's folder, against the protocol.

    Nothing is fetched. Exits with 1 if a rule fails, and with 2 if the file cannot be read.
    """
    from wtb_async.validation.validator import Validator
    from wtb_async.validation.verdict import as_json, listing

    validations = Validator(as_of, justification).check_path(path)
    if as_data:
        click.echo(json.dumps(as_json(validations, as_of), indent=2))
    else:
        click.echo("\n\n".join("\n".join(listing(each)) for each in validations))
    ctx.exit(0 if all(each.valid for each in validations) else EXIT_FAILED)


@click.command("schema")
def schema_command() -> None:
    """Print the JSON Schema of a protocol result file."""
    from wtb_async.validation.schema import schema_text

    click.echo(schema_text(), nl=False)


@click.command("submit")
@click.argument("out", type=RUN_FOLDER)
@click.option(
    "--to",
    "checkout",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    metavar="CHECKOUT",
    help="Your checkout of plasmate-benchmarks.",
)
@click.option("--tool", "wanted", metavar="NAME", help="Which tool, if the run has several.")
@justify_tokenizer
def submit_command(
    out: Path, checkout: Path, wanted: str | None, justification: str | None
) -> None:
    """Validate a run, and write its result and methodology note into a registry checkout.

    Prints the git commands and the pull request's text. Nothing is sent or run.
    """
    from wtb_async.store.journal import Journal
    from wtb_async.validation.findings import Status
    from wtb_async.validation.submission import choose_tool, write_submission
    from wtb_async.validation.validator import Validator
    from wtb_async.validation.verdict import listing

    journal = Journal(out)
    tool = choose_tool(journal.run, wanted)
    validation, text = Validator(datetime.now(UTC), justification).check_tool(journal, tool)
    if not validation.valid:
        note("\n".join(listing(validation, only=Status.FAILED)))
        raise WtbError("The result cannot be submitted, so nothing was written.")
    submission = write_submission(journal, tool, validation, text, checkout)
    if not (checkout / ".git").exists():
        note(f"Warning: {checkout} is not the top of a git checkout.")
    for path in submission.files:
        click.echo(f"Wrote {path}")
    click.echo("\nNothing was sent. To submit it, run:\n")
    click.echo("\n".join(submission.git_commands))
    click.echo("\nThen open a pull request to plasmate-labs/plasmate-benchmarks with this text:\n")
    click.echo(submission.pull_request, nl=False)


@click.command("verify")
@click.argument("out", type=RUN_FOLDER)
@click.pass_context
def verify_command(ctx: click.Context, out: Path) -> None:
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
        f"Verified: new counts of {found.records:,} archived texts agree with "
        f"{found.sessions:,} sessions and with the result files."
    )
    if not found.finished:
        click.echo("The run is unfinished: some planned sites have no session.")
