from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtb_async.records.session import Category
from wtb_async.sources.categories import parse_category
from wtb_async.sources.urls import normalise_url, url_key


@pytest.mark.parametrize(
    "url",
    [
        "HTTP://A.example:8080/A%2fb,c;d?q=[1]#top",
        "https://bücher.example/straße",
        "https://a.example/@someone",
        "http://[::1]:8000/",
        "http://intranet/",
    ],
)
def test_urls_are_kept_as_typed(url):
    assert normalise_url(f" {url}\xa0") == url


@pytest.mark.parametrize("bare", ["a.example", "A.example/?u=http://b", "localhost:80", "10.0.0.1"])
def test_bare_hosts_get_https(bare):
    assert normalise_url(bare) == f"https://{bare}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "missing"),
        ("ftp://a.example", "only http and https"),
        ("javascript:void(0)", "must start with http"),
        ("https:/a.example", "must start with http"),
        ("https://https://a.example", "must start with http"),
        ("https://", "no host"),
        ("word", "not a domain name"),
        ("3.14", "not a domain name"),
        ("https://a..example", "not a domain name"),
        ("https://a.example,b.example", "not a domain name"),
        ("http://[::g]", "host"),
        ("a.example:65536", "port"),
        ("a.example/b c", "space"),
        ("a.example/\x07", "control"),
        ("a.example/caf\ufffd", "lost"),
    ],
)
def test_a_bad_url_gives_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        normalise_url(text)


@pytest.mark.parametrize(
    "text",
    [
        "https://me:hunter2@a.example",
        "me:hunter2@a.example",
        "ftp://me:hunter2/x@a",
        "http://me:hunter2",
    ],
)
def test_a_password_is_never_echoed(text):
    with pytest.raises(ValueError, match="not a usable URL") as caught:
        normalise_url(text)
    assert "hunter2" not in str(caught.value)


def test_what_makes_urls_the_same():
    same = ["https://a.example", "HTTPS://A.Example/", "https://a.example:443#x"]
    assert {url_key(url) for url in same} == {"https://a.example/"}
    assert url_key("http://[::1]:80?q") == url_key("http://[::1]/?q#x")
    tails = ["", ":80", "/a", "/A", "/a/", "/?a"]
    different = ["http://a.example", *(f"https://a.example{tail}" for tail in tails)]
    assert len({url_key(url) for url in different}) == len(different)


@given(st.lists(st.sampled_from(["http://", "a.b", "A", "80", *":/?#@[]. é,"])).map("".join))
def test_an_accepted_url_is_stable_and_has_a_host(text):
    try:
        url = normalise_url(text)
    except ValueError as error:
        assert "URL" in str(error)
    else:
        assert normalise_url(url) == url
        assert urlsplit(url).hostname
        assert url_key(url_key(url)) == url_key(url)


def test_categories_match_however_they_are_spelt():
    assert parse_category(" saas AND cloud ") is Category.SAAS
    assert parse_category("News&Media") is Category.NEWS
    assert parse_category("dev-tools") is Category.DEV
    with pytest.raises(ValueError, match="'Blogs'; use one of: SaaS & Cloud, News"):
        parse_category("Blogs")
