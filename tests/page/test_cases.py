"""Small pages, each with a faithful output and most with a faulty one."""

from pathlib import Path

import pytest

from wtb_async import assess

CASES = sorted(Path(__file__).with_name("cases").glob("*/*"))
LEAST_LOSSES = {"content": 0.1, "meaning": 0.02}


def scores(case, name):
    return assess((case / "page.html").read_bytes(), (case / f"{name}.md").read_bytes())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_faithful_output_passes_and_the_faulty_one_is_caught(case):
    faithful = scores(case, "faithful")
    assert faithful.fidelity >= 0.95
    if case.name == "hidden-text-leaks":  # what an output adds is no part of fidelity
        assert (faithful.hidden_shown, scores(case, "faulty").hidden_shown) == (0, 1)
    elif (case / "faulty.md").exists():
        assert scores(case, "faulty").fidelity <= faithful.fidelity - LEAST_LOSSES[case.parent.name]
