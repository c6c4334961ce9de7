"""The fitted model, on pages that it was not fitted to."""

import importlib.util
import random
from pathlib import Path

import pytest

from tests.page.samples import ARTICLE, PAGES, baseline, kept, verdict
from wtb_async.errors import LocalError, SessionError
from wtb_async.page.content import feature_names, main_content
from wtb_async.page.content.block_features import COLUMNS
from wtb_async.page.content.page import read_page
from wtb_async.page.html.reader import Reader
from wtb_async.page.notices import ngrams, notice_model
from wtb_async.page.notices.clues import Clues
from wtb_async.page.notices.detection import may_be_notice
from wtb_async.page.notices.notice_model import shipped_model
from wtb_async.page.notices.outline import outline_of

MENU = "".join(f'<li><a href="/{n}">Garden tools, aisle {n}</a>' for n in range(80))
TEASERS = "<p>Plant bulbs in autumn, a hand deep, and water them once before the frost." * 12


@pytest.mark.parametrize(
    "text",
    [
        "Whoops, that address leads nowhere. Perhaps the page was renamed, or you mistyped it.",
        "Leider können wir die von Ihnen aufgerufene Adresse nicht mehr anzeigen.",
        "Nous sommes désolés, mais la page demandée semble avoir disparu.",
        "ご指定のページは削除されたか、URLが変更された可能性がございます。",
        "Извините, запрошенная вами страница была удалена или перемещена.",
    ],
    ids=lambda text: text[:8],
)
def test_notice_inside_a_sites_menus(text):
    page = f"<title>Greenhouse</title><nav><ul>{MENU}</ul></nav><main><p>{text}</main>"
    assert verdict(baseline, page) == "error_page"


def test_notice_above_other_text():
    page = "<title>Page not found</title><h1>Page not found</h1><p>Sorry, that page does not exist."
    assert verdict(baseline, f"<nav><ul>{MENU}</ul></nav>{page}{TEASERS}") == "error_page"


def test_detail_quotes_the_telling_sentence():
    text = "<p>Greenhouse Ltd.<p>Sorry, the page you wanted seems to have been renamed."
    with pytest.raises(SessionError) as raised:
        baseline(text)
    assert 'reads like a notice: "sorry the page you wanted seems' in raised.value.detail


@pytest.mark.parametrize(
    "page",
    [
        "<p>page 1",
        "<p>slow page",
        "<p>The page you asked for.",
        "<p>Это тестовая страница.",
        "<p>これはテストページです。",
        "<title>Site 503</title><p>This is the page of site 503.",
        f"<title>Page 404</title><h1>Page 404</h1>{TEASERS}",
    ],
    ids=lambda page: page[:20],
)
def test_tiny_or_numbered_page_is_content(page):
    assert verdict(baseline, page) == "content"


@pytest.mark.parametrize(
    ("heading", "text", "expected"),
    [
        ("Interested in this domain?", "Our broker will send you a price.", "parked"),
        ("acme.test", "A short name for your brand.<p>Make an offer.", "parked"),
        ("Acme", "Our new website is on its way.", "parked"),
        ("Stiamo arrivando", "Il nostro sito sarà presto online.", "parked"),
        ("Success!", "Your new web server is ready to use.", "parked"),
        ("Subscribe to unlock this article", "Only $1 for four weeks.", "login_wall"),
        ("Members", "This content is for members.", "login_wall"),
        ("Are you over 18?", "<button>Yes</button><button>No</button>", "consent_wall"),
        ("502 Bad Gateway", "nginx/1.11.10", "error_page"),
        ("error", "noun.<p>A mistake.<p>An error occurred while loading the page.", "content"),
        ("API up", "No incidents today.<p>On 2 May the site was unavailable. Sorry.", "content"),
        ("Our wines", "Red and white.<p>You must be over 18 to order.", "content"),
        ("Van for sale", "One owner.<p>Make an offer.", "content"),
    ],
    ids=lambda value: value[:20],
)
def test_short_page(heading, text, expected):
    assert verdict(baseline, f"<title>{heading}</title><h1>{heading}</h1><p>{text}") == expected


def test_login_form_is_a_wall_when_it_stands_for_another_page():
    url = "https://www.site.test/login?next=/orders"
    assert verdict(baseline, PAGES["login"], url=url) == "login_wall"


@pytest.mark.parametrize("place", ["main", "footer"])
def test_fragment_from_anywhere_in_the_page_is_a_success(place):
    said = "Sorry, the page you requested could not be found."
    page = ARTICLE.replace("</body>", f"<{place}><p>{said}</{place}></body>")
    assert verdict(kept, said, page) == "content"
    assert verdict(kept, said) == "error_page"


def test_own_title_alone_is_a_success_beside_structured_data():
    output = '{"title": "%s", "regions": [], "structured_data": {"meta": {"charset": "utf-8"}}}'
    assert verdict(kept, output % baseline(ARTICLE).title) == "content"


def test_article_gets_no_close_look():
    html = f"<title>Bulbs</title><h1>Bulbs</h1>{TEASERS}".encode()
    assert not may_be_notice(read_page(html), html)


def test_page_is_read_once(monkeypatch):
    read, reader = [], Reader
    monkeypatch.setattr(
        "wtb_async.page.content.page.Reader", lambda *args: read.append(args) or reader(*args)
    )
    assert verdict(baseline, PAGES["soft-404-blog"]) == "error_page"
    assert len(read) == 1


def test_every_feature_has_a_name():
    assert len(set(feature_names.NAMES)) == COLUMNS
    html = PAGES["soft-404-blog"].encode()
    clues = Clues(outline_of(html, read_page(html)))
    assert list(clues.measured(shipped_model().weights)) == notice_model.FEATURES


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("content.feature_names.NAMES", feature_names.NAMES[::-1]),
        ("content.feature_names.Reader", lambda html: Reader(html.replace(b"<b>", b""))),
        ("notices.notice_model.FEATURES", notice_model.FEATURES[1:]),
    ],
    ids=["order", "values", "one fewer"],
)
def test_stale_model_refuses_to_load(monkeypatch, name, changed):
    monkeypatch.setattr(f"wtb_async.page.{name}", changed)
    with pytest.raises(LocalError, match="fitted on other features"):
        main_content.Model.read(main_content.MODEL_FILE)
        notice_model.NoticeModel.read(notice_model.MODEL_FILE)


def test_wording_is_the_same_uncompiled():
    path = Path(ngrams.__file__).with_name("ngrams.py")
    spec = importlib.util.spec_from_file_location("plain_wording", path)
    spec.loader.exec_module(plain := importlib.util.module_from_spec(spec))
    weights = shipped_model().weights
    for text in ("", "Page NOT found!", "找不到页面。", "İ\ud800\U0010ffff" * 900, ARTICLE):
        assert plain.Wording(text).score(weights) == ngrams.Wording(text).score(weights)


def test_one_pass_finds_the_same_strings_as_a_search_for_each():
    rng = random.Random(0)
    for _ in range(300):
        text = bytes(rng.choices(b"ab<\xff", k=rng.randrange(60)))
        strings = tuple(bytes(rng.choices(b"ab<\xff", k=size)) for size in range(1, 7))
        assert ngrams.found_in(text, strings) == [each for each in strings if each in text]
