"""The `wtb-async` command line. Commands parse and print, and import the rest when they run."""

import math
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from wtb_async import __version__
from wtb_async.errors import InputError, WtbError
from wtb_async.records.purposes import PURPOSES
from wtb_async.runtime.secrets import redact

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130

RUN_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)

_SECTIONS = {
    "Commands that measure": ("demo", "run", "merge", "rescore", "webbench"),
    "Commands that read results": ("report", "show", "compare", "leaderboard"),
    "Commands for publishing": ("verify", "validate", "submit", "schema"),
    "Commands that look things up": ("sites", "tools", "count", "profile"),
}
_COMMANDS = [name for names in _SECTIONS.values() for name in names]
# Each command is NAME_command, in one of these modules or else in the module NAME.
_SHARED_MODULES = {
    "measuring": ("demo", "merge", "rescore"),
    "reading": ("report", "show", "compare", "leaderboard"),
    "publishing": ("verify", "validate", "submit", "schema"),
    "listing": ("sites", "tools"),
}


def note(message: str) -> None:
    click.echo(message, err=True)


def purpose_option(default: str) -> Callable[[Any], Any]:
    return click.option(
        "--for",
        "purpose",
        type=click.Choice(list(PURPOSES)),
        help="What the output is for, and so what the net ratio charges: the main content, the "
        f"links and controls, or the declared facts.  [default: {default}]",
    )


group_option = click.option("--group", metavar="NAME", help="Rank on this group's pages alone.")
need_option = click.option(
    "--need",
    "needs",
    multiple=True,
    metavar="MEASURE=SHARE",
    help="Rank the tools that keep this share first, cheapest first. For noise, invented and "
    "hidden_shown it is a ceiling. Repeatable.",
)


class NumberRange(click.FloatRange):
    """click's own takes NaN to be within any range."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail("it must be a number.", param, ctx)
        return number


class SectionedCommand(click.Command):
    """Its help lists the options in sections. `sections` gives each heading its options' names."""

    def __init__(self, *args: Any, sections: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = {param.name: param.get_help_record(ctx) for param in self.get_params(ctx)}
        groups = {
            heading: [left.pop(name) for name in names.split()]
            for heading, names in self._sections.items()
        }
        for heading, records in (groups | {"Other options": list(left.values())}).items():
            with formatter.section(heading):
                formatter.write_dl([record for record in records if record])


class _Commands(click.Group):
    """Imports only the subcommand that runs, and turns our errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        shared = (name for name, held in _SHARED_MODULES.items() if cmd_name in held)
        module = import_module(f"{__name__}.{next(shared, cmd_name)}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in _SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            rows = [(f"{each.name:<11}", each.get_short_help_str(120)) for each in commands]
            with formatter.section(heading):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (WtbError, OSError) as error:
            note(f"Error: {redact(str(error))}")
            ctx.exit(EXIT_BAD_INPUT if isinstance(error, InputError) else EXIT_FAILED)
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="wtb-async")
def main() -> None:
    """Measure what it costs a language model to read the web."""
