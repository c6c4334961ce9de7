"""Fits the model of notices, and writes it into the package. Needs the `fit` extra.

usage: python benchmarks/fit_notices.py DATA_FOLDER [FOLDS_FOLDER]

FOLDS_FOLDER gets five more models, for benchmarks/detection.py. Each is fitted, and has its
thresholds chosen, without a fifth of the hosts.
"""

import re
import sys
import tomllib
from array import array
from functools import cache
from html import escape
from itertools import cycle
from pathlib import Path
from textwrap import wrap

import numpy as np
from detection import labelled_notices, render
from labelled_pages import FOLDS, check_digests, labelled_pages
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from wtb_async.page.content.page import read_page, readable
from wtb_async.page.model_files import write_numbers
from wtb_async.page.notices.clues import Clues
from wtb_async.page.notices.detection import MAX_NOTICE_WORDS, SHORT_WORDS
from wtb_async.page.notices.empty_pages import what_is_lacking
from wtb_async.page.notices.ngrams import BUCKETS, Wording
from wtb_async.page.notices.notice_model import (
    FEATURES,
    MODEL_FILE,
    NoticeModel,
    header,
    openings_of,
)
from wtb_async.page.notices.outline import outline_of

HERE = Path(__file__).parent
WEIGHTS = {"saved": 1, "ordinary": 1, "rendered": 0.3, "cut short": 0.5, "written": 0.5}
CAUGHT = 0.955  # the threshold catches this share of the saved notices that no rule does
LOST_AT_GATE = 0.04  # of the longer notices
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s")


class Example:
    def __init__(self, group, body, is_notice, fold):
        self.group, self.is_notice, self.fold = group, is_notice, fold
        page = read_page(body)
        self.outline = outline_of(body, page)
        self.openings = openings_of(page) if page.words > SHORT_WORDS else None
        is_judged = self.outline.words <= MAX_NOTICE_WORDS
        is_judged = is_judged and not what_is_lacking(self.outline, "")[0]
        self.clues = Clues(self.outline) if is_judged else None

    def passages(self):
        return dict.fromkeys(self.clues.passages)

    def harmless_texts(self):
        """A real page's sentences, and a notice's menus, so that no language is a sign itself."""
        page, sentences = self.outline, [] if self.is_notice else self.clues.sentences
        if self.group != "saved":
            return sentences[1::4]
        lines = [readable(line.encode()) for line in page.all_text.split("\n")]
        if self.is_notice:
            said = f"{page.text} {page.main}"
            lines = [line for line in lines if page.links > 15 and line not in said]
        return [*sentences, *wrap(" ".join(lines)[:2400], 600)]

    def cut_short(self, sentences):
        """Few real pages in the data are as bare as a notice, so each lends its opening to one."""
        page = self.outline
        text = " ".join(_SENTENCE_END.split(page.main)[:sentences])[:400]
        html = _page(page.title, "".join(page.headings[:1]), text)
        return Example("cut short", html, False, self.fold)


def _page(title, heading, text):
    return f"<title>{escape(title)}</title><h1>{escape(heading)}</h1><p>{escape(text)}".encode()


def gather(data, lookalikes):
    sys.path.insert(0, str(HERE.parent))
    from tests.page.samples import EXPECTED, PAGES

    lengths, written = cycle((1, 2, 1, 3)), []
    for each in labelled_notices(data):
        yield (example := Example("saved", each.html, each.is_notice, each.fold))
        yield Example("rendered", render(each.html.decode()), each.is_notice, each.fold)
        if not each.is_notice:
            yield example.cut_short(next(lengths))
    for each in labelled_pages(data):
        yield (example := Example("ordinary", each.html, False, each.fold))
        yield example.cut_short(next(lengths))
    for title, text in (line.split("|") for line in lookalikes):
        written.append((_page(title, title, text), False))
    written += ((html.encode(), EXPECTED[name] != "content") for name, html in PAGES.items())
    for (html, is_notice), fold in zip(written, cycle(range(FOLDS))):
        yield Example("written", html, is_notice, fold)


class Fitter:
    def __init__(self, examples, sentences):
        self.examples = [each for each in examples if each.clues]
        rows = [
            (text, label == "notice", -1)
            for language in sentences.values()
            for label, texts in language.items()
            for text in texts.split("|")
        ]
        for each in self.examples:
            if each.group != "rendered":
                rows += ((text, each.is_notice, each.fold) for text in each.passages())
                rows += ((text, False, each.fold) for text in each.harmless_texts())
        texts, labels, folds = zip(*rows, strict=True)
        wordings = list(map(Wording, texts))
        counts = [each.count for each in wordings]
        values = np.repeat([1 / each.divisor() for each in wordings], counts)
        columns = np.concatenate([each.found[: each.count] for each in wordings])
        self.runs = csr_matrix((values, columns, np.cumsum([0, *counts])), (len(rows), BUCKETS))
        self.labels, self.folds = np.array(labels), np.array(folds)
        self.weights = cache(self._weights)

    def _weights(self, left_out):
        used = ~np.isin(self.folds, list(left_out))
        runs = self.runs[used]
        rarity = np.log(runs.shape[0] / (np.bincount(runs.indices, minlength=BUCKETS) + 10)) / 4
        fitted = LinearSVC(C=0.3, dual=True, tol=0.05, random_state=0)
        fitted.fit(runs.multiply(rarity).tocsr(), self.labels[used])
        return _whole(fitted.coef_[0] * rarity)

    def model(self, *left_out):
        """Each page's wording is scored by weights that have not seen its host."""
        used = [each for each in self.examples if each.fold not in left_out]
        unseen = {each.fold: self.weights(frozenset({each.fold, *left_out})) for each in used}
        measured = (each.clues.measured(unseen[each.fold]) for each in used)
        rows = np.array([[each[name] for name in FEATURES] for each in measured]) / 1000
        labels = np.array([each.is_notice for each in used])
        # Scaled up, the wordings are held back less than the counts.
        scales = np.where(np.arange(rows.shape[1]) < 4, 3, 1)
        fitted = LogisticRegression(solver="newton-cholesky")
        fitted.fit(rows * scales, labels, [WEIGHTS[each.group] for each in used])
        factors = fitted.coef_[0] * scales
        notices = rows[labels & [each.group == "saved" for each in used]]
        threshold = np.quantile(notices @ factors, 1 - CAUGHT)
        openings = [
            max(Wording(text).score(unseen[each.fold]) for text in each.openings)
            for each in used
            if each.is_notice and each.openings and each.group == "saved"
        ]
        gate = int(np.quantile(openings, LOST_AT_GATE))
        weights = self.weights(frozenset(left_out))
        return NoticeModel(gate, round(1000 * threshold), weights, _whole(factors))


def _whole(numbers):
    return array("h", np.rint(1000 * numbers).astype(int))


def write(model, path):
    numbers = array("h", [model.gate, model.threshold]) + model.weights + model.factors
    write_numbers(path, header(), numbers)


def main(data, folds_folder=None):
    check_digests(data)
    written = tomllib.loads((HERE / "notice_examples.toml").read_text(encoding="utf-8"))
    fitter = Fitter(gather(data, written["lookalikes"]), written["sentences"])
    write(fitter.model(), MODEL_FILE)
    if folds_folder:
        folds_folder.mkdir(parents=True, exist_ok=True)
        for fold in range(FOLDS):
            write(fitter.model(fold), folds_folder / f"notices-{fold}.model")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
