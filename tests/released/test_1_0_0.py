"""What 1.0.0 wrote still opens, and what it offered still works. The samples never change.

Only the command line and `wtb_async.__all__` are used, and only data and exit statuses checked.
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

SAMPLES = Path(__file__).with_name("1.0.0")
TOOLS = ("html-to-markdown", "fetch")
REPLAY = ("run", "--config", "config.toml", "--replay", "finished/pages.warc.gz")
# A session that is measured anew has its own times, and today's scores.
ANEW = {"fetched_at_utc", "baseline_ms", "tool_ms", "content_kept", "links_kept"}

needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="the sample's tool runs curl")


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """Every test runs in a copy of the samples, with the package that it imported."""
    folder = shutil.copytree(SAMPLES, tmp_path / "work")
    paths = [Path(wtb_async.__file__).resolve().parents[1], folder / "plugin"]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    monkeypatch.chdir(folder)


def cli(*arguments, status=0, cwd=None):
    command = [sys.executable, "-m", "wtb_async", *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def load(path):
    return json.loads(Path(path).read_text("utf-8"))


def lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def result(folder, tool):
    return load(Path(folder, f"result-{tool}.json")) | {"published": None}


def table(folder):
    with Path(folder, "sessions.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def assert_same_outputs(folder, sample, tools=TOOLS, anew=lambda _row: False):
    for tool in tools:
        # As text, since the order of the keys counts.
        assert json.dumps(result(folder, tool)) == json.dumps(result(SAMPLES / sample, tool))
    for row, stored in zip(table(folder), table(SAMPLES / sample), strict=True):
        assert list(row)[: len(stored)] == list(stored)
        kept = stored.keys() - (ANEW if anew(stored) else set())
        assert {name: row[name] for name in kept} == {name: stored[name] for name in kept}


def test_report_rebuilds_the_stored_figures():
    for path in (*Path("finished").glob("result-*.json"), Path("finished/sessions.csv")):
        path.unlink()
    cli("report", "finished")
    assert_same_outputs("finished", "finished")
    assert all(Path("finished", name).stat().st_size for name in ("report.md", "report.html"))


def test_verify_passes_the_archive_and_catches_a_changed_count():
    cli("verify", "finished")
    path = Path("finished/result-fetch.json")
    changed = load(path)
    changed["results"][0]["tool_tokens"] += 1
    path.write_text(json.dumps(changed))
    cli("verify", "finished", status=1)


def test_validate_gives_the_stored_verdicts():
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


def test_show_prints_the_stored_session_and_page():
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
def test_compare_finds_only_a_real_regression(a, b, status):
    assert cli("compare", a, b, "--fail-on-regression", "1", status=status)


def test_shards_merge():
    cli("merge", "shard-1", "shard-2", "--out", "merged")
    assert_same_outputs("merged", "expected/merged")
    cli("verify", "merged")
    cli("merge", "shard-1", "--out", "lacking", status=1)


@needs_curl
def test_a_killed_run_resumes_and_keeps_its_sessions():
    done = {(line["url"], line["tool"]) for line in lines("half-finished/sessions.ndjson")}
    assert 0 < len(done) < len(table("expected/resumed"))
    cli(*REPLAY, "--tool", "copy", "--tool", "fetch", "--resume", "--out", "half-finished")
    assert_same_outputs(
        "half-finished",
        "expected/resumed",
        tools=("copy", "fetch"),
        anew=lambda row: (row["url"], row["tool"]) not in done,
    )
    cli("verify", "half-finished")


def test_the_config_and_the_archive_serve_a_sweep_from_python():
    given = {"config": "config.toml", "replay": "finished/pages.warc.gz"}
    done = asyncio.run(wtb_async.sweep(out="again", tool="copy", **given))
    stored = result("expected/resumed", "copy")
    assert done.finished
    assert done.summaries == {"copy": stored["summary"]}
    for key in ("tool", "baseline", "results"):
        assert load(done.result_files["copy"])[key] == stored[key]


def test_the_documented_plugin_runs():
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


def webbench(*arguments):
    """The lines that a command adds, when every new verdict is PARTIAL."""
    path = Path("webbench/web-bench-results.jsonl")
    with loopback.serve(lambda _request: "PARTIAL") as origin:
        cli("webbench", *arguments, "--base-url", f"{origin}/v1", cwd="webbench")
    stored, today = lines(SAMPLES / path), lines(path)
    assert today[: len(stored)] == stored
    added = sorted(today[len(stored) :], key=lambda line: line["id"])
    assert all(line.keys() >= stored[0].keys() for line in added)
    return [(line["id"], line["verdict"], line["judge_model"], line["trace"]) for line in added]


def test_webbench_reports_the_stored_figures():
    path = Path("webbench/web-bench-report.md")
    path.unlink()
    cli("webbench", "run", "--report-only", cwd="webbench")
    for figure in ("50.0%", "9.5%", "90.5%", "2,220", "1,110"):
        assert figure in (SAMPLES / path).read_text("utf-8")
        assert figure in path.read_text("utf-8")


def test_webbench_judges_the_stored_traces():
    added = webbench("judge", "--judge-model", "second")
    assert added == [(n, "PARTIAL", "second", f"{n}.1") for n in (0, 1, 2)]


def test_webbench_resumes_without_running_a_traced_task_again():
    added = webbench("run", "--resume", "--agent", "cmd:python3 agent.py")
    assert added == [(n, "PARTIAL", "first", f"{n}.1") for n in (2, 3, 4)]
    traces = Path("webbench/web-bench-traces")
    assert load(traces / "2.1/trace.json") == load(SAMPLES / traces / "2.1/trace.json")
    assert load(traces / "4.1/trace.json")["extracted_data"] == "Answer 4"


def test_every_command_line_is_still_accepted():
    today = surface.commands(lambda *path: cli(*path, "--help"))
    for name, stored in load("commands.json").items():
        arguments, options = today[name]["arguments"], today[name]["options"]
        assert len(arguments) >= len(stored["arguments"]), name
        for old, new in zip(stored["arguments"], arguments, strict=False):
            assert new["required"] <= old["required"] and new["repeats"] >= old["repeats"], name
        assert not any(new["required"] for new in arguments[len(stored["arguments"]) :]), name
        for flag, old in stored["options"].items():
            new, where = options.get(flag), f"{name} {flag}"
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


@pytest.mark.parametrize(("name", "old"), load(SAMPLES / "names.json").items())
def test_every_public_name_is_used_as_before(name, old):
    new = surface.names()[name]
    assert_callable_as_before(old, new, name)
    if "methods" in old:
        assert set(new["bases"]) >= set(old["bases"])
        assert set(new["attributes"]) >= set(old["attributes"])
        assert set(new["abstract"]) <= set(old["abstract"])
        for method, was in old["methods"].items():
            assert_callable_as_before(was, new["methods"][method], f"{name}.{method}")
