"""People's labels, and the agreement of judges with them and with each other."""

import shutil

import pytest

from tests.webbench.support import imported_verdicts, line, sample, write_results
from wtb_async.errors import InputError
from wtb_async.webbench.folder import Traces
from wtb_async.webbench.judging.labels import import_labels
from wtb_async.webbench.report.publish import publish

LINES = [line(0, "PASS"), line(1, "PASS"), line(2, "FAIL"), line(1034, "PARTIAL")]


def imported(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    import_labels(folder / "labels.csv", folder, print)
    return imported_verdicts(folder)


def test_the_report_gives_agreement_kappa_and_confusion(bench):
    no_verdict = line(5, "FAIL", error="judge_error"), line(6, "FAIL", judge_model=None)
    write_results(bench.folder, [*LINES, *no_verdict])
    labels = "id,verdict\n0,PASS\n1,FAIL\n2,FAIL\n1034,PARTIAL\n5,PASS\n6,FAIL\n"
    (bench.folder / "labels.csv").write_text(labels)
    done = bench("label", "labels.csv")
    assert "No model gave a verdict on 2 of them" in done.stderr
    assert "critic with people on 4 traces: 75.0% (95% interval 30.1% to 95.4%)" in done.stdout
    for expected in (
        "| All three | 75.0% | 30.1% to 95.4% | 0.64 |",
        "| PASS or not | 75.0% | 30.1% to 95.4% | 0.50 |",
        "| Confusion table | people: PASS | people: PARTIAL | people: FAIL |",
        "| critic: PASS | 1 | 0 | 1 |",
        "| critic: FAIL | 0 | 0 | 1 |",
        "| Pass rate | 33.3%, 2 of 6 |",  # labels change no score
    ):
        assert expected in bench.report


def test_two_judges_are_compared_only_on_the_same_trace(tmp_path):
    second = [line(0, "PASS"), line(1, "FAIL"), line(2, "PASS", trace="2.2")]
    for each in second:
        each.screenshots_judged = 3
    printed = "\n".join(publish(write_results(tmp_path, [*LINES, *second]), print))
    assert "critic with critic+screenshots on 2 traces: 50.0%" in printed


def test_a_label_stays_with_its_attempt_and_can_be_corrected(tmp_path):
    write_results(tmp_path, LINES)
    imported(tmp_path, "id,verdict\n0,FAIL\n1,FAIL\n")
    write_results(tmp_path, [*LINES, line(0, "FAIL", trace="0.10")])
    assert "on 2 traces: 0.0%" in "\n".join(publish(tmp_path, print))
    text = "id,verdict,trace\n0,PARTIAL,web-bench-traces/0.10\n1,PASS,\n"
    assert imported(tmp_path, text) == {"0.1": "FAIL", "0.10": "PARTIAL", "1.1": "PASS"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "My labels;;\r\nID;Verdict;Note\r\n0; pass ;fine\r\n1;;\r\n1.034;Failure;\r\n",
            "utf-8-sig",
        ),
        ("verdict\tid\nSuccess\t0.0\nFAIL\t1,034\nFAIL\t1034\n", "utf-16"),
    ],
)
def test_a_spreadsheets_copy_gives_the_same_labels(tmp_path, text, encoding):
    write_results(tmp_path, LINES)
    assert imported(tmp_path, text, encoding) == {"0.1": "PASS", "1034.1": "FAIL"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,PASS\n", "no header names id and verdict"),
        ("id,verdict\n0,\n", "holds no verdicts"),
        ("id,verdict\n0,PASS\n9,PASS\n", "line 3: no result has the id '9'"),
        ("id,verdict\n0,PASS\n1,maybe\n", "line 3: the verdict 'maybe' is not"),
        ("id,verdict\n0,PASS\n0,FAIL\n", "line 3: task 0 already has another verdict"),
        ("id,verdict\n2,PASS\n", "task 2 has 2 traces.*web-bench-traces/2.2"),
        ("id,verdict,trace\n2,PASS,0.1\n", "task 2 has no trace '0.1'"),
        ("id,verdict\n1034,PASS\n", "task 1034 has 2 traces. Say which you saw"),
        ("id,verdict,stamp\n0,PASS,t0123456789ab\n", "for task 0 of another run"),
        ("id,verdict,labelled\n0,PASS,Monday\n", "line 2: `labelled` is 'Monday'"),
    ],
)
def test_a_bad_file_imports_nothing(tmp_path, text, message):
    write_results(
        tmp_path, [*LINES, line(2, "PASS", 2, repeats=2), line(1034, "PASS", trace="1034.2")]
    )
    with pytest.raises(InputError, match=message):
        imported(tmp_path, text)
    assert imported_verdicts(tmp_path) == {}


def test_a_row_with_no_time_is_the_last_word(tmp_path):
    write_results(tmp_path, LINES)
    imported(tmp_path, "id,verdict,labelled\n0,PASS,2999-01-01T00:00:00Z\n1,PASS,\n")
    found = imported(tmp_path, "id,verdict\n0,FAIL\n1,withdrawn\n")
    assert found == {"0.1": "FAIL", "1.1": None}
    assert "with people on 1 trace:" in "\n".join(publish(tmp_path, print))


@pytest.mark.slow
def test_importing_labels_keeps_the_cost_in_the_report(bench):
    write_results(bench.folder, LINES)
    bench("run", "--report-only", "--price", "2.5,10")
    (bench.folder / "labels.csv").write_text("id,verdict\n0,PASS\n")
    bench("label", "labels.csv")
    assert "| Agent | $0.35 |" in bench.report


def test_a_deleted_traces_name_is_not_given_again(tmp_path):
    assert Traces(tmp_path, LINES).begin(LINES[0].key).name == "0.2"


def test_a_text_id_matches_however_its_accents_are_stored(tmp_path):
    write_results(tmp_path, [line("Caf\xe9--1", "PASS", trace="Caf_--1.1")])
    assert imported(tmp_path, "id,verdict\nCafe\u0301--1,FAIL\n") == {"Caf_--1.1": "FAIL"}


def test_the_original_runners_results_can_be_labelled(tmp_path):
    shutil.copy(sample("original-results.jsonl"), tmp_path / "web-bench-results.jsonl")
    imported(tmp_path, "id,verdict,trace\n1,PASS,1@2026-03-19T14:30:00Z\n2,PASS,\n")
    assert "the judge with people on 2 traces" in "\n".join(publish(tmp_path, print))


def test_format_1_labels_still_open(tmp_path):
    shutil.copy(sample("labels-1.jsonl"), tmp_path / "web-bench-labels.jsonl")
    assert imported_verdicts(tmp_path) == {"0.1": "FAIL"}
