"""`wtb-async tools`: the tools that can be measured, and what each still needs."""

from pathlib import Path

import click


@click.command("tools")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also check the [tools.NAME] tables of this TOML file.",
)
def command(config: Path | None) -> None:
    """List each tool with its version, and what would make it ready.

    Nothing is fetched and no hosted API is called, so a key is found but not tried.
    """
    from wtb_async.commands._loop import run_async
    from wtb_async.drivers.registry import survey
    from wtb_async.engine.config import make_settings, read_config
    from wtb_async.reports.escaping import one_line

    settings = make_settings(read_config(config) if config else {})
    rows = [("Tool", "Version", "Status")]
    for tool in run_async(lambda: survey(settings)):
        ready = tool.remedy is None
        version = tool.version or ("unknown" if ready else "-")
        status = "ready" if ready else f"not ready: {tool.remedy}"
        rows.append((one_line(tool.name), one_line(version), one_line(status)))
    name_width, version_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for name, version, status in rows:
        click.echo(f"{name:{name_width}}  {version:{version_width}}  {status}")
