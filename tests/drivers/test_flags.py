"""Tools that one flag defines: a variant, saved outputs, and JavaScript."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.quirk_server import article
from tests.support.runs import sessions
from wtb_async import InputError, sweep
from wtb_async.drivers.registry import load_tools
from wtb_async.drivers.specs import must_be_repeated, read_spec, storable
from wtb_async.records.settings import Settings
from wtb_async.store.archive import read_archive

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def outputs(out="out"):
    found = read_archive(Path(out, "pages.warc.gz"))
    return {(e.tool, e.url.rpartition("/")[2]): e.payload.decode() for e in found if e.tool}


def failures(out="out"):
    return {Path(s["url"]).stem: s["failure"] for s in sessions(out) if s["failure"]}


def test_a_flags_values_are_read_as_in_toml():
    spec = read_spec("""a=b, on=True,n=3,text=x=y z,list=["a,b", "c"],said="1,2",version=1.10""")
    assert spec[:2] == ("a", "b")
    expected = {"on": True, "n": 3, "text": "x=y z", "list": ["a,b", "c"], "said": "1,2"}
    assert spec.settings == expected | {"version": "1.10"}


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("ai=playwright,mode=ai,concurrency=1", "ai=playwright,mode=ai,concurrency=1"),
        ("j=jina,headers.Authorization=hush", "j=jina,"),
        ("plasmate,program=reboot", "plasmate,"),
        ("f=firecrawl,base_url=http://127.0.0.1", "f=firecrawl,"),
    ],
)
def test_only_harmless_options_are_stored_or_taken_from_a_runs_folder(text, stored):
    assert storable(text) == stored
    assert bool(must_be_repeated(stored)) == bool(must_be_repeated(text)) == (text != stored)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a=html-to-markdown,skip_image=true", "did you mean `skip_images`"),
        ("a=html-to-markdown,skip_images=no", "expected bool"),
        ("html2text,markdownify", "key=value"),
        ("a=jina,x=1,x=2", "twice"),
        ("a=absent,command=reboot", "Unknown tool 'absent'"),
        ("a=defuddle,useAsync=true", "unknown key `useAsync`"),
        ("a=files:absent", "must name a folder"),
        ("a=files:.", "holds no files"),
        ("a=js:absent.mjs", "no JavaScript file"),
    ],
)
async def test_a_bad_flag_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        await load_tools(Settings(tool=(text,)))


async def test_a_table_that_defines_a_tool_keeps_its_meaning_whatever_its_name():
    tables = {"defuddle": {"command": "cat {url}"}}
    (ready,) = await load_tools(Settings(tool=("defuddle",), tools=tables))
    assert ready.tool.fetches


async def test_a_variant_needs_no_config_file():
    write({"pages/a.html": article("Tides", extra="<p><img src=moon.png alt=Moon>")})
    tools = ["html-to-markdown", "bare=html-to-markdown,skip_images=true,concurrency=1"]
    await sweep(replay="pages", out="out", tool=tools, archive=True, workers=1)
    found = outputs()
    assert "moon.png" in found["html-to-markdown", "a.html"]
    assert "moon.png" not in found["bare", "a.html"]
    (said,) = json.loads(Path("out/run.json").read_text())["tools"][1]["deviations"]
    assert "skip_images = true" in said
    assert (await sweep(out="out", resume=True)).finished
    with pytest.raises(InputError, match="options of bare differ"):
        await sweep(out="out", resume=True, tool=[tools[0], "bare=html-to-markdown"])


async def test_saved_outputs_are_a_tool():
    text = "The moon moves the sea at Zürich, {}.\nTwice a day.\n".format
    names = ["a.html", "a.v2.html", "docs/b c.htm", "d.html", "e.html", "missing.html"]
    write({f"pages/{name}": article(name) for name in names})
    saved = {
        "a.md": text("a.html"),
        "a.v2.txt": text("a.v2.html").replace("\n", "\r\n").encode("utf-16"),
        "docs/b c.json": text("b%20c.htm").encode("utf-8-sig"),
        "d.html.md": text("d.html"),
        "e.md.gz": gzip.compress(text("e.html").encode()),
        "docs/missing.md": text("elsewhere"),
    }
    write({f"theirs/{name}": content for name, content in saved.items()})
    await sweep(replay="pages", out="out", tool="files:theirs", archive=True, workers=1)
    assert len(found := outputs()) == 5
    assert all(output == text(name) for (_, name), output in found.items())
    assert [(name, each["side"]) for name, each in failures().items()] == [("missing", "tool")]

    assert (await sweep(out="out", resume=True)).finished
    write({"theirs/missing.md": text("missing.html")})
    await sweep(out="out", resume=True, retry_failed=True)
    assert len(outputs()) == 6
    write({"theirs/missing.md": "Another"})
    with pytest.raises(InputError, match=r"theirs/missing\.md"):
        await sweep(out="out", resume=True)


async def test_the_names_of_saved_outputs_are_stored_safely():
    names = ["a.md", "b?access_token=hush4Zq81xw.md", os.fsdecode(b"Z\xfcrich.md")]
    write({"pages/a.html": article("a")} | {f"theirs/{name}": article("a") for name in names})
    await sweep(replay="pages", out="out", tool="files:theirs", workers=1)
    assert "hush" not in Path("out/run.json").read_text()
    assert (await sweep(out="out", resume=True)).finished


@pytest.mark.parametrize("faulty", [{"theirs/a.txt": "Twice"}, {"theirs/a.md": b"Z\xfcrich"}])
async def test_a_saved_output_that_stops_the_tool_can_be_mended(faulty):
    sound = {"theirs/a.md": article("a"), "theirs/b.md": article("b")}
    write({"pages/a.html": article("a"), "pages/b.html": article("b")} | sound | faulty)
    assert not (await sweep(replay="pages", out="out", tool="files:theirs", workers=1)).finished
    Path(*faulty).unlink()
    write(sound)
    assert (await sweep(out="out", resume=True)).finished


async def test_a_saved_output_that_is_not_utf8_stops_its_tool():
    write({"pages/a.html": article("a"), "theirs/a.md": "Café crème is served.".encode("cp1252")})
    assert not (await sweep(replay="pages", out="out", tool="files:theirs", workers=1)).finished
    assert "a.md is not UTF-8" in Path("out/run.json").read_text()


def need(present):
    if not present:
        (pytest.fail if os.environ.get("WTB_REQUIRE_TOOLS") else pytest.skip)("no Node or packages")


MINE = """
export const version = "1.2";
let calls = 0;
export default async function (html, url) {
  console.log("noise");
  const { words } = await import("./late.mjs");
  if (url.includes("raise")) throw new Error("no article");
  if (url.includes("none")) return null;
  if (url.includes("die")) process.exit(3);
  if (url.includes("fetch")) await fetch("SITE");
  return `${words} ${html.length} ${url} ${++calls}`;
}
"""


async def test_a_javascript_module_stays_alive_and_fetches_nothing(site):
    need(shutil.which("node"))
    names = ["1-a", "2-raise", "3-none", "4-fetch", "5-b", "6-die", "7-c"]
    write({f"pages/{name}.html": article("Zürich") for name in names})
    late = "export const words = 'The moon moves the sea at Zürich:';"
    write({"mine.mjs": MINE.replace("SITE", site.url("/")), "late.mjs": late})
    limits = {"concurrency": 1, "tool_concurrency": 1, "workers": 1}
    await sweep(replay="pages", out="out", tool="js:mine.mjs", archive=True, **limits)

    lead = f"The moon moves the sea at Zürich: {len(article('Zürich'))} https://saved.invalid/"
    said = dict(text.removeprefix(lead).split() for text in outputs().values())
    assert sorted(said) == ["1-a.html", "5-b.html", "7-c.html"]
    assert "2" in said.values()  # whichever of them the crash comes between
    failed = failures()
    assert failed["2-raise"]["detail"] == "Error: no article (mine.mjs, line 7)"
    assert [each["code"] for _, each in sorted(failed.items())] == ["tool_error"] * 3 + ["crash"]
    assert not site.requests
    assert (await sweep(out="out", resume=True)).finished
    write({"late.mjs": f"{late}\n// edited"})
    with pytest.raises(InputError, match=r"late\.mjs"):
        await sweep(out="out", resume=True)


LATE = """
export default async (html, url) => {
  if (url.includes("throw")) setTimeout(() => { throw new Error("late"); }, 20);
  if (url.includes("exit")) setTimeout(() => process.exit(1), 20);
  if (url.includes("own")) await new Promise(() => setTimeout(() => { throw new Error("mine"); }));
  if (url.includes("slow")) await new Promise((done) => setTimeout(done, 300));
  return "The moon moves the sea.";
};
"""


async def test_a_javascript_timer_fails_no_page_but_its_own():
    need(shutil.which("node"))
    names = ["1-throw", "2-slow", "3-exit", "4-slow", "5-own", "6-slow"]
    write({f"pages/{name}.html": article(name) for name in names} | {"mine.mjs": LATE})
    limits = {"concurrency": 1, "tool_concurrency": 1, "workers": 1}
    await sweep(replay="pages", out="out", tool="js:mine.mjs", **limits)
    details = {name: failure["detail"] for name, failure in failures().items()}
    assert details == {"5-own": "Error: mine (mine.mjs, line 5)"}


BY_HAND = {
    "readability": """
const { Readability } = require("@mozilla/readability"), { JSDOM } = require("jsdom");
const article = new Readability(new JSDOM(html, { url }).window.document).parse();
process.stdout.write(new (require("turndown"))().turndown(article.content));""",
    "defuddle": """
import("defuddle/node").then(async ({ Defuddle }) => {
  const { document } = require("linkedom").parseHTML(html);
  process.stdout.write((await Defuddle(document, url, { markdown: true })).content);
});""",
}


@pytest.mark.parametrize("name", BY_HAND)
async def test_an_npm_tool_gives_what_its_readme_does(name, site):
    need(shutil.which("node") and os.environ.get("WTB_NODE_MODULES"))
    with pytest.raises(InputError, match="npm install"):
        await load_tools(Settings(tool=(name,)))
    Path("node_modules").symlink_to(os.environ["WTB_NODE_MODULES"])
    extra = "<p>Zürich's <a href=b>tables</a> show it.<script src=/s.js></script><img src=/i.png>"
    site.routes["/a"] = html = article("Tides", extra=extra)
    await sweep([url := site.url("/a")], out="out", tool=name, archive=True, workers=1)
    script = f"const [html, url] = {json.dumps([html, url])};{BY_HAND[name]}"
    expected = subprocess.run(["node", "-e", script], check=True, stdout=-1).stdout.decode()
    assert outputs() == {(name, "a"): expected} and site.url("/b") in expected
    assert site.paths == ["/a"]
