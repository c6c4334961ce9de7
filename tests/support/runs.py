"""Running the command as a user does, and reading what it wrote."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil

COMMAND = [sys.executable, "-m", "wtb_async"]


def cli(*arguments, **kwargs):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **kwargs
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def start_cli(*arguments, **kwargs):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **kwargs,
    )


def python_tool(code, fetches=True):
    """A `--tool` value that runs Python code, with the URL in sys.argv[1] or the page on stdin."""
    return "cmd:" + shlex.join([sys.executable, "-S", "-c", code, *["{url}"] * fetches])


def site_file(folder, urls):
    path = Path(folder, "sites.txt")
    path.write_text("".join(f"{url}\n" for url in urls))
    return path


def sessions(out):
    path = Path(out, "sessions.ndjson")
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def result(out, tool="html-to-markdown"):
    return json.loads(Path(out, f"result-{tool}.json").read_text("utf-8"))


def wait_until(condition, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def alive(processes, condition=lambda _: True):
    """Those that run and meet the condition. Any of them may end while it is asked."""

    def runs(process):
        try:
            is_alive = process.is_running() and process.status() != psutil.STATUS_ZOMBIE
            return is_alive and condition(process)
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]
