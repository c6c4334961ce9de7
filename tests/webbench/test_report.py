"""The report, and a sample of each stored format, which every later release must open."""

import json
import shutil

import msgspec
import pytest

from tests.webbench.support import line, python_agent, sample, write_results
from wtb_async.commands.webbench import progress_line
from wtb_async.webbench.records import Price, Result, Tokens, Trace
from wtb_async.webbench.report.publish import publish

pytestmark = pytest.mark.slow


def test_the_original_runners_results_are_reported(bench):
    bench.load(*[("https://shop.example", "READ", "Look")] * 6)
    shutil.copy(sample("original-results.jsonl"), bench.folder / "web-bench-results.jsonl")
    assert "4 tasks: 1 PASS, 1 PARTIAL, 2 FAIL" in bench("run", "--report-only").stdout
    for expected in (
        "Date: 2026-03-19",
        "INCOMPLETE: no result for 2 of the 6 tasks",
        "| Pass rate | 25.0%, 1 of 4 | 4.6% to 69.9% |",
        "| Pass rate without infrastructure and judge errors | 33.3%, 1 of 3 |",
        "| Mean score | 0.375 |",
        "| Total tokens | 45,950 |",
        "| READ | 3 | 1 | 1 | 1 | 33.3% |",
        "| READ | 40.0s | 34.2s | 45.8s |",
        "| READ | 17,225 | 1,650 | 18,875 | 37,750 |",
        "| auth_required | infrastructure | 1 | 25.0% |",
        "| shop.example | 3 | 1 | 33.3% |",
    ):
        assert expected in bench.report
    assert "Superseded" not in bench.report
    raw = (bench.folder / "web-bench-report.md").read_text("utf-8")
    assert r"\<img src=x\> \| \[a\]" in raw


def test_doubtful_lines_are_announced_or_refused(bench):
    path, lines = bench.folder / "web-bench-results.jsonl", sample("original-results.jsonl")
    path.write_text(lines.read_text().replace('"score": 0.5', '"score": 0.7'))
    printed = bench("run", "--report-only").stdout
    assert "In 1 task, the score is not the verdict's" in printed
    assert "Time or tokens are missing for 1 task" in printed
    path.write_text(lines.read_text().replace('"score": 0.5', '"score": 50'))
    assert "line 4" in bench("run", "--report-only", status=2).stderr


def test_progress_lines_are_the_original_runners():
    rows = [
        ("PASS", 1.0, "https://www.acehardware.com", "READ", 34200, 15650, None),
        ("FAIL", 0.0, "https://airbnb.com", "CREATE", 12100, 8200, "auth_required"),
        ("PARTIAL", 0.5, "https://amazon.com/", "READ", 45800, 22100, None),
    ]
    names = "verdict", "score", "url", "category", "duration_ms"
    results = [
        Result(id=0, **dict(zip(names, row, strict=True)), tokens_used=Tokens(used), error=error)
        for *row, used, error in rows
    ]
    assert [progress_line(number, 50, result) for number, result in enumerate(results, 1)] == [
        "[1/50] PASS  (1.0)  acehardware.com          READ    34.2s   15,650 tokens",
        "[2/50] FAIL  (0.0)  airbnb.com               CREATE  12.1s    8,200 tokens  [auth_required]",  # noqa: E501
        "[3/50] PARTIAL(0.5) amazon.com               READ    45.8s   22,100 tokens",
    ]


def report_of(folder, lines, price=None):
    publish(write_results(folder, lines), print, price)
    return (folder / "web-bench-report.md").read_text("utf-8").replace("\\", "")


def test_repeats_give_pass_at_k_and_pass_to_the_k(tmp_path):
    lines = [
        line(passes, "PASS" if run <= passes else "FAIL", run, repeats=3)
        for passes in (0, 1, 2, 3)
        for run in (1, 2, 3)
    ]
    report = report_of(tmp_path, lines)
    table = [row.split(" | ") for row in report.splitlines() if row.startswith("| k = ")]
    assert [(row[2], row[4]) for row in table] == [
        ("50.0%", "50.0%"),
        ("66.7%", "33.3%"),
        ("75.0%", "25.0%"),
    ]
    assert "INCOMPLETE" not in report
    report = report_of(tmp_path, lines[:-2])
    assert "fewer than 3 runs of 1 task" in report
    assert "| Pass rate | 50.0% |" in report  # every task still weighs the same
    assert "| pass@k |" in (tmp_path / "web-bench-report.md").read_text("utf-8")


def test_a_price_gives_the_cost_of_a_task_and_of_a_success(tmp_path):
    lines = [line(0, "PASS"), line(1, "FAIL"), line(2, "PARTIAL"), line(3, "FAIL")]
    assert "Cost" not in report_of(tmp_path, lines)
    report = report_of(tmp_path, lines, Price(2.5, 10))
    assert "| Agent | $0.35 | - | $1.40 | $1.40 |" in report
    assert "| Agent and judge | $0.41 | - | $1.64 | $1.64 |" in report
    unknown = report_of(tmp_path, [*lines, line(4, "PASS", agent_tokens=None)], Price(2.5, 10))
    assert "| Agent, on the 4 of 5 with known tokens | $0.35 | - | $1.40 |" in unknown


def test_a_recorded_price_is_not_used_for_another_model(tmp_path):
    priced = line(0, "PASS", price=Price(2.5, 10))
    assert "| Agent | $0.35 |" in report_of(tmp_path, [priced, line(1, "PASS")])
    assert "Cost" not in report_of(tmp_path, [priced, line(0, "PASS", model="cheaper")])


def test_format_1_results_and_traces_still_open(bench, model):
    shutil.copy(sample("results-1.jsonl"), bench.folder / "web-bench-results.jsonl")
    bench.attempt("0.1").mkdir(parents=True)
    shutil.copy(sample("trace-1.json"), bench.attempt("0.1") / "trace.json")
    bench("judge", "--judge-model", "second")
    old, new = bench.lines()
    assert old.keys() <= new.keys()
    assert all(old[key] == new[key] for key in ("id", "task", "agent", "tokens_used", "trace"))
    assert model.asked("judge")[0]["trace"]["answer"] == {"price": "24.50"}


def test_format_1_of_an_agents_input_and_output(bench):
    expected = json.loads(sample("agent-input-1.json").read_text())
    bench.load((expected["url"], expected["category"], expected["task"]))
    agent = python_agent(
        "json.dump(task, open('input.json', 'w'))\n"
        "open(task['downloads'] + '/prices.csv', 'w').write('Kettle,24.50')\n"
        f"trace = json.load(open({str(sample('agent-output-1.json'))!r}))"
    )
    bench("run", "--agent", agent, "--model", "actor")
    given = json.loads((bench.folder / "input.json").read_text())
    varying = dict.fromkeys(("base_url", "downloads", "checkpoint"))
    assert given.keys() == expected.keys()
    assert given | varying == expected | varying
    varying = dict.fromkeys(("duration_ms", "agent", "setup"))
    written, kept = bench.trace("0.1"), json.loads(sample("trace-1.json").read_text())
    written |= {name: kept.get(name) for name in varying}
    assert msgspec.convert(written, Trace) == msgspec.convert(kept, Trace)


def test_judging_needs_a_model_and_a_folder(bench):
    assert "--judge-model" in bench("judge", "--judge-model", "", status=2).stderr
    assert "no such folder" in bench("judge", "--model", "m", "--out", "typo", status=2).stderr
    assert not (bench.folder / "typo").exists()


def test_a_later_format_is_refused(bench):
    later = sample("results-1.jsonl").read_text().replace('"format":1', '"format":2')
    (bench.folder / "web-bench-results.jsonl").write_text(later)
    assert "format" in bench("run", "--report-only", status=2).stderr
