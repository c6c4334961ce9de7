"""`show --lost`, on a real run of a tool that drops the end of a page."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import wtb_async
from tests.support.journals import scored, write_journal
from tests.support.runs import cli, python_tool
from wtb_async.commands import main

PARAGRAPHS = [
    f"At the {place} the café's keeper reads the gauge each morning, and writes down how high the "
    f"water stood at the {place} in the night, before the boats of the {place} go out again."
    for place in ("pier", "lock", "weir", "quay", "ford", "dock", "slip", "mole")
]
PAGE = (
    '<html><head><meta charset="windows-1252"><title>Tides</title></head><body><article>'
    f"<h1>Tides</h1><p>{'</p><p>'.join(PARAGRAPHS[:4])}</p>"
    "<p>The spring tide of last year rose to 7.25 metres, which flooded the lower town.</p>"
    "<table><tr><th>Port</th><th>Range</th></tr><tr><td>Dover</td><td>wide</td></tr></table>"
    "<pre><code>for tide in tides:\n    print(tide.height)</code></pre>"
    f"<p>{'</p><p>'.join(PARAGRAPHS[4:])}</p></article></body></html>"
)
SPOILER = python_tool(f"print('Marker. Tides. ' + {PARAGRAPHS[0].replace(chr(39), ' ')!a})")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lost")
    (folder / "saved").mkdir()
    (folder / "saved" / "tides.html").write_bytes(PAGE.encode("cp1252"))
    tools = ("--tool", f"spoiler={SPOILER}", "--tool", "html-to-markdown")
    done = cli("run", "--replay", folder / "saved", *tools, "--archive", "--out", folder / "out")
    assert done.returncode == 0, done.stderr
    return folder / "out"


def lost(out, *flags):
    url = next(wtb_async.read_run(out))["url"]
    done = CliRunner().invoke(main, ["show", str(out), url, "--lost", *flags])
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.slow
def test_an_archive_gives_every_loss_and_not_the_output(out):
    spoiler, _, faithful = lost(out).partition(": html-to-markdown ===")
    assert all(text in spoiler for text in PARAGRAPHS[2:])
    for kind, text in (("numbers", "7.25"), ("table cells", "Dover"), ("code", "print(tide")):
        assert text in spoiler.partition(f"--- Lost: {kind}")[2].partition("--- Lost")[0]
    assert "Marker" not in spoiler
    assert "Nothing of the main content was lost" in faithful


def test_without_an_archive_the_journal_has_a_few(out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "out", ignore=shutil.ignore_patterns("*.warc.gz"))
    shown = lost(copy, "--tool", "spoiler")
    assert "café's keeper reads the gauge" in shown
    assert PARAGRAPHS[-1] not in shown
    assert "--archive has them all" in shown


def test_a_run_of_1_0_0_does_not_claim_that_nothing_was_lost(tmp_path):
    sample = Path(__file__).parents[1] / "released/1.0.0/finished"
    assert "found anew" in lost(sample)
    copy = shutil.copytree(sample, tmp_path / "out", ignore=shutil.ignore_patterns("*.warc.gz"))
    assert "recorded no losses" in lost(copy)
    assert "Nothing" not in lost(copy)


@pytest.mark.parametrize(
    ("fidelity", "words"), [(1, "Nothing"), (0.998, "too slight"), (None, "no main content")]
)
def test_only_a_whole_page_is_said_to_have_lost_nothing(tmp_path, fidelity, words):
    write_journal(tmp_path, [scored(0, 1000, 100, fidelity)])
    assert words in lost(tmp_path)
