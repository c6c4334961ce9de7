"""Cancelled with work in each stage, a sweep leaves no task, socket or process behind."""

import asyncio
import gc

import anyio
import psutil
import pytest

import wtb_async
from tests.support.runs import alive, python_tool, sessions
from wtb_async.demo.pages import generate_page
from wtb_async.engine.stages.inspector import Inspector

pytestmark = pytest.mark.slow

SPAWNS_AND_HANGS = python_tool(
    "import subprocess, sys, time; "
    "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], "
    "start_new_session=True); time.sleep(600)"
)


def descendants():
    return alive(psutil.Process().children(recursive=True))


def client_sockets(site):
    connections = psutil.Process().net_connections()
    return [each for each in connections if each.raddr and each.raddr.port == site.server_port]


def spy_on(monkeypatch, method):
    entered, real = [], getattr(Inspector, method)

    async def spy(self, *arguments):
        entered.append(arguments)
        return await real(self, *arguments)

    monkeypatch.setattr(Inspector, method, spy)
    return lambda: entered


@pytest.mark.parametrize(
    "stage", ["baseline", "curl", "inspect", "tokenize", "converter", "command", "journal"]
)
async def test_nothing_leaks(site, tmp_path, monkeypatch, stage):
    urls, settings = site.urls(4), {}
    before, tasks_before = set(descendants()), asyncio.all_tasks()
    if stage in ("baseline", "curl"):
        site.routes.update({f"/page-{number}": site.hang for number in range(4)})
        settings = {"baseline": "curl"} if stage == "curl" else {}
        reached = lambda: len(site.requests) == 4  # noqa: E731
    elif stage == "command":
        settings = {"tool": SPAWNS_AND_HANGS}
        reached = lambda: any(p.ppid() != psutil.Process().pid for p in descendants())  # noqa: E731
    elif stage == "journal":
        urls = site.urls(2000)
        reached = lambda: sessions(tmp_path)  # noqa: E731
    else:
        page = generate_page(0, 20 * 10**6)
        site.routes.update({f"/page-{number}": page for number in range(4)})
        method = {"inspect": "read", "tokenize": "_tokens"}.get(stage)
        reached = spy_on(monkeypatch, method or "measure")

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: wtb_async.sweep(urls, out=tmp_path, **settings))
        with anyio.fail_after(120):
            while not reached():
                await anyio.sleep(0.005)
        started = set(descendants()) - before
        tasks.cancel_scope.cancel()

    assert started
    assert len(sessions(tmp_path)) < len(urls)
    with anyio.fail_after(5):  # a kill and a close each take a moment to land
        while alive(started) or client_sockets(site) or asyncio.all_tasks() - tasks_before:
            await anyio.sleep(0.01)
    gc.collect()
    assert set(descendants()) <= before
