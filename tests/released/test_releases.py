"""What each release wrote still opens, and what the last one offered still works.

The samples never change. Only the command line and `wtb_async.__all__` are used, and only data
and exit statuses checked.
"""

import asyncio
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import wtb_async
from tests.released import loopback, surface

RELEASES = ("1.0.0", "1.1.0")
LATEST = Path(__file__).with_name(RELEASES[-1])
RETIRED = {"run --strict", "compare --fail-on-regression"}  # each has its step in the changelog
TOOLS = ("html-to-markdown", "fetch")
REPLAY = ("run", "--config", "config.toml", "--replay", "finished/pages.warc.gz")

pytestmark = pytest.mark.slow
only_latest = pytest.mark.parametrize("samples", RELEASES[-1:], indirect=True)


@pytest.fixture(params=RELEASES)
def samples(request, tmp_path, monkeypatch):
    """A release's samples. The test runs in a copy of them, with the package that it imported."""
    stored = LATEST.with_name(request.param)
    folder = shutil.copytree(stored, tmp_path / "work")
    paths = [Path(wtb_async.__file__).resolve().parents[1], folder / "plugin"]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    monkeypatch.chdir(folder)
    return stored


def cli(*arguments, status=0, cwd=None):
    command = [sys.executable, "-m", "wtb_async", *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status == 2 else done.stdout


def load(path):
    return json.loads(Path(path).read_text("utf-8"))


def lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def result(folder, tool):
    return load(Path(folder, f"result-{tool}.json")) | {"published": None}


def table(folder):
    with Path(folder, "sessions.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def assert_same_outputs(folder, sample, tools=TOOLS):
    for tool in tools:
        # As text, since the order of the keys counts.
        assert json.dumps(result(folder, tool)) == json.dumps(result(sample, tool))
    for row, stored in zip(table(folder), table(sample), strict=True):
        assert list(row.items())[: len(stored)] == list(stored.items())


def test_report_rebuilds_the_stored_figures(samples):
    for path in (*Path("finished").glob("result-*.json"), Path("finished/sessions.csv")):
        path.unlink()
    cli("report", "finished")
    assert_same_outputs("finished", samples / "finished")
    assert all(Path("finished", name).stat().st_size for name in ("report.md", "report.html"))


def test_verify_passes_the_archive_and_catches_a_changed_count(samples):
    cli("verify", "finished")
    path = Path("finished/result-fetch.json")
    changed = load(path)
    changed["results"][0]["tool_tokens"] += 1
    path.write_text(json.dumps(changed))
    cli("verify", "finished", status=1)


def test_validate_gives_the_stored_verdicts(samples):
    def verdicts(report):
        return {
            (Path(file["file"]).name, rule["rule"], rule["status"])
            for file in report["files"]
            for rule in file["rules"]
        }

    stored = load("expected/validate.json")
    # The sample has too few sites for the protocol.
    today = cli("validate", "finished", "--json", "--as-of", stored["as_of"][:10], status=1)
    assert verdicts(json.loads(today)) >= verdicts(stored)


def test_show_prints_the_stored_session_and_page(samples):
    [row] = [r for r in table("finished") if (r["title"], r["tool"]) == ("On clocks", "fetch")]
    shown = cli("show", "finished", row["url"], "--tool", "fetch", "--html")
    assert {row["html_tokens"], row["tool_tokens"]} <= set(re.findall(r"\d+", shown))
    assert "Note 7 on clocks: the café's club met" in shown


@pytest.mark.parametrize(
    ("a", "b", "status"),
    [
        ("finished", "finished", 0),
        ("finished/result-fetch.json", "expected/merged/result-fetch.json", 0),
        ("finished/result-html-to-markdown.json", "finished/result-fetch.json", 1),
    ],
)
def test_compare_finds_only_a_real_regression(samples, a, b, status):
    assert cli("compare", a, b, "--gate", "1", status=status)


def test_shards_merge(samples):
    cli("merge", "shard-1", "shard-2", "--out", "merged")
    assert_same_outputs("merged", samples / "expected/merged")
    cli("verify", "merged")
    cli("merge", "shard-1", "--out", "lacking", status=1)


def test_a_killed_run_stays_as_it_is_and_its_rescored_copy_resumes(samples):
    def files():
        return {path: path.read_bytes() for path in Path("half-finished").glob("[!.]*")}

    resume, before = (*REPLAY, "--tool", "copy", "--tool", "fetch", "--resume", "--out"), files()
    assert "wtb-async rescore" in cli(*resume, "half-finished", status=2)
    assert files() == before
    assert "UNFINISHED" in cli("report", "half-finished")

    cli("rescore", "half-finished", "--out", "anew", status=1)
    cli(*resume, "anew")
    for tool in ("copy", "fetch"):
        assert result("anew", tool) == result("expected/resumed", tool)
    assert len({line["measures_version"] for line in lines("anew/sessions.ndjson")}) == 1
    cli("verify", "anew")


def test_a_finished_run_needs_nothing_from_a_resume(samples):
    cli("run", "--config", "config.toml", "--resume", "--out", "finished")
    assert_same_outputs("finished", samples / "finished")


def test_shards_scored_by_different_measures_do_not_merge(samples):
    cli("rescore", "shard-2", "--out", "anew")
    assert "rescore" in cli("merge", "shard-1", "anew", "--out", "merged", status=2)


@only_latest
def test_a_journal_of_two_versions_of_the_measures_reports(samples):
    cli("report", "mixed")
    assert_same_outputs("mixed", samples / "mixed", tools=("copy", "fetch"))


@only_latest
def test_the_json_report_has_the_stored_figures(samples):
    def figures(value, place=""):
        if isinstance(value, dict | list):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from figures(each, f"{place}/{key}")
        elif isinstance(value, int | float):
            yield place, round(value, 9)

    today = dict(figures(json.loads(cli("report", "finished", "--json"))))
    stored = dict(figures(load("expected/report.json")))
    assert {place: today.get(place) for place in stored} == stored


@only_latest
def test_a_leaderboard_is_written_over_the_stored_one(samples):
    def ranking():
        tools = load("board/leaderboard.json")["tools"]
        return [(each["tool"], each["rank"], round(each["net_ratio"], 9)) for each in tools]

    stored = ranking()
    cli("leaderboard", "finished", "--out", "board")
    assert ranking() == stored


@only_latest
def test_webbench_holds_the_judge_against_the_stored_labels(samples):
    path = Path("webbench/web-bench-report.md")
    path.unlink()
    cli("webbench", "run", "--report-only", cwd="webbench")
    assert "Kappa" in path.read_text("utf-8")
    labels = "webbench/web-bench-labels.jsonl"
    assert lines(labels) == lines(samples / labels)


def test_the_config_and_the_archive_serve_a_sweep_from_python(samples):
    given = {"config": "config.toml", "replay": "finished/pages.warc.gz"}
    done = asyncio.run(wtb_async.sweep(out="again", tool="copy", **given))
    stored = result("expected/resumed", "copy")
    assert done.finished
    assert done.summaries == {"copy": stored["summary"]}
    for key in ("tool", "baseline", "results"):
        assert load(done.result_files["copy"])[key] == stored[key]


def test_the_documented_plugin_runs(samples):
    project = tomllib.loads(Path("plugin/pyproject.toml").read_text())["project"]
    installed = Path(f"plugin/wtb_outline-{project['version']}.dist-info")
    installed.mkdir()
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    [(group, points)] = project["entry-points"].items()
    (installed / "entry_points.txt").write_text(f"[{group}]\noutline = {points['outline']}\n")

    cli(*REPLAY, "--tool", "outline", "--out", "outlined")
    outlined = result("outlined", "outline")
    assert outlined["tool"]["version"] == "0.1.0"
    text = "\n".join(re.findall(r"<(?:h1|p)\b[^>]*>([^<]*)", loopback.page("tides"))) + "\n"
    assert outlined["results"][0]["tool_tokens"] == wtb_async.count_tokens(text)

    with Path("config.toml").open("a") as config:
        config.write("\n[tools.outline]\nheadings_only = 3\n")
    cli(*REPLAY, "--tool", "outline", "--out", "refused", status=2)


def webbench(samples, *arguments):
    """The lines that a command adds, when every new verdict is PARTIAL."""
    path = Path("webbench/web-bench-results.jsonl")
    with loopback.serve(lambda _request: "PARTIAL") as origin:
        cli("webbench", *arguments, "--base-url", f"{origin}/v1", cwd="webbench")
    stored, today = lines(samples / path), lines(path)
    assert today[: len(stored)] == stored
    added = sorted(today[len(stored) :], key=lambda line: line["id"])
    assert all(line.keys() >= stored[0].keys() for line in added)
    return [(line["id"], line["verdict"], line["judge_model"], line["trace"]) for line in added]


def test_webbench_reports_the_stored_figures(samples):
    path = Path("webbench/web-bench-report.md")
    path.unlink()
    cli("webbench", "run", "--report-only", cwd="webbench")
    for figure in ("50.0%", "9.5%", "90.5%", "2,220", "1,110"):
        assert figure in (samples / path).read_text("utf-8")
        assert figure in path.read_text("utf-8")


def test_webbench_judges_the_stored_traces(samples):
    added = webbench(samples, "judge", "--judge-model", "second")
    assert added == [(n, "PARTIAL", "second", f"{n}.1") for n in (0, 1, 2)]


def test_webbench_resumes_without_running_a_traced_task_again(samples):
    added = webbench(samples, "run", "--resume", "--agent", "cmd:python3 agent.py")
    assert added == [(n, "PARTIAL", "first", f"{n}.1") for n in (2, 3, 4)]
    traces = Path("webbench/web-bench-traces")
    assert load(traces / "2.1/trace.json") == load(samples / traces / "2.1/trace.json")
    assert load(traces / "4.1/trace.json")["extracted_data"] == "Answer 4"


@only_latest
def test_every_command_line_is_still_accepted(samples):
    today = surface.commands(lambda *path: cli(*path, "--help"))
    for name, stored in load("commands.json").items():
        arguments, options = today[name]["arguments"], today[name]["options"]
        assert len(arguments) >= len(stored["arguments"]), name
        for old, new in zip(stored["arguments"], arguments, strict=False):
            assert new["required"] <= old["required"] and new["repeats"] >= old["repeats"], name
        assert not any(new["required"] for new in arguments[len(stored["arguments"]) :]), name
        for flag, old in stored["options"].items():
            new, where = options.get(flag), f"{name} {flag}"
            if where in RETIRED:
                assert flag in (LATEST.parents[2] / "docs/changelog.md").read_text("utf-8")
                continue
            assert new and new["takes_value"] == old["takes_value"], where
            assert new["required"] <= old["required"], where
            assert old["default"] in (None, new["default"]), where
            if new["choices"]:
                assert old["choices"] and set(new["choices"]) >= set(old["choices"]), where
        added = options.keys() - stored["options"].keys()
        assert not any(options[flag]["required"] for flag in added), name


def assert_callable_as_before(old, new, where):
    assert new.get("async") == old.get("async"), where
    if new["parameters"] is None:
        assert old["parameters"] is None, where
        return
    today = {each["name"]: each | {"place": n} for n, each in enumerate(new["parameters"])}
    for place, was in enumerate(old["parameters"] or ()):
        now = today.pop(was["name"], None)
        assert now and now["kind"] in (was["kind"], "POSITIONAL_OR_KEYWORD"), (where, was)
        assert "POSITIONAL" not in was["kind"] or now["place"] == place, (where, was)
        assert was["required"] or not now["required"], (where, was)
        assert was["default"] in (None, now["default"]), (where, was)
    assert not any(each["required"] for each in today.values()), where


@pytest.mark.parametrize(("name", "old"), load(LATEST / "names.json").items())
def test_every_public_name_is_used_as_before(name, old):
    new = surface.names()[name]
    assert_callable_as_before(old, new, name)
    if "methods" in old:
        assert set(new["bases"]) >= set(old["bases"])
        assert set(new["attributes"]) >= set(old["attributes"])
        assert set(new["abstract"]) <= set(old["abstract"])
        for method, was in old["methods"].items():
            assert_callable_as_before(was, new["methods"][method], f"{name}.{method}")
