"""Five tools in one run over saved pages, in a network namespace that has only loopback.

The pages name live hosts, and two of the tools run their scripts. Needs Linux, `unshare` and `ip`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import psutil
from page_server import running_server
from support import (
    ENGINE,
    add_pages_option,
    describe_outcome,
    find_pages,
    hardware_line,
    positive_int,
    read_sessions,
)

TOOLS = ("html-to-markdown", "trafilatura", "markitdown", "lightpanda", "playwright")
_ISOLATE = (
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
)


def has_only_loopback() -> bool:
    """A new namespace may hold the kernel's tunnel devices, but they are down."""
    return [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]


def compare(pages: Path, names: list[str], folder: Path, out: Path) -> None:
    env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    sites = folder / "sites.txt"
    tools = [part for tool in TOOLS for part in ("--tool", tool)]
    with running_server("--pages", pages) as origin:
        sites.write_text("".join(f"{origin}/{name}\n" for name in names))
        run = subprocess.run([*ENGINE, "run", "--sites", sites, "--out", out, *tools], env=env)
    if run.returncode:
        sys.exit(run.returncode)
    by_tool = defaultdict(list)
    for session in read_sessions(out):
        by_tool[session.tool].append(session)
    print()
    for tool in TOOLS:
        print(f"{tool}: {describe_outcome(by_tool[tool])}")
    print(f"\n{hardware_line()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pages_option(parser)
    parser.add_argument("--count", type=positive_int, default=100, help="pages (default: 100)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the run in this folder")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    names = list(find_pages(args.pages))
    if not args.inside:
        try:
            os.execvp(_ISOLATE[0], [*_ISOLATE, sys.executable, *sys.argv, "--inside"])
        except OSError as error:
            sys.exit(f"unshare cannot be run: {error}")
    if not has_only_loopback():
        sys.exit("This network namespace has more than loopback.")
    spread = names[:: max(1, len(names) // args.count)][: args.count]
    with tempfile.TemporaryDirectory() as folder:
        compare(args.pages, spread, Path(folder), args.out or Path(folder, "run"))


if __name__ == "__main__":
    main()
