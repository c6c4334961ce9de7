import pytest

from wtb_async.errors import InputError
from wtb_async.store.ndjson import Appender, read_records

LINES = '{"a":"é"}\n{"a":"second"}\n'.encode()


def records(path):
    return [record["a"] for _, record in read_records(path, dict)]


@pytest.mark.parametrize("size", range(len(LINES) + 1))
def test_a_file_cut_anywhere_keeps_its_whole_records(tmp_path, size):
    path = tmp_path / "log"
    path.write_bytes(LINES[:size])
    whole = ["é", "second"][: LINES[:size].count(b"}")]
    assert records(path) == whole
    with Appender(path) as appender:
        appender.append({"a": "new"})
    assert records(path) == [*whole, "new"]


def test_damage_before_the_end_names_its_line(tmp_path):
    (tmp_path / "log").write_bytes(b'{"a":1}\n{"a"\n{"a":3}\n')
    with pytest.raises(InputError, match="line 2"):
        records(tmp_path / "log")
