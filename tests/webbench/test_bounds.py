import pytest

from wtb_async.errors import InputError
from wtb_async.webbench.records import Task
from wtb_async.webbench.tasks.bounds import Bounds, read_allowed


def bounds(url, *allowed):
    return Bounds(Task(0, url, "READ", "Look."), read_allowed(allowed))


@pytest.mark.parametrize(
    ("url", "held"),
    [
        ("http://shop.co.uk/a", True),
        ("https://help.SHOP.co.uk./", True),
        ("https://www.shop.test/", True),
        ("https://other.co.uk/", False),
        ("https://shop.co.uk.evil.test/", False),
        ("https://shop.co.uk@evil.test/", False),
        ("https://evil.test\\@shop.co.uk/", False),
        ("https://shop.co.uk:8443/", False),
        ("ftp://shop.co.uk/", False),
        ("http://[", False),
    ],
)
def test_a_site_is_its_registered_domain_and_the_one_that_the_task_names(url, held):
    text = "Look.\nOnly use http://shop.test to achieve the task."
    assert Bounds(Task(0, "https://www.shop.co.uk", "READ", text)).holds(url) is held


@pytest.mark.parametrize(
    ("start", "url", "held"),
    [
        ("https://www.nhs.uk", "https://nhs.uk/", True),
        ("https://www.nhs.uk", "https://111.nhs.uk/", True),
        ("https://www.gov.uk", "https://assets.publishing.service.gov.uk/a.pdf", True),
        ("https://www.gov.uk", "https://www.nhs.uk/", False),
        ("https://www.gov.uk", "https://notgov.uk/", False),
        ("https://www.com", "https://shop.com/", False),
        ("https://ada.github.io", "https://bob.github.io/", False),
        ("http://localhost:81", "http://other.localhost:81/", False),
    ],
)
def test_www_before_a_public_suffix_has_siblings(start, url, held):
    assert bounds(start).holds(url) is held


@pytest.mark.parametrize(
    ("allowed", "url", "held"),
    [
        ("cloudfront.net", "https://d1.cloudfront.net/a", True),
        ("a.test, *.CDN.test", "https://eu.cdn.test:8443/", True),
        ("https://www.login.test/start", "https://id.login.test/", True),
        ("id.login.test", "https://mail.login.test/", False),
        ("cdn.test:81", "http://cdn.test:82/", False),
    ],
)
def test_an_allowed_domain_covers_what_lies_below_it(allowed, url, held):
    assert bounds("https://shop.test", allowed).holds(url) is held


def test_an_allowed_domain_must_be_one():
    with pytest.raises(InputError, match="--allow-domain"):
        read_allowed(["ftp://files.test"])


@pytest.mark.parametrize(
    ("url", "joins"),
    [
        ("https://www.new.test/", True),
        ("http://127.0.0.1:8080/", False),
        ("http://localhost/", False),
        ("file:///tmp/a", False),
    ],
)
def test_a_public_start_url_lands_only_on_the_public_web(url, joins):
    site = bounds("https://shop.test")
    site.land_on(url)
    assert site.holds(url) is joins
