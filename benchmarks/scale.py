"""How time and memory grow with the number of sites: a run, an idle --resume, and a report.

Flags after `--` go to `wtb-async run`. Exits 1 unless every site is in the journal once, as a
success.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import support
from page_server import running_server

STEPS = ("run", "resume", "report")
RELEASE = "other release"


def measure_steps(
    origin: str, site_count: int, flags: Sequence[str], engine: Sequence[str]
) -> list[support.Usage]:
    with tempfile.TemporaryDirectory() as scratch:
        sites, out = Path(scratch, "sites.txt"), Path(scratch, "out")
        sites.write_text("".join(f"{origin}/{number}\n" for number in range(site_count)))
        run = [*engine, "run", "--sites", str(sites), "--out", str(out), "--per-host", "0"]
        commands = [*run, *flags], [*run, *flags, "--resume"], [*engine, "report", str(out)]
        usages = [support.measure(command) for command in commands]
        # Checked last, so that a resume which repeated a session is caught too.
        measured = sorted(s.index for s in support.read_sessions(out) if s.status == "success")
        if measured != list(range(site_count)):
            outcome = support.describe_outcome(support.read_sessions(out))
            sys.exit(f"Expected one success for each of {site_count:,} sites. {outcome}")
    return usages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sites",
        type=support.positive_int,
        nargs="+",
        default=[5_000, 50_000],
        metavar="N",
        help="the sizes of the sweeps (default: 5000 50000)",
    )
    support.add_repeat_option(parser)
    support.add_release_option(parser)
    parser.add_argument("flags", nargs="*", help="for `wtb-async run`, after `--`")
    args = parser.parse_args()
    site_counts = sorted(set(args.sites))

    runs: dict[tuple[str, int], list[support.Usage]] = defaultdict(list)
    with running_server("--generated") as origin:
        for site_count in support.alternating(site_counts, args.repeat):
            print(f"Measuring: {site_count:,} sites", file=sys.stderr)
            usages = measure_steps(origin, site_count, args.flags, support.ENGINE)
            for step, usage in zip(STEPS, usages, strict=True):
                runs[step, site_count].append(usage)
            if args.release and site_count == site_counts[0]:
                engine = [str(args.release), *support.ENGINE[1:]]
                runs[RELEASE, site_count] += measure_steps(origin, site_count, args.flags, engine)[
                    :1
                ]

    rows = []
    for step in STEPS:
        smallest = support.median_usage(runs[step, site_counts[0]])
        for site_count in site_counts:
            usage = support.median_usage(runs[step, site_count])
            rows.append(
                [
                    step,
                    f"{site_count:,}",
                    f"{usage.wall_s:.2f}",
                    f"{usage.cpu_s:.2f}",
                    f"{usage.peak_mb:.0f}",
                    f"{usage.wall_s / smallest.wall_s:.2f}x",
                    f"{usage.peak_mb / smallest.peak_mb:.2f}x",
                ]
            )
    print(f"Small generated pages, median of {args.repeat}; ratios to {site_counts[0]:,} sites\n")
    support.print_table(["Step", "Sites", "Wall s", "CPU s", "Peak MB", "Time", "Memory"], rows)
    if args.release:
        ours, theirs = (
            support.median_usage(runs[name, site_counts[0]]) for name in ("run", RELEASE)
        )
        print(f"The other release's run took {theirs.wall_s / ours.wall_s:.2f}x as long.")


if __name__ == "__main__":
    main()
