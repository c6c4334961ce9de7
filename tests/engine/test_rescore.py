import shutil
from pathlib import Path

import pytest

import wtb_async
from tests.support.runs import cli, result, sessions
from wtb_async.engine.rescore import rescore
from wtb_async.page.measures import MEASURES_VERSION
from wtb_async.reports.publish import publish
from wtb_async.validation.verify import verify

pytestmark = pytest.mark.slow

FAILS_ONE = "cmd:sh -c 'grep -v page-1 | grep title || exit 3'"


def by_site(out):
    return {(each["url"], each["tool"], each["attempt"]): each for each in sessions(out)}


async def test_it_gives_the_same_sessions_and_calls_nothing(site, tmp_path):
    site.routes = {"/page-2": (404, {}, "Gone"), "/page-3": (503, {}, "Busy")}
    old, new = tmp_path / "old", tmp_path / "new"
    settings = {"out": old, "archive": True, "tool": ["html-to-markdown", FAILS_ONE]}
    await wtb_async.sweep(site.urls(4), **settings)
    del site.routes["/page-3"]
    await wtb_async.sweep(resume=True, retry_failed=True, **settings)
    site.requests.clear()

    journal = await rescore(old, new, None, print)
    publish(journal)
    assert not site.requests and verify(new).differences == []
    assert journal.retried("html-to-markdown") == 2
    before, after = by_site(old), by_site(new)
    assert after.keys() == before.keys()
    assert all(after[key] == each for key, each in before.items() if not each["failure"])
    for tool in ("html-to-markdown", "sh"):
        assert result(new, tool)["results"] == result(old, tool)["results"]


def test_a_run_of_the_first_release_gets_the_new_measures(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "store/v1/run", tmp_path / "old")
    assert cli("rescore", old, "--out", tmp_path / "new").returncode == 0
    before, after = by_site(old), by_site(tmp_path / "new")
    assert {each["measures_version"] for each in after.values()} == {MEASURES_VERSION}
    for key, each in before.items():
        assert after[key]["started_at"] == each["started_at"]
        assert after[key]["tool_tokens"] == each["tool_tokens"]
        assert (after[key]["fidelity"] is None) == bool(each["failure"])


async def test_it_needs_an_archive_and_a_new_folder(site, tmp_path):
    for archive, out, message in ((False, "new", "--archive"), (True, "True", "already holds")):
        await wtb_async.sweep(site.urls(1), out=tmp_path / str(archive), archive=archive)
        with pytest.raises(wtb_async.InputError, match=message):
            await rescore(tmp_path / str(archive), tmp_path / out, None, print)
