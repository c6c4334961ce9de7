"""How right the measures are, on pages whose site the model was not fitted on.

usage: python benchmarks/referee.py DATA_FOLDER FOLDS_FOLDER

FOLDS_FOLDER is what fit_main_content.py wrote. Each tool's outputs are kept there too. Needs the
html2text, readability-lxml, resiliparse and trafilatura extras.
"""

import json
import re
import sys
from array import array
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import correlation, fmean, geometric_mean

from labelled_pages import FOLDS, labelled_pages, word_scores
from spoiling import CHEATS, DAMAGE
from support import print_table

from wtb_async import count_tokens
from wtb_async.drivers.builtin import libraries
from wtb_async.page.content.class_names import BUCKETS
from wtb_async.page.content.main_content import Model
from wtb_async.page.content.page import read_page, readable
from wtb_async.page.measures.assessment import reference_of, scores_of
from wtb_async.page.measures.kept import Kept
from wtb_async.page.outputs.rendering import Rendering

TOOLS = {
    "html-to-markdown": (libraries.HtmlToMarkdown, {}),
    "html2text": (libraries.Html2Text, {}),
    "readability-lxml": (libraries.ReadabilityLxml, {}),
    "resiliparse": (libraries.Resiliparse, {}),
    "resiliparse-main": (libraries.Resiliparse, {"main_content": True}),
    "trafilatura": (libraries.Trafilatura, {}),
}
SHOWN = ("content_kept", "numbers_kept", "tables_kept", "code_kept", "headings_kept", "noise")
_SYNTAX = re.compile(r"\]\([^)]*\)|<[^<>]*>")


def outputs_of(tool, pages, folder):
    """By page. A failure is an empty output."""
    path = folder / f"{tool}.json"
    if not path.exists():
        library, keywords = TOOLS[tool]
        converter = library({"options": keywords})
        converter.warm_up()
        outputs = {}
        for page in pages:
            try:
                outputs[page.id] = converter.convert(page.html.decode(), "")
            except Exception:
                outputs[page.id] = ""
        path.write_text(json.dumps(outputs))
    return json.loads(path.read_text())


def score(reference, output):
    return scores_of(Kept(*reference, Rendering(output.encode(errors="replace"))))


def net_ratio(page, scores, output):
    size = tokens_of(page.html)
    return max(1, size / (count_tokens(output) + (1 - (scores["fidelity"] or 0)) * size))


@cache
def tokens_of(html):
    return count_tokens(html.decode())


def mean(shares):
    return f"{fmean(share for share in shares if share is not None):.3f}"


def print_main_content(pages, references):
    by_type = defaultdict(list)
    for page in pages:
        reference = references[page.id]
        f1 = word_scores(readable(reference.main.text), page.label)[2]
        scores = f1, score(reference, page.label)["content_kept"]
        by_type["all"].append(scores)
        by_type[page.page_type].append(scores)
    print_table(
        ["Page type", "Pages", "Word F1", "The label's content_kept"],
        [
            [name, str(len(rows)), *map(mean, zip(*rows, strict=True))]
            for name, rows in sorted(by_type.items(), key=lambda item: -len(item[1]))
        ],
    )


def print_wordless(pages, models):
    """As near as these labels come to pages in a language that the model never met."""
    blank = array("h", [0, 0]) * BUCKETS
    wordless = [
        Model(*(fit._replace(weights=fit.weights[: 2 * BUCKETS] + blank) for fit in model))
        for model in models
    ]
    texts = (read_page(page.html, model=wordless[page.fold]).main.text for page in pages)
    f1 = mean(
        word_scores(readable(text), page.label)[2] for text, page in zip(texts, pages, strict=True)
    )
    print(f"Word F1 with no word known to the model: {f1}\n")


def print_tools(pages, references, folder):
    rows, points = [], []
    for tool in TOOLS:
        outputs = outputs_of(tool, pages, folder)
        scores = [score(references[page.id], outputs[page.id]) for page in pages]
        recalls = [word_scores(_SYNTAX.sub(" ", outputs[page.id]), page.label)[1] for page in pages]
        rows.append([tool, mean(recalls), *(mean(each[name] for each in scores) for name in SHOWN)])
        nets = (
            net_ratio(page, each, outputs[page.id])
            for page, each in zip(pages, scores, strict=True)
        )
        rows[-1].append(f"{geometric_mean(nets):.2f}")
        kept = (each["content_kept"] for each in scores)
        points += [point for point in zip(kept, recalls, strict=True) if point[0] is not None]
    print_table(["Tool", "Labelled recall", *SHOWN, "Net ratio"], rows)
    print(f"r = {correlation(*zip(*points, strict=True)):.3f} over {len(points):,} outputs\n")


def print_damage(pages, references, folder):
    outputs, rows = outputs_of("html-to-markdown", pages, folder), []
    whole = {page.id: score(references[page.id], outputs[page.id]) for page in pages}
    for name, (measure, spoil) in DAMAGE.items():
        having = [key for key, scores in whole.items() if scores[measure] is not None]
        spoiled = (score(references[key], spoil(outputs[key]))[measure] for key in having)
        before = mean(whole[key][measure] for key in having)
        rows.append([name, measure, str(len(having)), before, mean(spoiled)])
    print_table(["Damage to html-to-markdown", "Measure", "Pages", "Before", "After"], rows)


def print_cheats(pages, references, folder):
    honest = {"Labelled text": {page.id: page.label for page in pages}}
    honest |= {
        tool: outputs_of(tool, pages, folder) for tool in ("trafilatura", "html-to-markdown")
    }

    def cell(outputs, spoil):
        spoiled = ((page, spoil(outputs[page.id])) for page in pages)
        nets = (net_ratio(page, score(references[page.id], text), text) for page, text in spoiled)
        return f"{geometric_mean(nets):.2f}"

    print_table(
        ["Net ratio", *honest],
        [
            [name, *(cell(outputs, spoil) for outputs in honest.values())]
            for name, spoil in {"as it is": str, **CHEATS}.items()
        ],
    )


def print_truncation(pages, references, folder):
    """Cutting a whole-page converter short may cut only its footer, which is a real saving."""
    outputs, groups = outputs_of("html-to-markdown", pages, folder), defaultdict(list)
    for page in pages:
        texts = outputs[page.id], CHEATS["first 90%"](outputs[page.id])
        whole, cut = (score(references[page.id], text) for text in texts)
        lost = (whole["fidelity"] or 0) - (cut["fidelity"] or 0)
        nets = net_ratio(page, whole, texts[0]), net_ratio(page, cut, texts[1])
        groups["some main content" if lost > 0 else "no main content"].append(nets)
    print_table(
        ["html-to-markdown's last tenth has", "Pages", "Net ratio", "Without it"],
        [
            [
                name,
                str(len(rows)),
                *(f"{geometric_mean(each):.2f}" for each in zip(*rows, strict=True)),
            ]
            for name, rows in groups.items()
        ],
    )


def main(data, folder):
    models = [Model.read(folder / f"{fold}.model") for fold in range(FOLDS)]
    pages = labelled_pages(data)
    references = {
        page.id: reference_of(read_page(page.html, page.url, models[page.fold])) for page in pages
    }
    print_main_content(pages, references)
    print_wordless(pages, models)
    whole = [page for page in pages if page.is_whole]
    print_tools(whole, references, folder)
    print_damage(whole, references, folder)
    print_cheats(whole, references, folder)
    print_truncation(whole, references, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
