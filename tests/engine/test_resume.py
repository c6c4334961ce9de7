import random
import resource
import signal
import subprocess
import time

import psutil
import pytest

from tests.support.runs import (
    alive,
    cli,
    python_tool,
    result,
    sessions,
    site_file,
    start_cli,
    wait_until,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def run(site, tmp_path):
    site.routes["/page-3"] = (500, {}, "Broken")
    sites = site_file(tmp_path, site.urls(120))
    return ["run", "--sites", sites, "--out", tmp_path / "out"]


def test_killed_at_random_and_resumed_equals_an_unbroken_run(site, run, tmp_path):
    assert cli(*run[:-1], tmp_path / "whole").returncode == 0
    site.delay_s, rng, out = 0.1, random.Random(7), run[-1]
    for attempt in range(6):
        process = start_cli(*run, "--resume")
        if attempt % 2:
            goal = min(len(sessions(out)) + rng.randint(1, 15), 120)
            wait_until(lambda goal=goal: len(sessions(out)) >= goal)
        else:
            time.sleep(rng.uniform(0.2, 1))
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.communicate()
        wait_until(lambda children=children: not alive(children))
    with (out / "sessions.ndjson").open("ab") as journal:
        journal.write(b'{"format":1,"index":119,"url":"http://12')
    done_before = {session["url"] for session in sessions(out)}
    site.requests.clear()

    assert cli(*run, "--resume").returncode == 0
    assert result(out)["results"] == result(tmp_path / "whole")["results"]
    assert len(sessions(out)) == 120
    assert done_before.isdisjoint(map(site.url, site.paths))


def test_one_interrupt_drains(site, run):
    site.delay_s = 0.3
    process = start_cli(*run)
    wait_until(lambda: sessions(run[-1]))
    process.send_signal(signal.SIGINT)
    stdout, _ = process.communicate()
    assert process.returncode == 130
    assert "UNFINISHED" in stdout
    assert len(sessions(run[-1])) == len(site.requests) < 120
    assert "UNFINISHED" in cli("report", run[-1]).stdout


def test_a_second_interrupt_quits(run):
    hang = python_tool("import time; time.sleep(600)")
    process = start_cli(*run, "--tool", hang, "--timeout", 600)
    parent = psutil.Process(process.pid)
    wait_until(lambda: alive(parent.children(), lambda child: "-c" in child.cmdline()))
    children = parent.children(recursive=True)
    process.send_signal(signal.SIGINT)
    while "again" not in process.stderr.readline():
        pass
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate()
    assert (process.returncode, stderr) == (130, "")
    wait_until(lambda: not alive(children))


def test_a_second_interrupt_quits_a_run_that_waits_on_a_pipe(tmp_path):
    out = tmp_path / "out"
    with start_cli("run", "--sites", "/dev/stdin", "--out", out, stdin=subprocess.PIPE) as process:
        wait_until(lambda: list(out.glob(".plan*")))
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 130


def test_two_runs_cannot_share_a_folder(site, run):
    site.routes["/page-0"] = site.hang
    process = start_cli(*run)
    try:
        wait_until(lambda: site.requests)
        second = cli(*run, "--resume")
    finally:
        process.kill()
        process.communicate()
    assert second.returncode == 2
    assert "Another run" in second.stderr


def test_what_would_alter_the_numbers_is_refused(run):
    assert cli(*run, "--sample", 5, "--timeout", 20).returncode == 0
    journal = (run[-1] / "sessions.ndjson").read_bytes()
    for flags, message in (
        ([], "--resume"),
        (["--resume", "--timeout", 10], "--timeout was 20"),
        (["--resume", "--sample", 6], "site list"),
        (["--resume", "--tool", "cmd:cat"], "the tools were"),
    ):
        refused = cli(*run, *flags)
        assert refused.returncode == 2
        assert message in refused.stderr
    assert cli("run", "--out", run[-1], "--resume", "--concurrency", 2).returncode == 0
    assert (run[-1] / "sessions.ndjson").read_bytes() == journal


def test_retrying_keeps_both_attempts(site, run):
    cli(*run)
    site.routes.clear()
    retried = cli(*run, "--resume", "--retry-failed")
    attempts = [(s["attempt"], s["status"]) for s in sessions(run[-1]) if s["index"] == 3]
    assert attempts == [(1, "failure"), (2, "success")]
    assert len(site.requests) == 121
    assert result(run[-1])["summary"]["sites_succeeded"] == 120
    assert "retried" in retried.stdout


def limited(kind, limit):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (limit, limit))}


def test_a_full_disk_leaves_a_journal_that_resumes(run):
    full = cli(*run, **limited(resource.RLIMIT_FSIZE, 20_000))
    assert full.returncode == 1
    assert "Cannot write" in full.stderr
    assert "--resume" in full.stderr
    assert 0 < len(sessions(run[-1])) < 120
    assert cli(*run, "--resume").returncode == 0
    assert sorted(session["index"] for session in sessions(run[-1])) == list(range(120))


def test_a_low_open_file_limit_fails_no_site(site, run):
    site.delay_s = 0.1
    flags = ("--concurrency", 120, "--per-host", 0, "--workers", 2, "--tool-concurrency", 2)
    done = cli(*run, *flags, **limited(resource.RLIMIT_NOFILE, 100))
    assert "Concurrency is lowered" in done.stderr
    assert result(run[-1])["summary"]["sites_succeeded"] == 119
