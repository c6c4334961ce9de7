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

pytestmark = pytest.mark.slow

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


CATEGORISED_LISTS = {
    "CSV": f"url,category\n{A},Dev Tools\n{B},News & Media\n",
    "Excel's semicolons and empty cells": (
        f"sep=;\r\nWebsite;Category;;\r\n;;;\r\n{A};dev tools;;\r\n{B};NEWS AND MEDIA;;"
    ),
    "sep hint with no header": f"sep=;\n{A};Dev Tools\n{B};News & Media",
    "titles above the header": (
        f"Websites,\nMade in May,\n\nCategory,URL\nDev Tools,{A}\nNews & Media,{B}\n"
    ),
    "rank column headed #": (
        f"#\tSite\tURL\tType\n1\tA\t{A}\tDev Tools\n2\tB #2\t{B}\tNews & Media\n"
    ),
    "notes over two lines": (
        f'url,category,notes\n{A},Dev Tools,"one\n# two"\n# a 5" note\n{B},News & Media,\n'
    ),
    "headings in Finnish": f"Osoite;Luokka\n{A};Dev Tools\n{B};News & Media\n",
    "joined lists": f"url,category\n{A},Dev Tools\nurl,category\n{B},News & Media\n",
    "spaces, quotes and a comment": f'a.example, Dev Tools  # first\n"{B}", "News & Media"\n',
    "notes with no header": f"{A},Dev Tools,a note\n{B},News & Media\n",
    "a heading with a dot": (
        "Website,Category,Avg.Visits\na.example,Dev Tools,4\nb.example/x,News & Media,3\n"
    ),
    "Finnish headings with dots": f"Page.URL;Luokka;Kk.Yht\n{A};Dev Tools;4\n{B};News & Media;3\n",
    "Markdown table": (
        f"| Site | Category |\n|---|:-:|\n| {A} | Dev Tools |\n| {B} | News & Media |\n"
    ),
    "JSON array": json.dumps(RECORDS),
    "fenced JSON": f"```json\n{json.dumps(RECORDS)}\n```\n",
    "list under an unknown key": json.dumps(
        {"title": "Mine", "tags": ["a", "b"], "links": RECORDS}
    ),
    "beside its own URL and an empty list": json.dumps(
        {"url": "https://source.example", "items": [], "entries": RECORDS}
    ),
    "nested list": json.dumps({"data": {"page": 1, "rows": RECORDS}}),
    "result file": json.dumps({"tool": {"name": "t"}, "results": RECORDS, "summary": {}}, indent=2),
    "beside its own URL": json.dumps({"url": "https://source.example", "sites": RECORDS}),
    "lists under categories": json.dumps({"Dev Tools": [A], "news and media": [B]}),
    "JSON pairs": json.dumps([[A, "Dev Tools"], [B, "News & Media"]]),
    "JSON Lines": "\n".join(json.dumps(record | {"items": []}) for record in RECORDS),
    "JSON Lines of pairs": f'["{A}", "Dev Tools"]\n["{B}", "News & Media"]\n',
}


@pytest.mark.parametrize("text", CATEGORISED_LISTS.values(), ids=CATEGORISED_LISTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_with_categories(read, text, encoding):
    assert read(text, encoding)[0] == CATEGORISED


GENERAL_LISTS = {
    "plain with comments": f"# mine\n\n  a.example  # first, general\n{B}",
    "one heading": f'Website\n"{A}"\n{B}\n',
    "ranks": "1,a.example\n2,b.example/x\n",
    "ranks with a header": "rank,domain\n1,a.example\n2,b.example/x\n",
    "number after the URL": f"{A},1000\n{B},1000\n",
    "empty last column": f"{A};\n{B};\n",
    "WebBench": (
        f'ID,Starting URL,Category,Task\n0,{A},READ,"Do\n""it"""\n1,{A},READ,x\n2,{B},CREATE,y\n'
    ),
    "JSON strings": json.dumps(["a.example", B]),
    "General in another column": f"name,url,audience\nA,{A},Accountants\nB,{B},General\n",
    "label before the URL": f"Website,a.example\nBlog,{B}\n",
    "Markdown in a note": f"url,notes\na.example,see [this]({B}2)\n{B},\n",
    "Markdown links": (
        f"# Mine\n\n- [Top](#top)\n- [A]({A} 'title') is good\n- ![Logo]({B}.png) <{B}>\n"
    ),
    "prose beside links": f"- README.md has more\n- Node.js\n\n## B\n- [A]({A})\n- [B]({B})\n",
    "hosts under contents": "# A\n\n- [Top](#top)\n- a.example is good\n- b.example/x\n",
    "bare URLs in Markdown": f'- **{A}** is good\n- so is "{B}"\n',
    "JSON with loc": json.dumps(
        {"url": "https://source.example", "entries": [{"loc": A}, {"loc": B}]}
    ),
    "numbered Markdown": f"Sites:\n\n1. a.example - the first\n2. The second (see {B}).\n",
    "bookmarks": (
        f'<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DT><A HREF="{A}" ICON_URI="{B}.ico">A</A>\n'
        f'<DT><A HREF="javascript:go()">Go</A><DT><A ADD_DATE="1" HREF="{B}">B</A>'
    ),
}


@pytest.mark.parametrize("text", GENERAL_LISTS.values(), ids=GENERAL_LISTS)
def test_lists_without_categories_are_general(read, text):
    assert read(text)[0] == [Site(A), Site(B)]


@pytest.mark.parametrize(
    "text",
    [
        f"url;Group;category\n{A}; API docs ;\n{B};;\n",
        json.dumps([{"url": A, "group": "API docs"}, {"url": B, "group": None}]),
    ],
    ids=["table", "JSON"],
)
def test_a_group_is_any_name(read, text):
    assert read(text) == ([Site(A, group="API docs"), Site(B)], "")


def test_a_group_that_reads_like_a_category_is_none(read):
    assert read(f"url,group\n{A},Dev Tools\n")[0] == [Site(A, group="Dev Tools")]


@pytest.mark.parametrize("header", ["", "URL\n"])
def test_a_plain_list_keeps_delimiters_in_urls(read, header):
    urls = [f"{B},1,2.html", f"{B};id=3", f"{B}?to=a,c.example", f"{B}|y#top", f"{B},"]
    assert read(header + "\n".join(urls)) == ([Site(url) for url in urls], "")


def test_a_category_far_down_a_list_is_not_taken_into_the_url(read):
    sites, notices = read("".join(f"{B}{n}\n" for n in range(9000)) + f"{B},devtools\n")
    assert sites[-1] == Site(B, Category.DEV)
    assert "missing category of 9,000 sites" in notices


BAD_LISTS = {
    "stray word": (f"oops\n{A}\n", "line 1: 'oops' is not a usable URL"),
    "mistyped scheme": (f"htps://x.example,Blogs\n{A},General\n", "line 1: .*only http"),
    "unknown category": (f"url,category\n\n{A},Blogs\n", "line 3: .*'Blogs'.*headed 'group'"),
    "unknown category with no header": (f"{A},Blogs\n", "line 1: unknown category 'Blogs'"),
    "two hosts on a line": ("a.example,b.example\n", "line 1: unknown category"),
    "missing URL": ("url,category\n,General\n", "line 2: the URL is missing"),
    "cell under no heading": (
        f"category,url,\nGeneral,{B},y\n",
        "line 2: the row has more than 2 cells",
    ),
    "tail of a cut URL": (f"1,{A}\n2,{B},y\n", "line 2: unknown category"),
    "open quote": (f'url,notes\n{A},"open\n{B},x\n', "line 2: a quoted cell"),
    "after a note of two lines": (f'url,notes\n{A},"one\ntwo"\nbad,x\n', "line 4: 'bad'"),
    "two URL columns": (f"url,URL\n{A},{B}\n", "line 1: two columns"),
    "far down": (f"{A}\n" * 9000 + "bad\n", "line 9001: 'bad'"),
    "number for a URL": (f'[\n"{A}",\n7\n]', "line 3: expected a URL"),
    "cut JSON": (f'[\n"{A}",\n"{B}"', "line 3: invalid JSON"),
    "line with no URL": (f'{{"url": "{A}"}}\n{{"name": "x"}}\n', 'line 2: the object has no "url"'),
    "repeated key": (f'[{{"url": "{A}", "url": "{B}"}}]', "key 'url' twice"),
    "list under an unknown category": (
        f'{{"General": ["{A}"], "Blogs": ["{B}"]}}',
        "unknown category 'Blogs'",
    ),
    "category beside the list": (
        f'{{"category": "Dev Tools", "urls": ["{A}"]}}',
        "beside each URL",
    ),
    "two unknown lists": (f'{{"links": ["{A}"], "seen": ["{B}"]}}', "URLs under 'links', 'seen'"),
    "lists in a list": (
        json.dumps({"url": A, "groups": [{"name": "x", "sites": [B]}]}),
        "URLs under 'groups'",
    ),
    "object of sites": (
        json.dumps({"url": A, "entries": {"b": {"url": B}}}),
        "URLs under 'entries'",
    ),
    "file names": ("intro.md\nsample.py\n", "every entry looks like a file name"),
    "three URLs on a line": (f"{B},{A},{B}2\n", "line 1: the row has more than 2 cells"),
    "HAR": ('{"log": {"entries": []}}', "is a HAR file"),
    "HTML": (f'<!doctype html><a href="{A}">A</a>', "is an HTML page"),
    **{
        name: (f"{name}\n", "line 1: .* is a file name, not a URL; .*--replay`$")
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
    },
    "JSON with a comment": (f'// mine\n["{A}"]', "may not have comments"),
    "deep JSON": ("[" * 100_000, "invalid JSON"),
    "header alone": ("url,category\n", "holds no sites"),
    "empty": ("", "holds no sites"),
}


@pytest.mark.parametrize(("text", "message"), BAD_LISTS.values(), ids=BAD_LISTS)
def test_bad_lists_name_the_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


DOUBTFUL_LISTS = {
    "no category column": (f"url,topic\n{A},Blogs\n", "every site is General"),
    "commas in every URL": (f"{B},Blogs\n{B}2,Shops\n", "each line is one URL"),
    "second list": (json.dumps({"sites": [A], "spare": [B]}), "URLs under 'spare' are left out"),
    "one site": (json.dumps({"url": A, "pages": []}), "read as one site"),
    "row that starts with #": (f"#N/A,{A}\n2,{B}\n", "1 with a URL, the first on line 1"),
    "two categories": (f"{A},General\n{A},Dev Tools\n", "kept the first category"),
}


@pytest.mark.parametrize(("text", "notice"), DOUBTFUL_LISTS.values(), ids=DOUBTFUL_LISTS)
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
