"""Has an installed release write its samples, beside its config.toml and webbench/agent.py.

Run it from that release's checkout: `RELEASE/bin/python PATH/TO/write_samples.py`.
Samples are written once, and never change.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import loopback
import surface

import wtb_async

OUT = Path(__file__).resolve().with_name(wtb_async.__version__)
PROGRAM = [sys.executable, "-m", "wtb_async"]
ENV = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
ENV["OPENAI_API_KEY"] = "not-a-real-key"
RUN = ["run", "--config", "config.toml"]
REPLAY = [*RUN, "--replay", "finished/pages.warc.gz", "--tool", "copy", "--tool", "fetch"]


def cli(*arguments, cwd, ok=(0,)):
    done = subprocess.run([*PROGRAM, *arguments], cwd=cwd, env=ENV, capture_output=True, text=True)
    assert done.returncode in ok, done.stderr
    return done.stdout


def sweeps(work, origin):
    topics = [*loopback.TOPICS[:2], "gone", *loopback.TOPICS[2:]]
    rows = [
        f"{origin}/{topic},{('General', 'Dev Tools')[n % 2]}\n" for n, topic in enumerate(topics)
    ]
    (work / "sites.csv").write_text("url,category\n" + "".join(rows))
    cli(*RUN, "--archive", "--out", "finished", cwd=work)
    for n in (1, 2):
        cli(*RUN, "--archive", "--shard", f"{n}/2", "--out", f"shard-{n}", cwd=work)
    cli("merge", "shard-1", "shard-2", "--out", "expected/merged", cwd=work)
    (work / "expected/validate.json").write_text(
        cli("validate", "finished", "--json", cwd=work, ok=(0, 1))
    )
    (work / "expected/report.json").write_text(cli("report", "finished", "--json", cwd=work))
    cli("leaderboard", "finished", "--out", "board", cwd=work)


def mixed(work):
    """A journal that 1.0.0 began and this release ended, if it still makes such."""
    first = OUT.with_name("1.0.0")
    with tempfile.TemporaryDirectory() as folder:
        old = shutil.copytree(first, Path(folder), dirs_exist_ok=True)
        if cli(*REPLAY, "--resume", "--out", "half-finished", cwd=old, ok=(0, 2)):
            shutil.copytree(old / "half-finished", work / "mixed")


def half_finished(work):
    """Kills a replay, which a slow `cat` holds back, once it has a few sessions."""
    journal = work / "half-finished/sessions.ndjson"
    with tempfile.TemporaryDirectory() as slow:
        Path(slow, "cat").write_text(f"#!/bin/sh\nsleep 1\nexec {shutil.which('cat')}\n")
        Path(slow, "cat").chmod(0o755)
        env = ENV | {"PATH": slow + os.pathsep + ENV["PATH"]}
        arguments = [*REPLAY, "--archive", "--tool-concurrency", "1", "--out", "half-finished"]
        with subprocess.Popen([*PROGRAM, *arguments], cwd=work, env=env) as run:
            while not journal.exists() or journal.read_text().count('"tool":"copy"') < 3:
                assert run.poll() is None
                time.sleep(0.02)
            run.kill()
    time.sleep(2)  # for its workers to notice
    shutil.copytree(work / "half-finished", work / "expected/resumed")
    cli(*REPLAY, "--resume", "--out", "expected/resumed", cwd=work)


def webbench(work, origin):
    rows = [
        f"{n},{origin}/{topic},{('READ', 'CREATE')[n % 2]},Note the hours spent on {topic}.\n"
        for n, topic in enumerate(loopback.TOPICS[:5])
    ]
    (work / "tasks.csv").write_text("ID,Starting URL,Category,Task\n" + "".join(rows))
    cli("webbench", "load", "--dataset", "tasks.csv", cwd=work)
    models = ["--judge-model", "first", "--base-url", f"{origin}/v1"]
    limits = ["--concurrency", "1", "--max-tokens", "3000"]
    cli("webbench", "run", "--agent", "cmd:python3 agent.py", *models, *limits, cwd=work, ok=(0, 1))
    (work / "labels.csv").write_text("id,verdict\n0,PASS\n1,PASS\n")
    cli("webbench", "label", "labels.csv", cwd=work)


def plugin(work):
    text = Path("docs/tools.md").read_text("utf-8").partition("## Plugins")[2]
    (work / "plugin").mkdir()
    for language, name in (("toml", "pyproject.toml"), ("python", "wtb_outline.py")):
        (work / "plugin" / name).write_text(re.search(f"```{language}\n(.*?)```", text, re.S)[1])


def verdict(request):
    return "FAIL" if "on bread" in request else "PARTIAL" if "on bees" in request else "PASS"


def main():
    with tempfile.TemporaryDirectory(prefix="samples-") as folder:
        work = shutil.copytree(OUT, Path(folder), dirs_exist_ok=True)
        with loopback.serve(verdict) as origin:
            sweeps(work, origin)
            webbench(work / "webbench", origin)
        half_finished(work)
        mixed(work)
        plugin(work)
        commands = surface.commands(lambda *path: cli(*path, "--help", cwd=work))
        for name, data in (("commands", commands), ("names", surface.names())):
            (work / f"{name}.json").write_text(json.dumps(data, indent=1) + "\n")
        for path in work.glob("expected/*/*"):
            if not path.match("result-*.json") and path.name != "sessions.csv":
                path.unlink()
        for pattern in ("[hms]*/report.*", "shard-*/result-*.json", "shard-*/sessions.csv"):
            for path in work.glob(pattern):
                path.unlink()
        shutil.copytree(work, OUT, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
