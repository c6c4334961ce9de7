from datetime import UTC, datetime
from pathlib import Path

import click

from wtb_async.commands.validate import justify_tokenizer
from wtb_async.errors import WtbError

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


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
def command(out: Path, checkout: Path, wanted: str | None, justification: str | None) -> None:
    """Validate a run, and write its result and methodology note into a registry checkout.

    Prints the git commands and the pull request's text. Nothing is sent or run.
    """
    from wtb_async.store.journal import Journal
    from wtb_async.validation.listing import listing
    from wtb_async.validation.outcome import Status
    from wtb_async.validation.submission import choose_tool, write_submission
    from wtb_async.validation.validator import Validator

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
