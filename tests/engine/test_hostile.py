"""Sites and tools that would run for ever or fill the memory."""

import os
import zlib

import psutil

from tests.support.runs import alive, python_tool, sessions, site_file, start_cli, wait_until

HANGS = python_tool("import os, time; os.fork(); time.sleep(600)")
FLOODS = python_tool("import sys\nwhile True: sys.stdout.write('flood ' * 99999)")


def gzip_bomb(size_mb):
    stream = zlib.compressobj(wbits=31)
    first, later = (stream.compress(bytes(2**20)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + later * (size_mb - 1)


def test_each_costs_only_its_own_session(site, tmp_path):
    site.routes.update({f"/endless-{number}": site.endless for number in range(16)})
    site.routes["/bomb"] = (200, {"Content-Encoding": "gzip"}, gzip_bomb(1024))
    sites = site_file(tmp_path, [*map(site.url, site.routes), site.url("/sound")])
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
    workers = [each for each in alive(children) if "wtb_async.processes.worker" in each.cmdline()]
    for worker in workers:
        os.kill(worker.pid, 9)
    process.communicate()

    assert (process.returncode, len(sessions(out))) == (0, 200)
    failures = [each["failure"] for each in sessions(out) if each["failure"]]
    assert len(workers) >= max(2, len(failures))
    assert {(each["side"], each["code"]) for each in failures} <= {
        ("harness", "crash"),
        ("tool", "crash"),
    }
