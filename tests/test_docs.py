"""`python -m tests.test_docs` rewrites the command reference."""

import re
import shlex
from pathlib import Path

import click
import pytest

from wtb_async.commands import main

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs/commands.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
HELP_FLAG = re.compile(r"(\n\n[\w ]+:)?\n  -h, --help .*")  # with its heading, if it stands alone


def help_sections(command, parent=None, name="wtb-async"):
    ctx = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    if isinstance(command, click.Group):
        for sub in command.list_commands(ctx):
            yield from help_sections(command.get_command(ctx, sub), ctx, sub)
    else:
        title = ctx.command_path.removeprefix("wtb-async ")
        text = HELP_FLAG.sub("", command.get_help(ctx))
        yield f"## {title}\n\n```text\n{text}\n```\n"


def reference():
    introduction = REFERENCE.read_text("utf-8").partition("\n## ")[0]
    return "\n".join([introduction, *help_sections(main)])


def fenced(text):
    return "".join(text.split("```")[1::2])


def words(text):
    return text.split()


def test_the_command_reference_is_the_commands_help():
    assert words(REFERENCE.read_text("utf-8")) == words(reference())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_use_real_commands_and_flags(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    for line in re.findall(r"^(?:\$ )?wtb-async (\w.*)", fenced(text), re.MULTILINE):
        command, given = main, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), given.pop(0))
            assert command, line
        flags = {"--help", *(flag for each in command.params for flag in each.opts)}
        assert {word for word in given if word.startswith("--")} <= flags, line


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
