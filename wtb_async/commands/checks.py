"""The commands that check a run or a result: validate, schema, submit, verify and show."""

import json
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from wtb_async.commands import EXIT_FAILED
from wtb_async.errors import WtbError

as_of_option = click.option(
    "--as-of",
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
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
# A page must not be able to send commands to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


@click.command("validate")
@click.argument("path", metavar="FILE|OUT", type=click.Path(path_type=Path, readable=False))
@as_of_option
@justify_tokenizer
@click.option("--json", "as_data", is_flag=True, help="Print JSON.")
@click.pass_context
def validate_command(
    ctx: click.Context, path: Path, as_of: datetime | None, justification: str | None, as_data: bool
) -> None:
    """Check anyone's result file, or a run's folder, against the protocol.

    Nothing is fetched. Exits with 1 if a rule fails, and with 2 if the file cannot be read.
    """
    from wtb_async.validation.facts import zoned
    from wtb_async.validation.validator import Validator
    from wtb_async.validation.verdict import as_json, listing

    as_of = zoned(as_of) if as_of else datetime.now(UTC)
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
@click.argument("out", type=_FOLDER)
@click.option(
    "--to",
    "checkout",
    type=_FOLDER,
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
        click.echo("\n".join(listing(validation, only=Status.FAILED)), err=True)
        raise WtbError("The result cannot be submitted, so nothing was written.")
    submission = write_submission(journal, tool, validation, text, checkout)
    if not (checkout / ".git").exists():
        click.echo(f"Warning: {checkout} is not the top of a git checkout.", err=True)
    for path in submission.files:
        click.echo(f"Wrote {path}")
    click.echo("\nNothing was sent. To submit it, run:\n")
    click.echo("\n".join(submission.git_commands))
    click.echo("\nThen open a pull request to plasmate-labs/plasmate-benchmarks with this text:\n")
    click.echo(submission.pull_request, nl=False)


@click.command("verify")
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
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


@click.command("show")
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("url")
@click.option("--tool", metavar="NAME", help="Only this tool's sessions.")
@click.option("--html", is_flag=True, help="Print the baseline's body too.")
@click.option("--lost", is_flag=True, help="Print what each tool lost, in place of its output.")
def show_command(out: Path, url: str, tool: str | None, html: bool, lost: bool) -> None:
    """Print a site's sessions with their evidence and the tool's output."""
    from wtb_async.store.journal import Journal
    from wtb_async.validation.explain import explain, explain_losses

    if html and lost:
        raise click.UsageError("--html and --lost cannot be used together.")
    journal = Journal(out)
    blocks = (
        explain_losses(journal, url, tool) if lost else explain(journal, url, tool, with_html=html)
    )
    for block in blocks:
        text = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", block) + "\n"
        click.echo(text.encode(sys.stdout.encoding, "backslashreplace"))
