"""The time and memory that `compare --gate` takes on two large runs, beside parsing their lines.

The journals are synthetic: every session has every measure, a long URL and a few lost passages,
and in the second run the sites are in reverse order and one page in 50 is damaged.
"""

import argparse
import hashlib
import json
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import support

from wtb_async.page.measures import MEASURES, MEASURES_VERSION
from wtb_async.records.run import Identity, Run, Tool
from wtb_async.records.session import Category, Loss, Session, Site
from wtb_async.records.settings import Settings
from wtb_async.store.files import PLAN_FILE, SESSIONS_FILE
from wtb_async.store.journal import encode_session
from wtb_async.store.manifest import digest_plan, write_manifest

DAMAGED_ONE_IN = 50
LOST = (Loss("passage", "A sentence of the main content that the output lacks. " * 2),) * 3
PARSE = "import json, sys\nfor path in sys.argv[1:]:\n for line in open(path): json.loads(line)"


def url(number: int) -> str:
    return f"https://www.site-{number}.example/articles/{'a-long-headline-' * 5}{number}"


def write_journal(folder: Path, numbers: range, *, damaged: bool) -> None:
    folder.mkdir()
    now = datetime.now(UTC)
    with (folder / PLAN_FILE).open("wb") as stream:
        site_count, sites_sha256 = digest_plan((Site(url(n)) for n in numbers), stream)
    run = Run(
        created_at=now,
        settings=Settings(),
        tools=[Tool(key="reader", identity=Identity("reader"))],
        site_count=site_count,
        sites_sha256=sites_sha256,
        platform="",
        versions={},
    )
    write_manifest(folder, run)
    with (folder / SESSIONS_FILE).open("wb") as stream:
        for index, number in enumerate(numbers):
            share = 0.4 if damaged and number % DAMAGED_ONE_IN == 0 else 0.9 + number % 97 / 1000
            session = Session(
                index=index,
                url=url(number),
                category=Category.GENERAL,
                tool="reader",
                started_at=now,
                status="success",
                html_tokens=20_000 + number % 9973,
                tool_tokens=1000 + index % 101,
                html_sha256=hashlib.sha256(b"%d" % number).hexdigest(),
                scores={measure.name: share for measure in MEASURES},
                measures_version=MEASURES_VERSION,
                lost=LOST,
            )
            stream.write(encode_session(session))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=support.positive_int, default=500_000, metavar="N")
    site_count = parser.parse_args().sites
    with tempfile.TemporaryDirectory() as scratch:
        a, b, printed = (Path(scratch, name) for name in ("a", "b", "printed.json"))
        write_journal(a, range(site_count), damaged=False)
        write_journal(b, range(site_count)[::-1], damaged=True)
        peer = support.measure([sys.executable, "-c", PARSE, a / SESSIONS_FILE, b / SESSIONS_FILE])
        must_fail = ["sh", "-c", '"$@" > "$0"; [ $? = 1 ]', printed]
        ours = support.measure([*must_fail, *support.ENGINE, "compare", a, b, "--gate=5", "--json"])
        sites = json.loads(printed.read_bytes())["comparisons"][0]["sites"]
    expected = site_count, len(range(0, site_count, DAMAGED_ONE_IN))
    if (sites["same_html"], sites["damaged"]) != expected:
        sys.exit(f"The comparison is wrong: {sites}")
    rows = [
        [name, f"{usage.cpu_s:.1f}", f"{usage.cpu_s / peer.cpu_s:.1f}x", f"{usage.peak_mb:.0f}"]
        for name, usage in (("json.loads of each line", peer), ("compare --gate", ours))
    ]
    print(f"Two runs of {site_count:,} sessions\n")
    support.print_table(["", "CPU s", "Time", "Peak MB"], rows)


if __name__ == "__main__":
    main()
