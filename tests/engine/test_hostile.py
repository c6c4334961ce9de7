import os

import psutil
import pytest

from tests.support.hostile import FLOODS, HANGS, add_hostile_routes
from tests.support.runs import alive, sessions, site_file, start_cli, wait_until

pytestmark = pytest.mark.slow


def test_each_costs_only_its_own_session(site, tmp_path):
    sites = site_file(tmp_path, [*add_hostile_routes(site), site.url("/sound")])
    tools = ["--tool", "html-to-markdown", "--tool", HANGS, "--tool", FLOODS]
    flags = ["--sites", sites, "--out", tmp_path / "out", "--per-host", 0, "--timeout", 10]
    process, seen = start_cli("run", *flags, *tools), set()
    parent = psutil.Process(process.pid)
    wait_until(lambda: seen.update(parent.children(recursive=True)) or process.poll() is not None)
    process.communicate()

    assert process.returncode == 0
    codes = [each["failure"] and each["failure"]["code"] for each in sessions(tmp_path / "out")]
    assert sorted(map(str, codes)) == ["None", "timeout", *["too_large"] * 52]
    wait_until(lambda: not alive(seen), patience_s=5)


def test_killed_workers_cost_only_the_sessions_in_them(site, tmp_path):
    site.delay_s, out = 0.02, tmp_path / "out"
    process = start_cli("run", "--sites", site_file(tmp_path, site.urls(200)), "--out", out)
    wait_until(lambda: len(sessions(out)) > 20)
    children = psutil.Process(process.pid).children()
    workers = alive(children, lambda each: "runtime.worker" in str(each.cmdline()))
    for worker in workers:
        os.kill(worker.pid, 9)
    process.communicate()

    assert (process.returncode, len(sessions(out))) == (0, 200)
    failures = [each["failure"] for each in sessions(out) if each["failure"]]
    assert len(workers) >= max(1, len(failures))
    assert {(each["side"], each["code"]) for each in failures} <= {
        ("harness", "crash"),
        ("tool", "crash"),
    }
