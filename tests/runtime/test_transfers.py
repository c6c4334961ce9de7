import pytest

import wtb_async
from tests.support.quirk_server import article
from tests.support.runs import sessions
from wtb_async.runtime import transfers

pytestmark = pytest.mark.slow


async def test_bodies_wait_for_memory_and_all_succeed(site, tmp_path, monkeypatch):
    page, peak_bytes = article("large") + f"<!--{'pad ' * 500_000}-->", []
    site.routes = {f"/page-{number}": page for number in range(40)}
    monkeypatch.setattr(transfers, "BUDGET_BYTES", len(page))
    real = transfers.Traffic.hold

    def hold(traffic, size_bytes):
        real(traffic, size_bytes)
        peak_bytes.append(traffic.partial_bytes + traffic._held_bytes)

    monkeypatch.setattr(transfers.Traffic, "hold", hold)
    await wtb_async.sweep(site.urls(40), out=tmp_path, concurrency=40, per_host=0)
    assert [each["status"] for each in sessions(tmp_path)] == ["success"] * 40
    assert max(peak_bytes) < 12 * len(page)
