import gzip
import json
import os
import random
import re
import shutil

import pytest
from fastwarc.warc import ArchiveIterator

from tests.support.quirk_server import article
from tests.support.runs import cli, result, sessions, site_file, start_cli, wait_until
from tests.support.site import serve_site
from wtb_async.validation.verify import verify

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def archived(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archived")
    with serve_site() as site:
        latin = article("latin", extra="\x1b[2J").encode("cp1252")
        site.routes["/latin"] = (200, {"Content-Type": "text/html; charset=cp1252"}, latin)
        site.routes["/zipped"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(latin))
        site.routes["/moved"] = (301, {"Location": "/page-0"}, "")
        site.routes["/gone"] = (404, {}, "")
        urls = [*site.urls(4), *map(site.url, site.routes), site.url("/caf\u00e9?a=%26").title()]
        done = cli("run", "--sites", site_file(folder, urls), "--out", folder / "out", "--archive")
    assert done.returncode == 0
    return folder / "out", urls


@pytest.fixture
def out(archived, tmp_path):
    return shutil.copytree(archived[0], tmp_path / "out")


def test_an_untouched_run_verifies(out):
    done = cli("verify", out)
    assert (done.returncode, "Verified" in done.stdout) == (0, True)


def test_a_second_library_reads_the_archive(out, archived):
    found = {}
    with (out / "pages.warc.gz").open("rb") as stream:
        for record in ArchiveIterator(stream, verify_digests=True):
            key = record.headers.get("WARC-Type"), record.headers.get("WARC-Target-URI")
            found[key] = record.reader.read()
    assert found["response", archived[1][0]] == article("page-0").encode()
    assert len(found) == 1 + 9 + 8  # its description, the baselines, the outputs


@pytest.mark.parametrize("name", ["sessions.ndjson", "result-html-to-markdown.json"])
@pytest.mark.parametrize("field", ["html_tokens", "tool_tokens"])
def test_an_altered_count_is_named(out, name, field):
    text = (out / name).read_text()
    (out / name).write_text(re.sub(rf'("{field}": ?)(\d)', r"\g<1>1\2", text, count=1))
    if name == "sessions.ndjson":
        cli("report", out)  # a careful cheat rebuilds the result
    done = cli("verify", out)
    assert done.returncode == 1
    assert field in done.stdout
    assert "://127.0.0.1" in done.stdout


def test_an_altered_summary_or_a_dropped_row_is_named(out):
    path = out / "result-html-to-markdown.json"
    stated = json.loads(path.read_text())
    stated["summary"]["avg_ratio"] += 1
    dropped = stated["results"].pop()
    path.write_text(json.dumps(stated))
    row, figure = verify(out).differences
    assert dropped["url"] in row
    assert "summary.avg_ratio" in figure


def test_an_altered_archived_byte_is_caught(out):
    path = out / "pages.warc.gz"
    packed = path.read_bytes()
    flipped = bytearray(packed)
    flipped[packed.rindex(b"\x1f\x8b\x08\x00\x00\x00") - 100] ^= 1
    repacked = gzip.compress(gzip.decompress(packed).replace(b"reopens", b"reopenz", 1))
    for altered in (flipped, repacked, packed[:-50]):
        path.write_bytes(altered)
        assert verify(out).differences
    path.write_bytes(gzip.compress(gzip.decompress(packed)))
    assert not verify(out).differences


def test_show_gives_the_numbers_and_the_output(out, archived):
    url = archived[1][4]
    [session] = [each for each in sessions(out) if each["url"] == url]
    shown = cli("show", out, url, "--html").stdout
    assert f"{session['html_tokens']} / {session['tool_tokens']}" in shown
    assert "charset=cp1252" in shown
    assert "--- Output of html-to-markdown ---" in shown
    assert "\\x1b[2J" in shown
    assert "HTTP 404" in cli("show", out, archived[1][7]).stdout
    assert "Did you mean" in cli("show", out, "page-1").stderr


def test_the_archive_is_whole_after_kills(site, tmp_path):
    site.delay_s, rng, out = 0.03, random.Random(3), tmp_path / "out"
    run = ["run", "--sites", site_file(tmp_path, site.urls(100)), "--out", out, "--archive"]
    for _ in range(3):
        goal = min(len(sessions(out)) + rng.randint(1, 15), 100)
        process = start_cli(*run, "--resume")
        wait_until(lambda goal=goal: len(sessions(out)) >= goal)
        process.kill()
        process.communicate()
        with (out / "pages.warc.gz").open("ab") as archive:
            archive.write(gzip.compress(rng.randbytes(500))[: rng.randint(1, 400)])
    assert cli(*run, "--resume").returncode == 0
    assert gzip.decompress((out / "pages.warc.gz").read_bytes()).startswith(b"WARC/1.1")
    found = verify(out)
    assert (found.sessions, found.differences) == (100, [])


def test_real_pages_verify_and_replay(site, data, tmp_path):
    for path in sorted((data / "pages").glob("*.html.gz")):
        site.routes[f"/{path.name}"] = gzip.decompress(path.read_bytes())
    sites = site_file(tmp_path, map(site.url, site.routes))
    cli("run", "--sites", sites, "--out", tmp_path / "live", "--archive")
    assert cli("verify", tmp_path / "live").returncode == 0
    site.requests.clear()
    cli("run", "--replay", tmp_path / "live/pages.warc.gz", "--out", tmp_path / "again")
    assert result(tmp_path / "again")["results"] == result(tmp_path / "live")["results"]
    assert not site.requests


def test_show_escapes_what_the_terminal_cannot_print(out, archived):
    done = cli(
        "show",
        out,
        archived[1][8],
        env=os.environ | {"PYTHONIOENCODING": "koi8-r"},
        encoding="koi8-r",
    )
    assert "Caf\\xe9" in done.stdout
