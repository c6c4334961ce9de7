import csv

import pytest

from tests.webbench.support import line, write_results
from wtb_async.errors import InputError
from wtb_async.reports.document import markdown_document
from wtb_async.webbench.report.comparison import compare


def compared(*paths, max_flips=None):
    return markdown_document("", compare(paths, max_flips)).replace("\\", "")


def passing(count, total, **fields):
    return [line(n, "PASS" if n < count else "FAIL", **fields) for n in range(total)]


def published(path, columns, labels):
    """Made-up rows. The column marked * holds the label, and every other one claims success."""
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        names = [name.removeprefix("*") for name in columns]
        writer.writerow(["ID", "Starting URL", "Category", "Difficulty", "Task", *names])
        for number, label in enumerate(labels):
            start = number, "https://www.shop.example", "READ", "easy", 'Find "it".\nStay here.'
            writer.writerow([*start, *(label if "*" in name else "Success" for name in columns)])
    return path


@pytest.mark.slow
def test_runs_are_paired_by_task_with_an_interval_and_the_flips(bench):
    write_results(bench.folder / "a", passing(4, 22))
    later = [line(0, "FAIL", error="captcha"), *passing(14, 20)[1:]]
    write_results(bench.folder / "b", reversed(later))
    printed = bench("compare", "a", "b/web-bench-results.jsonl").stdout
    for expected in (
        "On the 20 tasks in common, B's pass rate differs from A's by +45.0 points",
        "(95% interval +13.7 to +68.1). B passes more often.",
        "Flipped for B: 10 tasks\n  Task 4, shop.example: FAIL -> PASS.",
        "Flipped for A: 1 task\n  Task 0, shop.example: PASS -> FAIL (captcha).",
    ):
        assert expected in printed


def test_a_small_lead_is_noise_and_each_further_side_meets_the_first(tmp_path):
    sides = [write_results(tmp_path / str(n), passing(n, 20)) for n in (10, 12, 1)]
    text = compared(*sides, max_flips=3)
    assert text.index("within the noise") < text.index("A passes more often")
    assert "and 6 more" in text


def test_repeats_are_averaged_within_their_task(tmp_path):
    runs = [line(0, name, n, repeats=4) for n, name in enumerate(["PASS", *["FAIL"] * 3], 1)]
    text = compared(
        write_results(tmp_path / "a", runs), write_results(tmp_path / "b", passing(1, 1))
    )
    assert "| All | 1 | 25.0% | 100.0% | +75.0 |" in text
    assert "1 of 4 PASS -> PASS" in text


def test_a_readers_tools_are_sides(tmp_path):
    lines = [
        *passing(2, 2, tool="full", page_tokens=900),
        *passing(1, 2, tool="lean", page_tokens=80),
    ]
    text = compared(write_results(tmp_path, lines))
    assert "| All | 2 | 100.0% | 50.0% | -50.0 |" in text
    assert "| Page tokens a task | 900 | - | 80 | - |" in text


def test_what_makes_a_comparison_unfair_is_said_or_refused(tmp_path):
    ours = write_results(tmp_path / "a", passing(1, 2))
    other = [line(0, "PASS", judge_model="kind"), line(1, "PASS", task="Something else")]
    text = compared(ours, write_results(tmp_path / "b", other))
    assert "On the 1 task in common" in text
    assert "1 id whose task is not the same" in text
    assert "different judges" in text
    with pytest.raises(InputError, match="ids stand for different tasks"):
        compared(ours, write_results(tmp_path / "c", other[1:]))
    with pytest.raises(InputError, match="Give two"):
        compared(ours)


@pytest.mark.parametrize(
    "columns",
    [
        ("Anthropic_Status", "*Anthropic_Eval", "AnthropicEvalReason"),
        ("CUA_Llink", "*CUAEval", "CUAEvalReasoning"),
        ("*Skyvern2.0Eval", "Skyvern2.0EvalReasoning"),
        ("*Browserbase_SkyvernEval", "Browserbase_Eval_Reasoning"),
        ("Task_BrowserUseCloudFinal", "*BUEval", "BUReasoning"),
        ("*operator_hitl_eval", "operator_hitl_reasoning"),
        ("*convergence_hitl_eval", "convergence_hitl_link"),
        ("Task Output", "Task Success", "*Human Label"),
    ],
)
def test_a_side_may_be_a_published_file(tmp_path, columns):
    theirs = published(tmp_path / "final.csv", columns, ["Success", "Failure", "Failure", "Omit"])
    text = compared(theirs, write_results(tmp_path / "run", passing(4, 4)))
    assert "| All | 3 | 33.3% | 100.0% | +66.7 |" in text
    assert "labelled by people" in text
    assert "having no label: 1 task" in text


def test_an_agents_output_may_be_long(tmp_path):
    theirs = published(tmp_path / "final.csv", ("BUOutput", "*BUEval"), ["Failure"])
    theirs.write_text(theirs.read_text().replace("Success", "words " * 50_000))
    assert "| All | 1 | 0.0% | 0.0% |" in compared(theirs, theirs)


@pytest.mark.parametrize(
    ("columns", "message"),
    [(("*BUEval",), "line 4: the verdict 'Perhaps'"), (("*Opinion",), "is neither a run's folder")],
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, columns, message):
    theirs = published(tmp_path / "final.csv", columns, ["Success", "Perhaps"])
    with pytest.raises(InputError, match=message):
        compared(theirs, theirs)
