"""Who ranks first, on which sites, and what the report says of it."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from random import Random

import pytest

from tests.support.journals import failure, make_tool, scored, success, write_journal
from tests.support.runs import cli, result
from wtb_async.records.failure import Code, Side
from wtb_async.records.run import Sitting
from wtb_async.reports.document import terminal_lines
from wtb_async.reports.one_run.as_json import report_as_json
from wtb_async.reports.one_run.summary import terminal_summary
from wtb_async.reports.publish import publish
from wtb_async.reports.table.columns import net_ratio

tool_failure = partial(failure, side=Side.TOOL, code=Code.TOOL_ERROR, measures_version=2)


@pytest.fixture
def reported(tmp_path):
    """The JSON form, with the terminal's under "text" and the net ratios under "nets"."""

    def report_on(sessions, **run):
        report = publish(write_journal(tmp_path, sessions, **run))
        text = "\n".join(line.text for line in terminal_lines(terminal_summary(report)))
        found = json.loads(json.dumps(report_as_json(report), allow_nan=False))
        nets = [(t["tool"], t["net_ratio"] and round(t["net_ratio"], 6)) for t in found["tools"]]
        return found | {"text": text, "nets": nets}

    return report_on


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        (scored(0, 1000, 100, 1), 10),
        (scored(0, 1000, 100, 0.9), 5),
        (scored(0, 1000, 1, 0), 1),
        (scored(0, 1000, 5000, 1), 1),
        (scored(0, 1000, 1, None), 1),
        (scored(0, 50, 100, 0.9, rendered_tokens=1000), 5),
        (tool_failure(0), 1),
        (failure(0, measures_version=2), None),
        (failure(0, side=Side.HARNESS, measures_version=2), None),
        (failure(0, side=Side.HARNESS, measures_version=2, tool_bytes=9), 1),
        (success(0, content_kept=1), None),
        (failure(0, side=Side.TOOL), None),
    ],
)
def test_the_net_ratio_of_one_session(session, expected):
    assert net_ratio(session) == pytest.approx(expected)


def test_no_cheat_beats_the_output_that_it_spoils(reported):
    sessions = []
    for index in range(40):
        html, hard = 20_000 + 1000 * index, index % 4 == 0
        tokens = html // (3 if hard else 12)
        honest = partial(scored, index, html, tokens, 0.98)
        sessions += [
            scored(index, html, 1, 0, tool="one-word") if hard else honest(tool="one-word"),
            scored(index, html, int(tokens * 0.6), 0.6, tool="cut"),
            tool_failure(index, tool="picky") if hard else honest(tool="picky"),
            honest(tool="honest"),
        ]
    first, *cheats = (found := reported(sessions))["tools"]
    assert (first["tool"], first["lead"]["outside_noise"]) == ("honest", True)
    assert all(cheat["avg_ratio"] > first["avg_ratio"] for cheat in cheats)
    assert found["text"].startswith("For reading: Pick honest.")


@pytest.mark.slow
def test_json_is_all_that_the_command_prints(two_tools):
    honest, gutter = json.loads(cli("report", two_tools.folder, "--json").stdout)["tools"]
    low, high = honest["net_ratio_interval"]
    assert 1 < gutter["net_ratio"] < low < honest["net_ratio"] < high
    assert honest.items() >= result(two_tools.folder, "honest")["summary"].items()
    assert gutter["worst_pages"][0]["lost"] == [{"kind": "passage", "text": "The tide turns at 0."}]


@pytest.mark.parametrize(("gain", "headline"), [(1.03, "Pick a."), (1.001, "b may be as good")])
def test_a_lead_is_judged_site_by_site(reported, gain, headline):
    random, sessions = Random(1), []
    for index in range(60):
        tokens, wobble = random.randint(1000, 50_000), 1.02 if index % 2 else 1 / 1.02
        sessions.append(scored(index, 10**5, int(tokens * gain * wobble), 1, tool="b"))
        sessions.append(scored(index, 10**5, tokens, 1, tool="a"))
    a, b = (found := reported(sessions))["tools"]
    assert a["net_ratio_interval"][0] < b["net_ratio"]
    assert headline in found["answer"][0]


def test_few_sites_or_no_gain_earn_no_recommendation(reported):
    few = reported([scored(0, 1000, 100, 1, tool="a"), scored(0, 1000, 105, 1, tool="b")])
    assert "may be as good" in few["answer"][0]
    assert "fewer than 10 sites" in few["answer"][-1]
    assert "no better than raw HTML" in reported([scored(0, 1000, 1, 0)])["answer"][0]


def test_a_site_that_we_failed_on_counts_for_no_tool(reported):
    ours = failure(1, side=Side.HARNESS, tool="a", measures_version=2)
    sessions = [scored(0, 1000, 100, 1, tool="a"), ours, scored(0, 1000, 200, 1, tool="b")]
    found = reported([*sessions, scored(1, 1000, 1, 0.1, tool="b")])
    assert (found["nets"], found["sites_ranked"]) == ([("a", 10), ("b", 5)], 1)
    assert found["warnings"] == []  # b gutted a page, but not one of the table's


def test_a_tool_that_stopped_is_named_first_and_not_ranked(reported):
    sessions = [scored(0, 1000, 1, 1, tool="paid"), scored(0, 1000, 100, 1), scored(1, 400, 10, 1)]
    stop = Sitting(started_at=datetime.now(UTC), stopped={"paid": "no credit"})
    found = reported(sessions, sittings=[stop], replay_sha256="0" * 64)
    assert found["nets"] == [("reader", 20), ("paid", None)]
    assert found["text"].startswith("STOPPED: paid, while reader finished: no credit\n")
    assert "leaving out paid" in found["text"]


def test_a_few_gutted_pages_that_lift_the_mean_are_named(reported):
    sessions = [scored(index, 1000, 100, 0.95) for index in range(19)]
    [warning] = reported([*sessions, scored(19, 9000, 9, 0.01)])["warnings"]
    assert re.search("on 1 site.*is 10.0x, not 59.5x", warning)


def test_a_run_of_1_0_0_is_ranked_on_shared_successes_and_has_no_net_ratio(reported):
    sessions = [
        success(0, 1000, 100, tool="picky", content_kept=0.8),
        success(0, 1000, 50, tool="steady", content_kept=0.7),
        failure(1, tool="picky", side=Side.TOOL),
        success(1, 1000, 1000, tool="steady", content_kept=0.9),
    ]
    found = reported(sessions, tools=[*map(make_tool, ("keyless", "picky", "steady"))])
    assert found["nets"] == [("steady", None), ("picky", None), ("keyless", None)]
    steady = found["tools"][0]
    assert (steady["content_kept"], steady["on_ranked_sites"]["content_kept"]) == (0.8, 0.7)
    assert re.search("No net ratio.*rescore", found["text"])
    apart = [success(0, tool="a"), failure(1, tool="a"), failure(0), success(1)]
    assert "cannot be ranked" in reported(apart)["text"]


def test_two_versions_of_the_measures_are_never_averaged(reported):
    old = [success(0, 1000, 10, content_kept=0.1), failure(1, side=Side.TOOL)]
    [tool] = (found := reported([*old, scored(2, 1000, 100, 0.9)]))["tools"]
    assert (found["nets"], tool["content_kept"], tool["avg_ratio"]) == ([("reader", 5)], 0.9, 55)
    assert [page["url"] for page in tool["worst_pages"]] == ["https://www.site-2.com/"]
    [warning] = found["warnings"]
    assert "the scores of 1 session are left out" in warning


def test_time_and_size(reported, tmp_path):
    sessions = [scored(index, 200_000, 500 * (index + 1), 1) for index in range(100)]
    for index, session in enumerate(sessions):
        session.timings.tool_ms = index**2
    [tool] = (found := reported(sessions))["tools"]
    figures = ("median_tool_ms", "p95_tokens", "fit_8k", "fit_32k", "fit_128k")
    assert [tool[name] for name in figures] == [2450.5, 47_500, 0.16, 0.64, 1]
    assert found["html"]["fit_128k"] == 0
    assert "| 2.5 s | 47,500 | 16% | 64% | 100% |" in (tmp_path / "report.md").read_text()


def test_the_rest_of_many_causes_stay_with_their_own_side(reported):
    sessions = [failure(index, f"Reason {index % 300}") for index in range(900)]
    [tool] = reported([*sessions, tool_failure(900, "Rare")])["tools"]
    by_side = dict.fromkeys(tool["failures_by_side"], 0)
    for cause in tool["failures"]:
        by_side[cause["side"]] += cause["sites"]
        assert cause["reason"].startswith("Baseline:") == (cause["side"] == "baseline")
    assert by_side == {"baseline": 900, "tool": 1, "harness": 0}
    assert len(tool["failures"]) == 14


@pytest.mark.parametrize(
    "trace",
    [
        'Traceback (most recent call last):\n  File "error.py", line 3\n    raise it\n{}',
        "throw new Error(text);\n^\n\n{}\n    at onError (a.js:1:1)\n\nNode.js v22",
    ],
)
def test_the_summary_quotes_a_tools_commonest_real_error(reported, trace):
    details = ["odd", "odd", *(trace.format(f"ValueError: no body in /{n}") for n in "abc")]
    sessions = [tool_failure(at, "Tool error", detail=text) for at, text in enumerate(details)]
    assert (
        '5 sites, 3 of them with errors like "ValueError: no body in /a"'
        in reported(sessions)["text"]
    )


def test_a_detail_of_ours_is_quoted_with_its_reason(reported):
    empty = tool_failure(0, "Empty output", code=Code.EMPTY, detail="0 bytes")
    assert reported([empty])["notes"] == ['reader failed on 1 site, with "Empty output: 0 bytes"']


@pytest.mark.parametrize(
    ("shells", "rendered", "suggested"), [(1, False, False), (5, False, True), (5, True, False)]
)
def test_many_script_shells_suggest_rendering(reported, shells, rendered, suggested):
    sessions = [failure(index, code=Code.SCRIPT_SHELL) for index in range(shells)]
    sessions += [scored(index, 1000, 100, 1) for index in range(shells, 30)]
    notes = reported(sessions, settings={"rendered": rendered})["notes"]
    assert any("--rendered" in note for note in notes) == suggested


def test_equal_tools_tie(reported):
    sizes = {"a": 100, "b": 100, "c": 200}
    found = reported([scored(0, 1000, tokens, 1, tool=key) for key, tokens in sizes.items()])
    assert [each["rank"] for each in found["tools"]] == [1, 1, 3]
    assert found["answer"][0] == "a ties for first place with b."


def test_the_answer_does_not_credit_a_saving_on_pages_that_failed(reported):
    weak = scored(0, 1000, 100, 0.95, tables_kept=0, code_kept=0.5)
    _, _, fails, saves, loses = reported([weak, tool_failure(1)])["answer"]
    assert fails == "It fails on 1 of 2 sites."
    assert saves.startswith("On the others it saves 90% of the tokens")
    assert loses.endswith("It keeps none of the tables and 50% of the code.")
    assert reported([tool_failure(0)])["answer"][-1] == "It fails on 1 of 1 site."


def test_a_mean_that_is_nearly_whole_is_not_shown_as_whole(reported):
    found = reported([scored(n, 1000, 100, 1 if n else 0.9999) for n in range(500)])
    assert found["tools"][0]["fidelity"] < 1
    assert "It loses <1%" in found["text"]


@pytest.mark.parametrize("again", [tool_failure(3, attempt=2), scored(3, 100, 90, 1, attempt=2)])
def test_retrying_the_failures_of_1_0_0_does_not_rank_a_tool_on_them_alone(reported, again):
    old = [success(index, content_kept=0.8) for index in range(3)]
    found = reported([*old, failure(3, side=Side.TOOL), again])
    assert (found["nets"], found["answer"]) == ([("reader", None)], [])
    assert (found["sites_ranked"] >= 3, found["tools"][0]["content_kept"]) == (True, 0.8)


def test_net_ratios_of_two_versions_are_never_averaged(reported):
    found = reported([scored(0, 1000, 500, 1), scored(1, 1000, 100, 1, measures_version=3)])
    assert (found["nets"], found["sites_ranked"]) == ([("reader", 10)], 1)


def test_with_no_usable_site_no_tool_is_shown_as_failing(reported):
    text = reported([failure(0, measures_version=2)])["text"]
    assert "No session succeeded" in text
    assert "0%" not in text
