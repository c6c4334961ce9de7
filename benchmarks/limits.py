"""A run with 16 endless bodies, a 1 GB bomb, a hanging and a flooding tool, beside a calm one.

With real pages, also 1,000 fetches at once of the largest.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import support
from page_server import running_server

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.hostile import FLOODS, HANGS, add_hostile_routes
from tests.support.runs import site_file
from tests.support.site import serve_site


def measure_run(name: str, urls: list[str], tools: list[str], *more: str) -> support.Usage:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        flags = ["--sites", site_file(scratch, urls), "--out", out, "--per-host", "0", *more]
        usage = support.measure([*support.ENGINE, "run", *flags, *(f"--tool={t}" for t in tools)])
        print(f"{name}: {support.describe_outcome(support.read_sessions(out))}")
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    support.add_pages_option(parser)
    args = parser.parse_args()
    with serve_site() as site:
        hostile_urls = [*add_hostile_routes(site), *site.urls(4)]
        calm = measure_run("calm", site.urls(len(hostile_urls)), ["html-to-markdown"])
        hostile = measure_run("hostile", hostile_urls, ["html-to-markdown", HANGS, FLOODS])
    runs = {"calm": calm, "hostile": hostile}
    if args.pages:
        pages = support.find_pages(args.pages)
        largest = max(pages, key=lambda name: len(support.page_bytes(pages[name])))
        with running_server("--pages", args.pages) as origin:
            urls = [f"{origin}/{largest}?{number}" for number in range(1000)]
            runs["crowded"] = measure_run(
                "crowded", urls, ["html-to-markdown"], "--concurrency=1000"
            )
    rows = [
        [
            name,
            f"{usage.wall_s:.1f}",
            f"{usage.peak_mb:.0f}",
            f"{usage.peak_mb / calm.peak_mb:.1f}x",
        ]
        for name, usage in runs.items()
    ]
    print()
    support.print_table(["Run, with a 30 s time-out", "Wall s", "Peak MB", "Memory"], rows)


if __name__ == "__main__":
    main()
