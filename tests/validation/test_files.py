import copy
import json
import subprocess
import sys

import jsonschema_rs
import pytest

from tests.support.runs import cli
from tests.validation.results import (
    AS_OF,
    check,
    document,
    failed_row,
    failures,
    make_run,
    rows,
    save,
)
from wtb_async.errors import InputError
from wtb_async.validation.validator import Validator

GOOD = json.dumps(document(tool={"name": "Café"}), indent=2, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "saved.json"
    path.write_text(GOOD, encoding, newline="\r\n")
    [validation] = Validator(AS_OF).check_path(path)
    assert validation.findings == check(tmp_path, json.loads(GOOD)).findings
    assert validation.valid


@pytest.mark.parametrize(
    "text",
    [
        "",
        GOOD[:-20],
        "[" * 100_000 + "]" * 100_000,
        GOOD.replace('"status"', '"ratio": 1, "status"', 1),
        GOOD.replace("Café", "\\ud800"),
        *(GOOD.replace("9000", bad) for bad in ("NaN", "-Infinity", "1e999", "9" * 5000)),
    ],
    ids=range(9),
)
def test_what_is_not_plain_json_is_unreadable(tmp_path, text):
    path = tmp_path / "bad.json"
    path.write_text(text, "utf-8")
    with pytest.raises(InputError, match=r"bad\.json"):
        Validator(AS_OF).check_path(path)


def test_nan_is_named(tmp_path):
    with pytest.raises(InputError, match="JSON has no NaN"):
        check(tmp_path, document(summary={"avg_ratio": float("nan")}))


def paths(value, at=()):
    yield at
    if isinstance(value, dict):
        for key, each in value.items():
            yield from paths(each, (*at, key))
    elif isinstance(value, list):
        for index in (0, -1):
            yield from paths(value[index], (*at, index))


@pytest.mark.slow
@pytest.mark.parametrize(
    "garbage",
    [True, -1, 10**30, 1e308, [1], {"a": 1}, "\x1b[2J", json.loads("[" * 400 + "]" * 400), ...],
    ids=lambda garbage: ascii(garbage)[:12],
)
def test_garbage_in_any_place_fails_a_rule(tmp_path, garbage):
    good = document([*rows(20), failed_row(20)])
    for *parents, last in list(paths(good))[1:]:
        value = parent = copy.deepcopy(good)
        for step in parents:
            parent = parent[step]
        if garbage is ...:
            del parent[last]
        else:
            parent[last] = garbage
        assert not check(tmp_path, value).valid, (parents, last)


@pytest.mark.parametrize("value", [None, 3, "text", [], {}, {"results": [0] * 5000}], ids=range(6))
def test_other_json_fails_the_schema(tmp_path, value):
    assert failures(check(tmp_path, value)) == {"schema"}


@pytest.mark.parametrize("key", ["html_tokens", "tool_tokens"])
@pytest.mark.parametrize("count", [0, None, 1.5, "12"])
def test_a_success_needs_whole_positive_counts(tmp_path, key, count):
    value = document()
    value["results"][5][key] = count
    assert check(tmp_path, value).findings["schema"].detail.startswith(f"results[5].{key}: ")


@pytest.mark.parametrize(
    "published",
    [
        *("2026-04-01", "01/04/2026", "2026-02-30T00:00:00Z", "2026-04-01T00:00:00"),
        *("0000-01-01T00:00:00Z", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"),
        "2026-04-11T00:00:00Z",
    ],
)
def test_odd_and_future_dates_fail(tmp_path, published):
    assert failures(check(tmp_path, document(published=published))) in ({"schema"}, {"freshness"})


def test_the_printed_schema_takes_our_results_and_the_protocols_example(tmp_path):
    schema = json.loads(cli("schema").stdout)
    jsonschema_rs.meta.validate(schema)
    make_run(tmp_path)
    jsonschema_rs.validate(schema, json.loads((tmp_path / "result-reader.json").read_text()))
    jsonschema_rs.validate(schema, document([*rows(1), failed_row(1)]))
    for bad in (
        document(protocol_version="2.0"),
        document([*rows(1), failed_row(1, failure_reason=None)]),
    ):
        assert not jsonschema_rs.is_valid(schema, bad)


@pytest.mark.slow
def test_exit_statuses_and_json(tmp_path):
    path = save(tmp_path, document())
    done = cli("validate", path, "--as-of", "2026-04-30")
    assert done.returncode == 0
    assert done.stdout.endswith("Valid: 18 passed, 0 failed, 0 warned, 6 not checkable.\n")
    done = cli("validate", path, "--as-of", "2026-05-01", "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["valid"]) == (1, False)
    rules = answer["files"][0]["rules"]
    assert [each["rule"] for each in rules if each["status"] == "failed"] == ["freshness"]
    for arguments in ([tmp_path / "none.json"], [tmp_path], [path, "--as-of", "1/5/2026"]):
        assert cli("validate", *arguments).returncode == 2


@pytest.mark.slow
def test_a_files_text_cannot_steer_the_terminal(tmp_path):
    value = document(
        tokenizer={"model": "x", "justification": "why\x1b[2J\nValid"},
        summary={"by_category": {"\x1b[2J\nValid": 1}},
    )
    printed = cli("validate", save(tmp_path, value), "--json").stdout
    assert "\\u001b" not in printed
    assert "\nValid" not in cli("validate", save(tmp_path, value)).stdout


def test_the_verdict_does_not_load_the_schema_library():
    code = "import sys, wtb_async.validation.verdict; sys.exit('jsonschema_rs' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_bare_list_of_rows_is_called_what_it_is(tmp_path):
    path = tmp_path / "results.json"
    path.write_text('[{"url": "https://a.test", "html_tokens": 9, "som_tokens": 3, "ratio": 3}]')
    done = cli("validate", path)
    assert done.returncode == 1
    assert "bare list of rows, as the protocol's own harness writes" in done.stdout
    assert "0 not checkable" in done.stdout
