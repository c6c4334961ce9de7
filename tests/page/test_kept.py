import html
import json
import os
import subprocess
import sys
from random import Random

import html_to_markdown
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.page.samples import ARTICLE, baseline, kept, verdict
from wtb_async import content_kept
from wtb_async.page.content.main_content import weight_of
from wtb_async.page.content.page import MainContent
from wtb_async.page.inspect import inspect_output
from wtb_async.page.measures.kept import Kept
from wtb_async.page.outputs.rendering import Rendering

_ALPHABETS = {
    "Latin": "abcdefghijklmnopqrstuvwxyzéñ",
    "Cyrillic": "абвгдежзиклмнопрстуфхц",
    "Japanese": "日本語文章山川海空あいうえおカキク",
    "Thai": "กขคงจฉชซญดตถทนบปผ",
}
_FURNITURE = (
    "<nav>Home of all our many sections and departments</nav>{}"
    '<div class="cookie-bar">We would like to store some things on your device</div>'
    "<footer>All rights are reserved by the owners of this site</footer>"
)


def paragraphs(script="Latin", count=20):
    rng, space = Random(script), "" if script in ("Japanese", "Thai") else " "
    words = ("".join(rng.choices(_ALPHABETS[script], k=5)) for _ in range(count * 24))
    return [space.join(next(words) for _ in range(24)) for _ in range(count)]


def page_of(texts):
    return _FURNITURE.format("".join(f"<p>{html.escape(text)}</p>" for text in texts))


FORMATS = {
    "text": "\n".join,
    "upper case": lambda texts: "\n".join(texts).upper(),
    "Markdown": lambda texts: "\n\n".join(f"> **[{text}](/a_(b))**" for text in texts),
    "JSON": lambda texts: json.dumps({"text": "\n".join(texts)}),
    "SOM": lambda texts: json.dumps([{"id": "e_1", "role": "p", "text": text} for text in texts]),
    "ARIA": lambda texts: "\n".join(f"- paragraph [ref=e1]: {text}" for text in texts),
    "HTML": lambda texts: page_of(texts).encode("ascii", "xmlcharrefreplace"),
}


@pytest.mark.parametrize("script", _ALPHABETS)
@pytest.mark.parametrize("name", FORMATS)
def test_format_neither_helps_nor_hurts(name, script):
    texts = paragraphs(script)
    assert content_kept(page_of(texts), FORMATS[name](texts)) == 1
    assert content_kept(page_of(texts), FORMATS[name](texts[:10])) == pytest.approx(0.5, abs=0.02)


def test_inline_markup_and_typography():
    page = (
        "<p>It’s the keeper’s own&nbsp;log — see <a href='/x'>the winter pages here</a> for "
        "<em>every single storm</em> in C:\\new\\tides &amp; the light\u00adhouse book of 1901."
    )
    aria = (
        "- paragraph:\n  - text: It's the keeper's own log - see\n"
        '  - link "the winter pages here":\n    - /url: /x\n  - text: for\n'
        "  - emphasis: every single storm\n"
        "  - text: in C:\\new\\tides & the lighthouse book of 1901."
    )
    assert content_kept(page, aria) == 1
    assert content_kept(page, json.dumps(aria)) == 1
    assert content_kept(page, html_to_markdown.convert(page).content) == 1


def test_what_is_not_the_content_earns_nothing():
    texts = paragraphs()
    words = " ".join(texts).split()
    slugs = "\n".join(f"[link](/{text.replace(' ', '-')})" for text in texts)
    for output in (_FURNITURE, " ".join(Random(1).sample(words, len(words))), slugs):
        assert content_kept(page_of(texts), output) == 0


def test_code_that_looks_like_a_link_is_not_counted_as_lost():
    code = 'set href="/the next page" on it and give url: a/b/c/d in the settings file of a site'
    assert content_kept(f"<pre>{code}</pre>", f"```\n{code}\n```") == 1


def test_dropping_a_table_shows():
    texts, cells = paragraphs(count=2), " ".join(paragraphs("Cyrillic", 2)).split()
    page = page_of(texts) + f"<table><tr><td>{'<td>'.join(cells)}</table>"
    assert content_kept(page, "\n".join(texts)) == 0.5
    assert content_kept(page, "\n".join(texts) + "\n| " + " | ".join(cells)) == 1


@pytest.mark.parametrize(("chance", "weight"), [(200, 1), (600, 1), (800, 8), (941, 60), (999, 60)])
def test_a_block_weighs_by_its_odds(chance, weight):
    assert weight_of(chance) == weight


def test_a_doubtful_block_costs_less_than_a_sure_one():
    sure, doubtful = (
        b"the ferry leaves at 9 from the north pier",
        b"join our club for 5 pounds and save more",
    )
    main = MainContent(b"%b\n%b" % (sure, doubtful), weights=[15, 1])
    for output, share in ((sure, 15 / 16), (doubtful, 1 / 16), (b"", 0)):
        found = Kept(main, {}, Rendering(output))
        assert found.text.share == found.fidelity == share
        assert found.numbers.share == (0.5 if output else 0)
        assert len(found.text.lost) == (1 if output else 2)


def test_all_of_a_long_page_is_measured():
    texts = paragraphs(count=1000)
    assert content_kept(page_of(texts), "\n".join(texts)) == 1
    assert content_kept(page_of(texts), "\n".join(texts[700:])) == pytest.approx(0.3, abs=0.01)


def test_no_main_content_is_none():
    assert content_kept(_FURNITURE.format("").replace("things on your device", ""), "Home") is None
    assert content_kept("", "") is None


@pytest.mark.parametrize("page", [ARTICLE, "\n\n".join(paragraphs())], ids=["HTML", "text"])
def test_public_function_equals_the_sweep(page):
    output = html_to_markdown.convert(page).content[:900]
    assert 0 < content_kept(page, output) == kept(output, page)["content_kept"] < 1


@pytest.mark.slow
def test_reference_is_the_same_in_every_process():
    script = "from tests.page.samples import *; print(baseline(ARTICLE).reference.hex())"
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert bytes.fromhex(printed.decode()) == baseline(ARTICLE).reference


HOSTILE = {
    "nested": lambda: "<div>" * 50_000,
    "unclosed formatting": lambda: "".join(f"<b a={n}>" for n in range(3000)) + "<p>" * 4000,
    "attributes": lambda: f"<p {' '.join(f'a{n}=1' for n in range(100_000))}>",
    "long word": lambda: f"<p>{'a' * 1_000_000}<p>",
    "huge script": lambda: f"<script>{'x = 1; ' * 4_000_000}</script>",
    "brackets": lambda: "<p>" + "](" * 200_000 + "[" * 200_000 + "<p>",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_text_after_hostile_markup_is_measured(name):
    texts = paragraphs()
    page = f"<html><body>{HOSTILE[name]()}<p>{'<p>'.join(texts)}"
    reference = baseline(page).reference
    assert len(reference) < len(page) + 15_000
    scores = inspect_output("\n".join(texts).encode(), None, (), reference).scores
    assert scores["content_kept"] > 0.99


_PIECES = st.sampled_from(
    b"<p>|<a href='|'>|</a>|<title>|<h1>|<svg>|<script>|<!--|<frameset>|<base href=|<main>|"
    b'<div class>|<a href>|<input name>|](|http://[|../|%|\\ud83d|&#0;|&#xD800;|{|}|"|:|'
    b"not found |---\n|\n|\f|\xe8\xaa\x9e".split(b"|")
)


@pytest.mark.slow
@given(st.lists(_PIECES | st.binary(max_size=4), max_size=25).map(b"".join))
def test_any_bytes_get_a_verdict_and_a_share(body):
    verdict(baseline, body)
    verdict(kept, body)
    assert 0 <= (content_kept(body, body) or 0) <= 1
