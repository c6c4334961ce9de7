"""The GitHub Actions jobs that the docs offer."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

WORKFLOWS = Path(__file__).parents[1] / "configs/github"
ARCHIVE = Path(__file__).parent / "store/v1/run/pages.warc.gz"
JOBS = {path.stem: path.read_text("utf-8") for path in WORKFLOWS.glob("*.yml")}


@pytest.mark.parametrize("name", sorted(JOBS))
def test_actionlint_finds_no_fault(name):
    program = shutil.which("actionlint") or pytest.skip("actionlint is not installed")
    done = subprocess.run([program, "-"], input=JOBS[name], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def run_step(name, folder, **variables):
    [step] = [
        each
        for each in yaml.safe_load(JOBS["gate"])["jobs"]["gate"]["steps"]
        if each.get("name") == name
    ]
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | step.get("env", {}) | variables | {"PATH": path}
    return subprocess.run(["bash", "-ec", step["run"]], cwd=folder, env=env).returncode


def merge_into_a_base_that_moved(head):
    """The pull request cuts pages short. Since it branched, the base has changed too."""

    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@a.test"]
        subprocess.run(["git", *who, *arguments], cwd=head, check=True, capture_output=True)

    def commit(name, text):
        (head / name).write_text(text)
        git("add", ".")
        git("commit", "-m", name)

    reader = (
        "import re, sys\n"
        "words = re.sub('<[^>]*>', ' ', sys.stdin.read()).split()\n"
        "print(*words[: int(len(words) * {})])\n"
    )
    head.mkdir()
    shutil.copy(ARCHIVE, head)
    git("init", "-b", "main")
    commit("reader.py", reader.format(1))
    git("checkout", "-b", "change")
    commit("reader.py", reader.format(0.5))
    git("checkout", "main")
    commit("later.txt", "")
    git("merge", "--no-ff", "--no-edit", "change")


@pytest.mark.slow
def test_the_gates_job_catches_a_tool_that_cuts_pages_short(tmp_path):
    merge_into_a_base_that_moved(tmp_path / "head")
    statuses = [
        run_step(name, tmp_path, GITHUB_STEP_SUMMARY="summary.md")
        for name in ("Base", "Measure", "Gate", "Summarise")
    ]
    assert statuses == [0, 0, 1, 0]
    assert (tmp_path / "base/later.txt").exists()
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert summary.startswith("# Web reading cost: the gate failed")
    assert "with the same HTML" in summary
    assert "- Lost passage: " in summary


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
@pytest.mark.parametrize(
    ("author", "call"),
    [
        ("github-actions[bot]", "PATCH repos/o/r/issues/comments/1 "),
        ("someone-who-copied-the-mark", "POST repos/o/r/issues/7/comments "),
    ],
)
def test_the_gates_job_replaces_no_comment_but_its_own(tmp_path, author, call):
    marked = {"id": 1, "user": {"login": author}, "body": "<!-- wtb-async gate -->\nold"}
    coverage = {"id": 2, "user": {"login": "github-actions[bot]"}, "body": "Coverage: 90%"}
    (tmp_path / "pages").write_text(json.dumps([marked]) + json.dumps([coverage]))
    (tmp_path / "comment.md").write_text("new")
    (tmp_path / "gh").write_text(
        '#!/bin/sh\ncase "$*" in *--paginate*) cat pages ;; *) echo "$*" >> calls ;; esac\n'
    )
    (tmp_path / "gh").chmod(0o755)
    assert run_step("Comment", tmp_path, GITHUB_REPOSITORY="o/r", NUMBER="7") == 0
    [made] = (tmp_path / "calls").read_text().splitlines()
    assert call in made
    assert (tmp_path / "body.md").read_text() == "<!-- wtb-async gate -->\nnew"
