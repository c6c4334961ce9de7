"""The verdict for a purpose, a group, a need and a budget, and the summary that gives it."""

import csv
import json
from functools import partial

import pytest
from click.testing import CliRunner

from tests.support.journals import failure, scored, write_journal
from tests.support.runs import result
from wtb_async.commands import main
from wtb_async.engine.config import make_settings
from wtb_async.page.measures import MEASURES, MEASURES_VERSION
from wtb_async.records.failure import Side
from wtb_async.reports.table.columns import Table
from wtb_async.reports.table.inputs import read_results
from wtb_async.reports.table.ranking import rank

page = partial(scored, measures_version=MEASURES_VERSION)
tool_failure = partial(
    failure, side=Side.TOOL, measures_version=MEASURES_VERSION, html_tokens=10_000
)


def report(folder, *flags):
    return CliRunner().invoke(main, ["report", str(folder), *flags], catch_exceptions=False)


def figures(folder, *flags):
    return json.loads(report(folder, "--json", *flags).stdout)


def order(found):
    return [(t["tool"], t["net_ratio"] and round(t["net_ratio"], 6)) for t in found["tools"]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Of 24 pages, 12 are docs, which have code. The others declare facts."""
    sessions = []
    for index in range(24):
        docs = index < 12

        def output(tool, tokens, fidelity, actions, code, facts, index=index, docs=docs):
            has = {"code_kept": code} if docs else {"facts_kept": facts}
            where = {"tool": tool, "group": "docs" if docs else "shop"}
            return page(index, 10_000, tokens, fidelity, actions_kept=actions, **has, **where)

        sessions += [
            output("text", 500, 1, 0, 0.5, 0.9),
            output("markdown", 400 if docs else 1250, 1, 0.5, 1, 1),
            output("tree", 2500, 1, 1, 0.96, 1),
            output("cheat", 1, 0.01, 0, 0, 0),
        ]
    return write_journal(tmp_path_factory.mktemp("run"), sessions).folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("purpose", "pages", "first"),
    [("read", 24, ("text", 20)), ("act", 24, ("tree", 4)), ("facts", 12, ("markdown", 8))],
)
def test_the_purpose_chooses_what_is_charged(run, purpose, pages, first):
    found = figures(run, "--for", purpose)
    assert (found["sites_ranked"], order(found)[0]) == (pages, first)
    assert order(figures(run)["purposes"][purpose]) == order(found)


@pytest.mark.slow
def test_the_summary_opens_with_every_purposes_answer(run):
    lines = report(run).stdout.splitlines()
    assert [line.partition(". ")[0] for line in lines[:3]] == [
        "For reading: Pick text",
        "For acting: Pick tree",
        "For facts: Pick markdown",
    ]
    assert report(run, "--for", "act").stdout.startswith("For acting")


def test_the_purpose_of_a_run_is_its_reports_default(tmp_path):
    settings = make_settings({"for": "act"})
    sessions = [page(0, 1000, 100, 1, actions_kept=0.9)]
    write_journal(tmp_path, sessions, settings={"purpose": settings.purpose})
    assert order(figures(tmp_path)) == [("reader", 5)]
    assert order(figures(tmp_path, "--for", "read")) == [("reader", 10)]


@pytest.mark.slow
def test_each_group_has_its_own_ranking_and_the_result_file_stays_whole(run):
    groups = figures(run)["groups"]
    assert {name: order(each)[0] for name, each in groups.items()} == {
        "docs": ("markdown", 25),
        "shop": ("text", 20),
    }
    assert groups["docs"]["tools"][0]["lead"]["factor_interval"] == pytest.approx([1.25, 1.25])
    assert "docs: Pick markdown" in report(run).stdout
    assert "## Group: shop" in (run / "report.md").read_text()
    assert order(figures(run, "--group", "DOCS")) == order(groups["docs"])
    assert result(run, "text")["summary"]["sites_attempted"] == 24
    refused = report(run, "--group", "blogs")
    assert (refused.exit_code, "docs and shop" in refused.stderr) == (2, True)


def test_categories_are_the_groups_where_there_are_no_others(two_tools):
    groups = figures(two_tools.folder)["groups"]
    assert {name: each["tools"][0]["tool"] for name, each in groups.items()} == dict.fromkeys(
        ("SaaS & Cloud", "News & Media", "Dev Tools", "General"), "honest"
    )


@pytest.mark.slow
def test_tools_that_meet_the_needs_come_first_and_cheapest_first(run):
    found = figures(run, "--need", "code_kept=95%", "--need", "fidelity=0.9")
    assert [each["tool"] for each in found["tools"]] == ["markdown", "tree", "text", "cheat"]
    assert [each["rank"] for each in found["tools"]] == [1, 2, 3, 4]
    assert found["tools"][2]["falls_short"] == ["code_kept is 50.0%, under 95%"]
    assert "text falls short: code_kept" in report(run, "--need", "code_kept=0.95").stdout
    unmet = figures(run, "--need", "actions_kept=1", "--need", "code_kept=1")
    assert unmet["answer"][0].startswith("No tool has")


def test_a_group_that_no_need_bears_on_goes_by_net_ratio(run):
    flags = "--need", "code_kept=0.9"
    assert order(figures(run, "--group", "shop", *flags)) == order(figures(run, "--group", "shop"))
    printed = report(run, *flags).stdout
    assert "shop: Pick text." in printed and "No page here bears on --need." in printed


def test_noise_has_a_ceiling_and_failing_meets_no_floor(tmp_path):
    sessions = [page(at, 10_000, 100, 0.96, tool="picky", noise=0.1) for at in range(9)]
    sessions += [tool_failure(9, tool="picky")]
    sessions += [page(at, 10_000, 2000, 0.96, tool="whole", noise=0.5) for at in range(10)]
    write_journal(tmp_path, sessions)
    picky, whole = figures(tmp_path, "--need", "noise=0.1")["tools"]
    assert (picky["tokens_a_page"], whole["falls_short"]) == (1090, ["noise is 50.0%, over 10%"])
    assert figures(tmp_path, "--need", "fidelity=0.95")["tools"][0]["tool"] == "whole"
    assert figures(tmp_path)["cheapest"] == {"0.9": "whole", "0.95": "whole", "0.99": None}


@pytest.mark.parametrize(
    "need", ["code_kept", "code=0.9", "code_kept=95", "code_kept=nan", "word_f1=0.5"]
)
def test_a_need_that_cannot_be_held_is_refused(run, need):
    assert report(run, "--need", need).exit_code == 2


def test_a_budget_is_charged_and_said_and_leaves_the_protocols_ratio_whole(tmp_path):
    session = page(0, 10_000, 5000, 0.9, charged_tokens=1000)
    write_journal(tmp_path, [session], settings={"budget": 1000})
    [tool] = figures(tmp_path)["tools"]
    assert (tool["net_ratio"], tool["avg_ratio"]) == (pytest.approx(5), 2)
    assert tool["cost_of_1000_pages"] == 3
    assert "only the first 1,000 tokens" in report(tmp_path).stdout
    [row] = csv.DictReader((tmp_path / "sessions.csv").read_text("utf-8-sig").splitlines())
    assert (row["net_ratio"], row["charged_tokens"]) == ("5.0", "1000")


@pytest.mark.parametrize("pages", [2, 6, 30])
def test_all_who_are_level_are_named_and_none_who_is_far_behind(tmp_path, pages):
    sessions = []
    for at in range(pages):
        wobble = 30 if at % 2 else -28
        sizes = {"first": 1000, "second": 1000 + wobble, "third": 1000 + 2 * wobble}
        sessions += [page(at, 10_000, size, 1, tool=tool) for tool, size in sizes.items()]
        sessions.append(page(at, 10_000, 5, 0.01, tool="cheat"))
    found = figures(write_journal(tmp_path, sessions).folder)
    assert sorted([found["tools"][0]["tool"], *found["level_with_first"]]) == sorted(sizes)
    assert "may be as good" in found["answer"][0]
    assert "cheat" not in found["answer"][0]


def test_the_summary_of_ten_tools_fits_a_screen_and_says_when_pages_are_few(tmp_path):
    sessions = [
        page(at, 10_000, 100 * (tool + 1), 1 - tool / 10, tool=f"tool-{tool}", noise=0.2)
        for at in range(6)
        for tool in range(10)
    ]
    printed = report(write_journal(tmp_path, sessions).folder).stdout
    assert len(printed.splitlines()) <= 32
    assert "Pick tool-0" in printed
    assert (printed.count("Warning"), "only 6 pages" in printed, "Noise" in printed) == (1, 1, 1)
    assert "publishable" not in printed


def test_an_older_run_says_that_the_new_purposes_need_a_rescore(two_tools):
    folder = two_tools.folder
    assert "For acting and facts: The run's measures are too old" in report(folder).stdout
    for flags in (["--for", "act"], ["--need", "invented=0.1"]):
        done = report(folder, *flags)
        assert (done.exit_code, "rescore" in done.stderr) == (2, True)


@pytest.mark.slow
def test_new_columns_of_the_csv_come_after_those_of_1_1_0(run):
    report(run)
    columns = (run / "sessions.csv").read_text("utf-8-sig").partition("\n")[0].strip().split(",")
    assert columns[25:33] == [
        *("remeasured", "numbers_kept", "tables_kept", "code_kept", "headings_kept"),
        *("controls_kept", "noise", "fidelity"),
    ]
    assert {each.name for each in MEASURES} <= set(columns) & set(figures(run)["tools"][0])


def test_taken_alone_a_column_does_not_depend_on_the_others(tmp_path):
    def column(name, sites):
        sessions = [page(at, 10_000, 500 + 50 * at, 1, tool=name) for at in range(sites)]
        return read_results(write_journal(tmp_path / name, sessions).folder)[0]

    whole, most, few = column("whole", 20), column("most", 18), column("few", 11)
    [by_itself] = rank(Table.joined([whole]), alone=True).standings
    found = {at.name: at for at in rank(Table.joined([few, most, whole]), alone=True).standings}
    assert found["whole"].net_ratio == by_itself.net_ratio
    assert found["most"].net_ratio.value < by_itself.net_ratio.value  # what it skipped counts as 1
    assert found["few"].left_out == "It has only 11 of the 20 sites."


def test_what_a_budget_cuts_off_is_not_blamed_on_the_mean_ratio(tmp_path):
    session = page(0, 100_000, 5000, 0.2, charged_tokens=1000)
    write_journal(tmp_path, [session], settings={"budget": 1000})
    assert "Warning" not in report(tmp_path).stdout + (tmp_path / "report.md").read_text()


def test_a_groups_report_tells_only_of_its_own_failures(tmp_path):
    write_journal(tmp_path, [page(0, 1000, 100, 1, group="a"), tool_failure(1, group="b")])
    assert figures(tmp_path, "--group", "a")["notes"] == []
    assert figures(tmp_path, "--group", "b")["tools"][0]["failures_by_side"]["tool"] == 1


def test_a_need_holds_for_the_purpose_that_was_asked(run):
    printed = report(run, "--group", "docs", "--need", "code_kept=0.4").stdout
    assert "For reading: Pick markdown, the cheapest" in printed
    assert "For acting: Pick tree." in printed


def test_a_tool_that_keeps_nothing_is_not_level_on_a_few_pages(tmp_path):
    sessions = [
        page(at, 10_000, tokens, 1, actions_kept=kept, tool=tool)
        for at in range(4)
        for tool, tokens, kept in (("links", 1000 * (at + 1), 0.45), ("text", 500, 0))
    ]
    found = figures(write_journal(tmp_path, sessions).folder, "--for", "act")
    assert (found["tools"][0]["tool"], found["level_with_first"]) == ("links", [])
