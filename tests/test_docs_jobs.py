"""The GitHub Actions jobs in the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

DOCS = Path(__file__).parents[1] / "docs"
ARCHIVE = Path(__file__).parent / "store/v1/run/pages.warc.gz"
JOBS = {
    f"{page.stem}-{number}": job
    for page in DOCS.glob("*.md")
    for number, job in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.S))
    if "\njobs:" in f"\n{job}"
}


@pytest.mark.parametrize("name", sorted(JOBS))
def test_actionlint_finds_no_fault(name):
    program = shutil.which("actionlint") or pytest.skip("actionlint is not installed")
    done = subprocess.run([program, "-"], input=JOBS[name], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_gates_job_catches_a_tool_that_cuts_pages_short(tmp_path):
    for side, share in (("base", 1), ("head", 0.5)):
        (tmp_path / side).mkdir()
        (tmp_path / side / "reader.py").write_text(
            "import re, sys\n"
            "words = re.sub('<[^>]*>', ' ', sys.stdin.read()).split()\n"
            f"print(*words[: int(len(words) * {share})])\n"
        )
    shutil.copy(ARCHIVE, tmp_path / "base")
    steps = {
        step.get("name"): step.get("run")
        for step in yaml.safe_load(JOBS["comparing-0"])["jobs"]["gate"]["steps"]
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"}
    statuses = [
        subprocess.run(["bash", "-ec", steps[name]], cwd=tmp_path, env=env).returncode
        for name in ("Measure", "Gate", "Summarise")
    ]
    assert statuses == [0, 1, 0]
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert summary.startswith("# Web reading cost: the gate failed")
    assert "with the same HTML" in summary
    assert "- Lost passage: " in summary
