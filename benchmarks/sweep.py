"""Sweep saved pages on loopback with wtb-async and with a plain script, and compare the two.

Flags after `--` go to `wtb-async run`. Exits 1 if any count differs from the plain script's.
"""

import argparse
import heapq
import json
import multiprocessing
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import html_to_markdown
import support
from page_server import page_latency_s, running_server
from w3lib.encoding import html_to_unicode

from wtb_async.records.session import Session

CONCURRENCY = 32
SMALL_PAGES = 5000
PEER, ENGINE, RELEASE, FLOOR = "plain script", "wtb-async", "other release", "floor"


def tool_cpu_s(paths: Sequence[Path]) -> float:
    """The CPU time that the tool alone needs for these pages, without reading or decoding."""
    total_s = 0.0
    for path in paths:
        _, text = html_to_unicode("text/html; charset=utf-8", support.page_bytes(path))
        started_s = time.process_time()
        with suppress(Exception):  # refusing a page takes the tool time too
            html_to_markdown.convert(text)
        total_s += time.process_time() - started_s
    return total_s


def measure_floor_s(paths: Sequence[Path]) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(tool_cpu_s, paths).result() / support.core_count()


def ideal_schedule_s(latencies_s: Iterable[float], slots: int) -> float:
    """When the last page ends, if each takes the first free slot and costs only its latency."""
    free_at_s = [0.0] * slots
    for latency_s in latencies_s:
        heapq.heapreplace(free_at_s, free_at_s[0] + latency_s)
    return max(free_at_s)


def differences(sessions: Sequence[Session], expected: Mapping[str, list[int | None]]) -> list[str]:
    """Every way in which one journal disagrees with the peer's direct tiktoken counts."""
    seen = Counter(session.url for session in sessions)
    found = [f"{url}: {seen[url]} sessions, not 1" for url in expected if seen[url] != 1]
    for session in sessions:
        counts = [session.html_tokens, session.tool_tokens]
        if session.status == "success" and counts != expected.get(session.url):
            found.append(f"{session.url}: {counts}, but tiktoken gives {expected.get(session.url)}")
    return found


def print_figures(
    usages: Mapping[str, support.Usage], pages: int, bound_name: str, bound_s: float | None
) -> None:
    peer_s = usages[PEER].wall_s
    support.print_table(
        ["Sweep", "Wall s", "CPU s", "Main ms a page", "Peak MB", "Speed-up", f"Over {bound_name}"],
        [
            [
                name,
                f"{usage.wall_s:.2f}",
                f"{usage.cpu_s:.2f}",
                f"{usage.main_cpu_s / pages * 1000:.2f}",
                f"{usage.peak_mb:.0f}",
                f"{peer_s / usage.wall_s:.2f}x",
                f"{usage.wall_s / bound_s:.2f}x" if bound_s else "-",
            ]
            for name, usage in usages.items()
        ],
    )


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    support.add_pages_option(parser)
    support.add_repeat_option(parser)
    support.add_release_option(parser)
    parser.add_argument("--small", action="store_true", help="sweep 5,000 generated pages of 2 KB")
    parser.add_argument(
        "--latency",
        action="store_true",
        help="delay each page by 200 to 2,000 ms, and compare with the ideal schedule",
    )
    parser.add_argument("--seed", type=int, default=42, help="of the latencies")
    parser.add_argument("flags", nargs="*", help="for `wtb-async run`, after `--`")
    return parser.parse_args()


def main() -> int:
    args = parse_args()
    pages = {} if args.small else support.find_pages(args.pages)
    paths = [*pages] or [*map(str, range(SMALL_PAGES))]
    served = ["--generated", "--paragraphs", "3"] if args.small else ["--pages", args.pages]
    served += ["--latency-seed", str(args.seed)] if args.latency else []
    runs: dict[str, list[support.Usage]] = defaultdict(list)
    floors_s: list[float] = []
    journals: list[list[Session]] = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        support.offline_tiktoken() as peer_env,
        running_server(*served) as origin,
    ):
        sites, peer_out = Path(scratch, "sites.txt"), Path(scratch, "peer.json")
        sites.write_text("".join(f"{origin}/{name}\n" for name in paths))
        shared = ["--sites", str(sites), "--concurrency", str(CONCURRENCY)]
        peer = [sys.executable, str(Path(__file__).with_name("plain_sweep.py")), *shared]
        run = ["run", *shared, "--per-host", "0", *args.flags]
        names = [PEER, ENGINE, *[RELEASE] * bool(args.release)]
        names += [] if args.latency or args.small else [FLOOR]
        for name in support.alternating(names, args.repeat):
            print(f"Measuring: {name}", file=sys.stderr)
            if name == FLOOR:
                floors_s.append(measure_floor_s(list(pages.values())))
            elif name == PEER:
                runs[PEER].append(support.measure([*peer, "--out", peer_out], peer_env))
            elif name == RELEASE:
                out = Path(scratch, f"release-{len(runs[RELEASE])}")
                release = [args.release, *support.ENGINE[1:], *run, "--out", out]
                runs[RELEASE].append(support.measure(release))
            else:
                out = Path(scratch, f"run-{len(journals)}")
                runs[ENGINE].append(support.measure([*support.ENGINE, *run, "--out", out]))
                journals.append(list(support.read_sessions(out)))
        expected = json.loads(peer_out.read_text())

    print(f"{len(paths):,} pages, concurrency {CONCURRENCY}, median of {args.repeat}\n")
    usages = {name: support.median_usage(measured) for name, measured in runs.items()}
    if args.latency:
        ideal_s = ideal_schedule_s((page_latency_s(args.seed, name) for name in paths), CONCURRENCY)
        print_figures(usages, len(paths), "ideal", ideal_s)
        print(f"Ideal: {ideal_s:.2f} s, if {CONCURRENCY} slots pay for nothing but latency.")
    else:
        print_figures(usages, len(paths), FLOOR, median(floors_s) if floors_s else None)
        if floors_s:
            print(f"Floor: {median(floors_s):.2f} s, the tool's own CPU time over the cores.")
            times = usages[ENGINE].cpu_s / (median(floors_s) * support.core_count())
            print(f"The whole sweep's CPU time is {times:.2f}x the tool's own.")

    for outcome in dict.fromkeys(map(support.describe_outcome, journals)):
        print(outcome)
    wrong = sorted({line for sessions in journals for line in differences(sessions, expected)})
    print(f"Differences from direct tiktoken counts: {len(wrong)}", *wrong[:20], sep="\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
