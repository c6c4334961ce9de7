"""Inputs that a leaderboard must not take at their word."""

import pytest

from tests.reports.test_leaderboard import build, days_ago, leaderboard, their_file
from tests.support.scored_runs import scored_run
from wtb_async.sources.urls import saved_url

pytestmark = pytest.mark.slow


def test_saved_pages_that_only_share_their_names_are_listed_apart(tmp_path):
    def run(tool, pages, age):
        files = {
            n: {"url": saved_url(f"{n}.html"), "html_sha256": f"{pages}{n}"} for n in range(40)
        }
        return scored_run(tmp_path / tool, files, tool=tool, started_at=days_ago(age))

    inputs = run("stranger", "blog", 3), run("a", "docs", 2), run("b", "docs", 1)
    said = leaderboard(*inputs, "--out", tmp_path / "site").output
    [line] = [line for line in said.splitlines() if "are other pages" in line]
    assert line.split()[0] == "stranger"


def test_a_runs_own_result_file_is_no_second_entry(tmp_path):
    run = scored_run(tmp_path / "run")
    alone, both = build(tmp_path / "a", run), build(tmp_path / "b", run, run / "result-reader.json")
    assert alone["tools"] == both["tools"]


def test_result_files_do_not_make_a_runs_pages_other_pages(tmp_path):
    files = {n: {"url": saved_url(f"{n}.html"), "html_sha256": str(n)} for n in range(40)}
    run = scored_run(tmp_path / "run", files)
    theirs = [their_file(run, tmp_path / f"{name}.json", name) for name in "ab"]
    assert "other pages" not in leaderboard(run, *theirs, "--out", tmp_path / "site").output


def test_a_part_of_the_list_does_not_replace_the_whole(tmp_path):
    whole = scored_run(tmp_path / "whole", started_at=days_ago(9))
    part = scored_run(tmp_path / "part", sites=range(34), started_at=days_ago(1))
    [alone], [both] = (
        build(tmp_path / name, *inputs)["tools"]
        for name, inputs in (("a", [whole]), ("b", [whole, part]))
    )
    assert both["net_ratio"] == alone["net_ratio"]
    assert sorted(each["success_rate"] for each in both["entries"]) == [34 / 40, 1]
