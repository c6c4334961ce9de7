import csv
import gzip
import io
import json

import pytest

from wtb_async.errors import InputError
from wtb_async.records.session import Label, Site
from wtb_async.sources.truth import Truth, grouped
from wtb_async.sources.urls import saved_url

URL = "https://a.example/crème"
TEXT = 'Crème brûlée, "set";\nin two lines'
LABEL = Label(TEXT, ("one", "two, three"), ("Menu",), "recipe")
FIELDS = {"main_content": TEXT, "with": ["one", "two, three"], "without": ["Menu"]}
ROW = {"file": "0001.html.gz", **FIELDS, "group": "recipe"}
PAGES = [Site(saved_url(name)) for name in ("html/0001.html.gz", "html/0002.html.gz")]


def table(delimiter=",", passages="\n".join):
    saved = io.StringIO()
    row = ["0001.html.gz", TEXT, passages(FIELDS["with"]), "Menu", "recipe", ""]
    header = ["File", "Main content", "With", "Without", "Group", "Notes"]
    csv.writer(saved, delimiter=delimiter).writerows([header, [], row])
    return saved.getvalue()


def attach(tmp_path, rows, sites=PAGES):
    """Each page's label, and the notices."""
    path, notices = tmp_path / "truth", []
    path.write_bytes(rows if isinstance(rows, bytes) else "\n".join(map(json.dumps, rows)).encode())
    return [site.label for site in Truth(path).attach(sites, notices.append)], "\n".join(notices)


OUR_FORMS = {
    "JSON Lines": json.dumps(ROW).encode() + b"\r\n\r\n",
    "gzipped": gzip.compress(json.dumps(ROW).encode()),
    "JSON array": json.dumps([ROW], indent=2, ensure_ascii=False).encode("utf-16"),
    "CSV": table().encode(),
    "Excel's CSV": f"sep=;\r\n{table(';')}".encode("utf-8-sig"),
    "Excel's Unicode text": table("\t").encode("utf-16"),
    "arrays in cells": table(passages=json.dumps).encode(),
}


@pytest.mark.parametrize("content", OUR_FORMS.values(), ids=OUR_FORMS)
def test_our_forms_give_the_same_label_and_digest(tmp_path, content):
    assert attach(tmp_path, content) == ([LABEL, None], "")
    (tmp_path / "plain").write_text(json.dumps(ROW))
    assert Truth(tmp_path / "truth").sha256 == Truth(tmp_path / "plain").sha256
    (tmp_path / "plain").write_text(json.dumps(ROW | {"without": []}))
    assert Truth(tmp_path / "truth").sha256 != Truth(tmp_path / "plain").sha256


def test_wcxb_is_a_folder_of_files_named_by_their_pages(tmp_path):
    (tmp_path / "ground-truth").mkdir()
    first = {"url": URL, "ground_truth": FIELDS | {"title": "A", "author": None}}
    first["_internal"] = {"page_type": {"primary": "recipe", "tags": []}}
    second = {"ground_truth": {"main_content": "B", "with": None}}
    second["_internal"] = {"page_type": "category"}
    for name, label in ("0001", first), ("0002", second):
        (tmp_path / f"ground-truth/{name}.json").write_text(json.dumps(label, indent=2))
    for path in tmp_path, tmp_path / "ground-truth":
        labels = [site.label for site in Truth(path).attach(PAGES, pytest.fail)]
        assert labels == [LABEL, Label("B", group="collection")]
    assert Truth(tmp_path).attach([Site(URL)], print)[0].label == LABEL


def test_the_article_benchmark_and_trafilaturas_are_objects_of_labels(tmp_path):
    articles = {"0002": {"articleBody": TEXT, "url": URL}}
    assert attach(tmp_path, [articles])[0] == [None, Label(TEXT)]
    passages = {URL: {"file": "0001.html", "with": ["a"], "without": ["b"], "comments": ["c"]}}
    assert attach(tmp_path, [passages])[0] == [Label(None, ("a",), ("b",)), None]


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("HTTPS://A.example/crème#top", 0),
        ("a.example/crème", 0),
        ("index.html", 1),
        ("my docs/index", 2),
        (".\\my docs\\index.html", 2),
        ("pages/blog/cafe\u0301.html", 3),
        ("café", 3),
    ],
)
def test_a_page_is_named_by_its_url_or_its_file(tmp_path, name, page):
    files = "index.html", "my docs/index.html", "blog/café.htm"
    sites = [Site(URL), *(Site(saved_url(each)) for each in files)]
    labels, _ = attach(tmp_path, [{"url": name, "group": "x"}], sites)
    assert [at for at, label in enumerate(labels) if label] == [page]


def test_a_label_in_doubt_is_reported_and_not_used(tmp_path):
    sites = [Site(saved_url(name)) for name in ("a/x.html", "b/x.html", "y.html", "z.html")]
    rows = [{"file": name, "main_content": text} for name, text in zip("xyyw", "1234", strict=True)]
    rows += [{"file": "z", "with": "one"}, {"file": "z.html", "with": "two"}]
    labels, notices = attach(tmp_path, rows, sites)
    assert labels == [None, None, None, Label(None, ("one", "two"))]
    for cause in "fit several pages, as 'x'", "match no page, as 'w'", "contradict each other":
        assert cause in notices


def test_a_key_that_is_not_read_is_named(tmp_path):
    assert attach(tmp_path, [ROW | {"witout": ["Menu"], "title": "A"}])[1].endswith("not 'witout'")
    numbered = b"file,with_1,with_2\n0001,one,two"
    assert attach(tmp_path, numbered) == ([Label(None, ("one", "two")), None], "")


def test_the_label_of_an_absent_page_does_not_go_to_its_namesake(tmp_path):
    rows = [{"file": "index.html", "with": "top"}, {"file": "blog/index.html", "with": "blog"}]
    labels, notices = attach(tmp_path, rows, [Site(saved_url("index.html"))])
    assert labels == [Label(wanted=("top",))]
    assert "match no page, as 'blog/index.html'" in notices


BAD_FILES = {
    "empty": (b"", "no header names"),
    "no page": (b'{"file": "0001", "group": "a"}\n{"with": ["a"]}', "line 2: .* names no page"),
    "nothing said": (b'{"file": "0001", "text": "a"}', "holds no main_content"),
    "wrong type": (b'{"file": "0001", "with": [["a"]]}', "line 1: 'with' must be text"),
    "cut JSON": (b'{"file": "0001"}\n{"file', "line 2: invalid JSON"),
    "deep JSON": (b"[" * 99_999, "nested too deeply"),
    "strings": (b'["a"]', "expected an object"),
    "open quote": (b'file,with\n0001,"a\n0002,b', "line 2: a quoted cell"),
    "unquoted comma": (b"file,with\n0001,a, b", "line 2: more cells"),
    "code page": (table().encode("cp1252"), "save it as UTF-8"),
    "other pages": (b"file,with\n1,a", "No label .* as in 'html/0001.html.gz'"),
}


@pytest.mark.parametrize(("content", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        attach(tmp_path, content)


def test_a_cell_may_hold_a_long_page(tmp_path):
    text = "word " * 50_000 + "end"
    assert attach(tmp_path, f"id,main_content\n0001,{text}".encode())[0][0] == Label(text)


def test_the_list_comes_before_the_label_and_the_label_before_the_folder():
    page, label = saved_url("my docs/api/a.html"), Label(group="labelled")
    sites = [Site(page, group="listed", label=label), Site(page, label=label), Site(page)]
    sites += Site(saved_url("a.html")), Site(URL), Site(URL, group="LISTED")
    groups = [site.group for site in grouped(sites)]
    assert groups == ["listed", "labelled", "my docs", None, None, "listed"]
