"""Repeats, retries, text ids, and an agent that does nothing."""

import json

import pytest

from tests.support.site import serve_site
from tests.webbench.support import ScriptedModel, python_agent, verdict
from wtb_async.webbench.execution import IdleAgentError
from wtb_async.webbench.folder import Traces, latest, read_results
from wtb_async.webbench.records import Key

pytestmark = pytest.mark.slow

NOWHERE = "http://127.0.0.1:1/"
# Each task's text is the agent's code.
OBEDIENT = python_agent("exec(task['task'])")
WORKS = "trace['extracted_data'] = 'Done.'"
CRASHES = "sys.exit('401 from my model')"
ONLY_OPENS = "trace.update(actions=[dict(action='navigate')], tokens_used=dict(input=0, output=0))"


def load(bench, *programs):
    bench.load(*((NOWHERE, "READ", program) for program in programs))


def runs(bench):
    return [(line["id"], line["repeat"], line["verdict"]) for line in bench.lines()]


async def test_repeats_resume_where_they_stopped_and_can_be_added_to(bench, model, run_here):
    load(bench, WORKS, WORKS)
    await run_here(agent=OBEDIENT, repeat=2, max_tokens=400)
    assert [run[:2] for run in runs(bench)] == [(0, 1), (1, 1), (0, 2)]
    model.judge = lambda _: verdict("FAIL")
    await run_here(agent=OBEDIENT, resume=True)
    await run_here(agent=OBEDIENT, resume=True, repeat=3)
    assert runs(bench)[3:] == [(1, 2, "FAIL"), (0, 3, "FAIL"), (1, 3, "FAIL")]

    model.judge = lambda _: verdict("PARTIAL")
    assert "2 tasks, 6 runs: 0 PASS, 6 PARTIAL" in bench("judge", "--model", "second").stdout
    fresh = bench("run", "--agent", OBEDIENT, "--model", "m", "--price", "1000,10000").stdout
    assert "2 tasks: 0 PASS, 2 PARTIAL" in fresh  # the earlier repeats are not mixed in
    assert {tuple(line["price"].values()) for line in bench.lines()[-2:]} == {(1000, 10000)}


async def test_only_infrastructure_failures_are_retried(bench, model, run_here):
    load(bench, *(f"trace['extracted_data'] = {word!r}" for word in ("captcha", "popup", "", "x")))
    await run_here(agent=OBEDIENT, max_idle=0, max_tokens=400)
    before = bench.lines()
    before[0] |= {"verdict": "FAIL", "score": 0, "error": "captcha"}
    before[1] |= {"verdict": "FAIL", "score": 0, "error": "popup"}
    results = bench.folder / "web-bench-results.jsonl"
    results.write_text("".join(f"{json.dumps(line)}\n" for line in before))
    done = bench("run", "--agent", OBEDIENT, "--retry-infrastructure")
    assert [(line["trace"], line["verdict"]) for line in bench.lines()[3:]] == [("0.2", "PASS")]
    assert "After an infrastructure failure, 1 task ran again" in done.stdout
    await run_here(agent=OBEDIENT, retry_infrastructure=True, resume=True)
    assert [line["id"] for line in bench.lines()[4:]] == [3]


async def test_going_on_with_a_smaller_repeat_drops_no_run(bench, model, run_here):
    load(bench, WORKS)
    verdicts = [verdict("FAIL", "captcha"), verdict("FAIL"), verdict("PASS")]
    model.judge = lambda _: verdicts.pop(0)
    await run_here(agent=OBEDIENT, repeat=2)
    await run_here(agent=OBEDIENT, retry_infrastructure=True, repeat=1)
    counted = latest(read_results(bench.folder))
    assert {key.repeat: line.verdict for key, line in counted.items()} == {1: "PASS", 2: "FAIL"}


@pytest.mark.parametrize(
    ("broken", "cause"),
    [(CRASHES, "401 from my"), ("pass", "empty trace"), (ONLY_OPENS, "empty trace")],
)
def test_tasks_in_a_row_with_no_action_stop_the_run_and_stay_due(bench, broken, cause):
    load(bench, WORKS, *[f"if os.path.exists('mended'): {WORKS}\nelse: {broken}"] * 9)
    flags = "run", "--agent", OBEDIENT, "--model", "m"
    assert cause in bench(*flags, status=1).stderr
    assert runs(bench) == [(0, 1, "PASS")]
    assert not bench.attempt("9.1").exists()
    (bench.folder / "mended").touch()
    assert "10 tasks: 10 PASS" in bench(*flags, "--resume").stdout


async def test_a_working_agents_crashes_are_its_failures(bench, run_here):
    load(bench, CRASHES, CRASHES, CRASHES, f"time.sleep(0.3); {WORKS}", CRASHES, CRASHES)
    with pytest.raises(IdleAgentError):
        await run_here(agent=OBEDIENT)
    await run_here(agent=OBEDIENT, concurrency=4)
    assert [name for *_, name in sorted(runs(bench))] == [*["FAIL"] * 3, "PASS", "FAIL", "FAIL"]


async def test_the_stop_can_be_switched_off(bench, run_here):
    load(bench, *[CRASHES] * 3)
    await run_here(agent=OBEDIENT, max_idle=0)
    assert set(bench.outcomes().values()) == {("FAIL", "agent_error")}


async def test_text_ids_are_safe_as_file_names_and_never_confused(bench, run_here):
    ids = ["../../up", "a/b", "a b", "A?b", "-rf", "..", "7.1", "é" * 200]
    tasks = [{"id": each, "web": NOWHERE, "ques": "Look"} for each in ids]
    (bench.folder / "set.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    agent = python_agent("trace['extracted_data'] = task['id']")
    await run_here(agent=agent, dataset="set.jsonl")
    names = ["_up.1", "a_b.1", "a_b.2", "A_b.3", "_rf.1", "_.1", "7_1.1", "_.2"]
    assert [line["trace"] for line in bench.lines()] == names

    (bench.folder / "web-bench-results.jsonl").unlink()
    assert set(Traces(bench.folder).unjudged([])) == {Key(each, None, 1) for each in ids}
    await run_here(agent=agent, resume=True)
    judged = {line["id"]: bench.trace(line["trace"])["extracted_data"] for line in bench.lines()}
    assert judged == {each: each for each in ids}
    assert len(list(bench.attempt("").iterdir())) == len(ids)


def test_going_on_never_falls_back_on_the_default_endpoint(bench, model):
    load(bench, WORKS, WORKS)
    with serve_site() as server:
        other = ScriptedModel(server)
        server.routes["/v1/hidden123456/chat/completions"] = server.routes["/v1/chat/completions"]
        named = "--base-url", f"{other.url}/hidden123456"
        flags = "run", "--agent", OBEDIENT, "--model", "m"
        bench(*flags, *named, "--concurrency", 1, "--max-tokens", 150, "--max-idle", 7)
        judge = "judge", "--model", "m", "--resume"
        for going_on in (*flags, "--resume"), (*flags, "--retry-infrastructure"), judge:
            assert "give --base-url again" in bench(*going_on, status=2).stderr
        bench(*flags, *named, "--resume", "--concurrency", 4)
    assert (len(other.calls), model.calls) == (2, [])
    first, second = (line["start"] for line in bench.lines())
    assert second == first | {"concurrency": 4}
    assert b"hidden123456" not in bench.written()


def test_going_on_asks_for_the_readers_tools_as_they_were(bench, site):
    bench.load((site.url("/"), "READ", "Look"))
    (bench.folder / "a.toml").write_text("allow_private = true")
    flags, config = (
        ("run", "--agent", "reader", "--model", "m", "--resume"),
        ("--config", "a.toml"),
    )
    tool = "--tool", "bare=html-to-markdown,skip_images=true"
    bench(*flags, *config, *tool)
    assert "give --tool again" in bench(*flags, *config, status=2).stderr
    assert "give --config again" in bench(*flags, *tool, status=2).stderr
    changed = bench(*flags, *config, "--tool", "bare=html-to-markdown", status=2)
    assert "options of bare have changed" in changed.stderr
    (line,) = bench.lines()
    del line["start"]  # as earlier releases wrote it
    (bench.folder / "web-bench-results.jsonl").write_text(f"{json.dumps(line)}\n")
    assert "give --tool or --config again" in bench(*flags, status=2).stderr
    assert "0 tasks to run" in bench(*flags, *config, *tool).stderr


def test_a_key_in_a_start_url_reaches_the_site_and_no_result(bench, site):
    path = "/kettle?api_key=START5566778899"
    bench.load(*[(site.url(path), "READ", f"Look at {site.url(path)}")] * 2)
    flags = "run", "--agent", "reader", "--model", "m", "--concurrency", 1
    bench(*flags, "--max-tokens", 300)
    assert len(bench.lines()) == 1
    assert "1 already done" in bench(*flags, "--resume").stderr
    assert set(site.paths) == {path}
    assert [line["verdict"] for line in bench.lines()] == ["PASS"] * 2
    for name in "web-bench-tasks.jsonl", "web-bench-all-tasks.jsonl":
        (bench.folder / name).unlink()
    assert b"START5566778899" not in bench.written()
