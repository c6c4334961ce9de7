import os
import re
import subprocess
import sys
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.runs import cli, result, sessions, site_file

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs"


def test_the_documented_plugin_installs_and_runs(site, tmp_path, tiktoken_count):
    if not (find_spec("pip") and entry_points(group="distutils.commands", name="bdist_wheel")):
        pytest.skip("nothing here can build a wheel offline")
    source, target = tmp_path / "wtb-outline", tmp_path / "installed"
    source.mkdir()
    page = (DOCS / "tools.md").read_text("utf-8")
    for name, text in re.findall(r"(?ms)^`([\w.]+)`:\n\n```\w+\n(.*?)^```", page):
        (source / name).write_text(text)
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *offline]
    subprocess.run([*pip, "--target", target, source], check=True)
    env = {**os.environ, "PYTHONPATH": str(target)}
    site.routes["/a"] = "<title>Tides</title><h1>Tides</h1><p>The moon moves the sea.</p><i>x</i>"

    arguments = ("--sites", site_file(tmp_path, [site.url("/a")]), "--out", tmp_path / "out")
    done = cli("run", "--tool", "outline", *arguments, env=env)

    assert done.returncode == 0, done.stderr
    published = result(tmp_path / "out", "outline")
    assert published["tool"]["version"] == "0.1.0"
    assert sessions(tmp_path / "out")[0]["tool_tokens"] == tiktoken_count(
        "Tides\nThe moon moves the sea.\n"
    )


PLUGIN = """
from contextlib import asynccontextmanager
from wtb_async import Driver, Identity

class Sound(Driver):
    async def identify(self):
        return Identity("faulty", "1")
    async def render(self, request):
        return {}[request.url]

class NoStart(Sound):
    @asynccontextmanager
    async def running(self):
        raise RuntimeError("the licence server is down")
        yield

class NoName(Sound):
    async def identify(self):
        return 1 / 0

class Abstract(Driver):
    pass
"""


def run_plugin(reference, site, folder):
    (folder / "faulty.py").write_text(PLUGIN)
    info = folder / "faulty-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[wtb_async.drivers]\nfaulty = {reference}\n")
    arguments = ("--sites", site_file(folder, site.urls(2)), "--out", folder / "out")
    env = {**os.environ, "PYTHONPATH": str(folder)}
    return cli("run", "--tool", "faulty", *arguments, env=env)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("faulty:NoStart", "faulty could not start: RuntimeError: the licence server is down"),
        ("faulty:NoName", "faulty is not ready: ZeroDivisionError"),
        ("faulty:Abstract", "abstract"),
        ("faulty:Identity", "not a subclass of wtb_async.Driver"),
        ("absent:Driver", "No module named 'absent'"),
    ],
)
def test_a_broken_plugin_is_named_before_any_fetch(reference, message, site, tmp_path):
    done = run_plugin(reference, site, tmp_path)
    assert (done.returncode, site.paths) == (2, [])
    assert message in done.stderr


def test_a_bug_in_render_costs_only_its_session(site, tmp_path):
    run_plugin("faulty:Sound", site, tmp_path)
    details = [session["failure"]["detail"] for session in sessions(tmp_path / "out")]
    assert [detail.partition(":")[0] for detail in details] == ["KeyError"] * 2
