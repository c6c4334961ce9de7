from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.runs import cli, result, sessions, site_file
from wtb_async.engine.config import make_settings, read_config
from wtb_async.errors import InputError

pytestmark = pytest.mark.slow

CONFIGS = sorted(Path(__file__).parents[2].glob("configs/*.toml"))


def test_flags_win_over_the_config(site, tmp_path):
    site_file(tmp_path, site.urls(9))
    config = tmp_path / "sweep.toml"
    config.write_text('sites = "sites.txt"\nout = "out"\nsample = 4\ntimeout = 12\nper-host = 1\n')
    done = cli("run", "--config", config, "--timeout", 30)
    assert done.returncode == 0
    assert result(tmp_path / "out")["baseline"]["timeout_ms"] == 30_000
    assert len(sessions(tmp_path / "out")) == 4
    assert "\x1b" not in done.stdout + done.stderr


def test_no_success_exits_with_1(site, tmp_path):
    site.routes["/page-0"] = (503, {}, "Down")
    assert cli("run", "--sites", site_file(tmp_path, site.urls(1)), cwd=tmp_path).returncode == 1
    [out] = (tmp_path / "wtb-runs").iterdir()
    assert result(out)["summary"]["avg_ratio"] is None


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tool", "no-such-tool"], "Unknown tool"),
        (["--tool", "cmd:no-such-program {url}"], "no-such-program"),
        (["--tool", "cmd:echo 'open"], "cannot be split"),
        (["--category", "Gardening"], "Gardening"),
        (["--timeout", "nan"], "timeout"),
        (["--retry-failed"], "--resume"),
        (["--sites", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_is_named_before_any_fetch(site, tmp_path, flags, message):
    out = tmp_path / "runs" / "out"
    done = cli("run", "--sites", site_file(tmp_path, site.urls(2)), "--out", out, *flags)
    assert done.returncode == 2
    assert message in done.stderr
    assert not site.requests
    assert not out.parent.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("concurency = 3", "did you mean `concurrency`"),
        ('concurrency = "many"', "`concurrency`: Expected `int`"),
        ("concurrency = 0", "`concurrency`"),
        ("timeout = ", "line 1"),
        ("format = 2", "format 2"),
        ('tools = ["jina"]', "under `tool`"),
    ],
)
def test_a_configs_mistake_is_named(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "c.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_alike_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes("# café\r\nsample = 7\r\n".encode(encoding))
    assert read_config(tmp_path / "c.toml") == {"sample": 7}


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_the_example_configs_load(path):
    assert make_settings(read_config(path)).tool


def test_the_demo_says_what_it_is(tmp_path):
    done = cli("demo", "--out", tmp_path)
    assert done.returncode == 0
    assert "demonstration" in done.stdout.lower()
    assert 50 <= result(tmp_path)["summary"]["sites_succeeded"] < 60


def test_a_stopped_tool_is_named_first_and_leaves_no_result_file(site, tmp_path):
    site.routes[f"/read?{quote(site.urls(1)[0], safe='')}"] = (401, {}, "Bad key")
    config = tmp_path / "tools.toml"
    config.write_text(
        f'tool = ["html-to-markdown", "paid"]\n[tools.paid]\nurl = "{site.url("/read?{url}")}"'
    )
    run = ["run", "--sites", site_file(tmp_path, site.urls(1)), "--config", config]
    done = cli(*run, "--out", tmp_path / "out")
    assert (done.returncode, done.stdout.startswith("STOPPED: paid")) == (1, True)
    written = [path.name for path in (tmp_path / "out").glob("result-*")]
    assert written == ["result-html-to-markdown.json"]
    assert "result-paid.json" not in done.stdout
