import os
import time
from functools import partial

import anyio
import pytest

from wtb_async.errors import LocalError, SessionError
from wtb_async.runtime import limits
from wtb_async.runtime.worker_pool import CallError, WorkerPool

pytestmark = pytest.mark.slow


async def test_a_crash_or_a_hang_costs_one_call():
    async with WorkerPool(1) as pool:
        first = await pool.call(os.getpid)
        with pytest.raises(CallError, match="ValueError"):
            await pool.call(int, "not a number")
        assert await pool.call(print, "noise on stdout") is None
        assert await pool.call(os.getpid) == first

        with pytest.raises(SessionError, match="signal 6"):
            await pool.call(os.abort)
        second = await pool.call(os.getpid)
        with pytest.raises(SessionError, match="Timed out"):
            await pool.call(time.sleep, 600, timeout_s=0.2)
        assert len({first, second, await pool.call(os.getpid)}) == 3
        with pytest.raises(ProcessLookupError):
            os.kill(second, 0)


async def test_calls_queued_behind_a_crash_or_a_hang_are_unharmed():
    outcomes, charged_s = {}, {}

    async def call(timeout_s, action):
        charge = partial(charged_s.__setitem__, action)
        try:
            outcomes[action] = await pool.call(eval, action, timeout_s=timeout_s, charge=charge)
        except SessionError as error:
            outcomes[action] = error.code

    crash, hang = "__import__('os').abort()", "__import__('time').sleep(600)"
    async with WorkerPool(1, depth=4) as pool, anyio.create_task_group() as tasks:
        for each in (60, crash), (60, "1"), (0.5, hang), (60, "2"):
            tasks.start_soon(call, *each)
    assert outcomes == {crash: "crash", "1": 1, hang: "timeout", "2": 2}
    assert charged_s["2"] < 0.49 < charged_s[hang]


@pytest.mark.parametrize(
    "files",
    [{"cpu.max": "50000 100000"}, {"cpu/cpu.cfs_quota_us": "100", "cpu/cpu.cfs_period_us": "100"}],
)
def test_the_pool_keeps_within_a_containers_cpu_limit(files, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu.max").write_text("max 100000")
    assert limits.worker_count(None) == 8
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert (limits.worker_count(None), limits.worker_count(3)) == (1, 3)


async def test_a_worker_that_dies_while_it_starts_is_replaced_but_not_for_ever():
    async with WorkerPool(1, warm_up=partial(time.sleep, 0.5)) as pool:
        await pool.start(1)
        while not (transport := pool.workers[0].process):
            await anyio.sleep(0.01)
        os.kill(transport.get_pid(), 9)
        assert await pool.call(abs, -1) == 1
    async with WorkerPool(1, warm_up=os.abort) as pool:
        with pytest.raises(LocalError, match="could not start"):
            await pool.call(abs, -1)
