import re
import sys
from pathlib import Path

import click

# A page must not be able to send commands to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


@click.command("show")
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("url")
@click.option("--tool", metavar="NAME", help="Only this tool's sessions.")
@click.option("--html", is_flag=True, help="Print the baseline's body too.")
def command(out: Path, url: str, tool: str | None, html: bool) -> None:
    """Print a site's sessions with their evidence and the tool's output."""
    from wtb_async.store.journal import Journal
    from wtb_async.validation.explain import explain

    for block in explain(Journal(out), url, tool, with_html=html):
        text = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", block) + "\n"
        click.echo(text.encode(sys.stdout.encoding, "backslashreplace"))
