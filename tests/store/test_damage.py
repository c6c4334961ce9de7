import json
from datetime import datetime

import pytest

from tests.support.journals import success, write_journal
from wtb_async.errors import InputError
from wtb_async.records.session import Site
from wtb_async.store.journal import Journal


@pytest.mark.parametrize(
    ("sessions", "message"),
    [
        ([success(1)], "did not plan"),
        ([success(0), success(0, tool_tokens=1)], "again after a success"),
        ([success(0, html_tokens=0)], "damaged"),
        ([success(0, tool_tokens=-5)], "damaged"),
        ([success(0, started_at=datetime(2026, 1, 1))], "damaged"),
    ],
)
def test_a_session_that_no_run_wrote_is_refused(tmp_path, sessions, message):
    with pytest.raises(InputError, match=message):
        write_journal(tmp_path, sessions, sites=[Site(success(0).url, success(0).category)])


@pytest.mark.parametrize(
    "damage",
    [
        {"site_count": 10**30},
        {"tools": []},
        {"shard": {"number": 1, "count": 0, "by_domain": True}},
    ],
)
def test_a_damaged_run_file_is_refused(tmp_path, damage):
    write_journal(tmp_path, [success(0)])
    path = tmp_path / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match=r"damaged|changed"):
        Journal(tmp_path)
