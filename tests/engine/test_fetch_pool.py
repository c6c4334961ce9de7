import anyio

from wtb_async.engine.stages.fetch_pool import FetchPool
from wtb_async.engine.stages.work import Job
from wtb_async.net.blame import Blame
from wtb_async.records.session import Site
from wtb_async.records.settings import Settings
from wtb_async.runtime.tasks import Drain
from wtb_async.runtime.transfers import BUDGET_BYTES
from wtb_async.sources.base import Source


async def test_a_crowd_stops_growing_once_its_first_pages_fill_the_memory():
    blame, begun = Blame(30, Drain()), []

    class Large(Source):
        async def fetch(self, url, clock=None):
            begun.append(url)
            await anyio.lowlevel.checkpoint()
            blame.traffic.hold(BUDGET_BYTES // 10)
            await anyio.sleep_forever()

    async def jobs():
        for index in range(1000):
            yield Job(index, Site(f"https://a.test/{index}"), (("tool", 1),))

    pool = FetchPool(Settings(concurrency=1000), Large(), blame, Drain(), None, None)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pool.run)
        await anyio.wait_all_tasks_blocked()
        tasks.start_soon(pool.feed, jobs())
        await anyio.wait_all_tasks_blocked()
        tasks.cancel_scope.cancel()
    assert 10 < len(begun) < 100
