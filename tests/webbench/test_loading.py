import csv
import io
import json

import pytest

from tests.webbench.support import Bench
from wtb_async.errors import InputError, LocalError
from wtb_async.webbench.options import Filters
from wtb_async.webbench.records import Task
from wtb_async.webbench.tasks import dataset
from wtb_async.webbench.tasks.dataset import read_tasks
from wtb_async.webbench.tasks.selection import load

pytestmark = pytest.mark.slow

TASKS = [
    Task(0, "https://www.shop.example", "READ", 'Find the "Café, large" mug.\nStay on the site.'),
    Task(1, "https://help.shop.example/en", "FILE_MANIPULATION", "Get the guide; read it."),
    Task(1034, "https://workshop.example", "READ", "Read the news."),
]
HEADER = "ID,Starting URL,Category,Task\n"


def table(header=("ID", "Starting URL", "Category", "Task"), **dialect):
    text = io.StringIO()
    rows = [(task.id, task.url, task.category, task.task) for task in TASKS]
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "set.csv").write_text(table(), "utf-8", newline="")
    return Bench(tmp_path, "http://127.0.0.1:1/v1")


def chosen(bench, *flags):
    bench("load", *flags)
    return [task["id"] for task in bench.lines("web-bench-tasks.jsonl")]


def test_the_published_file_loads_whole(bench, data):
    done = bench("load", "--dataset", data / "webbenchfinal.csv")
    assert done.stdout.splitlines() == [
        "Wrote 2647 tasks to web-bench-tasks.jsonl",
        "  CREATE: 594",
        "  DELETE: 166",
        "  FILE_MANIPULATION: 44",
        "  READ: 1637",
        "  UPDATE: 206",
        "Total: 2647 tasks across 453 websites",
    ]
    with (data / "webbenchfinal.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.reader(stream))[1:]
    tasks = bench.lines("web-bench-tasks.jsonl")
    assert list(tasks[0]) == ["id", "url", "category", "task"]
    assert [list(map(str, task.values())) for task in tasks] == rows
    assert sorted(chosen(bench, "--sample", 5)) == [9, 11, 203, 478, 1034]


def test_a_wider_filter_still_finds_every_task(bench):
    assert chosen(bench, "--dataset", "set.csv", "--category", "file manipulation") == [1]
    assert chosen(bench, "--allow", "HTTP://www.Shop.example/") == [0, 1]
    assert chosen(bench, "--block", "help.shop.example,workshop.example") == [0]
    assert chosen(bench, "--category", "read", "--block", "shop.example", "--sample", 1) == [1034]
    assert "No task is left" in bench("load", "--category", "DELETE", status=2).stderr
    assert chosen(bench) == [0, 1, 1034]


def test_a_selection_edited_by_hand_is_not_overwritten(bench):
    bench("load", "--dataset", "set.csv")
    path = bench.folder / "web-bench-tasks.jsonl"
    path.write_text(path.read_text("utf-8").replace("the news", "the weather"), "utf-8")
    assert "would be lost" in bench("load", "--sample", 1, status=2).stderr
    assert "would be lost" in bench("load", "--dataset", "set.csv", status=2).stderr
    assert chosen(bench, "--dataset", path, "--allow", "workshop.example") == [1034]
    assert "the weather" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (table(("ID", "Starting_URL", "Category", "Task")), "utf-8-sig"),
        (table(delimiter=";").replace("1034", "1.034"), "cp1252"),
        (table(delimiter="\t", quoting=csv.QUOTE_ALL), "utf-16"),
        ("[Draft] My tasks,,,\n" + table(), "utf-8"),
        ("sep=,\nMy tasks,,,\n" + table().replace("\r\n", ",,\r\n") + ",,,\n\n", "utf-8"),
    ],
)
def test_a_spreadsheets_copy_gives_the_same_tasks(tmp_path, text, encoding):
    (path := tmp_path / "copy.csv").write_bytes(text.encode(encoding))
    assert read_tasks(path, print) == TASKS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("url,category\na.example,READ\n", "no header"),
        (HEADER, "holds no tasks"),
        (
            HEADER + '1,a.example,READ,"Two\nlines"\n1,a.example,READ,Go\n',
            "line 4: the ID 1 is used",
        ),
        (HEADER + '1,a.example,READ,"Cut', "line 2: a quoted cell"),
        (HEADER + "1,a.example,READ,Go, then stop\n", "line 2: more cells"),
        (HEADER + "1,file:///etc/hosts,READ,Go\n", "only http and https"),
        (HEADER + "1,a.example,WRITE,Go\n", "'WRITE' is not one of"),
        (HEADER + "../1,a.example,READ,Go\n", "not a whole number"),
        pytest.param('{"id":' + "[" * 100_000, "line 1: .* nested too deeply", id="deep line"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep array"),
        ('[{"task_id": "a", "confirmed_task": "Go"}]', "item 1: .*`website`"),
        ('{"id": "a\\nb", "web": "a.example", "ques": "Go"}', "an ID must be one line"),
        (
            '{"id": 1, "web": "a.example", "ques": "Go"}\n'
            '{"id": "1", "web": "a.example", "ques": "Stop"}',
            "line 2: the ID 1 is used",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (path := tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tasks(path, print)


def test_other_sets_keep_their_text_ids(bench):
    url, words = "https://shop.example/", "Find a drill."
    voyager = [
        {"web_name": "Shop", "id": f"A Shop--{n}", "ques": words, "web": url} for n in (0, 1)
    ]
    mind2web = [{"task_id": "0" * 32, "confirmed_task": words, "website": url, "level": "easy"}]
    (bench.folder / "voyager.jsonl").write_text("\n".join(map(json.dumps, voyager)))
    (bench.folder / "mind2web.json").write_text(json.dumps(mind2web, indent=2))
    assert chosen(bench, "--dataset", "voyager.jsonl") == ["A Shop--0", "A Shop--1"]
    assert chosen(bench, "--dataset", "mind2web.json") == ["0" * 32]
    saved = read_tasks(bench.folder / "web-bench-tasks.jsonl", print)
    assert saved == [Task("0" * 32, url, "GENERAL", words)]


@pytest.mark.parametrize("first", [(404, {}, "Moved"), "<html>Sign in</html>"])
async def test_the_download_falls_back_and_happens_once(tmp_path, site, monkeypatch, first):
    site.routes |= {"/first": first, "/second": table()}
    monkeypatch.setattr(dataset, "DATASET_URLS", [site.url("/first"), site.url("/second")])
    for _ in range(2):
        assert await load(tmp_path, None, Filters(), print) == TASKS
    assert site.paths == ["/first", "/second"]


async def test_with_no_network_it_says_how_to_supply_the_file(tmp_path, stub_dns, monkeypatch):
    monkeypatch.setattr(dataset, "DATASET_URLS", ["https://hub.test/tasks.csv"])
    with pytest.raises(LocalError, match=r"(?s)DNS look-up failed.*--dataset FILE"):
        await load(tmp_path, None, Filters(), print)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["web-bench-tasks.jsonl", "web-bench-all-tasks.jsonl"])
def test_a_task_file_made_by_hand_is_used_and_never_replaced(bench, name):
    line = '{"id":ID,"url":"https://a.example/","category":"READ","task":"Look","answer":"4"}\n'
    (path := bench.folder / name).write_text(text := "".join(line.replace("ID", n) for n in "12"))
    assert "Total: 2 tasks across 1 website\n" in bench("load", "--dataset", name).stdout
    replacing = (name, "--sample", 1) if "all" not in name else ("set.csv",)
    assert f"{name} is in the way" in bench("load", "--dataset", *replacing, status=2).stderr
    assert path.read_text() == text
