"""How well `content_kept` tracks recall against labelled main content.

Pages alternate, in name order, between the half that the measure was tuned on and the half that
is held out. Needs the markitdown and trafilatura extras.
"""

import argparse
import gzip
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import correlation, fmean
from typing import NamedTuple

from support import add_pages_option, find_pages, print_table, read_page
from w3lib.encoding import html_to_unicode

from wtb_async import content_kept

_LINK_TARGET = re.compile(r"\]\([^)]*\)")


class Point(NamedTuple):
    page_type: str
    tool: str
    kept: float
    recall: float


def labelled_recall(label: str, output: str) -> float:
    """The share of the label's 4-word sequences in the output. It uses none of our code."""
    wanted, found = (_sequences(_LINK_TARGET.sub("]", text)) for text in (label, output))
    return len(wanted & found) / len(wanted)


def _sequences(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W_]+", text.lower())
    return set(zip(words, words[1:], words[2:], words[3:], strict=False))


def _html_to_markdown(html: str) -> str:
    import html_to_markdown

    return html_to_markdown.convert(html).content or ""


def _trafilatura(html: str) -> str:
    import trafilatura

    return trafilatura.extract(html) or ""


def _markitdown(html: str) -> str:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from markitdown.converters import HtmlConverter

    return str(HtmlConverter().convert_string(html).markdown)


TOOLS: dict[str, Callable[[str], str]] = {
    "html-to-markdown": _html_to_markdown,
    "markitdown": _markitdown,
    "trafilatura": _trafilatura,
}


def outputs(name: str, html: str, cache: Path | None) -> dict[str, str]:
    """Each real tool's output, then the damaged ones."""
    from selectolax.lexbor import LexborHTMLParser

    real = {tool: _converted(tool, html, cache and cache / tool / name) for tool in TOOLS}
    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style", "svg"])
    text, markdown = real["trafilatura"], _LINK_TARGET.sub("]", real["markitdown"])
    rng, lines, words = Random(name), markdown.splitlines(), text.split()
    return real | {
        "first half of the Markdown": markdown[: len(markdown) // 2],
        "first quarter of the text": text[: len(text) // 4],
        "first 300 characters": text[:300],
        "half of the lines, shuffled": "\n".join(rng.sample(lines, len(lines) // 2)),
        "words shuffled": " ".join(rng.sample(words, len(words))),
        "navigation only": "\n".join(node.text(separator=" ") for node in tree.css("nav, footer")),
        "title only": "".join(node.text() for node in tree.css("title")[:1]),
    }


def _converted(tool: str, html: str, saved: Path | None) -> str:
    if saved and saved.exists():
        return saved.read_bytes().decode()
    output = TOOLS[tool](html)
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(output.encode())
    return output


def labelled_pages(folder: Path, half: str) -> Iterator[tuple[str, str, str, str]]:
    """The name, HTML, page type and labelled main content of each page in the half."""
    with gzip.open(folder.with_name("pages-truth.jsonl.gz")) as lines:
        labels = {row["id"]: row for row in map(json.loads, lines)}
    for name, path in list(find_pages(folder).items())[half == "held-out" :: 2]:
        html = html_to_unicode(None, read_page(path))[1]
        yield name, html, labels[name]["page_type"], labels[name]["main_content"] or ""


def pearson(points: Sequence[Point]) -> float:
    return correlation([point.kept for point in points], [point.recall for point in points])


def spearman(left: Sequence[float], right: Sequence[float]) -> float:
    return correlation(*([sorted(side).index(value) for value in side] for side in (left, right)))


def _row(label: str, points: Sequence[Point]) -> list[str]:
    real = [point for point in points if point.tool in TOOLS]
    error = fmean(abs(point.kept - point.recall) for point in points)
    figures = (pearson(points), pearson(real), error)
    return [label, str(len(real) // len(TOOLS)), *(f"{figure:.3f}" for figure in figures)]


def report(points: Sequence[Point]) -> None:
    types = [name for name, _ in Counter(point.page_type for point in points).most_common()]
    print_table(
        ["Page type", "Pages", "r, all outputs", "r, real tools only", "Mean absolute error"],
        [
            _row("all", points),
            *(_row(name, [point for point in points if point.page_type == name]) for name in types),
        ],
    )
    tools = list(dict.fromkeys(point.tool for point in points))
    kept = [fmean(point.kept for point in points if point.tool == tool) for tool in tools]
    recall = [fmean(point.recall for point in points if point.tool == tool) for tool in tools]
    print()
    print_table(
        ["Output", "Mean content_kept", "Mean labelled recall"],
        [[tool, f"{a:.3f}", f"{b:.3f}"] for tool, a, b in zip(tools, kept, recall, strict=True)],
    )
    print(f"\nSpearman over the {len(tools)} means: {spearman(kept, recall):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pages_option(parser)
    parser.add_argument("--half", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the tools' outputs here")
    options = parser.parse_args()
    find_pages(options.pages)
    points, left_out = [], Counter[str]()
    for name, html, page_type, label in labelled_pages(options.pages, options.half):
        if not _sequences(label):
            left_out["without a label"] += 1
        elif content_kept(html, "") is None:
            left_out["with no main content found"] += 1
        else:
            for tool, output in outputs(name, html, options.cache).items():
                kept = content_kept(html, output) or 0.0
                points.append(Point(page_type, tool, kept, labelled_recall(label, output)))
    report(points)
    for cause, count in left_out.items():
        print(f"Pages left out {cause}: {count}")


if __name__ == "__main__":
    main()
