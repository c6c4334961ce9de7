import pytest
from yarl import URL

from wtb_async.errors import SessionError
from wtb_async.net.robots import Robots
from wtb_async.records.response import Response


@pytest.mark.parametrize(
    ("rules", "target", "allowed"),
    [
        ("Disallow: /\nAllow: /index.html", "/", False),
        ("Disallow: /\nAllow: /index.html  # the start", "/index.html", True),
        ("Allow: /index.html\nUser-agent: other\nDisallow: /", "/", True),
        ("Disallow: /foo/bar?baz=https://foo.bar", "/foo/bar?baz=https%3A%2F%2Ffoo.bar", False),
        ("Disallow: /*next=%2F", "/a?next=/b", False),
        ("Disallow: /a/b", "/a%2Fb", True),
    ],
)
async def test_rules_are_read_as_the_rfc_says(rules, target, allowed):
    async def fetch(url):
        return Response(
            url=url, http_status=200, headers=(), body=f"User-agent: *\n{rules}".encode()
        )

    asked = Robots(fetch).check(URL(f"https://a.test{target}", encoded=True))
    if allowed:
        assert await asked
    else:
        with pytest.raises(SessionError, match="Disallowed"):
            await asked
