"""Feeds the page reader broken pages and outputs, and compares it with its uncompiled source.

usage: python -m tests.page.fuzz [--seconds N] [--seed N] [--pages FOLDER]
"""

import argparse
import gzip
import importlib
import sys
import time
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path
from random import Random
from unittest.mock import patch

import wtb_async.page
from wtb_async.page.html import reader
from wtb_async.page.measures import assessment

IS_COMPILED = not reader.__file__.endswith(".py")
PIECES = [
    *"""<p> </p> <div> </div> <a/href='/x'> </a> <h1> </h2> <pre> </pre> <br> <wbr> <table> </table>
    <tr> <td> </td> <th/colspan="3"rowspan=99999999> <li> <ul> <dd> <svg> </svg> <svg/> <script>
    </script> <title> </title> <!-- --> <! <? </ < > = " ' <template> </template> <rt> <select>
    <button> </button> <label/for=a> <label> <input/id="a"placeholder=Name> <span/hidden> </span>
    <main> <nav> <b> <base/href= <meta/name="description"content=x> &amp; &nGt; &#10; &#xD800; &
    &#99999999999; ]( ) ( | - -$ 12 3.5 % ✓ − 語 ก ั ß ﷺ \xad \U0002f800 # ``` { } [ ] : , \\
    <sup> </sup> <del> ~~ <q> <ol/start=3> <input/type=checkbox/checked> <math> </math> <mfrac> $
    <span/class=katex> <img/alt=Yes> <code> </code> != \\( \\frac ^ _ “ ” ⁶ [x] 1. <option>
    https://a.test/ //www. %2F %e9 ? ../ \\ud83d""".encode().split(),
    *(b" ", b"\n", b"\r", b"\t", b"\f", b"\0", b"\xe2", b"\xff", b"\xed\xa0\x80", b"    "),
    *(
        b"\n- row:\n  - cell ",
        b'\n- heading "',
        b'{"role": "row", "cells": [',
        b'\nRootWebArea\n 4 heading "',
        b"<div class='a-Bc ",
    ),
    *[b"the keeper wrote every storm of the winter into the log, and none was lost. "] * 12,
]
_PROSE = "<p>The keeper wrote every storm of the winter into the log, and none was lost.</p>"
# Pages of any size, in the shapes that most often make a reader slow.
HUGE = {
    "nested": lambda n: "<div>word " * n,
    "unmatched end tags": lambda n: "<div><span>" * 200 + "a</li></q>" * n,
    "long table": lambda n: f"{_PROSE}<table>{'<tr><td>Yes<td>12' * (n // 2)}</table>",
    "wide table": lambda n: f"{_PROSE}<table>{('<tr>' + '<td>1' * (n // 2)) * 2}</table>",
    "spanning cells": lambda n: f"<table>{'<tr><td rowspan=12 colspan=9>a' * n}</table>",
    "one sentence repeated": lambda n: _PROSE * (n // 10),
    "long listing": lambda n: _PROSE + "<pre>" + "  x = 1\n" * n + "</pre>",
    "headings": lambda n: f"<h2>Storms</h2>{_PROSE}" * (n // 10),
    "attributes": lambda n: f"<p {'a=1 ' * n}>",
    "brackets": lambda n: _PROSE + "](" * n + "](" + "(" * n,
    "signs": lambda n: f"{_PROSE}<ol>" + '<li>The "log" has 10<sup>6</sup> and $x^2$.' * (n // 10),
    "formulas alone": lambda n: _PROSE + "<p>$$x^2 + 1$$</p>" * (n // 10),
    "buttons": lambda n: "<button><label for=a>Go<input id=a></button>" * (n // 4),
}


def uncompiled():
    """A second copy of `assessment`, with all that it uses of its package read from source."""
    folders = [str(each.parent) for each in Path(wtb_async.page.__path__[0]).rglob("__init__.py")]
    finders = {each: FileFinder(each, (SourceFileLoader, SOURCE_SUFFIXES)) for each in folders}
    with (
        patch.dict(sys.modules),
        patch.dict(sys.path_importer_cache, finders),
        patch.dict(vars(wtb_async.page)),
    ):
        for name in [name for name in sys.modules if name.startswith("wtb_async.page.")]:
            del sys.modules[name]
            vars(wtb_async.page).pop(name.rpartition(".")[2], None)
        module = importlib.import_module("wtb_async.page.measures.assessment")
        assert sys.modules["wtb_async.page.html.reader"].__file__.endswith(".py")
        return module


def findings(module, html, output):
    """All that is read of a page and an output."""
    page = module.read_page(html)
    kept = module.Kept(*module.reference_of(page), module.Rendering(output))
    scores = module.scores_of(kept)
    assert all(0 <= (share or 0) <= 1 for share in scores.values()), scores
    chances = [block.chance for block in page.blocks]
    return page.title, page.text, chances, scores, module.some_losses(kept)


def inputs(seed):
    rng = Random(seed)
    while True:
        few = rng.sample(PIECES, rng.choice((5, 20, len(PIECES))))
        parts = rng.choices(few, k=rng.choice((3, 30, 150)))
        kept = [rng.choice(PIECES) if rng.random() < 0.1 else part for part in parts]
        if rng.random() < 0.6:
            kept = [b"\n" if part.startswith(b"<") else part for part in kept]
        yield b"<p>" * (rng.random() < 0.9) + b"".join(parts), b"".join(kept)


def real_pages(folder):
    import html_to_markdown

    for path in sorted(folder.glob("*.gz")):
        html = gzip.decompress(path.read_bytes())
        yield html, html_to_markdown.convert(html.decode(errors="replace")).content.encode()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**9)
    parser.add_argument("--pages", type=Path, help="compare on these .gz pages instead")
    args = parser.parse_args()
    if not IS_COMPILED:
        sys.exit("The page reader is not compiled.")
    print(f"Fuzzing {reader.__file__} with --seed {args.seed}", flush=True)
    source, due_s, count = uncompiled(), time.monotonic() + args.seconds, 0
    for count, pair in enumerate(real_pages(args.pages) if args.pages else inputs(args.seed), 1):
        found = findings(assessment, *pair)
        # The source is far slower, so it gets only some of the made inputs.
        if (args.pages or count % 25 == 0) and found != findings(source, *pair):
            sys.exit(f"Input {count:,} is read differently: {pair!r:.3000}")
        if time.monotonic() > due_s:
            break
    print(f"{count:,} inputs, no difference from the uncompiled source")


if __name__ == "__main__":
    main()
