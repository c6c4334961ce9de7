import json
import re
from random import Random

import pytest
from click.testing import CliRunner

from tests.support.journals import failure, success, write_journal
from tests.support.runs import result
from wtb_async.commands import main
from wtb_async.reports.publish import publish

SITES = range(40)


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def run(tmp_path):
    """Writes a run whose outputs are `scale` times the usual size. Ratios differ 40-fold."""

    def write(name, scale=1, noise=0, fails=(), sites=SITES, kept=0.9, **settings):
        random = Random(name)
        sessions = [
            failure(index)
            if index in fails
            else success(
                index,
                100_000 * (index + 1),
                round(10_000 * scale * (1 + noise * (-1) ** index * random.uniform(0.9, 1))),
                content_kept=kept,
            )
            for index in sites
        ]
        publish(write_journal(tmp_path / name, sessions, settings=settings))
        return tmp_path / name

    return write


def edited(folder, change, encoding="utf-8"):
    content = result(folder, "reader")
    change(content)
    path = folder / "edited.json"
    path.write_text(json.dumps(content, indent=1), encoding, newline="\r\n")
    return path


def test_pairing_finds_a_small_change_among_very_different_sites(run):
    done = compare(run("a"), run("b", scale=0.98, noise=0.005))
    assert done.exit_code == 0
    assert "2.0% higher" in done.output


def test_chance_is_called_chance(run):
    assert "may be chance" in compare(run("a"), run("b", noise=0.1)).output
    assert "cannot be told from chance" in compare(run("c"), run("d", 2, sites=range(3))).output


def test_the_sites_that_moved_most_come_first_in_either_direction(run):
    def change(content):
        for index, tool_tokens in ((3, 5000), (7, 40_000)):
            content["results"][index]["tool_tokens"] = tool_tokens

    moved = compare(run("a"), edited(run("b"), change)).output.partition("moved most")[2]
    assert [line.split()[::3] for line in moved.splitlines()[2:]] == [
        ["https://www.site-7.com/", "-75.0%"],
        ["https://www.site-3.com/", "+100.0%"],
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_peoples_files_compare_like_our_own(run, encoding):
    def change(content):
        content |= {"protocol_version": "1.7", "notes": "café", "summary": None}
        content["results"].reverse()
        for row in content["results"]:
            url = row["url"].replace("www", "WWW").rstrip("/")
            row |= {"url": url, "ratio": 999, "ms": 5, "html_tokens": float(row["html_tokens"])}

    a, b = run("a"), run("b", noise=0.1)
    clean, theirs = compare(a, b / "result-reader.json"), compare(a, edited(b, change, encoding))
    assert "40 URLs in common" in theirs.output
    assert theirs.output.splitlines()[3:] == clean.output.splitlines()[3:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.update(protocol_version="2.0", results={}), "major version"),
        (lambda it: it.update(protocol_version="10.1"), "major version"),
        (lambda it: it["tokenizer"].update(model="o200k_base"), "different tokenizers"),
        (lambda it: it.pop("tokenizer"), "`tokenizer`"),
        (lambda it: it["results"][5].update(tool_tokens=-1), "results[5].tool_tokens"),
        (lambda it: it.update(results=[{"url": "x", "status": "failure"}]), "no URL in common"),
    ],
)
def test_what_cannot_be_compared_is_refused(run, change, message):
    done = compare(run("a"), edited(run("b"), change), "--gate", 5)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_bad_arguments_are_refused(run, tmp_path):
    a = run("a")
    for arguments in (
        [a],
        [a, tmp_path],
        [a, tmp_path / "missing.json"],
        [a, a / "report.md"],
        [a, run("b", encoding="o200k_base")],
        [a, a, "--gate", "nan"],
    ):
        assert compare(*arguments).exit_code == 2, arguments


def test_a_repeated_key_is_refused_as_validate_refuses_it(run):
    path = run("b") / "result-reader.json"
    path.write_text(path.read_text().replace('"ratio"', '"tool_tokens": 1, "ratio"', 1))
    done = compare(run("a"), path)
    assert done.exit_code == 2
    assert "'tool_tokens' twice" in done.stderr


def test_a_password_in_a_url_is_not_printed(run):
    path = edited(run("a"), lambda it: it["results"][0].update(url="https://me:hunter2@a.test/"))
    printed = compare(path, run("b")).output
    assert "https://a.test/" in printed
    assert "hunter2" not in printed


def test_doubtful_rows_are_announced(run):
    def change(content):
        content["results"][0]["tool_tokens"] = 0
        content["results"].append(content["results"][1] | {"tool_tokens": 1})

    printed = compare(run("a"), edited(run("b"), change)).output
    assert "repeated in 1 row" in printed
    assert "taken as a failure: 1 row" in printed
    assert "moved most" not in printed


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({}, None),
        ({"scale": 0.5}, None),
        ({"scale": 1.25}, None),  # a fall of exactly 20%
        ({"scale": 1.26}, "ratio fell by 20.6%"),
        ({"scale": 0.5, "fails": range(9)}, "9 of the 40 sites"),
        ({"sites": range(10)}, "30 of the 40 sites"),
        ({"fails": SITES}, "no site on which both succeeded"),
        ({"scale": 0.1, "kept": 0.45}, "Content kept fell by 50.0%"),
    ],
)
def test_the_gate_on_runs_with_no_fidelity(run, second, message):
    a, b = run("a"), run("b", **second)
    done = compare(a, b, "--gate", "20%")
    assert done.exit_code == (1 if message else 0)
    assert (message or "The gate passed") in done.output
    assert compare(a, b).exit_code == 0


def test_new_successes_do_not_offset_lost_ones(run):
    a, b = run("a", fails=range(10)), run("b", fails=range(30, 40))
    assert compare(a, b, "--gate", 20).exit_code == 1


def test_any_of_several_inputs_can_fail_the_gate(run):
    assert compare(run("a"), run("b", 2), run("c"), "--gate", 5).exit_code == 1


def test_tools_are_matched_by_name_or_else_with_each(two_tools, run):
    folder = two_tools.folder
    publish(two_tools)

    def matches(*inputs):
        lines = compare(*inputs).output.splitlines()
        return [line.split()[1] for line in lines if line.startswith(("A: ", "B: "))]

    assert matches(folder) == ["honest", "gutter"]
    assert matches(folder, folder) == ["honest", "honest", "gutter", "gutter"]
    assert matches(folder, run("b")) == ["honest", "reader", "gutter", "reader"]
    assert "A loss: B keeps less of" in compare(folder).output
    assert "no later input has honest" in compare(folder, folder / "result-gutter.json").output


def test_hostile_text_does_not_act_on_the_terminal(hostile_run):
    printed = compare(hostile_run.folder, hostile_run.folder).output
    assert "[2J" in printed
    assert printed.replace("\n", "").isprintable()


def test_a_bare_list_of_rows_is_read(tmp_path):
    paths = [tmp_path / "before.json", tmp_path / "after.json"]
    for path, tokens in zip(paths, (100, 200), strict=True):
        rows = [
            {"url": f"https://{n}.test", "html_tokens": 1500, "som_tokens": tokens} for n in "ab"
        ]
        path.write_text(json.dumps([*rows, {"url": "https://c.test", "error": "timeout"}]))
    printed = compare(*paths).output
    assert re.search(r"15\.0x +7\.5x", printed)
    assert "bare list of rows" in printed
    assert "Both succeeded on 2," in printed


def test_a_list_of_anything_else_is_refused(run, tmp_path):
    (path := tmp_path / "list.json").write_text("[1, 2]")
    assert compare(run("a"), path).exit_code == 2


def test_two_demos_are_paired_though_their_ports_differ(tmp_path):
    for port in (4001, 4002):
        sessions = [success(n, url=f"http://127.0.0.1:{port}/page-{n}") for n in range(3)]
        write_journal(tmp_path / str(port), sessions, demo=True)
    printed = compare(tmp_path / "4001", tmp_path / "4002").output
    assert "3 URLs in common" in printed
    assert "The ratio did not change." in printed


def test_a_status_that_the_protocol_does_not_have_is_announced(run):
    path = edited(run("b"), lambda it: it["results"][0].update(status="ok"))
    assert "other than success is taken as a failure: 1 row" in compare(run("a"), path).output
