import os
import time

import pytest

from wtb_async.errors import SessionError
from wtb_async.runtime.clock import deadline
from wtb_async.runtime.worker_pool import CallError, WorkerPool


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
        with pytest.raises(SessionError, match="Timed out"), deadline(0.2) as clock:
            await pool.call(time.sleep, 600, off_clock=clock.paused)
        assert len({first, second, await pool.call(os.getpid)}) == 3
        with pytest.raises(ProcessLookupError):
            os.kill(second, 0)
