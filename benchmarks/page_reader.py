"""What reading a page and measuring an output cost, and how that grows with awkward pages."""

import argparse
import sys
import tracemalloc
from pathlib import Path
from time import process_time

import html_to_markdown
from support import add_pages_option, find_pages, page_bytes, print_table

from wtb_async import assess

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.page.fuzz import HUGE

SMALL, LARGE = 10_000, 80_000


def timed(function, *arguments):
    started_s = process_time()
    return function(*arguments), process_time() - started_s


def cost(html):
    """CPU time, and the peak of memory."""
    spent_s = timed(assess, html, html)[1]
    tracemalloc.start()
    assess(html, html)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return spent_s, peak_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_pages_option(parser)
    converting_s = assessing_s = 0
    for path in find_pages(parser.parse_args().pages).values():
        html = page_bytes(path)
        converted, spent_s = timed(html_to_markdown.convert, html.decode(errors="replace"))
        converting_s += spent_s
        assessing_s += timed(assess, html, converted.content or "")[1]
    print(f"assess takes {assessing_s / converting_s:.2f}x the CPU time of html-to-markdown\n")
    rows = []
    for name, make in HUGE.items():
        pairs = zip(cost(make(SMALL)), cost(make(LARGE)), strict=True)
        rows.append([name, *(f"{large / small:.1f}x" for small, large in pairs)])
    print_table([f"A page {LARGE // SMALL} times as large", "Time", "Memory"], rows)


if __name__ == "__main__":
    main()
