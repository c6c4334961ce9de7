"""The names of the columns that `block_features.py` fills, in order. The model's file has them."""

import zlib
from array import array

from wtb_async.page.content.block_features import Features
from wtb_async.page.content.class_names import BUCKETS
from wtb_async.page.html.reader import Reader
from wtb_async.page.html.tags import LANDMARKS
from wtb_async.page.model_files import Header, digest_of

_SIZES = "parent small medium large"
# Each name on the right is a column for each prefix on the left.
_COLUMNS = (
    ("score", "words heading since_heading names path near"),
    ("text", "words linked bold stops ends_in_stop numbers capitals runs in_summary currency"),
    ("text", "copyright word_length copies is_copy"),
    ("alike", "blocks mean_words share linked"),
    ("before", "words prose"),
    ("since_title", "words blocks prose"),
    ("page", "kind prices words prose linked"),
    ("place", "depth in_heading in_table"),
    ("in", " ".join(LANDMARKS)),
    (_SIZES, "share linked prose share_of_prose mean_words children images fields distance "
     "path_score own_score has_title"),
    ("with_title", "share distance"),
    ("card", "repeats words linked block_share prices images"),
    ("cards", "share after_title share_of_prices"),
    ("page", "in_article in_main numbers"),
    ("previous next", "words linked depth in_heading"),
    ("chance", "-2 -1 0 +1 +2 +3"),
    ("within_3 within_12 within_48", "chance_before chance_after"),
    (_SIZES, "chance mass lead"),
    ("half", "chance share"),
    ("cards", "chance mass"),
    ("mass", "before after total density"),
    ("lead", "worst_score worst_gap path_gap chance_gap distance own_distance is_alike"),
    ("alike", "chance mass"),
    ("last", "heading_chance prose_chance prose_distance"),
    ("page", "sure"),
)  # fmt: skip
NAMES = [f"{at}.{name}" for ats, names in _COLUMNS for at in ats.split() for name in names.split()]

_CARD = b"<li class=card><h3><a href=/a>A pump</a></h3><img><p>Only $5, <b>or less</b>.<input>"
_PROSE = b"<p>High water at the harbour comes about 50 minutes later on each day of the year."
_PROBE = (
    b"<title>Tides of the harbour</title><nav id=menu><a href=/>Home</a></nav><main><h1>Tides of "
    b"the harbour</h1><article>%b</article><ul>%b</ul></main><footer>\xc2\xa9 2020 Harbour"
) % (_PROSE * 5, _CARD * 3)


def header() -> Header:
    features = Features(_PROBE, Reader(_PROBE))
    weights = array("h", [zlib.crc32(bytes([n])) % 64 - 32 for n in range(256)]) * (BUCKETS // 64)
    features.describe(weights)
    return Header(NAMES, digest_of(features.table))
