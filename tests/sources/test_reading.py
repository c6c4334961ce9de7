import csv
import io
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtb_async.errors import InputError
from wtb_async.net.domains import registered_domain
from wtb_async.records.session import Category, Site
from wtb_async.sources.site_lists import parse_sites, read_sites

A, B = "https://a.example", "https://b.example/x"
CATEGORISED = [Site(A, Category.DEV), Site(B, Category.NEWS)]
RECORDS = [{"url": site.url, "category": site.category} for site in CATEGORISED]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        notices = []
        return list(read_sites(path, notices.append)), "\n".join(notices)

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"url,category\n{A},Dev Tools\n{B},News & Media\n",
        f"sep=;\r\nWebsite;Category;;\r\n;;;\r\n{A};dev tools;;\r\n{B};NEWS AND MEDIA;;",
        f"sep=;\n{A};Dev Tools\n{B};News & Media",
        f"Websites,\nMade in May,\n\nCategory,URL\nDev Tools,{A}\nNews & Media,{B}\n",
        f"#\tSite\tURL\tType\n1\tA\t{A}\tDev Tools\n2\tB #2\t{B}\tNews & Media\n",
        f'url,category,notes\n{A},Dev Tools,"one\n# two"\n# a 5" note\n{B},News & Media,\n',
        f"Osoite;Luokka\n{A};Dev Tools\n{B};News & Media\n",
        f"url,category\n{A},Dev Tools\nurl,category\n{B},News & Media\n",
        f'a.example, Dev Tools  # first\n"{B}", "News & Media"\n',
        f"{A},Dev Tools,a note\n{B},News & Media\n",
        "Website,Category,Avg.Visits\na.example,Dev Tools,4\nb.example/x,News & Media,3\n",
        f"Page.URL;Luokka;Kk.Yht\n{A};Dev Tools;4\n{B};News & Media;3\n",
        f"| Site | Category |\n|---|:-:|\n| {A} | Dev Tools |\n| {B} | News & Media |\n",
        json.dumps(RECORDS),
        f"```json\n{json.dumps(RECORDS)}\n```\n",
        json.dumps({"title": "Mine", "tags": ["a", "b"], "links": RECORDS}),
        json.dumps({"url": "https://source.example", "items": [], "entries": RECORDS}),
        json.dumps({"data": {"page": 1, "rows": RECORDS}}),
        json.dumps({"tool": {"name": "t"}, "results": RECORDS, "summary": {}}, indent=2),
        json.dumps({"url": "https://source.example", "sites": RECORDS}),
        json.dumps({"Dev Tools": [A], "news and media": [B]}),
        json.dumps([[A, "Dev Tools"], [B, "News & Media"]]),
        "\n".join(json.dumps(record | {"items": []}) for record in RECORDS),
        f'["{A}", "Dev Tools"]\n["{B}", "News & Media"]\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_with_categories(read, text, encoding):
    assert read(text, encoding)[0] == CATEGORISED


@pytest.mark.parametrize(
    "text",
    [
        f"# mine\n\n  a.example  # first, general\n{B}",
        f'Website\n"{A}"\n{B}\n',
        "1,a.example\n2,b.example/x\n",
        "rank,domain\n1,a.example\n2,b.example/x\n",
        f"{A},1000\n{B},1000\n",
        f"{A};\n{B};\n",
        f'ID,Starting URL,Category,Task\n0,{A},READ,"Do\n""it"""\n1,{A},READ,x\n2,{B},CREATE,y\n',
        json.dumps(["a.example", B]),
        f"name,url,audience\nA,{A},Accountants\nB,{B},General\n",
        f"Website,a.example\nBlog,{B}\n",
        f"url,notes\na.example,see [this]({B}2)\n{B},\n",
        f"# Mine\n\n- [Top](#top)\n- [A]({A} 'title') is good\n- ![Logo]({B}.png) <{B}>\n",
        f'- **{A}** is good\n- so is "{B}"\n',
        json.dumps({"url": "https://source.example", "entries": [{"loc": A}, {"loc": B}]}),
        f"Sites:\n\n1. a.example - the first\n2. The second (see {B}).\n",
        f'<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DT><A HREF="{A}" ICON_URI="{B}.ico">A</A>\n'
        f'<DT><A HREF="javascript:go()">Go</A><DT><A ADD_DATE="1" HREF="{B}">B</A>',
    ],
)
def test_lists_without_categories_are_general(read, text):
    assert read(text)[0] == [Site(A), Site(B)]


@pytest.mark.parametrize("header", ["", "URL\n"])
def test_a_plain_list_keeps_delimiters_in_urls(read, header):
    urls = [f"{B},1,2.html", f"{B};id=3", f"{B}?to=a,c.example", f"{B}|y#top", f"{B},"]
    assert read(header + "\n".join(urls)) == ([Site(url) for url in urls], "")


def test_a_category_far_down_a_list_is_not_taken_into_the_url(read):
    sites, notices = read("".join(f"{B}{n}\n" for n in range(9000)) + f"{B},devtools\n")
    assert sites[-1] == Site(B, Category.DEV)
    assert "missing category of 9,000 sites" in notices


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"oops\n{A}\n", "line 1: 'oops' is not a usable URL"),
        (f"htps://x.example,Blogs\n{A},General\n", "line 1: .*only http"),
        (f"url,category\n\n{A},Blogs\n", "line 3: unknown category 'Blogs'"),
        (f"{A},Blogs\n", "line 1: unknown category 'Blogs'"),
        ("a.example,b.example\n", "line 1: unknown category"),
        ("url,category\n,General\n", "line 2: the URL is missing"),
        (f"category,url,\nGeneral,{B},y\n", "line 2: the row has more than 2 cells"),
        (f"1,{A}\n2,{B},y\n", "line 2: unknown category"),
        (f'url,notes\n{A},"open\n{B},x\n', "line 2: a quoted cell"),
        (f'url,notes\n{A},"one\ntwo"\nbad,x\n', "line 4: 'bad'"),
        (f"url,URL\n{A},{B}\n", "line 1: two columns"),
        (f"{A}\n" * 9000 + "bad\n", "line 9001: 'bad'"),
        (f'[\n"{A}",\n7\n]', "line 3: expected a URL"),
        (f'[\n"{A}",\n"{B}"', "line 3: invalid JSON"),
        (f'{{"url": "{A}"}}\n{{"name": "x"}}\n', 'line 2: the object has no "url"'),
        (f'[{{"url": "{A}", "url": "{B}"}}]', "same key twice"),
        (f'{{"General": ["{A}"], "Blogs": ["{B}"]}}', "unknown category 'Blogs'"),
        (f'{{"category": "Dev Tools", "urls": ["{A}"]}}', "beside each URL"),
        (f'{{"links": ["{A}"], "seen": ["{B}"]}}', "URLs under 'links', 'seen'"),
        (json.dumps({"url": A, "groups": [{"name": "x", "sites": [B]}]}), "URLs under 'groups'"),
        (json.dumps({"url": A, "entries": {"b": {"url": B}}}), "URLs under 'entries'"),
        ("intro.md\nsample.py\n", "every entry looks like a file name"),
        (f"{B},{A},{B}2\n", "line 1: the row has more than 2 cells"),
        ('{"log": {"entries": []}}', "is a HAR file"),
        (f'<!doctype html><a href="{A}">A</a>', "is an HTML page"),
        *(
            (f"{name}\n", "line 1: .* is a file name, not a URL; .*--replay`$")
            for name in (
                "a.html",
                "INDEX.HTM",
                "a.b.html.gz",
                "saved/a.html",
                "../a.pdf",
                "1,a.htm",
                "index.html?page=2",
                "guide.rst",
            )
        ),
        (f'// mine\n["{A}"]', "may not have comments"),
        ("[" * 100_000, "invalid JSON"),
        ("url,category\n", "holds no sites"),
        ("", "holds no sites"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_lists_name_the_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        (f"url,topic\n{A},Blogs\n", "every site is General"),
        (f"{B},Blogs\n{B}2,Shops\n", "each line is one URL"),
        (json.dumps({"sites": [A], "spare": [B]}), "URLs under 'spare' are left out"),
        (json.dumps({"url": A, "pages": []}), "read as one site"),
        (f"#N/A,{A}\n2,{B}\n", "1 with a URL, the first on line 1"),
        (f"{A},General\n{A},Dev Tools\n", "kept the first category"),
    ],
)
def test_doubtful_readings_are_announced(read, text, notice):
    assert notice in read(text)[1]


def test_a_name_that_could_be_a_host_is_a_file_if_it_exists(tmp_path):
    (tmp_path / "list").write_text("docs.rs\nnotes.md\n")
    assert len(list(read_sites(tmp_path / "list", print))) == 2
    (tmp_path / "notes.md").touch()
    with pytest.raises(InputError, match=r"line 2: 'notes\.md' is a file name"):
        list(read_sites(tmp_path / "list", print))


def test_a_guessed_code_page_may_not_reach_a_url(read):
    assert read(f"name;url\nCafé;{A}\n", "cp1252")[0] == [Site(A)]
    with pytest.raises(InputError, match=r"line 2: .* save it as UTF-8"):
        read(f"{A}\n{A}/café\n", "cp1252")


def test_duplicates_make_one_notice(read):
    sites, notices = read("a.example\n" + "HTTPS://A.example:443/#top\n" * 5000)
    assert sites == [Site(A)]
    assert "dropped 5,000 duplicates" in notices
    assert "\n" not in notices


@given(
    st.dictionaries(st.text("ab1,;|\"é#'", max_size=6), st.sampled_from(Category), min_size=1),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_what_a_csv_writer_saves_is_read_back(read, paths, delimiter, headed):
    sites = [Site(f"{B}{n}/{path}", kind) for n, (path, kind) in enumerate(paths.items())]
    saved = io.StringIO()
    rows = [("url", "category")] * headed + [(site.url, site.category) for site in sites]
    csv.writer(saved, delimiter=delimiter).writerows(rows)
    assert read(saved.getvalue())[0] == sites


PIECES = [A, B, "url", "category", "General", "1", '"url":', '"sites":', *',;\t|\n\n"#[]{} ']


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_sites_or_an_input_error(read, text):
    try:
        sites, _ = read(text)
    except InputError as error:
        assert "list" in str(error)
    else:
        assert all(site.url.removeprefix("https://") in text for site in sites)


def test_lists_from_python():
    items = [("a.example", "dev tools"), Site(B, Category.NEWS), A]
    assert list(parse_sites(items, print)) == CATEGORISED
    for bad, message in [([A, 7], "item 2"), ([Site("ftp://a")], "item 1"), (A, "one string")]:
        with pytest.raises(InputError, match=message):
            list(parse_sites(bad, print))


def test_the_bundled_list_is_large_balanced_and_varied():
    sites = list(read_sites(None, pytest.fail))
    counts = Counter(site.category for site in sites)
    assert len(sites) >= 520
    assert all(0.2 <= counts[category] / len(sites) <= 0.3 for category in Category)
    assert max(Counter(registered_domain(site.url) for site in sites).values()) <= 3


def test_the_webbench_file_gives_its_start_urls(data):
    path = data / "webbenchfinal.csv"
    with path.open(encoding="utf-8", newline="") as file:
        expected = {row["Starting URL"].removesuffix("/") for row in csv.DictReader(file)}
    sites = list(read_sites(path, print))
    assert sorted(site.url.removesuffix("/") for site in sites) == sorted(expected)
    assert {site.category for site in sites} == {Category.GENERAL}
