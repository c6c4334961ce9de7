"""`wtb-async webbench`: load, run and judge the WebBench tasks."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from wtb_async.commands import (
    COUNT,
    EXIT_INTERRUPTED,
    FILE,
    NEW_FOLDER,
    NumberRange,
    SectionedCommand,
)
from wtb_async.errors import InputError, WtbError
from wtb_async.reports.escaping import one_line
from wtb_async.store.files import exclusive
from wtb_async.webbench.folder import LOCK_FILE, RESULTS_FILE
from wtb_async.webbench.options import Filters, Options
from wtb_async.webbench.records import Price, Result

if TYPE_CHECKING:
    from wtb_async.runtime.tasks import Drain
    from wtb_async.webbench.runner import Listener

_DEFAULTS = Options()
_SECONDS = NumberRange(0, 86_400, min_open=True)
_FLIPS_LISTED = 20
_RUN_SECTIONS = {
    "Which tasks": "dataset category allow block sample repeat resume retry_infrastructure",
    "The agent": "agent vision allow_domain upload storage_state tool config",
    "The models": "model judge_model judge_screenshots base_url",
    "Limits": "concurrency max_steps timeout model_timeout max_tokens max_idle",
    "The report": "out price report_only",
}


def _price(_ctx: click.Context, _option: click.Parameter, text: str | None) -> Price | None:
    if text is None:
        return None
    try:
        given, returned = (float(part.strip().removeprefix("$")) for part in text.split(","))
        return msgspec.convert({"input": given, "output": returned}, Price)
    except (ValueError, msgspec.ValidationError):
        raise click.BadParameter(
            "give the dollars for a million input and output tokens, such as 2.5,10."
        ) from None


def _options(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


_folder_option = click.option(
    "--out",
    type=NEW_FOLDER,
    default=_DEFAULTS.out,
    metavar="DIR",
    help="The working folder.  [default: the current one]",
)
_selection_options = _options(
    click.option(
        "--dataset",
        metavar="FILE|URL",
        help="WebBench's, WebVoyager's or Online-Mind2Web's tasks.  "
        "[default: WebBench's from Hugging Face, once]",
    ),
    click.option(
        "--category",
        multiple=True,
        metavar="NAME",
        help="Only READ, CREATE, UPDATE, DELETE, FILE_MANIPULATION or GENERAL. Repeatable.",
    ),
    click.option("--sample", type=COUNT, metavar="N", help="Only N tasks, drawn with seed 42."),
    click.option("--allow", multiple=True, metavar="SITE,...", help="Only these sites."),
    click.option("--block", multiple=True, metavar="SITE,...", help="Not these sites."),
)
_model_options = _options(
    click.option(
        "--judge-screenshots", is_flag=True, help="Show the judge the last three screenshots."
    ),
    click.option(
        "--base-url",
        metavar="URL",
        help="An OpenAI-compatible endpoint.  [default: OPENAI_BASE_URL, or OpenAI's]",
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(1, 1024),
        default=_DEFAULTS.concurrency,
        show_default=True,
        metavar="N",
        help="Tasks at once.",
    ),
    click.option(
        "--model-timeout",
        type=_SECONDS,
        default=_DEFAULTS.model_timeout,
        show_default=True,
        metavar="SECONDS",
        help="Time limit for one reply of a model.",
    ),
    click.option(
        "--max-tokens", type=COUNT, metavar="N", help="Call no model once this many are spent."
    ),
)


@click.group("webbench")
def webbench_command() -> None:
    """Run, judge and report the WebBench browser-agent tasks."""


@webbench_command.command()
@_selection_options
@_folder_option
def load(out: Path, dataset: str | None, **filters: Any) -> None:
    """Choose tasks, and write them to web-bench-tasks.jsonl."""
    from wtb_async.commands._loop import run_async
    from wtb_async.webbench.folder import TASKS_FILE
    from wtb_async.webbench.tasks import selection

    with exclusive(out, LOCK_FILE):
        tasks = run_async(lambda: selection.load(out, dataset, Filters(**filters), _notice))
    click.echo(f"Wrote {len(tasks)} tasks to {out / TASKS_FILE}")
    click.echo("\n".join(selection.describe(tasks)))


@webbench_command.command(cls=SectionedCommand, sections=_RUN_SECTIONS)
@_selection_options
@click.option("--resume", is_flag=True, help="Skip the tasks that have a result.")
@click.option(
    "--retry-infrastructure",
    is_flag=True,
    help="Run only the infrastructure failures again; with --resume, also what is still due.",
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Run each task N times, for pass@k and pass^k.  [default: 1]",
)
@click.option("--report-only", is_flag=True, help="Only write the report from the results.")
@click.option(
    "--agent",
    metavar="NAME",
    help="browser, reader, 'mcp:COMMAND' or 'cmd:PROGRAM'.  [default: browser]",
)
@click.option("--tool", multiple=True, metavar="NAME", help="The reader's tool. Repeatable.")
@click.option("--config", type=FILE, help="A sweep's config file, for the reader's tools.")
@click.option("--storage-state", type=FILE, help="Your logins, as Playwright saves them.")
@click.option("--vision", is_flag=True, help="Show the model screenshots, and let it click points.")
@click.option(
    "--allow-domain",
    multiple=True,
    metavar="SITE,...",
    help="Let the agent go to these sites too, for logins and downloads.",
)
@click.option(
    "--upload", type=FILE, multiple=True, help="A file that the agent may upload. Repeatable."
)
@click.option("--model", metavar="NAME", help="The agent's model. The key is OPENAI_API_KEY.")
@click.option("--judge-model", metavar="NAME", help="The judge's model.  [default: --model]")
@_model_options
@click.option(
    "--max-steps",
    type=COUNT,
    metavar="N",
    help=f"Most actions in a task.  [default: {_DEFAULTS.setup.max_steps}]",
)
@click.option(
    "--timeout",
    type=_SECONDS,
    metavar="SECONDS",
    help=f"Time limit for a task.  [default: {_DEFAULTS.setup.timeout_s}]",
)
@click.option(
    "--max-idle",
    type=click.IntRange(min=0),
    default=_DEFAULTS.max_idle,
    show_default=True,
    metavar="N",
    help="Stop when N tasks in a row show no action. 0 never stops.",
)
@click.option(
    "--price",
    callback=_price,
    metavar="IN,OUT",
    help="Dollars for a million input and output tokens, for the cost of a task and a success.",
)
@_folder_option
def run(report_only: bool, **flags: Any) -> None:
    """Execute and judge the tasks, then write web-bench-report.html and .md.

    With no filter, it runs the selection that `load` or the last run made.
    """
    filters = Filters(*(flags.pop(name) for name in ("category", "allow", "block", "sample")))
    source = click.get_current_context().get_parameter_source
    not_given = {name for name in flags if source(name) is click.core.ParameterSource.DEFAULT}
    options = Options(filters=filters, not_given=not_given, **flags)
    if report_only:
        if filters != Filters():
            _notice("The filters are not applied: --report-only covers the whole results file.")
        _report(options.out, options.price)
    else:
        from wtb_async.webbench.runner import run_tasks

        _work(run_tasks, options)


@webbench_command.command()
@click.option("--judge-model", "--model", required=True, metavar="NAME", help="The judge's model.")
@click.option("--resume", is_flag=True, help="Skip the traces that this model judged last.")
@_model_options
@_folder_option
def judge(**flags: Any) -> None:
    """Judge the saved traces again, without browsing. Earlier lines stay in the file."""
    from wtb_async.webbench.runner import judge_again

    _check_exists(flags["out"])
    _work(judge_again, Options(**flags))


@webbench_command.command()
@click.argument("file", type=FILE)
@_folder_option
def label(file: Path, out: Path) -> None:
    """Import people's verdicts, and report how far the judge agrees with them.

    FILE is a CSV with the columns id and verdict, such as web-bench-report.html exports.
    """
    from wtb_async.webbench.judging.labels import import_labels

    _check_exists(out)
    with exclusive(out, LOCK_FILE):
        import_labels(file, out, _notice)
        _report(out)


@webbench_command.command()
@click.argument("sides", nargs=-1, required=True, metavar="A B...", type=click.Path(path_type=Path))
@click.option(
    "--all",
    "every_flip",
    is_flag=True,
    help=f"List all flipped tasks, not {_FLIPS_LISTED} each way.",
)
def compare(sides: tuple[Path, ...], every_flip: bool) -> None:
    """Compare runs with the first one, task by task.

    Each is a run's folder, its web-bench-results.jsonl, or one of Halluminate's published result
    CSVs. Each tool of a reader's run is a side of its own.
    """
    from wtb_async.commands._summary import print_blocks
    from wtb_async.webbench.report import comparison

    print_blocks(comparison.compare(sides, None if every_flip else _FLIPS_LISTED))


def progress_line(number: int, total: int, result: Result) -> str:
    """The original runner's line, and then the reader's tool."""
    from wtb_async.webbench.tasks.selection import site_name

    verdict = f"{result.verdict:<6}({result.score:.1f})"
    tokens = result.tokens_used.total if result.tokens_used else 0
    line = (
        f"[{number}/{total}] {verdict:<12} {site_name(result.url):<24} {result.category:<7} "
        f"{(result.duration_ms or 0) / 1000:.1f}s {tokens:>8,} tokens"
    )
    notes = result.error and f"[{result.error}]", result.tool and f"({result.tool})"
    return one_line("  ".join([line, *filter(None, notes)]))


def _check_exists(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")


def _work(
    work: Callable[[Options, "Listener", "Drain"], Awaitable[None]], options: Options
) -> None:
    from wtb_async.commands._loop import run_interruptibly
    from wtb_async.webbench.runner import Listener

    listener = Listener(_notice, lambda *line: click.echo(progress_line(*line)))
    results = options.out / RESULTS_FILE

    def report() -> None:
        if results.exists() and results.stat().st_size:
            _report(options.out, options.price)

    with exclusive(options.out, LOCK_FILE):
        try:
            _, interrupted = run_interruptibly(
                lambda drain: work(options, listener, drain), _notice
            )
        except InputError:
            raise
        except WtbError:
            report()
            _notice("The run has stopped. Tasks with no result are left for --resume.")
            raise
        report()
    if interrupted:
        raise click.exceptions.Exit(EXIT_INTERRUPTED)


def _report(folder: Path, price: Price | None = None) -> None:
    from wtb_async.webbench.report.publish import publish

    click.echo("\n".join(["", *map(one_line, publish(folder, _notice, price))]))


def _notice(message: str) -> None:
    click.echo(one_line(message), err=True)
