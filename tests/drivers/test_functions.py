"""`py:` functions, named tools, and what a command is told."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support.quirk_server import article
from tests.support.runs import result, sessions
from wtb_async import InputError, sweep
from wtb_async.drivers.registry import load_tools
from wtb_async.records.settings import Settings

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join((DOCS / page).read_text("utf-8") for page in ("guide.md", "tools.md"))
MINE = """
import asyncio, os, sys, time
__version__ = "1.2"
print("noise")

def plain(html, links=False):
    assert links is False and "wtb_async.engine.stages.worker_calls" not in sys.modules
    return html[:900]

async def with_url(html, address):
    await asyncio.sleep(0)
    return f"{html[:900]} {address}".encode()

def moody(html, url=None):
    if "hang" in url:
        time.sleep(60)
    if "die" in url:
        os._exit(3)
    if "raise" in url:
        raise ValueError("no article")
    return None if "none" in url else html

def greedy(html, url, model): ...
def swapped(url, html): ...
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


async def tools(*specs, notify=print, **settings):
    return [each.tool for each in await load_tools(Settings(tool=specs, **settings), notify)]


async def test_functions_and_commands_get_the_page_and_its_address(site, tiktoken_count):
    site.routes["/a"] = page = "<title>Tides</title><h1>Tides</h1><p>The moon moves Zürich.</p>"
    url = site.url("/a")
    echo = """Echo=cmd:sh -c 'cat; printf " %s" "$WTB_URL"' token=hush-1234"""
    await sweep([url], out="out", tool=["py:mine:plain", "late=py:mine.py:with_url", echo])
    both = tiktoken_count(f"{page} {url}")
    counts = {session["tool"]: session["tool_tokens"] for session in sessions("out")}
    assert counts == {"mine.plain": tiktoken_count(page), "late": both, "echo": both}
    assert result("out", "late")["tool"].items() >= {"name": "late", "version": "1.2"}.items()
    stored = json.loads(Path("out/run.json").read_text())["settings"]["tool"]
    assert stored[2] == "Echo=cmd:"
    with pytest.raises(InputError, match="same --tool options"):
        await sweep(out="out", resume=True)


async def test_a_bad_page_costs_one_session_and_the_import_is_off_the_clock():
    Path("mine.py").write_text(f"{MINE}\ntime.sleep(1.1)")
    for name in "hang", "die", "raise", "none", "sound":
        Path(f"{name}.html").write_text(article(name))  # a fetch might miss so short a deadline
    await sweep(replay=".", out="out", tool="py:mine:moody", timeout=1, tool_concurrency=3)
    failures = {Path(each["url"]).stem: each["failure"] for each in sessions("out")}
    assert failures.pop("sound") is None
    codes = {name: (each["side"], each["code"]) for name, each in failures.items()}
    errors = dict.fromkeys(("raise", "none"), ("tool", "tool_error"))
    assert codes == {"hang": ("tool", "timeout"), "die": ("tool", "crash")} | errors
    assert re.fullmatch(
        r"ValueError: no article \(mine.py, line \d+\)", failures["raise"]["detail"]
    )


async def test_a_resume_finds_the_function_and_notices_an_edit(site):
    await sweep(site.urls(1), out="out", tool="mine=py:mine:plain", workers=1)
    assert (await sweep(out="out", resume=True)).finished
    Path("mine.py").write_text(MINE.replace("900", "90"))
    with pytest.raises(InputError, match="code, command or options of mine"):
        await sweep(out="out", resume=True)

    run = Path("out/run.json")
    run.write_text(run.read_text().replace("py:mine:plain", "py:html:unescape"))
    with pytest.raises(InputError, match="from the working folder"):
        await sweep(out="out", resume=True)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("py:absent:convert", "No module named 'absent'"),
        ("py:script:convert", r"script cannot be imported .*SystemExit: 2 \(script.py, line 1"),
        ("py:mine:convert", "mine.py has no function convert"),
        ("py:inspect:cleandoc", "inspect.py has the name of a module .* rename it"),
        ("py:mine:greedy", r"must take \(html\) or \(html, url\)"),
        ("py:mine:swapped", "must take"),
        ("py:mine.plain", "py:MODULE:FUNCTION"),
        ("py:lib/mine.py:plain", "no Python file"),
        ("=py:mine:plain", "Put a name"),
    ],
)
async def test_a_function_that_cannot_be_called_is_refused_at_the_start(spec, words):
    Path("inspect.py").write_text("def cleandoc(html): ...")
    Path("script.py").write_text("raise SystemExit(2)")
    with pytest.raises(InputError, match=words):
        await tools(spec)


async def test_names():
    found = await tools("cmd:cat", "cmd:cat -u", "cmd:env A=cmd:b cat", "My Cat=cmd:cat")
    assert [tool.key for tool in found] == ["cat", "cat-2", "env", "my-cat"]
    for clash in (("a=cmd:cat", "A=cmd:cat -u"), ("cat=cmd:tac", "cmd:cat")):
        with pytest.raises(InputError, match="Two tools are called"):
            await tools(*clash)
    (tuned,) = await tools("mine=cmd:cat", tools={"mine": {"version": "7"}})
    assert (tuned.identity.name, tuned.identity.version) == ("mine", "7")


async def test_an_unknown_placeholder_is_warned_of():
    said = []
    await tools("cmd:cat {html}", "cmd:cat {url} ${HOME} %{size} {}", notify=said.append)
    assert len(said) == 1 and "{html}" in said[0]


async def test_the_documented_function(site):
    Path("mine.py").write_text(re.search(r"(?s)```python\n(.*?)```", MANUAL)[1])
    assert (await sweep(site.urls(1), out="out", tool="mine=py:mine:convert", workers=1)).finished
    assert sessions("out")[0]["status"] == "success"


async def test_the_documented_module(site):
    modules = os.environ.get("WTB_NODE_MODULES")
    if not (modules and shutil.which("node")):
        (pytest.fail if os.environ.get("WTB_REQUIRE_TOOLS") else pytest.skip)("no jsdom")
    Path("mine.mjs").write_text(re.search(r"(?s)```js\n(.*?)```", MANUAL)[1])
    Path("node_modules").symlink_to(modules)
    await sweep(site.urls(1), out="out", tool="js:mine.mjs", workers=1)
    assert sessions("out")[0]["status"] == "success"
