"""Holds the links and controls that we demand against Chromium's, and scores real outputs.

usage: python benchmarks/actions.py DATA_FOLDER [PAGES]

The rules were written with the 100 pages of plasmate-outputs.jsonl.xz in view, so those are left
out. Chromium opens each page offline, with scripts off. Needs the `playwright` and `resiliparse`
extras.
"""

import gzip
import json
import lzma
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import mean

import html_to_markdown
from playwright.sync_api import sync_playwright
from resiliparse.extract.html2text import extract_plain_text
from support import print_table
from w3lib.encoding import html_to_unicode

from wtb_async.page.content.page import read_page
from wtb_async.page.html.action import ROLES
from wtb_async.page.measures.actions import Reach, demanded_of
from wtb_async.page.measures.reach import name_key
from wtb_async.page.outputs.rendering import Rendering

URL = "https://saved.invalid/page.html"
TREE = "Playwright's tree"


def swap_targets(tree):
    targets = re.findall(r"/url: .*", tree)
    moved = iter(targets[1:] + targets[:1])
    return re.sub(r"/url: .*", lambda _: next(moved), tree)


def drop_equal_buttons(tree):
    seen = Counter()

    def first_only(button):
        seen[button[0]] += 1
        return button[0] if seen[button[0]] == 1 else "- text"

    return re.sub(r'- button "[^"\n]+"', first_only, tree)


SPOILERS = {
    "Targets swapped": swap_targets,
    "One of equal buttons kept": drop_equal_buttons,
    "Fields' values changed": lambda tree: re.sub(
        r'(?m)(- (?:textbox|searchbox|spinbutton)(?: "[^"\n]*")?)(?:: .*)?$', r"\1: other", tree
    ),
    "Ticks removed": lambda tree: tree.replace(" [checked]", ""),
}


def held_out(data, count):
    with lzma.open(data / "plasmate-outputs.jsonl.xz") as lines:
        seen = {json.loads(line)["page"] for line in lines}
    paths = [path for path in sorted(data.glob("pages/*.gz")) if path.name[:4] not in seen]
    for path in Random(0).sample(paths, min(count, len(paths))):
        yield html_to_unicode("text/html", gzip.decompress(path.read_bytes()))[1]


def in_chromium(pages):
    """Each page with Chromium's accessibility tree, and Playwright's."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        context = browser.new_context(java_script_enabled=False, offline=True)
        tab = context.new_page()
        protocol = context.new_cdp_session(tab)
        for html in pages:
            reply = {"body": html, "content_type": "text/html; charset=utf-8"}
            tab.route(URL, lambda route, _, reply=reply: route.fulfill(**reply), times=1)
            tab.goto(URL, wait_until="domcontentloaded", timeout=120_000)
            nodes = protocol.send("Accessibility.getFullAXTree")["nodes"]
            yield html, nodes, tab.aria_snapshot(timeout=120_000)


def agreement(actions, nodes):
    """How many pairs of role and name both have, we have, and Chromium has."""
    ours = Counter((ROLES[each.roles[0]], name_key(each.names[0])) for each in actions)
    theirs = Counter(
        (role, name_key(node.get("name", {}).get("value", "").encode(errors="replace")))
        for node in nodes
        if not node["ignored"] and (role := ROLES.get(node["role"]["value"].lower()))
    )
    return (ours & theirs).total(), ours.total(), theirs.total()


def _mean(shares):
    return f"{mean(share for share in shares if share is not None):.3f}"


def main(data, count):
    counts, scores, fell = [], defaultdict(list), defaultdict(list)
    for html, nodes, tree in in_chromium(held_out(data, count)):
        page = read_page(html.encode(errors="replace"), URL)
        counts.append(agreement(page.actions(), nodes))
        demanded = demanded_of(page)
        outputs = {
            TREE: tree,
            "Markdown (html-to-markdown)": html_to_markdown.convert(html).content or "",
            "Plain text (resiliparse)": extract_plain_text(html),
        }
        for name, output in outputs.items():
            found = Reach(demanded, Rendering(output.encode(errors="replace")))
            scores[name].append((found.links, found.controls, found.actions))
        whole = scores[TREE][-1][2]
        for name, spoil in SPOILERS.items():
            if whole and (spoiled := spoil(tree)) != tree:
                found = Reach(demanded, Rendering(spoiled.encode(errors="replace")))
                fell[name].append(found.actions < whole)
    shared, ours, theirs = map(sum, zip(*counts, strict=True))
    by_page = mean(2 * both / (one + other) for both, one, other in counts if one + other)
    print(f"On {len(counts)} pages: precision {shared / ours:.3f}, recall {shared / theirs:.3f},")
    print(f"F1 {2 * shared / (ours + theirs):.3f} over all, and {by_page:.3f} on a mean page.")
    for name, pages in fell.items():
        print(f"{name}: the score fell on {sum(pages)} of {len(pages)} pages.")
    rows = [[name, *map(_mean, zip(*found, strict=True))] for name, found in scores.items()]
    print_table(["Output", "Links", "Controls", "Actions"], rows)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 150)
