"""`wtb-async count`: like wc, for tokens."""

from typing import TYPE_CHECKING

import click

from wtb_async.commands import EXIT_BAD_INPUT, note
from wtb_async.tokens import CL100K, MAX_DEFAULT_WORKERS

if TYPE_CHECKING:
    from wtb_async.tokens.counters import CounterChoice


@click.command("count")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--workers",
    type=click.IntRange(1, 1024),
    metavar="N",
    help=f"Threads that count.  [default: the cores, up to {MAX_DEFAULT_WORKERS}]",
)
@click.option(
    "--counter",
    type=click.Choice(["auto", "native", "tiktoken"]),
    default="auto",
    show_default=True,
    help="What counts the tokens.",
)
@click.option(
    "--encoding",
    default=CL100K,
    show_default=True,
    metavar="NAME",
    help="A tiktoken encoding, a tokenizer.json file or hf:NAME.",
)
def count_command(
    files: tuple[str, ...], workers: int | None, counter: "CounterChoice", encoding: str
) -> None:
    """Print the tokens in each FILE, and their total.

    With no FILE, or for -, read standard input. A name that ends in .gz is unpacked.
    """
    from wtb_async.reports.escaping import one_line
    from wtb_async.runtime.limits import cores
    from wtb_async.tokens.counters import choose_counter
    from wtb_async.tokens.files import STDIN, count_files

    chosen = choose_counter(counter, encoding, note)
    workers = workers or min(cores(), MAX_DEFAULT_WORKERS)
    width = 9 if len(files) > 1 else 1
    total, failed = 0, False
    for file in count_files(files or [STDIN], chosen, encoding, workers):
        name = one_line(file.name)
        if file.error:
            note(f"Error: {name}: {file.error}")
            failed = True
            continue
        if not file.is_utf8:
            note(f"Warning: {name} is not UTF-8. Its invalid bytes are counted as U+FFFD.")
        if file.has_byte_order_mark:
            note(f"Warning: {name} starts with a byte-order mark, which is counted too.")
        total += file.tokens
        click.echo(f"{file.tokens:{width}} {name}" if files else file.tokens)
    if len(files) > 1:
        click.echo(f"{total:{width}} total")
    if failed:
        raise click.exceptions.Exit(EXIT_BAD_INPUT)
