import gzip
import io
import json
import shutil
import subprocess
import time

import pytest
from warcio.warcwriter import WARCWriter

import wtb_async
from tests.drivers.support import need
from tests.support.quirk_server import article, serve
from tests.support.runs import cli, python_tool, result, sessions, site_file
from tests.support.site import serve_site
from wtb_async.drivers.chromium import QUIET_FLAGS, find_chromium
from wtb_async.sources.archives.captures import Archive

pytestmark = pytest.mark.slow

# Prints its URL and a style sheet with the page, as a browser's output would reflect both.
FETCHER = python_tool(
    "import sys, urllib.request as r, urllib.parse as p; page = r.urlopen(sys.argv[1]); "
    "print(page.url, page.read().decode()[:900])"
)
TOOLS = ["--tool", "html-to-markdown", "--tool", FETCHER]


def rows(out):
    return {path.name: result(out, path.stem[7:])["results"] for path in out.glob("result-*")}


def test_our_archive_replays_with_the_server_off(tmp_path):
    with serve_site() as site:
        site.routes["/moved"] = (302, {"Location": "/elsewhere?q=1"}, "")
        site.routes["/gone"] = (404, {}, "Not here")
        urls = [*site.urls(6, "localhost"), *map(site.url, site.routes)]
        listed = ["url,category", *(f"{url},Dev Tools" for url in urls)]
        sites = site_file(tmp_path, listed)
        cli("run", "--sites", sites, "--out", tmp_path / "live", "--archive", *TOOLS)
    done = cli("run", "--replay", tmp_path / "live/pages.warc.gz", "--out", tmp_path / "b", *TOOLS)
    assert len(rows(tmp_path / "b")) == 2
    assert rows(tmp_path / "b") == rows(tmp_path / "live")
    assert "replay" in done.stdout.lower()
    captured = {s["url"]: s["started_at"][:19] for s in sessions(tmp_path / "live")}
    for session in sessions(tmp_path / "b"):
        assert session["fetched_with"] == "replay"
        assert session["captured_at"][:19] == captured[session["url"]]


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
@pytest.mark.parametrize("packing", [[], ["--no-warc-compression"]])
def test_a_warc_made_by_wget_replays(tmp_path, packing):
    cases = ["plain", "chunked", "gzip_unasked", "charset_meta_only", "redirect_10", "status_503"]
    cases += ["chunked_padded", "close_delimited", "redirect_escaped"]
    with serve() as base:
        sites = site_file(tmp_path, (f"{base}/{case}" for case in cases))
        cli("run", "--sites", sites, "--out", tmp_path / "live")
        wget = ["wget", "-q", "--no-config", "-t1", "-O", "body", "--warc-file=w", "-i", sites]
        subprocess.run([*wget, *packing], cwd=tmp_path, check=False)
    [warc] = tmp_path.glob("w.warc*")
    again = cli("run", "--replay", warc, "--sites", sites, "--out", tmp_path / "again")
    assert again.returncode == 0
    assert rows(tmp_path / "again") == rows(tmp_path / "live")


def crawl(path, pages):
    """A WARC in Common Crawl's manner: bodies unframed, and long ones cut short."""
    with path.open("wb") as stream:
        writer = WARCWriter(stream)
        for url, kind, body, fields in pages:
            head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nX-Crawler-Content-Encoding: br"
            payload = io.BytesIO(f"{head}\r\n\r\n{body}".encode())
            fields = {"WARC-Date": "2024-05-06T07:08:09Z", **fields}
            record = writer.create_warc_record(url, "response", payload, warc_headers_dict=fields)
            writer.write_record(record)
    return path


async def test_a_crawls_pages_keep_their_urls_and_dates(tmp_path, stub_dns, tiktoken_count):
    warc = crawl(
        tmp_path / "cc.warc.gz",
        [
            ("https://one.test/a", "text/html", article("a"), {}),
            ("https://one.test/site.css", "text/css", "p { color: teal }", {}),
            ("https://two.test/b", "text/html", article("b"), {"WARC-Truncated": "length"}),
        ],
    )
    tool = python_tool(
        "import sys, urllib.request as r, urllib.parse as p; u = p.urljoin(sys.argv[1], "
        "'/site.css'); print('The styles at', u, 'are', r.urlopen(u).read().decode())"
    )
    await wtb_async.sweep(replay=warc, out=tmp_path / "out", tool=tool)
    whole, cut = sorted(sessions(tmp_path / "out"), key=lambda session: session["index"])
    assert (whole["url"], whole["captured_at"]) == ("https://one.test/a", "2024-05-06T07:08:09Z")
    printed = "The styles at https://one.test/site.css are p { color: teal }\n"
    assert whole["tool_tokens"] == tiktoken_count(printed)
    assert cut["failure"]["reason"] == "Cut short in the archive"

    await wtb_async.sweep(["https://three.test"], replay=warc, out=tmp_path / "listed")
    assert sessions(tmp_path / "listed")[0]["failure"]["code"] == "not_archived"


def test_a_hosted_api_cannot_be_replayed(tmp_path, monkeypatch, site):
    warc = crawl(tmp_path / "cc.warc.gz", [("https://one.test/", "text/html", article("a"), {})])
    monkeypatch.setenv("FIRECRAWL_API_URL", site.url(""))
    done = cli("run", "--replay", warc, "--tool", "firecrawl", "--out", tmp_path / "out")
    assert (done.returncode, "replayed" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "content", [b"", b"just some text\n", gzip.compress(b"<html>"), b"\x1f\x8b"]
)
def test_a_file_that_is_no_warc_is_named(tmp_path, content):
    (tmp_path / "x.warc.gz").write_bytes(content)
    done = cli("run", "--replay", tmp_path / "x.warc.gz", "--out", tmp_path / "out")
    assert (done.returncode, "x.warc.gz" in done.stderr) == (2, True)


async def test_a_crawls_unusable_url_is_left_out_and_reading_is_off_the_clock(
    tmp_path, stub_dns, monkeypatch
):
    def slow_read(*arguments, read=Archive.read):
        time.sleep(0.6)
        return read(*arguments)

    monkeypatch.setattr(Archive, "read", slow_read)
    urls = ["https://me:word@one.test/", "https://two.test/"]
    warc = crawl(tmp_path / "cc.warc.gz", [(url, "text/html", article("a"), {}) for url in urls])
    await wtb_async.sweep(replay=warc, out=tmp_path / "out")
    [session] = sessions(tmp_path / "out")
    assert (session["url"], session["http_status"]) == (urls[1], 200)
    assert session["timings"]["baseline_ms"] < 600


async def test_a_script_built_page_is_the_same_from_a_folder_and_from_chromiums_har(tmp_path):
    need("playwright")
    from playwright.async_api import async_playwright

    shell = '<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>'
    built = article("built", extra="<p>Crème brûlée</p>")
    script = f"root.innerHTML = {json.dumps(built, ensure_ascii=False)};"
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/index.html").write_text(shell)
    (tmp_path / "saved/app.js").write_text(script, encoding="utf-8")
    with serve_site() as site:
        site.routes["/"] = shell
        script += "fetch('/piece').then(reply => reply.text())"
        site.routes["/app.js"] = (200, {"Content-Type": "text/javascript; charset=utf-8"}, script)
        async with async_playwright() as playwright:
            path = await find_chromium()
            browser = await playwright.chromium.launch(executable_path=path, args=[*QUIET_FLAGS])
            page = await browser.new_page(record_har_path=tmp_path / "app.har")
            await page.goto(site.url("/"), wait_until="networkidle")
            await page.context.close()
        assert "/piece" in site.paths
    for name in "saved", "app.har":
        out = tmp_path / f"{name}-out"
        given = {"replay": tmp_path / name, "rendered": True, "archive": True}
        await wtb_async.sweep(tool="playwright", out=out, **given)
        assert [session["status"] for session in sessions(out)] == ["success"]
        assert "Crème brûlée" in gzip.decompress((out / "pages.warc.gz").read_bytes()).decode()
