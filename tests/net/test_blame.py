"""Whole runs on a network of their own, which goes bad. Every site is healthy unless it says so."""

import os
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.support import bad_network
from tests.support.runs import COMMAND, sessions, site_file
from wtb_async.records.failure import Trouble

pytestmark = pytest.mark.slow


def sites(count, query=""):
    return [f"http://site{number}.test/?n={number}&{query}" for number in range(1, count + 1)]


DEAD = ["http://unknown.test/", "http://site1.test:81/", "http://site2.test/?ms=600000"]
ONE_HOST = [f"http://site1.test/?n={number}" for number in range(40)]
CURL = "--tool 'cmd:curl -sS {url}'"
# Like a browser, it downloads more than the page, into a temporary file that we do not see.
SAVER = "--tool " + shlex.quote(
    """cmd:sh -c 'curl -sSf -o $TMPDIR/$$ "$0&kb=500" && head -c 9000 $TMPDIR/$$' {url}"""
)
# The sites, the trouble of each start, and the flags.
CASES = {
    "none": ([*DEAD, *sites(20)], [""], "--timeout 4"),
    "outage": (sites(12, "ms=300"), ["link-down --after 14 --seconds 5"], f"--timeout 4 {CURL}"),
    "resolver": (sites(150), ["dns-cache-only --after 20 --seconds 1"], "--concurrency 8"),
    "sleep": (sites(16, "ms=1000"), ["suspend --after 8 --seconds 5"], "--timeout 4"),
    "link": (sites(16, "kb=400"), ["rate=10mbit"], "--timeout 4"),
    "shortage": (sites(16, "odd=1&ms=300"), ["tmp-full --after 12 --seconds 2"], "--concurrency 8"),
    "link, under a tool": (
        sites(12),
        ["rate=10mbit"],
        f"--timeout 3 --tool-concurrency 12 {SAVER}",
    ),
    "hanging tool": (sites(4), [""], "--timeout 2 --tool 'cmd:curl {url}&ms=600000'"),
    "shortage, under a tool": (sites(12, "ms=300"), ["tmp-full --after 14 --seconds 2"], SAVER),
    "offline": (sites(2), ["dns-servfail", ""], ""),
    "dead host": ([*sites(4)[1:], *ONE_HOST], ["host-down=1 --after 10"], "--timeout 4"),
}


def play(name, folder, env):
    urls, troubles, flags = CASES[name]
    run = [*COMMAND, "run", "--sites", site_file(folder, urls), "--out", folder / "out", "--resume"]
    run += shlex.split(flags)
    starts = []
    for trouble in troubles:
        network = ["--log", folder / "log", "--trouble", *(trouble.split() or [""])]
        argv = [sys.executable, bad_network.__file__, *network, "--", *run]
        starts.append(subprocess.run(argv, env=env, capture_output=True, text=True, check=False))
    assert starts[-1].returncode == (1 if name == "hanging tool" else 0), starts[-1].stderr
    found = sessions(folder / "out")
    assert len(found) == len(urls)
    return SimpleNamespace(
        starts=starts,
        failures={s["url"]: s["failure"]["code"] for s in found if s["failure"]},
        troubles={s["remeasured"] for s in found} - {None},
        requests=Counter((folder / "log").read_text().split()),
        report=" ".join(starts[-1].stdout.split()),
    )


@pytest.fixture(scope="module")
def played(tmp_path_factory, one_root):
    """The cases mostly wait, so they run side by side."""
    if subprocess.run(
        [sys.executable, bad_network.__file__, "true"], capture_output=True
    ).returncode:
        pytest.skip("needs network namespaces, ip and tc")
    # A copy, since a thread's exec may fail while pytest changes the environment between tests.
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env["SSL_CERT_FILE"] = one_root
    with ThreadPoolExecutor(4) as threads:
        yield {
            name: threads.submit(play, name, tmp_path_factory.mktemp("net"), env) for name in CASES
        }


@pytest.mark.parametrize("case", [name for name in CASES if name.split(",")[0] in set(Trouble)])
def test_our_trouble_fails_nobody_and_is_on_record(played, case):
    run = played[case].result()
    assert run.failures == {}
    assert case.split(",")[0] in run.troubles


def test_the_report_blames_no_flag_for_a_sleep(played):
    assert "Bottleneck: the time while this machine was asleep" in played["sleep"].result().report


def test_the_report_names_a_full_link(played):
    assert "network link" in played["link"].result().report


def test_with_no_trouble_dead_sites_fail_and_none_is_fetched_twice(played):
    run = played["none"].result()
    assert run.failures == dict(zip(DEAD, ["dns", "connect", "timeout"], strict=True))
    assert set(run.requests.values()) == {1}


def test_a_tool_that_hangs_on_an_idle_link_gets_no_second_try(played):
    run = played["hanging tool"].result()
    assert (list(run.failures.values()), run.troubles) == (["timeout"] * 4, set())


def test_even_a_short_list_is_left_due_when_offline(played):
    run = played["offline"].result()
    assert (run.starts[0].returncode, "No network" in run.starts[0].stderr) == (1, True)
    assert run.failures == {}


def test_a_run_ends_when_the_host_of_most_of_its_list_dies(played):
    failures = played["dead host"].result().failures
    assert 20 < len(failures) < 40 and set(failures) < set(ONE_HOST)
