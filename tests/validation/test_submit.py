import json
import os
import shutil
import subprocess

import pytest

from tests.support.journals import failure, make_tool
from tests.support.runs import cli
from tests.validation.results import make_run, sessions
from wtb_async.records.run import Identity

pytestmark = pytest.mark.slow


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "it's $(a) checkout"
    folder.mkdir()
    return folder


def written(checkout):
    return sorted((checkout / "results" / "third-party").glob("*"))


@pytest.mark.skipif(not shutil.which("git") or os.name == "nt", reason="needs git and sh")
def test_the_printed_commands_commit_the_result_and_its_note(tmp_path, out, checkout):
    name = "../Café `Reader`; <b>@all"
    identity = Identity(name, "1.0", "https://github.com/a/b", "MIT")
    tool = make_tool(identity=identity, deviations=("Images were switched off.",), fetches=False)
    make_run(out, [failure(0), *sessions()], tools=[tool])
    who = {
        f"GIT_{role}_{key}": "a@b.test"
        for role in ("AUTHOR", "COMMITTER")
        for key in ("NAME", "EMAIL")
    }
    env = os.environ | who | {"GIT_CONFIG_GLOBAL": os.devnull}

    def sh(script):
        return subprocess.check_output(["sh", "-ec", script], cwd=checkout, env=env, text=True)

    sh("git init -q --bare ../fork; git init -q; git remote add origin ../fork")
    done = cli("submit", out, "--to", checkout)
    assert done.returncode == 0, done.stderr
    result, note = written(checkout)
    assert result.read_bytes() == (out / "result-reader.json").read_bytes()
    assert (
        result.name == f"cafe-reader-b-all-{json.loads(result.read_bytes())['published'][:10]}.json"
    )
    for text in (note.read_text("utf-8"), done.stdout):
        deviations = text.partition("## Deviations")[2].partition("##")[0]
        assert "Images were switched off" in deviations
        assert "1 of them again after a failure" in deviations
        assert "<b>" not in text
        assert "@all" not in text
    assert "The tool does not fetch" in note.read_text("utf-8")
    assert sh("git ls-files") == ""
    sh("\n".join(line for line in done.stdout.splitlines() if line.startswith("git ")))
    pushed = sh("git -C ../fork log --all --name-only --format=").split()
    assert pushed == [f"results/third-party/{path.name}" for path in (result, note)]


@pytest.mark.parametrize("why", ["demo", "unfinished"])
def test_demo_and_unfinished_runs_are_refused(out, checkout, why):
    plan = [site for _, site in make_run(out, sessions(70)).sites()]
    make_run(out, **{"demo": True} if why == "demo" else {"sites": plan})
    done = cli("submit", out, "--to", checkout)
    assert (done.returncode, list(checkout.iterdir())) == (1, [])
    assert why in done.stderr


def test_a_different_file_is_never_overwritten(out, checkout):
    make_run(out)
    assert [cli("submit", out, "--to", checkout).returncode for _ in range(2)] == [0, 0]
    result, note = written(checkout)
    result.unlink()
    note.write_text("My own words")
    done = cli("submit", out, "--to", checkout)
    assert (done.returncode, written(checkout), note.read_text()) == (2, [note], "My own words")


def test_a_link_cannot_lead_out_of_the_checkout(out, checkout):
    make_run(out)
    (checkout / "results").symlink_to(out)
    assert cli("submit", out, "--to", checkout).returncode == 2
    assert not (out / "third-party").exists()


def test_one_of_several_tools_must_be_chosen(out, checkout):
    make_run(out, [*sessions(), *sessions(tool="other")])
    for choice in ([], ["--tool", "absent"]):
        done = cli("submit", out, "--to", checkout, *choice)
        assert done.returncode == 2
        assert "'reader', 'other'" in done.stderr
    assert cli("submit", out, "--to", checkout, "--tool", "other").returncode == 0
    assert [path.name[:6] for path in written(checkout)] == ["other-"] * 2


def test_another_tokenizer_is_justified_in_the_note(out, checkout):
    make_run(out, settings={"encoding": "o200k_base"})
    assert cli("submit", out, "--to", checkout).returncode == 1
    done = cli("submit", out, "--to", checkout, "--justify-tokenizer", "Our users run GPT-4o")
    assert done.returncode == 0
    assert "Our users run GPT-4o" in written(checkout)[1].read_text()
