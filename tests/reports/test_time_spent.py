from datetime import UTC, datetime

import pytest

from tests.support.journals import make_tool, success, write_journal
from wtb_async.records.run import Sitting, StageLoad
from wtb_async.reports.one_run.time_spent import time_section

WALL_S = 10
STAGES = ("baseline", "inspect", "tokenize", "reader", "inspect", "tokenize", "journal")
FETCH, INSPECT, TOKENIZE, TOOL, _, _, JOURNAL = range(7)


def sitting(busy=(), idle=(), blocked=(), slots=2, **fields):
    """Each of `busy`, `idle` and `blocked` lists the stages that spent nearly all their time so."""
    loads = []
    for place, name in enumerate(STAGES):
        count = 32 if place == FETCH else slots
        busy_s, idle_s, blocked_s = (
            count * WALL_S * (0.9 if place in state else 0.05) for state in (busy, idle, blocked)
        )
        loads.append(
            StageLoad(name=name, slots=count, busy_s=busy_s, idle_s=idle_s, blocked_s=blocked_s)
        )
    usual = {"wall_s": WALL_S, "cpu_s": 2, "cores": 2, "sessions": 100, "stages": loads}
    return Sitting(started_at=datetime.now(UTC), **usual | fields)


def section(folder, *sittings, fetches=False, counter="native", **settings):
    sessions, tools = [success(0, counter=counter)], [make_tool(fetches=fetches)]
    journal = write_journal(
        folder, sessions, tools=tools, settings=settings, sittings=list(sittings)
    )
    return list(time_section(journal))


@pytest.mark.parametrize(
    ("spent", "run", "advice"),
    [
        (sitting(busy=[FETCH]), {}, "Raise --concurrency above 32"),
        (sitting(busy=[FETCH], sessions=20), {}, "No flag would help"),
        (sitting(busy=[FETCH], loop_lag_mean_ms=200), {}, "event loop"),
        (sitting(idle=[FETCH]), {}, "--per-host 4"),
        (sitting(idle=[FETCH]), {"rate": 10}, "--rate 10"),
        (sitting(idle=[FETCH]), {"rate": 1000}, "--per-host 4"),
        (sitting(blocked=[FETCH, TOOL]), {"rate": 20, "fetches": True}, "--rate 20"),
        (sitting(blocked=[FETCH, TOOL]), {"fetches": True}, "rate_per_minute"),
        (sitting(busy=[TOOL]), {"fetches": True}, "Raise --tool-concurrency above 2"),
        (sitting(busy=[TOOL], cpu_s=19), {"fetches": True}, "More cores"),
        (sitting(busy=[INSPECT], slots=1), {}, "Raise --workers above 1"),
        (sitting(busy=[INSPECT], slots=1, cpu_s=19), {}, "More cores"),
        (sitting(busy=[INSPECT]), {}, "More cores"),
        (sitting(busy=[TOKENIZE], cpu_s=19), {"counter": "tiktoken"}, "--counter native"),
        (sitting(busy=[TOKENIZE], cpu_s=19), {}, "More cores"),
        (sitting(busy=[JOURNAL]), {}, "faster disk"),
        (sitting(), {}, "no stage was full"),
    ],
)
def test_the_bottleneck_comes_with_the_one_flag_that_helps(tmp_path, spent, run, advice):
    said = section(tmp_path, spent, **run)[-1].text
    assert advice in said
    assert said.count("--") <= 1 or advice == "event loop"


def test_the_largest_start_is_described_and_stages_are_told_apart(tmp_path):
    _, overall, table, _ = section(tmp_path, sitting(busy=[TOOL]), sitting(sessions=3))
    assert overall.text.startswith("100 sessions in 10.0 s (the largest of 2 starts)")
    assert len({row[0] for row in table.rows}) == len(STAGES)
    assert table.rows[TOOL] == ["reader", "2", "9.0 s", "0.5 s", "0.5 s"]


def test_the_two_inspections_fill_their_one_worker_together(tmp_path):
    spent = sitting(slots=1)
    for load in spent.stages:
        if load.name == "inspect":
            load.busy_s = 0.45 * WALL_S
    assert "inspect, busy 90% of the time. Raise --workers" in section(tmp_path, spent)[-1].text


def test_a_run_that_was_killed_has_no_timings(tmp_path):
    assert section(tmp_path) == []
