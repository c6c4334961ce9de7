import json
import re
import sys
from functools import partial
from itertools import count

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.support.runs import cli
from tests.support.scored_runs import OLD, scored_run
from wtb_async.commands import main
from wtb_async.page.measures import MEASURES
from wtb_async.records.failure import Side
from wtb_async.records.purposes import PURPOSES
from wtb_async.records.session import Loss
from wtb_async.reports.comparison import changes

PRICE = Loss("number", "costs $1,299 a year")
FOOTNOTE = Loss("passage", "A footnote that both sides drop.")


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


def comparison(*arguments):
    done = compare(*arguments, "--json")
    printed = json.loads(done.stdout)
    assert printed["passed"] is (done.exit_code == 0)
    [found] = printed["comparisons"]
    return found


@pytest.fixture
def run(tmp_path):
    names = count()
    return lambda *pages, **fields: scored_run(tmp_path / f"run-{next(names)}", *pages, **fields)


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return scored_run(tmp_path_factory.mktemp("usual"), lost=(FOOTNOTE,))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pages", "fields", "failure"),
    [
        ({}, {}, None),
        ({}, {"tool_tokens": 1500}, None),  # the net ratio falls by exactly 20%
        ({}, {"tool_tokens": 1510}, "The net ratio fell by 20.3%."),
        ({}, {"tool_tokens": 100, "fidelity": 0.75}, "The net ratio fell by 23.1%."),
        ({}, {"noise": 0.9}, None),
        ({}, {"numbers_kept": 0.72}, None),
        ({3: {"fidelity": 0.675}}, {}, None),  # exactly a quarter
        ({3: {"fidelity": 0.67}}, {}, "on 1 page with the same HTML"),
        ({3: {"fidelity": 0.1, "html_sha256": "changed"}}, {}, None),
        ({3: {"side": Side.TOOL}}, {}, "1 of the 40 sites"),
        ({3: {"side": Side.BASELINE}}, {}, "1 of the 40 sites"),
        ({}, {"sites": range(1, 50)}, "1 of the 40 sites"),
    ],
)
def test_what_fails_the_gate(usual, run, pages, fields, failure):
    done = compare(usual, run(pages, **fields), "--gate", 20)
    assert done.exit_code == (1 if failure else 0)
    assert (failure or "The gate passed") in done.output


@pytest.mark.parametrize("purpose", PURPOSES.values(), ids=list(PURPOSES))
def test_the_gate_checks_what_the_purpose_needs_and_nothing_else(usual, run, purpose):
    worse = run(**{each.name: 0.2 if each.lower_is_better else 0.8 for each in MEASURES})
    [verdict] = comparison(usual, worse, "--gate", 5, "--for", purpose.name)["gates"]
    failed = {
        each.name
        for each in MEASURES
        for it in verdict["failures"]
        if each.label + " " in it[: len(each.label) + 1]
    }
    assert (
        failed - {"invented", "hidden_shown", "without_shown"}
        == {
            "read": {
                *("fidelity", "content_kept", "numbers_kept", "tables_kept", "code_kept"),
                *("headings_kept", "facts_kept", "markup_kept", "content_links_kept"),
                "meaning_kept",
            },
            "act": {"actions_kept", "links_kept", "controls_kept"},
            "facts": {"facts_kept"},
        }[purpose.name]
    )
    assert failed >= {"invented", "hidden_shown"}
    assert all("https://www.site-0.com/" in each for each in verdict["failures"][1:])


def test_dropping_the_menus_is_a_gain_for_reading(usual, run):
    done = compare(usual, run(links_kept=0.4, noise=0.01, tool_tokens=800), "--gate", 2)
    assert done.exit_code == 0
    assert "A gain: B has less noise." in done.output
    assert "A loss" not in done.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("worse", "gates", "status"),
    [
        ({"tables_kept": 0.8}, "2", 1),
        ({"tables_kept": 0.8}, "2 tables_kept=off", 0),
        ({"tables_kept": 0.8}, "tables_kept=12% 2", 0),
        ({"tables_kept": 0.8, "code_kept": 0.8}, "2 tables_kept=off", 1),
        ({"tables_kept": 0.8}, "50 tables_kept=5", 1),
        ({"tables_kept": 0.8}, "code_kept=0", 0),
        ({"links_kept": 0.8}, "2 links_kept=5", 1),
        ({"noise": 0.2}, "2 noise=10", 0),
        ({"noise": 0.21}, "2 noise=10", 1),
        ({"tool_tokens": 2000}, "2 net_ratio=off", 0),
        ({"sites": range(39)}, "2 lost_sites=2.5", 0),
        ({"sites": range(38)}, "2 lost_sites=2.5", 1),
        ({"pages": {1: {"fidelity": 0.5}}}, "10 damaged_pages=50", 0),
        ({"pages": {1: {"fidelity": 0.5}}}, "10 fidelity=off", 0),
        ({"pages": {1: {"fidelity": 0.8}}}, "10 damaged_pages=5", 1),
        ({}, "2 tables=5", 2),
        ({}, "tables_kept=off", 2),
        ({}, "2 tables_kept=", 2),
    ],
)
def test_one_check_can_be_overridden(usual, run, worse, gates, status):
    flags = [f"--gate={each}" for each in gates.split()]
    assert compare(usual, run(**worse), *flags).exit_code == status


def test_an_older_baseline_does_not_pass_a_tool_that_guts_its_pages(run):
    old = run(measures_version=2)
    assert compare(old, run(), "--gate", 2).exit_code == 0
    done = compare(old, run(tool_tokens=5, fidelity=0), "--gate", 2)
    assert done.exit_code == 1 and "rescore" in done.output


def test_a_gate_that_could_check_nothing_says_so(run):
    done = compare(run(tables_kept=None), run(tables_kept=None), "--gate", "tables_kept=5")
    assert "It checked nothing." in done.output and "tables_kept was not checked" in done.output


def test_a_fall_in_the_net_ratio_alone_names_its_pages(usual, run):
    bloated = run({5: {"tool_tokens": 9000}})
    [failure] = comparison(usual, bloated, "--gate", 2)["gates"][0]["failures"]
    assert failure.endswith(
        "worst at https://www.site-5.com/ (5.0x to 1.00x; tokens 1,000 to 9,000)."
    )


def test_runs_under_different_truths_or_budgets_are_refused(usual, run):
    done = compare(usual, run(settings={"budget": 500}))
    assert (done.exit_code, "with --budget 500" in done.stderr) == (2, True)
    labelled = run()
    manifest = labelled / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"truth_sha256": "ab" * 32}))
    done = compare(usual, labelled, "--gate", 2)
    assert (done.exit_code, "truth abababababab" in done.stderr) == (2, True)


def test_a_purpose_that_cannot_be_checked_does_not_pass(usual, run):
    assert "rescore" in compare(usual, run(measures_version=2), "--for", "act").stderr
    bare = run(facts_kept=None)
    assert compare(bare, bare, "--for", "facts", "--gate", 2).exit_code == 1


@pytest.mark.slow
def test_a_failure_shows_how_the_output_changed(tmp_path):
    (tmp_path / "pages").mkdir()
    words = "The harbour's tide tables were kept by hand until the gauge came. " * 12
    (tmp_path / "pages/a.html").write_text(f"<main><h1>Tides</h1><p>{words}</p></main>")
    for side, ending in (("a", ""), ("b", "Buy our new product today, friend. " * 40)):
        (tmp_path / f"{side}.py").write_text(f"print({f'# Tides{chr(10)}{words}{ending}'!r})")
        tool = f"mine=cmd:{sys.executable} {side}.py"
        cli("run", "--replay", "pages", "--tool", tool, "--archive", "--out", side, cwd=tmp_path)
    printed = compare(tmp_path / "a", tmp_path / "b", "--gate", 2).output
    assert re.search(r'A: "….*came. "\n +B: "….*came. Buy our new product', printed)


def test_a_damaged_page_is_named_with_what_it_lost(usual, run):
    pages = {
        7: {"fidelity": 0.6},
        9: {"fidelity": 0.3, "numbers_kept": 0, "lost": (FOOTNOTE, PRICE)},
    }
    worse = run(pages, sites=range(40)[::-1])
    for form in ([], ["--markdown"]):
        printed = compare(usual, worse, "--gate", 50, *form).output.replace("\\", "")
        assert "site-9.com/ (fidelity 90% to 30%, numbers kept 90% to 0%)" in printed
        printed = printed[printed.index("Pages that lost") :]
        assert printed.index("site-9") < printed.index(PRICE.text) < printed.index("site-7")
        assert FOOTNOTE.text not in printed
    assert comparison(usual, worse, "--gate", 50)["damaged_pages"][0] == {
        "url": "https://www.site-9.com/",
        "fidelity": {"a": 0.9, "b": 0.3},
        "fell": {"numbers_kept": {"a": 0.9, "b": 0}},
        "lost": [{"kind": "number", "text": PRICE.text}],
    }


def test_a_tools_failure_counts_as_one_and_a_sites_does_not_count(usual, run):
    found = comparison(usual, run({0: {"side": Side.TOOL}, 1: {"side": Side.BASELINE}}))
    assert found["net_ratio"]["sites"] == 39
    assert found["net_ratio"]["a"] == pytest.approx(5)
    assert found["net_ratio"]["b"] == pytest.approx(5 ** (38 / 39))
    assert [site["reason"] for site in found["lost_sites"]] == ["HTTP 404", "Baseline: HTTP 404"]
    assert (found["passed"], found["gates"]) == (True, [])


def test_the_change_of_measures_trips_nothing_and_is_said(run):
    old, new = run(**OLD), run(content_kept=0.2)
    found = comparison(old, new, "--gate", 1)
    assert (found["passed"], found["net_ratio"], found["measures"]) == (True, None, {})
    for arguments in ([], ["--gate", 1]):
        assert "two versions are never" in compare(old, new, *arguments).output
    assert "not everything was checked" in compare(old, new, "--gate", 1, "--markdown").output
    assert "The ratio fell by 50.0%" in compare(old, run(tool_tokens=2000), "--gate", 1).output


def test_a_resumed_run_is_compared_where_the_newest_measures_scored_both(run):
    def resumed(old_content):
        return run(dict.fromkeys(range(30), OLD | {"content_kept": old_content}))

    found = comparison(resumed(0.9), resumed(0.1), "--gate", 1)
    assert found["passed"]
    assert found["measures"]["content_kept"]["sites"] == found["net_ratio"]["sites"] == 10
    assert "on 30 of 40 sites" in found["gates"][0]["not_checked"][0]
    assert found["gates"][0]["checked"][:2] == ["net ratio", "ratio"]


def test_two_old_runs_are_gated_on_the_scores_that_they_have(run):
    [verdict] = comparison(run(**OLD), run(**OLD | {"content_kept": 0.1}), "--gate", 5)["gates"]
    [failure] = verdict["failures"]
    assert failure.startswith("Content kept fell by 88.9% of what A kept")
    assert "has no fidelity" in verdict["not_checked"][0]


@pytest.mark.slow
def test_the_gate_says_what_it_could_not_check(usual, run):
    gate = partial(compare, "--gate", 5, usual)
    assert "not checked" not in gate(usual).output
    assert "a result file holds no scores" in gate(usual / "result-reader.json").output
    assert "40 pages was not checked one by one" in gate(run(html_sha256="other")).output
    assert "no page has main content" in compare(*[run(fidelity=None)] * 2, "--gate", 5).output
    assert gate(run(sites=range(50, 60))).exit_code == 2
    nothing = run(side=Side.BASELINE)
    assert compare(nothing, nothing, "--gate", 100).exit_code == 1


def test_scores_against_rendered_pages_are_compared_only_with_their_like(usual, run):
    rendered = partial(run, settings={"rendered": True}, rendered_sha256="same")
    found = comparison(usual, rendered(fidelity=0.1), "--gate", 5)
    assert (found["passed"], found["net_ratio"]) == (True, None)
    assert "--rendered" in found["left_out"]
    sites = comparison(rendered(), rendered({0: {"rendered_sha256": "new"}}, fidelity=0.1))["sites"]
    assert (sites["damaged"], sites["other_html"]) == (39, 1)


def test_lists_are_bounded_and_counts_are_not(usual, run, monkeypatch):
    monkeypatch.setattr(changes, "MAX_LISTED", 3)
    pages = {site: {"fidelity": 0.5 - site / 100} for site in range(30)}
    found = comparison(usual, run(pages, sites=range(30)), "--gate", 100)
    assert (found["sites"]["damaged"], found["sites"]["lost"]) == (30, 10)
    assert [page["url"][-7:-5] for page in found["damaged_pages"]] == ["29", "28", "27"]
    assert len(found["lost_sites"]) == 3


def test_the_comment_fits_and_its_text_stays_text(usual, run):
    attack = "<img src=x> [a](https://evil.test) @team #12 www.evil.test `x` | " + "日本語" * 90
    worse = run(fidelity=0.1, lost=(Loss(attack[:40], attack),) * 5, version=attack)
    done = compare(usual, worse, worse, "--gate", 5, "--markdown")
    assert done.exit_code == 1
    assert 30_000 < len(done.stdout_bytes) <= 65_536
    page = LexborHTMLParser(MarkdownIt().enable("table").render(done.stdout))
    assert page.css_first("h1").text() == "Web reading cost: the gate failed"
    assert page.css("img, a, code") == []
    assert "<img src=x> [a](https://evil.test)" in page.css("li")[-1].text()
    assert "@team" not in done.stdout
    assert "does not fit" in page.css("blockquote")[-1].text()


def test_only_one_form_is_printed(usual):
    assert compare(usual, usual, "--json", "--markdown").exit_code == 2


def test_a_share_that_fell_is_traced_to_a_page_though_no_page_is_damaged(usual, run):
    worse = run({4: {"tables_kept": 0.5}, 9: {"tables_kept": 0.1}, 2: {"tables_kept": None}})
    [failure] = comparison(usual, worse, "--gate", 2)["gates"][0]["failures"]
    assert "from 90.0% to 86.9%. It is worst at https://www.site-9.com/ (90% to 10%) and" in failure


def test_a_lost_site_comes_with_the_tools_own_error(usual, run):
    trace = "Traceback (most recent call last):\n  File 'a.py', line 3\nKeyError: 'body'"
    crashed = run({3: {"side": Side.TOOL, "reason": "The tool failed", "detail": trace}})
    assert "site-3.com/ (The tool failed: KeyError: 'body')" in compare(usual, crashed).output
