import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of a protocol result file."""
    from wtb_async.validation.shape import schema_text

    click.echo(schema_text(), nl=False)
