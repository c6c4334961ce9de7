"""Fits the model of main content, and writes it into the package. Needs the `fit` extra.

usage: python benchmarks/fit_main_content.py DATA_FOLDER FOLDS_FOLDER

FOLDS_FOLDER gets five more models, each fitted without a fifth of the sites, for
benchmarks/referee.py to score on that fifth.
"""

import sys
import zlib
from array import array
from pathlib import Path

import lightgbm
import numpy as np
from labelled_pages import FOLDS, check_digests, labelled_pages
from made_pages import furniture_of, made_page
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from wtb_async.page.content.block_features import COLUMNS, Features
from wtb_async.page.content.boosting import DEPTH
from wtb_async.page.content.class_names import BUCKETS
from wtb_async.page.content.feature_names import header
from wtb_async.page.content.main_content import MODEL_FILE
from wtb_async.page.html.reader import Reader
from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.model_files import write_numbers
from wtb_async.page.text.word_scan import Words

TREES = 200
ROWS_PER_PAGE = 130
MADE_WEIGHTS = 0.03, 3  # of a made page against a labelled one, in the usual and the plain fit
BLUR = 0.45
SCALE = 256
BOOSTING = {
    "objective": "cross_entropy",
    "learning_rate": 0.12,
    "max_depth": DEPTH,
    "num_leaves": 48,
    "min_data_in_leaf": 80,
    "feature_fraction": 0.3,
    "extra_trees": True,
    "lambda_l2": 30,
    "max_bin": 31,
    "boost_from_average": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


class Example:
    """A page, with a sample of its blocks and how much of each is in the label."""

    def __init__(self, html, label, fold, is_made=False):
        self.fold, self.is_made, self.page = fold, is_made, Reader(html)
        self.features = Features(html, self.page)
        rng = np.random.default_rng(zlib.crc32(html))
        # Some pages are fitted without their words, as a page in another language must be read.
        self.has_words = rng.random() > (0.6 if is_made else 0.2)
        blocks = self.page.blocks
        found = Alignment(Words(self.page.text), Words(label.encode(errors="replace")))
        kept = [found.count_kept(b.first_word, b.end_word) for b in blocks]
        shares = np.array(kept) / [b.end_word - b.first_word or 1 for b in blocks]
        sizes = np.array([block.words for block in blocks]) ** 0.8
        # An error counts by its share of the page's main content, as it does in word F1.
        weights = sizes / (sizes @ shares + 0.12 * sizes.sum() + 1) * 100
        odds = np.minimum(sizes / (sizes.sum() or 1) * ROWS_PER_PAGE * (0.3 if is_made else 1.5), 1)
        self.rows = np.flatnonzero(rng.random(len(blocks)) < odds)
        self.labels = np.clip(shares[self.rows] * 1.5 - 0.3, 0, 1)
        self.weights = weights[self.rows] / odds[self.rows]
        # Or a page with no label to speak of would outweigh many others.
        self.weights *= min(1, 400 / (self.weights.sum() or 1))

    def names(self):
        """The buckets that `Features.describe` adds up for each block."""
        known, headings = {}, [None]
        for block in self.page.blocks:
            headings.append(block if block.box.in_heading else headings[-1])
        for row in self.rows:
            block, path = self.page.blocks[row], []
            box = block.box
            while box.depth:
                if box.index not in known:
                    known[box.index] = self.features.names.names_of(box)
                path.append(known[box.index])
                box = box.parent
            near = [BUCKETS + name for names in path[:2] for name in names]
            words = [
                part * BUCKETS + word
                for part, said in ((2, block), (3, headings[row + 1]))
                if said and self.has_words
                for word in self.features.words_of(said)
            ]
            yield [*set().union(*path), *near, *words]

    def table(self):
        return np.frombuffer(self.features.table, np.int16).reshape(-1, COLUMNS)[self.rows]


def shorts(numbers):
    return array("h", np.clip(np.round(numbers), -32767, 32767).astype(np.int16).tobytes())


def fit_weights(names, labels, weights):
    linear = LogisticRegression(C=0.005, max_iter=100, fit_intercept=False, tol=1e-3)
    return shorts(linear.fit(names, labels > 0.5, sample_weight=weights).coef_[0] * SCALE)


def fit_trees(table, labels, weights):
    """As `apply_trees` reads them: each filled out to the full depth."""
    booster = lightgbm.train(BOOSTING, lightgbm.Dataset(table, labels, weight=weights), TREES)
    leaves = 1 << DEPTH
    trees = np.zeros((TREES, 3 * leaves))

    def fill(tree, node, at):
        if at >= leaves:
            tree[leaves + at] = node["leaf_value"] * SCALE
            return
        tree[at] = node.get("split_feature", 0)
        tree[leaves + at] = np.floor(min(node.get("threshold", 32767), 32767))
        fill(tree, node.get("left_child", node), 2 * at)
        fill(tree, node.get("right_child", node), 2 * at + 1)

    for tree, found in zip(trees, booster.dump_model()["tree_info"], strict=False):
        fill(tree, found["tree_structure"], 1)
    return shorts(trees.ravel())


def blurred(table):
    """With noise on sizes that a page's blocks share, or the trees would learn pages by heart."""
    rng, table = np.random.default_rng(0), table.astype(np.float32)
    for column in table.T:
        shared = np.mean(column[1:] == column[:-1])
        if shared > 0.5 and len(np.unique(column)) > 8:
            noise = np.exp(rng.normal(0, BLUR * shared, len(column)))
            column[:] = np.minimum(np.round(column * noise), column.max())
    return table


def fit(examples, made_weight):
    """A model for each fold, fitted without it, and then one fitted on all.

    The trees learn from what the linear model says of sites that it has not seen, or they would
    trust it too much.
    """
    labels = np.concatenate([each.labels for each in examples])
    weights = np.concatenate([each.weights for each in examples])
    folds = np.concatenate([np.full(len(each.rows), each.fold) for each in examples])
    is_made = np.concatenate([np.full(len(each.rows), each.is_made) for each in examples])
    weights *= np.where(is_made, made_weight, 1)

    def by_fold(fitter, rows):
        chosen = (folds != fold for fold in range(FOLDS + 1))
        return [fitter(rows[each], labels[each], weights[each]) for each in chosen]

    names = [row for each in examples for row in each.names()]
    ends = np.cumsum([0, *map(len, names)])
    shape = len(names), 4 * BUCKETS
    buckets = csr_matrix((np.ones(ends[-1]), np.concatenate(names), ends), shape)
    linear = by_fold(fit_weights, buckets)
    wordless = [each[: 2 * BUCKETS] + array("h", [0, 0]) * BUCKETS for each in linear]
    for each in examples:
        each.features.describe((linear if each.has_words else wordless)[each.fold])
    table = blurred(np.vstack([each.table() for each in examples]))
    return [first + then for first, then in zip(linear, by_fold(fit_trees, table), strict=True)]


def main(data, folds_folder):
    check_digests(data)
    pages = labelled_pages(data)
    examples = [Example(page.html, page.label, page.fold) for page in pages]
    for fold in range(FOLDS):
        furniture = furniture_of(each.page for each in examples[: len(pages)] if each.fold == fold)
        for seed, page in enumerate(pages * 3):
            if page.fold == fold and (made := made_page(page.label, furniture, seed)):
                examples.append(Example(*made, fold, is_made=True))
    examples = [each for each in examples if len(each.rows)]
    fits = [fit(examples, made_weight) for made_weight in MADE_WEIGHTS]
    folds_folder.mkdir(parents=True, exist_ok=True)
    paths = [*(folds_folder / f"{fold}.model" for fold in range(FOLDS)), MODEL_FILE]
    for path, usual, plain in zip(paths, *fits, strict=True):
        write_numbers(path, header(), usual + plain)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
