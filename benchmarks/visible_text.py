"""How far the page reader agrees with the text that Chromium shows, with no scripts or network.

usage: python benchmarks/visible_text.py [--pages FOLDER] [--made N] [--cache FILE]

Needs the playwright extra, and `chromium` or WTB_CHROMIUM. Chromium's text is `innerText`, with
every `details` and `dialog` opened and without the options of menus. Ours leaves out the hidden
panels that a visitor can open.
"""

import argparse
import json
import os
import re
import shutil
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random
from statistics import fmean

from playwright.sync_api import sync_playwright
from support import add_pages_option, find_pages, page_bytes, print_table
from w3lib.encoding import html_to_unicode

from wtb_async.page.content.page import readable
from wtb_async.page.html.reader import Reader
from wtb_async.page.html.tags import landmark

_URL = "https://saved.invalid/"
_CHROMIUM = os.environ.get("WTB_CHROMIUM") or shutil.which("chromium")
_SWITCHES = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
_TEXTS = """() => {
  document.querySelectorAll("details, dialog").forEach((each) => each.setAttribute("open", ""));
  document.querySelectorAll("select").forEach((each) => each.remove());
  const styled = document.documentElement.innerText;
  document.querySelectorAll("style").forEach((each) => each.remove());
  return [styled, document.documentElement.innerText];
}"""
_TAGS = "div div p p span span a b em font section h2 blockquote pre label x-card".split()  # noqa: SIM905
_SHAPES = (
    *("<ul><li{}>{}<li>{}</ul>", "<table><tr><td{}>{}<td>{}</table>", "<dl><dt{}>{}<dd>{}</dl>"),
    *("<details{}><summary>{}</summary>{}</details>", "<template{}>{}</template>{}"),
    *("<select{}><option>{}</select>{}", "<!--{} {} -->{}", "<script{}>'{}'</script>{}"),
    *("<textarea{}>{}</textarea>{}", "<noscript{}>{}</noscript>{}", "<br{}>{}<hr>{}"),
)
_HIDING = (
    *(" hidden", " HIDDEN=hidden", ' style="display:none"', " STYLE='DISPLAY : None !important'"),
    *(' style="visibility: hidden"', ' style="visibility:visible"', ' aria-hidden="true"'),
    *(' style="display:none;display:block"', ' hidden style="display:block"', ' class="note"'),
)


def made_page(seed):
    """Nested elements, some hidden and some left open, in which no word comes twice."""
    rng, numbers = Random(seed), count()

    def part(depth):
        if depth == 0 or rng.random() < 0.2:
            return f" w{next(numbers)} "
        attribute = rng.choice(_HIDING) if rng.random() < 0.2 else ""
        if rng.random() < 0.25:
            return rng.choice(_SHAPES).format(attribute, part(0), part(depth - 1))
        name = rng.choice(_TAGS)
        name = name.upper() if rng.random() < 0.1 else name
        inner = "".join(part(depth - 1) for _ in range(rng.randint(1, 3)))
        return f"<{name}{attribute}>{inner}" + (f"</{name}>" if rng.random() < 0.9 else "")

    return "<!doctype html><body>" + "".join(part(4) for _ in range(6))


def shown_by_chromium(pages):
    """For each page, its text with its own style sheets and without."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_CHROMIUM, args=_SWITCHES)
        tab = browser.new_context(java_script_enabled=False, offline=True).new_page()
        for name, html in pages.items():
            tab.unroute_all()
            tab.route(
                _URL,
                lambda route, _, html=html: route.fulfill(
                    body=re.sub("(?i)http-equiv", "data-equiv", html),
                    content_type="text/html; charset=utf-8",
                ),
                times=1,
            )
            tab.goto(_URL, wait_until="domcontentloaded", timeout=120_000)
            yield name, tab.evaluate(_TEXTS)


def read_by_us(html):
    page, hidden = Reader(html.encode(errors="replace")), landmark("hidden")
    blocks = (block for block in page.blocks if not block.box.within & hidden)
    return " ".join(readable(page.text[block.start : block.end]) for block in blocks)


def agreement(ours, theirs):
    """Precision, recall and F1 over bags of words."""
    ours, theirs = (Counter(re.findall(r"\w+", text.lower())) for text in (ours, theirs))
    shared, sizes = (ours & theirs).total() + 1e-9, (ours.total() + 1e-9, theirs.total() + 1e-9)
    return shared / sizes[0], shared / sizes[1], 2 * shared / sum(sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_pages_option(parser)
    parser.add_argument("--made", type=int, default=300, help="how many pages to generate")
    parser.add_argument("--cache", type=Path, help="keeps Chromium's texts for the next time")
    args = parser.parse_args()
    real = {
        name: html_to_unicode("text/html", page_bytes(path))[1]
        for name, path in find_pages(args.pages).items()
    }
    made = {f"made {seed}": made_page(seed) for seed in range(args.made)}
    shown = json.loads(args.cache.read_text()) if args.cache and args.cache.exists() else {}
    if missing := {name: html for name, html in (made | real).items() if name not in shown}:
        shown |= shown_by_chromium(missing)
    if args.cache:
        args.cache.write_text(json.dumps(shown))
    rows = []
    for title, pages, which in (
        ("Real, without style sheets", real, 1),
        ("Real, with their own", real, 0),
        ("Generated", made, 1),
    ):
        scores = [agreement(read_by_us(html), shown[name][which]) for name, html in pages.items()]
        means = (f"{fmean(each):.3f}" for each in zip(*scores, strict=True))
        rows.append([title, str(len(pages)), *means, str(sum(each[2] < 0.95 for each in scores))])
    print_table(["Pages", "Count", "Precision", "Recall", "F1", "Under 0.95"], rows)


if __name__ == "__main__":
    main()
