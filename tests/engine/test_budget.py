"""`--budget`, and adding a tool to a run."""

import pytest

import wtb_async
from tests.support.journals import success, write_journal
from tests.support.quirk_server import article
from tests.support.runs import cli, python_tool, result, sessions
from wtb_async.reports.one_site import within_budget
from wtb_async.store.archive import read_archive
from wtb_async.tokens.budget import first_tokens
from wtb_async.tokens.counters import Counting
from wtb_async.tokens.reference import load_encoding
from wtb_async.validation.verify import verify

pytestmark = pytest.mark.slow

ECHO = "import sys; print({})"
PAGE = "sys.stdin.read().partition('<body>')[2]"
FIRST = "first=" + python_tool(ECHO.format(f"{PAGE} + '<p>Buy now</p>' * 900"), fetches=False)
LAST = "last=" + python_tool(ECHO.format(f"'<p>Buy now</p>' * 900 + {PAGE}"), fetches=False)
FETCHER = "new=" + python_tool(
    "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
)


@pytest.mark.parametrize(
    "text", ["Information, 1234567 times.\n\n" * 40, "潮汐表🌊" * 90, " " * 9000]
)
def test_the_cut_is_after_tiktokens_own_first_tokens(text):
    encoding = load_encoding("cl100k_base")
    for budget in (1, 2, 7, 50, 333, 10**6):
        wanted = encoding.decode(encoding.encode(text)[:budget], errors="ignore")
        assert (
            first_tokens(text.encode(), budget, Counting.of("auto", "cl100k_base"))
            == wanted.encode()
        )


def by_tool(out):
    return {each["tool"]: each for each in sessions(out)}


def test_a_secret_that_the_budget_cuts_is_not_shown_in_part(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_KEY", secret := "hush4Zq81xw" * 5)
    journal = write_journal(tmp_path, [success(0)], settings={"budget": 9})
    assert within_budget(journal, f"The key is {secret}".encode()) == b"The key is "


def test_clutter_before_the_content_costs_it_and_the_result_stays_whole(tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/a.html").write_text(article("a"))
    run = ["run", "--replay", tmp_path / "saved", "--tool", FIRST, "--tool", LAST]
    whole, cut, again = (tmp_path / name for name in ("whole", "cut", "again"))
    cli(*run, "--archive", "--out", whole)
    cli(*run, "--budget", "1000", "--out", cut)
    cli("rescore", whole, "--budget", "1000", "--out", again)
    assert by_tool(whole)["last"]["fidelity"] > 0.95
    for out in cut, again:
        found = by_tool(out)
        assert found["first"]["fidelity"] > 0.95 > 0.05 > found["last"]["fidelity"]
        assert found["last"]["charged_tokens"] == 1000 < found["last"]["tool_tokens"]
        assert result(out, "last")["results"] == result(whole, "last")["results"]
    assert "--budget was 1000" in cli(*run, "--budget", "9", "--out", cut, "--resume").stderr


async def test_a_tool_joins_a_replayed_run(tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/a.html").write_text(article("a"))
    out = (await wtb_async.sweep(replay=tmp_path / "saved", out=tmp_path / "o", tool=FIRST)).out
    before = sessions(out)
    for _ in range(2):
        swept = await wtb_async.sweep(out=out, resume=True, tool=FETCHER)
        assert (swept.finished, list(swept.result_files)) == (True, ["first", "new"])
        assert sessions(out) == [*before, by_tool(out)["new"]]


async def test_a_tool_joins_a_live_run_only_on_its_archive(tmp_path, site):
    site.routes["/moved"] = (302, {"Location": "/there"}, "")
    site.routes["/gone"] = (404, {}, "Not here")
    site.routes["/loop"] = (302, {"Location": "/loop"}, "")
    urls, out = [*map(site.url, site.routes)], tmp_path / "kept"
    await wtb_async.sweep(urls, out=tmp_path / "bare")
    with pytest.raises(wtb_async.InputError, match="without --archive"):
        await wtb_async.sweep(out=tmp_path / "bare", resume=True, tool=FETCHER)
    await wtb_async.sweep(urls, out=out, archive=True)
    asked = list(site.paths)
    swept = await wtb_async.sweep(out=out, resume=True, tool=["html-to-markdown", FETCHER])
    assert (swept.finished, site.paths) == (True, asked)
    old, new = (
        [(row["html_tokens"], row.get("failure_reason")) for row in result(out, key)["results"]]
        for key in ("html-to-markdown", "new")
    )
    assert old == new
    assert [each.tool for each in read_archive(out / "pages.warc.gz")].count(None) == 2
    assert not verify(out).differences
