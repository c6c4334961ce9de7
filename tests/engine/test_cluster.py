"""A real Dask scheduler and two worker processes, all bound to 127.0.0.1."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

import wtb_async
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
from wtb_async.store.evidence import read_marked
from wtb_async.store.journal import Journal

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Dask:
    def __init__(self, folder, stack):
        self._folder, self._stack, self.workers = folder, stack, []
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().strip().endswith("}"))
        self.address = json.loads(contact.read_text())["address"]

    def add_workers(self, *variables):
        for env in variables:
            flags = ["--no-nanny", "--nthreads", "1", "--local-directory", self._folder]
            self.workers.append(self._start("worker", self.address, *flags, env=env))
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(self.workers), timeout=60)

    def _start(self, *arguments, env=None):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *local],
            env={**os.environ, **(env or {})},
            cwd=self._folder,
            **QUIET,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def dask(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Dask(tmp_path_factory.mktemp("dask"), stack)


def test_a_worker_killed_midway_loses_and_doubles_nothing(dask, site, tmp_path):
    dask.add_workers({}, {})
    site.routes["/page-9"] = (404, {}, "")
    run = ["run", "--sites", site_file(tmp_path, site.urls(400)), "--per-host", 0, "--archive"]
    cli(*run, "--out", tmp_path / "alone")
    site.delay_s, out = 0.1, tmp_path / "out"
    site.requests.clear()
    process = start_cli(*run, "--out", out, "--cluster", dask.address, "--concurrency", 4)
    # Both first batches have reported, and neither has ended.
    wait_until(lambda: len({session["index"] // 100 for session in sessions(out)}) == 2)
    orphans = psutil.Process(dask.workers[0].pid).children(recursive=True)
    dask.workers[0].kill()
    _, stderr = process.communicate()

    assert process.returncode == 0, stderr
    assert len(site.requests) > 400  # the lost batch was run again
    assert sorted(session["index"] for session in sessions(out)) == list(range(400))
    assert result(out)["results"] == result(tmp_path / "alone")["results"]
    assert cli("verify", out).returncode == 0
    assert 0 < len(read_marked(Journal(out))) < 50
    assert orphans
    assert not alive(orphans)


def test_limits_hold_for_the_whole_cluster_and_a_drain_resumes(dask, site, tmp_path):
    dask.add_workers({}, {})
    site.delay_s, out = 0.15, tmp_path / "out"
    tool = python_tool(
        "import sys, urllib.request as r; "
        "print(r.urlopen(sys.argv[1].replace('127.0.0.1', 'localhost')).read().decode())"
    )
    run = ["run", "--sites", site_file(tmp_path, site.urls(60)), "--out", out, "--tool", tool]
    run += ["--cluster", dask.address, "--tool-concurrency", 2, "--per-host", 0]
    process = start_cli(*run)
    wait_until(lambda: sessions(out))
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, len(sessions(out)) < 60) == (130, True)

    assert cli(*run, "--resume").returncode == 0
    assert len(sessions(out)) == 60
    assert site.peak["localhost"] == 2


def test_workers_that_differ_are_refused_at_the_start(dask, site, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/sitecustomize.py").write_text(
        "import wtb_async; wtb_async.__version__ = '0.1'"
    )
    dask.add_workers(
        {"PATH": ""}, {"PYTHONPATH": os.pathsep.join([str(tmp_path / "old"), *sys.path])}
    )
    assert shutil.which("cat")
    run = ["run", "--sites", site_file(tmp_path, site.urls(3)), "--out", tmp_path / "out"]
    done = cli(*run, "--cluster", dask.address, "--tool", "cmd:cat")
    assert done.returncode == 2
    assert "wtb-async 0.1" in done.stderr
    assert "cat" in done.stderr
    assert not site.requests


async def test_a_port_that_accepts_and_stays_silent_is_no_scheduler(site, tmp_path, monkeypatch):
    monkeypatch.setattr("wtb_async.engine.cluster.client._CONNECT_TIMEOUT_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(wtb_async.InputError, match="No Dask scheduler answers"):
            await wtb_async.sweep(site.urls(1), out=tmp_path, cluster=address)


def test_a_scheduler_that_dies_with_a_call_pending_gives_only_a_message(dask, site, tmp_path):
    dask.add_workers({})
    site.delay_s, out = 0.1, tmp_path / "out"
    sites = site_file(tmp_path, site.urls(400))
    # Now and then, a task of Dask's notices the loss only after the client has closed.
    (tmp_path / "sitecustomize.py").write_text(
        "import atexit, logging\n"
        "atexit.register(lambda: logging.getLogger('distributed.batched').error('Traceback'))"
    )
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    process = start_cli("run", "--sites", sites, "--out", out, "--cluster", dask.address, env=env)
    wait_until(lambda: sessions(out))
    dask.scheduler.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    dask.scheduler.kill()
    _, stderr = process.communicate()
    assert (process.returncode, "--resume" in stderr, "Traceback" in stderr) == (1, True, False), (
        stderr
    )
