"""A run with 16 endless bodies, a 1 GB bomb, a hanging and a flooding tool, beside a calm one."""

import sys
import tempfile
from pathlib import Path

import support

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.hostile import FLOODS, HANGS, add_hostile_routes
from tests.support.runs import site_file
from tests.support.site import serve_site


def measure_run(name: str, urls: list[str], tools: list[str]) -> support.Usage:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        flags = ["--sites", site_file(scratch, urls), "--out", out, "--per-host", "0"]
        usage = support.measure([*support.ENGINE, "run", *flags, *(f"--tool={t}" for t in tools)])
        print(f"{name}: {support.describe_outcome(support.read_sessions(out))}")
    return usage


def main() -> None:
    with serve_site() as site:
        hostile_urls = [*add_hostile_routes(site), *site.urls(4)]
        calm = measure_run("calm", site.urls(len(hostile_urls)), ["html-to-markdown"])
        hostile = measure_run("hostile", hostile_urls, ["html-to-markdown", HANGS, FLOODS])
    rows = [
        [
            name,
            f"{usage.wall_s:.1f}",
            f"{usage.peak_mb:.0f}",
            f"{usage.peak_mb / calm.peak_mb:.1f}x",
        ]
        for name, usage in (("calm", calm), ("hostile", hostile))
    ]
    print()
    support.print_table(["Run, with a 30 s time-out", "Wall s", "Peak MB", "Memory"], rows)


if __name__ == "__main__":
    main()
