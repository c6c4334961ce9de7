"""`[tools.NAME]` tables, readiness and the `tools` command."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.drivers.support import load, measure, need
from tests.support import vendors
from tests.support.runs import cli, result, site_file
from wtb_async import InputError, ToolUnavailableError
from wtb_async.drivers.registry import load_tools
from wtb_async.records.settings import Settings

ROOT = Path(__file__).parents[2]
LOCAL = {"base_url": "http://127.0.0.1:3002"}  # never called


@pytest.mark.parametrize(
    ("name", "table", "words"),
    [
        ("jina", {"concurency": 2}, "unknown key `concurency`; did you mean `concurrency`"),
        ("jina", {"rate": 2}, "did you mean `rate_per_minute`"),
        ("jina", {"concurrency": "2"}, "bad value for `concurrency`"),
        ("jina", {"concurrency": 0}, "`concurrency` must be"),
        ("jina", {"rate_per_minute": float("nan")}, "`rate_per_minute` must be"),
        ("jina", {"version": 2.1}, "bad value for `version`"),
        ("jina", {"base_url": "localhost:3000"}, "starts with http"),
        ("jina", {"headers": {"A": "b\r\nC: d"}}, "cannot be sent"),
        ("firecrawl", {"api_key": "x"}, "unknown key `api_key`"),
        ("firecrawl", {"options": {"url": "x"}}, "cannot be changed"),
        ("firecrwal", {"concurrency": 2}, "name the table after one of"),
        ("markdown-negotiation", {"args": []}, "unknown key `args`"),
        ("html-to-markdown", {"version": "99"}, "the tool says 3."),
        ("html-to-markdown", {"options": {"wrapp": True}}, "did you mean `wrap`"),
        ("html-to-markdown", {"options": {"wrap": "no"}}, "bad value for `wrap`"),
        ("mine", {"command": "a", "url": "b"}, "only one of"),
        ("mine", {"command": []}, "starts with a program"),
        ("mine", {"driver": "nope"}, "Unknown tool 'nope'"),
        ("mine", {"url": "http://127.0.0.1/"}, "put {url}"),
        ("mine", {"url": "http://{url}/"}, "only in the path or the query"),
        ("mine", {"mcp": "server"}, "`calls`"),
        ("mine", {"mcp": "server", "calls": [{"tool": "a", "args": {}}]}, "`args`"),
    ],
)
async def test_a_bad_table_is_named(name, table, words):
    with pytest.raises(InputError) as raised:
        await load(name, table)
    assert str(raised.value).startswith(f"[tools.{name}]: ") and words in str(raised.value)


async def test_a_table_that_is_not_in_use_is_checked_but_need_not_be_ready():
    with pytest.raises(InputError, match="firecrwal"):
        await load_tools(Settings(tools={"firecrwal": {"concurrency": 2}}))
    assert len(await load_tools(Settings(tools={"mine": {"command": "absent {url}"}}))) == 1


async def test_only_what_changes_the_output_is_recorded():
    plain = await load("firecrawl", LOCAL)
    paced = await load("firecrawl", LOCAL | {"concurrency": 9, "rate_per_minute": 50})
    options = {"onlyMainContent": False, "headers": {"Cookie": "session=hush"}}
    changed = await load("firecrawl", LOCAL | {"options": options, "version": "2.9"})
    assert plain.tool == paced.tool
    assert (paced.driver.concurrency, paced.driver.rate_per_minute) == (9, 50)
    assert changed.tool.fingerprint != plain.tool.fingerprint
    assert changed.tool.identity.version == "2.9"
    said = " ".join(changed.tool.deviations)
    assert "onlyMainContent = false" in said and "127.0.0.1:3002" in said and "hush" not in said


async def test_secret_arguments_are_left_out_of_a_deviation(tmp_path):
    args = ["--api-key", "hush", "--header", "Cookie: hush", "--proxy=http://a:hush@b", "--no-js"]
    ready = await load("plasmate", {"program": vendors.program(tmp_path, "plasmate"), "args": args})
    (said,) = ready.tool.deviations
    assert "--no-js" in said and "hush" not in said


async def test_hosted_apis_default_to_their_free_tiers(monkeypatch):
    assert (await load("jina", {})).driver.rate_per_minute == 20
    with pytest.raises(ToolUnavailableError, match="FIRECRAWL_API_KEY"):
        await load("firecrawl", {})
    monkeypatch.setenv("FIRECRAWL_API_KEY", vendors.KEY)
    ready = await load("firecrawl", {})
    assert (ready.driver.rate_per_minute, ready.tool.deviations) == (10, ())
    with pytest.raises(InputError, match="replayed"):
        await load("firecrawl", {}, replay="pages.warc.gz")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("html-to-markdown", {"extract_metadata": False}),
        ("trafilatura", {"with_metadata": True}),
        ("html2text", {"body_width": 20}),
        ("markdownify", {"heading_style": "atx"}),
    ],
)
async def test_a_library_option_changes_the_output(name, options, site, tmp_path):
    need(name)
    plain = await measure(site.urls(1), tmp_path / "plain", name, {})
    table = {"driver": name, "options": options}
    tuned = await measure(site.urls(1), tmp_path / "tuned", "tuned", table)
    assert tuned["page-0"]["tool_tokens"] not in (None, plain["page-0"]["tool_tokens"])


@pytest.mark.slow
def test_a_command_from_a_config_is_published_under_its_identity(site, tmp_path):
    identity = {"name": "My Reader", "version": "1.2", "source": "here", "license": "MIT"}
    lines = [f'command = "{vendors.program(tmp_path, "reader")} {{url}}"']
    lines += [f'{key} = "{value}"' for key, value in identity.items()]
    config = tmp_path / "tools.toml"
    config.write_text("\n".join(['tool = "mine"', "[tools.mine]", *lines]))
    sites = site_file(tmp_path, site.urls(2))
    done = cli("run", "--config", config, "--sites", sites, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert result(tmp_path / "out", "mine")["tool"].items() >= identity.items()


@pytest.mark.slow
def test_a_missing_tool_ends_the_run_before_any_fetch(site, tmp_path):
    sites = site_file(tmp_path, site.urls(2))
    done = cli("run", "--tool", "firecrawl", "--sites", sites, "--out", tmp_path / "out")
    assert (done.returncode, site.paths) == (2, [])
    assert "firecrawl is not ready: set FIRECRAWL_API_KEY" in done.stderr


@pytest.mark.slow
def test_the_listing_gives_versions_and_remedies(tmp_path, monkeypatch):
    config = tmp_path / "tools.toml"
    config.write_text('[tools.mine]\nurl = "http://127.0.0.1/{url}?key=${UNSET_FOR_SURE}"')
    monkeypatch.setenv("JINA_API_KEY", vendors.KEY)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("WTB_CHROMIUM", "absent")
    vendors.program(tmp_path, "plasmate")
    done = cli("tools", "--config", config)
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in done.stdout.splitlines()}
    assert rows["plasmate"] == "0.6.0 ready"
    assert rows["jina"] == "unknown ready"
    assert rows["mine"] == "- not ready: set UNSET_FOR_SURE"
    assert re.search(r"WTB_CHROMIUM|\[playwright\]", rows["playwright"])
    assert done.returncode == 0 and vendors.KEY not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("echo {url} | head -c 9", "No shell"),
        ("echo {url} > x", "No shell"),
        ("cat {URL}", "Write"),
    ],
)
async def test_a_command_that_would_measure_something_else_is_refused(command, message):
    with pytest.raises(InputError, match=message):
        await load("mine", {"command": command})


@pytest.mark.parametrize("command", ["tr '|' x", "sh -c 'cat | cat'", ["tr", "|", "x"]])
async def test_a_quoted_sign_is_an_argument(command):
    assert await load("mine", {"command": command})


@pytest.mark.slow
def test_checking_a_library_does_not_import_it():
    code = (
        "import sys, anyio; from wtb_async.drivers.registry import survey\n"
        "from wtb_async.records.settings import Settings\n"
        "assert anyio.run(survey, Settings())\n"
        "print({'html_to_markdown', 'trafilatura', 'markitdown', 'mcp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "name",
    ["configs/tools.toml", "configs/compare-tools.toml", "docs/tools.md"],
)
async def test_the_published_tables_are_valid(name):
    text = (ROOT / name).read_text("utf-8")
    for block in re.findall(r"(?ms)^```toml\n(\[tools.*?)^```", text) or [text]:
        tables = tomllib.loads(block)["tools"]
        assert tables and await load_tools(Settings(tools=tables))
