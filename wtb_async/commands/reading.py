"""The commands that read results: report, show, compare and leaderboard."""

import json
import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from wtb_async.commands import (
    EXIT_FAILED,
    FILE,
    NEW_FOLDER,
    RUN_FOLDER,
    NumberRange,
    group_option,
    need_option,
    note,
    purpose_option,
)
from wtb_async.commands.publishing import as_of_option
from wtb_async.records.purposes import PURPOSES

# A page must not be able to send commands to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


@click.command("report")
@click.argument("out", type=RUN_FOLDER)
@purpose_option("the run's own")
@group_option
@need_option
@click.option(
    "--price",
    type=NumberRange(0, 1e6),
    metavar="AMOUNT",
    help="Price of a million tokens.  [default: the run's own]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary's figures as JSON.")
def report_command(out: Path, as_json: bool, **asked: Any) -> None:
    """Rebuild a run's results and reports from its journal, and print the summary."""
    from wtb_async.commands._summary import publish_and_print
    from wtb_async.reports.one_run.as_json import report_as_json
    from wtb_async.reports.publish import publish
    from wtb_async.store.journal import Journal

    if as_json:
        click.echo(json.dumps(report_as_json(publish(Journal(out), **asked)), indent=2))
    else:
        publish_and_print(Journal(out), **asked)


@click.command("show")
@click.argument("out", type=RUN_FOLDER)
@click.argument("url")
@click.option("--tool", metavar="NAME", help="Only this tool's sessions.")
@click.option("--html", is_flag=True, help="Print the baseline's body too.")
@click.option("--lost", is_flag=True, help="Print what each tool lost, in place of its output.")
@click.option(
    "--marked",
    is_flag=True,
    help="Print the page with each tool's losses marked, and its output with its clutter marked.",
)
@click.option(
    "--out",
    "page",
    metavar="FILE",
    type=FILE,
    help="Write what --marked prints as a web page, side by side.",
)
def show_command(
    out: Path, url: str, tool: str | None, html: bool, lost: bool, marked: bool, page: Path | None
) -> None:
    """Print a site's sessions with their evidence and the tool's output."""
    from wtb_async.reports.one_site import explain, explain_losses, explain_marks, write_marks
    from wtb_async.store.journal import Journal

    if html and lost:
        raise click.UsageError("--html and --lost cannot be used together.")
    if (marked or page) and (html or lost):
        raise click.UsageError("--marked and --out cannot be used with --html or --lost.")
    journal = Journal(out)
    if page:
        write_marks(journal, url, tool, page)
        click.echo(f"Wrote {page}")
        return
    blocks = explain(journal, url, tool, with_html=html)
    if lost or marked:
        blocks = (explain_losses if lost else explain_marks)(journal, url, tool)
    for block in blocks:
        text = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", block) + "\n"
        click.echo(text.encode(sys.stdout.encoding, "backslashreplace"))


@click.command("compare")
@click.argument(
    "inputs", nargs=-1, required=True, metavar="A B...", type=click.Path(path_type=Path)
)
@purpose_option("read")
@click.option(
    "--gate",
    multiple=True,
    metavar="PERCENT",
    help="Exit 1 if B's net ratio, or anything that the purpose needs, is more than PERCENT worse "
    "than A's, or if B loses a site or damages a page. Repeat it as MEASURE=PERCENT or MEASURE=off "
    "to override one check.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the whole comparison as JSON.")
@click.option("--markdown", is_flag=True, help="Print a comment for a pull request.")
@click.pass_context
def compare_command(
    ctx: click.Context,
    inputs: tuple[Path, ...],
    purpose: str | None,
    gate: tuple[str, ...],
    as_json: bool,
    markdown: bool,
) -> None:
    """Compare runs or result files with the first one, site by site.

    Each is a run's folder or anyone's result file. Given one folder, it compares that run's
    tools with its first tool.
    """
    from wtb_async.commands._summary import print_blocks
    from wtb_async.reports.comparison.as_json import comparison_as_json
    from wtb_async.reports.comparison.gates import judge
    from wtb_async.reports.comparison.text import pull_request_comment, terminal_report

    if as_json and markdown:
        raise click.UsageError("Give --json or --markdown, not both.")
    judged = judge(inputs, PURPOSES[purpose or "read"], gate)
    if as_json:
        click.echo(json.dumps(comparison_as_json(judged), indent=2))
    elif markdown:
        click.echo(pull_request_comment(judged).encode(), nl=False)  # UTF-8 on any console
    else:
        print_blocks(terminal_report(judged))
    if not judged.passed:
        ctx.exit(EXIT_FAILED)


@click.command("leaderboard")
@click.argument(
    "inputs", nargs=-1, required=True, metavar="RUN_OR_RESULT...", type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    required=True,
    metavar="SITE",
    type=NEW_FOLDER,
    help="The folder to write the site into.",
)
@click.option(
    "--sites",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The board's list of sites.  [default: the one that most inputs ran]",
)
@purpose_option("read")
@as_of_option
def leaderboard_command(
    inputs: tuple[Path, ...], out: Path, sites: Path | None, purpose: str | None, as_of: datetime
) -> None:
    """Write a static site that ranks tools and shows their trends.

    Each input is a run's folder, anyone's result file, or the bare list of rows that the
    protocol's own harness writes. Nothing is fetched.
    """
    from wtb_async.commands._summary import print_blocks
    from wtb_async.reports.document import Paragraph
    from wtb_async.reports.leaderboard import sections
    from wtb_async.reports.leaderboard.site_files import write_site
    from wtb_async.reports.leaderboard.standings import GivenList, leaderboards
    from wtb_async.sources.site_lists import read_sites
    from wtb_async.validation.validator import Validator

    given = GivenList(sites, read_sites(sites, note)) if sites else None
    check, chosen = Validator(as_of).failed_rules, PURPOSES[purpose or "read"]
    board, *_ = boards = leaderboards(inputs, given, check, as_of, chosen)
    index = write_site(boards, out)
    blocks = *sections.ranking(board), *sections.cautions(board), *sections.apart(board)
    print_blocks([*blocks, Paragraph(sections.about_sites(board)), Paragraph(f"Wrote {index}")])
