"""The fitted model, on pages that it was not fitted to."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

from tests.page.samples import ARTICLE, PAGES, baseline, kept, verdict
from wtb_async.errors import SessionError
from wtb_async.page.content.page import read_page
from wtb_async.page.html.reader import Reader
from wtb_async.page.notices import ngrams
from wtb_async.page.notices.detection import may_be_notice
from wtb_async.page.notices.notice_model import shipped_model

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
        "wtb_async.page.content.page.Reader", lambda html: read.append(html) or reader(html)
    )
    assert verdict(baseline, PAGES["soft-404-blog"]) == "error_page"
    assert len(read) == 1


def test_import_loads_no_table_or_model():
    script = (
        "import sys, wtb_async.page.inspect, wtb_async.page.notices.notice_model as model;"
        "assert not {'tomllib', 'wtb_async.page.notices.clues'} & set(sys.modules);"
        "assert not model.shipped_model.cache_info().currsize"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_wording_is_the_same_uncompiled():
    path = Path(ngrams.__file__).with_name("ngrams.py")
    spec = importlib.util.spec_from_file_location("plain_wording", path)
    spec.loader.exec_module(plain := importlib.util.module_from_spec(spec))
    weights = shipped_model().weights
    for text in ("", "Page NOT found!", "找不到页面。", "İ\ud800\U0010ffff" * 900, ARTICLE):
        assert plain.Wording(text).score(weights) == ngrams.Wording(text).score(weights)
