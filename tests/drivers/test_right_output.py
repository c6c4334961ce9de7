"""Each page gets its own output, from one version of the tool, called as its makers call it."""

import json
import sys
from pathlib import Path

import pytest

from tests.drivers.support import measure, need
from tests.support import vendors
from tests.support.quirk_server import article
from tests.support.runs import sessions
from wtb_async import InputError, sweep

pytestmark = pytest.mark.slow

UNRULY = """
import contextlib, ctypes, os, pickle, struct, sys, threading

def scribble(data):
    for descriptor in range(1, 10):
        with contextlib.suppress(OSError):
            os.write(descriptor, data)

def convert(html, url):
    if "exit" in url and not os.fork():
        sys.exit(0)
    if "return" in url and not ctypes.PyDLL(None).fork():
        return "The words of a child process, which nobody asked for."
    if "status" in url:
        if not (child := os.fork()):
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    if "scribble" in url:
        stray = pickle.dumps(("returned", b"Stray words that look like a reply.", 0.0))
        thread = threading.Thread(target=scribble, args=[struct.pack("<Q", len(stray)) + stray])
        thread.start()
        thread.join()
    return html
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def test_no_reply_is_filed_under_another_call():
    Path("unruly.py").write_text(UNRULY)
    names = ["exit", "a", "return", "b", "scribble", "c", "status", "d", "e"]
    for number, name in enumerate(names):
        Path(f"{number}-{name}.html").write_text(article(name, extra="<p>More.</p>" * number))
    await sweep(replay=".", out="out", tool="py:unruly:convert", tool_concurrency=1, workers=1)
    found = {Path(each["url"]).stem[2:]: each for each in sessions("out")}
    assert found.pop("scribble")["failure"]["code"] == "crash"
    assert [each["tool_bytes"] == each["html_bytes"] for each in found.values()] == [True] * 8


async def test_a_resume_is_refused_when_any_loaded_code_has_changed(site, monkeypatch):
    files = {
        "pack/__init__.py": "from .core import convert",
        "pack/core.py": "import importlib, runpy\n"
        "def convert(html):\n"
        "    import shelf\n"
        "    importlib.import_module('la' + 'te'), runpy.run_path('rules/run.py')\n"
        "    return html",
        "late.py": "",
        "rules/run.py": "",
        "pack/unused.py": "",
        "site-packages/shelf.py": "",
        "site-packages/shelf-1.dist-info/RECORD": "shelf.py,,",
        "site-packages/shelf-1.dist-info/METADATA": "Name: shelf\nVersion: 1",
        "reader.sh": "cat",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path("site-packages").absolute())])
    run = {"out": "out", "tool": ["mine=py:pack:convert", "cmd:sh reader.sh"], "workers": 1}
    await sweep(site.urls(1), **run)
    for name in "pack/unused.py", "site-packages/shelf.py":
        Path(name).write_text("edited = True")
    assert (await sweep(resume=True, **run)).finished
    for name in "pack/core.py", "late.py", "rules/run.py", "reader.sh":
        Path(name).write_text(f"{files[name]}\n# edited")
        with pytest.raises(InputError, match=name):
            await sweep(resume=True, **run)
        Path(name).write_text(files[name])
    Path("site-packages/shelf-1.dist-info/METADATA").write_text("Name: shelf\nVersion: 2")
    with pytest.raises(InputError, match="shelf"):
        await sweep(resume=True, **run)


@pytest.mark.parametrize("tool", ["py:forks:convert", "cmd:{} script.py", "cmd:{} -m pack"])
async def test_a_resume_is_refused_when_another_process_imports_changed_code(site, tool):
    files = {
        "forks.py": "import os\n"
        "def convert(html):\n"
        "    if not (pid := os.fork()):\n"
        "        import pack.core\n"
        "        os._exit(0)\n"
        "    os.waitpid(pid, 0)\n"
        "    return html",
        "script.py": "from pack import core\nprint(open(0).read())",
        "pack/__main__.py": "from . import core\nprint(open(0).read())",
        "pack/core.py": "from .rules import *",
        "pack/rules.py": "",
        "pack/unused.py": "",
    }
    Path("pack").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    run = {"out": "out", "tool": tool.format(sys.executable), "workers": 1}
    await sweep(site.urls(1), **run)
    Path("pack/unused.py").write_text("edited = True")
    assert (await sweep(resume=True, **run)).finished
    Path("pack/rules.py").write_text("edited = True")
    with pytest.raises(InputError, match=r"rules\.py"):
        await sweep(resume=True, **run)


async def test_an_edit_during_the_run_stops_the_tool(site):
    Path("late.py").write_text("")
    Path("mine.py").write_text(
        "import os\n"
        "def convert(html, url):\n"
        "    import late\n"
        "    if url.endswith('/edit'):\n"
        "        print('edited = True', file=open('late.py', 'w'), flush=True)\n"
        "        os._exit(1)\n"
        "    return html"
    )
    site.routes = {path: article(path) for path in ("/before", "/edit", "/after")}
    urls = list(map(site.url, site.routes))
    run = await sweep(
        urls, out="out", tool="py:mine:convert", concurrency=1, tool_concurrency=1, workers=1
    )
    assert not run.finished and {each["url"] for each in sessions("out")} == set(urls[:2])


async def test_trafilatura_forgets_the_pages_before(site):
    need("trafilatura")
    shared = "<p>" + "The same long paragraph stands on each of these pages, word for word. " * 4
    site.routes = {f"/{n}": article("Tides", extra=shared) for n in range(6)}
    table = {"options": {"deduplicate": True}}
    found = await measure(list(map(site.url, site.routes)), "out", "trafilatura", table)
    (tokens,) = {each["tool_tokens"] for each in found.values()}
    assert tokens


async def test_markitdown_is_told_the_url_and_fetches_no_transcript(monkeypatch):
    need("markitdown")
    Path("youtube_transcript_api.py").write_text("def YouTubeTranscriptApi(): open('asked', 'w')")
    monkeypatch.syspath_prepend(Path.cwd())
    page = article("Tides", extra="<div id=mw-content-text><p>Only the moon moves the sea.</div>")
    urls = ["https://en.wikipedia.org/wiki/Tide", "https://www.youtube.com/watch?v=1"]
    content = {"mimeType": "text/html", "text": page}
    response = {"status": 200, "headers": [], "content": content}
    entries = [{"request": {"method": "GET", "url": url}, "response": response} for url in urls]
    Path("pages.har").write_text(json.dumps({"log": {"entries": entries}}))
    found = await measure(urls, "out", "markitdown", {}, replay="pages.har")
    assert 25 < found["Tide"]["tool_bytes"] < 100
    assert not Path("asked").exists()


async def test_an_mcp_server_of_the_current_revision_with_structured_results(site, tmp_path):
    pytest.importorskip("mcp")
    site.routes = dict.fromkeys(("/bare", "/summary", "/copy"), article("Tides"))
    calls = [{"tool": "read", "arguments": {"url": "{url}"}}]
    table = {"mcp": [vendors.program(tmp_path, "mcp"), "--current"], "calls": calls}
    found = await measure(list(map(site.url, site.routes)), "out", "mine", table)
    text = vendors.read(site.url("/copy"))[1]
    value = json.dumps({"text": text}, separators=(",", ":"), ensure_ascii=False)
    expected = {"copy": text, "bare": value, "summary": f"Read 1 page.\n{value}"}
    for name, output in expected.items():
        assert found[name]["tool_bytes"] == len(output.encode())
