"""What a release wrote must open, whole, in every later one. The samples never change."""

import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from tests.support.runs import cli, result, sessions
from wtb_async.engine.config import make_settings, read_config
from wtb_async.store.journal import Journal, encode_session

V1 = Path(__file__).with_name("v1")


@pytest.fixture(params=["v1", "v2", "v3"])
def run(request, tmp_path):
    return shutil.copytree(V1.with_name(request.param) / "run", tmp_path / "run")


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return all(holds(*pair) for pair in zip(whole, part, strict=True))
    return whole == part


def test_no_field_of_the_journal_is_lost(run):
    journal = Journal(run)
    stored = json.loads((run / "run.json").read_text())
    stored["settings"].pop("strict", None)  # it chose one command's exit status
    assert holds(msgspec.to_builtins(journal.run), stored)
    assert holds([json.loads(encode_session(s)) for s in journal.attempts()], sessions(run))


def test_the_results_are_rebuilt_as_they_were(run):
    results = {tool: result(run, tool) for tool in ("html-to-markdown", "copy")}
    assert cli("report", run).returncode == 0
    for tool, stored in results.items():
        assert result(run, tool) | {"published": stored["published"]} == stored


@pytest.mark.slow
def test_the_archive_verifies_and_replays(run, tmp_path):
    assert cli("verify", run).returncode == 0
    config, again = V1 / "config.toml", tmp_path / "again"
    cli("run", "--config", config, "--replay", run / "pages.warc.gz", "--out", again)
    assert result(again, "copy")["results"] == result(run, "copy")["results"]


def test_the_config_reads():
    settings = make_settings(read_config(V1 / "config.toml"))
    assert (settings.timeout, settings.per_host, settings.archive) == (20, 2, True)


def test_a_later_format_is_refused_by_name(run):
    text = (run / "run.json").read_text()
    (run / "run.json").write_text(re.sub(r'"format": \d', '"format": 999', text))
    done = cli("report", run)
    assert (done.returncode, "newer wtb-async" in done.stderr) == (2, True)
