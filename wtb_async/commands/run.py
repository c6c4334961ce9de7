from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from wtb_async.commands import (
    COUNT,
    FILE,
    NEW_FOLDER,
    SectionedCommand,
    group_option,
    need_option,
    purpose_option,
)
from wtb_async.errors import InputError
from wtb_async.records.settings import Settings

_DEFAULTS = Settings()
_POSITIVE = click.FloatRange(min=0, min_open=True)
_SECTIONS = {
    "What to measure": "sites replay truth tool category sample seed budget lenient config",
    "Where it goes": "out archive resume retry_failed purpose group needs price",
    "How it is measured": "timeout max_bytes baseline rendered encoding counter allow_private",
    "Politeness": "per_host rate respect_robots",
    "Speed and scale": "concurrency tool_concurrency workers shard cluster",
}


def _setting(flag: str, help: str, **kwargs: Any) -> Callable[[Any], Any]:
    """An option that shows the default of the setting with its name."""
    default = getattr(_DEFAULTS, flag.removeprefix("--").replace("-", "_"))
    return click.option(flag, help=help, default=default, show_default=bool(default), **kwargs)


def _tool_names(_ctx: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from wtb_async.drivers.registry import installed_names

    return [name for name in installed_names() if name.startswith(typed)]


@click.command("run", cls=SectionedCommand, sections=_SECTIONS)
@_setting(
    "--sites",
    "Site list or sitemap.  [default: the bundled list]",
    type=click.Path(),
    metavar="FILE|URL",
)
@_setting("--lenient", "Skip bad URLs, and read unknown categories as General.", is_flag=True)
@_setting(
    "--out", "Folder for the run.  [default: a new dated folder]", type=NEW_FOLDER, metavar="DIR"
)
@_setting(
    "--tool",
    "A tool to measure: TOOL, NAME=TOOL,key=value, or NAME= and one of py:MODULE:FUNCTION, "
    "js:FILE, files:DIR and 'cmd:PROGRAM {url}'. Repeatable.",
    multiple=True,
    metavar="NAME",
    shell_complete=_tool_names,
)
@click.option("--config", type=FILE, help="TOML file of settings. Flags win over it.")
@_setting("--category", "Only this category. Repeatable.", multiple=True, metavar="NAME")
@_setting("--sample", "Only N sites, with the categories balanced.", type=COUNT, metavar="N")
@_setting("--seed", "Seed of the sample.", type=int, metavar="N")
@_setting("--resume", "Go on with the run in DIR, or add a new --tool to it.", is_flag=True)
@_setting("--retry-failed", "With --resume, measure the failures again.", is_flag=True)
@_setting("--concurrency", "Baseline fetches at once.", type=COUNT, metavar="N")
@_setting(
    "--per-host",
    "Baseline fetches at once to one registered domain; 0 for no limit.",
    type=click.IntRange(min=0),
    metavar="N",
)
@_setting(
    "--tool-concurrency",
    "Sessions at once for each tool.  [default: the tool's own]",
    type=COUNT,
    metavar="N",
)
@_setting(
    "--workers",
    "Processes that read, convert and count.  [default: the cores]",
    type=COUNT,
    metavar="N",
)
@_setting(
    "--timeout", "Limit for the baseline, and for each tool.", type=_POSITIVE, metavar="SECONDS"
)
@_setting("--max-bytes", "Limit for a body or an output, after inflating.", type=COUNT, metavar="N")
@_setting("--baseline", "What fetches the baseline.", type=click.Choice(["aiohttp", "curl"]))
@_setting("--allow-private", "Let public URLs lead to private addresses.", is_flag=True)
@_setting("--counter", "What counts the tokens.", type=click.Choice(["auto", "native", "tiktoken"]))
@_setting(
    "--encoding",
    "A tiktoken encoding, a tokenizer.json file or hf:NAME. A change is a deviation.",
    metavar="NAME",
)
@purpose_option("read")
@group_option
@need_option
@_setting("--price", "Price of a million tokens.", type=click.FloatRange(min=0), metavar="AMOUNT")
@_setting("--rate", "Requests a second to all sites together.", type=_POSITIVE, metavar="N")
@_setting("--respect-robots", "Record what robots.txt forbids as a failure.", is_flag=True)
@_setting("--archive", "Keep every page and output in DIR/pages.warc.gz.", is_flag=True)
@_setting(
    "--replay",
    "Measure a folder of pages, or a WARC, WACZ or HAR file, with no network.",
    type=click.Path(path_type=Path),
)
@_setting(
    "--truth",
    "Score pages against your own labels: JSON Lines, CSV or a public benchmark's.",
    type=click.Path(path_type=Path),
)
@_setting("--rendered", "Hold outputs against each page as Chromium renders it.", is_flag=True)
@_setting(
    "--budget", "Score and charge only each output's first N tokens.", type=COUNT, metavar="N"
)
@_setting("--shard", "Take share I of N of the list; `merge` joins them.", metavar="I/N")
@_setting("--cluster", "Measure on a Dask scheduler's workers.", metavar="tcp://HOST:PORT")
@click.pass_context
def run_command(
    ctx: click.Context,
    /,
    config: Path | None,
    group: str | None,
    needs: tuple[str, ...],
    **flags: Any,
) -> None:
    """Sweep sites, and write a protocol result for each tool."""
    from wtb_async.commands._loop import run_interruptibly
    from wtb_async.commands._progress import ProgressDisplay
    from wtb_async.commands._summary import exit_status, publish_and_print
    from wtb_async.engine.config import read_config
    from wtb_async.engine.sweep import run_sweep
    from wtb_async.reports.table.needs import Need

    for need in needs:  # a slip is told before anything is measured
        Need.parse(need)
    given = read_config(config) if config else {}
    for name, value in flags.items():
        if ctx.get_parameter_source(name) is not ParameterSource.DEFAULT:
            given[name] = value
    with ProgressDisplay() as display:
        journal, interrupted = run_interruptibly(
            lambda drain: run_sweep(given, observer=display, drain=drain), display.notice
        )
    try:
        publish_and_print(journal, group=group, needs=needs)
    except InputError:
        if group or needs:  # a question that the run cannot answer must not cost it its reports
            publish_and_print(journal)
        raise
    ctx.exit(exit_status(journal, interrupted=interrupted))
