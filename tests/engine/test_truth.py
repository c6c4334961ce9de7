"""Runs that are scored against a user's labels."""

import gzip
import json
import shutil

import pytest

import wtb_async
from tests.support.quirk_server import article
from tests.support.runs import cli, sessions
from wtb_async.errors import InputError

pytestmark = pytest.mark.slow

ASIDE = "Our reporter adds that the ferry will run every hour until the end of the summer season."
LABELS = [
    {"file": "news/a.html", "main_content": ASIDE, "with": ["every hour"], "without": ["repairs"]},
    {"file": "b", "main_content": "Nothing like this stands on the page " * 3, "group": "odd"},
    {"file": "gone.html", "main_content": ASIDE},
]


def write(path, labels):
    path.write_text("\n".join(map(json.dumps, labels)))
    return path


@pytest.fixture
def folder(tmp_path):
    for name in "news/a", "news/b", "shop/c":
        page = article(name).replace("</main>", f"</main><footer>{ASIDE}</footer>")
        for path, text in (f"pages/{name}.html", page), (f"aside/{name}.txt", ASIDE):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
    write(tmp_path / "labels.jsonl", LABELS)
    return tmp_path


def scored(out):
    keys = "group", "fidelity", "word_f1", "facts_kept", "without_shown", "label_gaps"
    return {(s["tool"], s["index"]): [s.get(key) for key in keys] for s in sessions(out)}


def test_labels_are_the_referee_of_a_run_and_of_a_rescore(folder):
    run = "run", "--replay", "pages", "--archive", "--tool", "aside=files:aside"
    run += "--tool", "html-to-markdown"
    done = cli(*run, "--truth", "labels.jsonl", "--out", "truth", cwd=folder)
    found = scored(folder / "truth")
    assert found["aside", 0] == ["news", 1, 1, 1, 0, []]
    assert found["html-to-markdown", 0][1] < 1 == found["html-to-markdown", 0][4]
    assert found["aside", 1][0::5] == ["odd", ["100% of its main content"]]
    assert found["aside", 2][:3] == ["shop", 0, None]
    for text in "such as gone.html", "1 of 3 pages", "such as news/b.html (100% of its main":
        assert text in " ".join(done.stdout.split())
    assert (
        "unwanted (1) ---\n- repairs"
        in cli("show", "truth", "news/a.html", "--lost", cwd=folder).stdout
    )

    cli(*run, "--out", "model", cwd=folder)
    assert scored(folder / "model")["aside", 0][:3] == ["news", 0, None]
    cli("rescore", "model", "--truth", "labels.jsonl", "--out", "rescored", cwd=folder)
    cli("rescore", "rescored", "--out", "again", cwd=folder)
    assert scored(folder / "rescored") == scored(folder / "again") == found
    assert cli("compare", "truth", "again", cwd=folder).returncode == 0
    refused = cli("compare", "truth", "model", cwd=folder)
    assert (refused.returncode, "truth" in refused.stderr) == (2, True)


async def test_a_resume_is_held_to_the_same_labels(folder):
    (folder / "wtb.toml").write_text('replay = "pages"\ntruth = "labels.jsonl"\n')
    await wtb_async.sweep(config=folder / "wtb.toml", out=folder / "out")
    before = sessions(folder / "out")
    await wtb_async.sweep(out=folder / "out", resume=True, truth=write(folder / "b", LABELS[::-1]))
    write(folder / "labels.jsonl", LABELS[:2])
    with pytest.raises(InputError, match="labels of --truth differ"):
        await wtb_async.sweep(out=folder / "out", resume=True)
    assert sessions(folder / "out") == before


async def test_a_lists_groups_reach_the_sessions_and_the_archive(site, tmp_path):
    first, second = site.urls(2)
    (tmp_path / "sites.csv").write_text(f"url,Group\n{first}, API  docs\n{second},\n")
    truth = write(tmp_path / "labels", [{"url": url, "group": "shop"} for url in (first, second)])
    await wtb_async.sweep(tmp_path / "sites.csv", out=tmp_path / "live", archive=True, truth=truth)
    await wtb_async.sweep(replay=tmp_path / "live", out=tmp_path / "again")
    for name, groups in ("live", ["API docs", "shop"]), ("again", ["API docs", None]):
        found = {each["url"]: each["group"] for each in sessions(tmp_path / name)}
        assert [found[first], found[second]] == groups


async def test_on_real_pages_the_label_beats_what_our_model_demands(data, tmp_path):
    from wtb_async.page.content.page import read_page

    with gzip.open(data / "pages-truth.jsonl.gz") as lines:
        labels = list(map(json.loads, lines))[::25]
    for name in "pages", "label", "model":
        (tmp_path / name).mkdir()
    for label in labels:
        page = shutil.copy(data / f"pages/{label['id']}.html.gz", tmp_path / "pages")
        with gzip.open(page) as html:
            demanded = read_page(html.read()).main.text.replace(b"\f", b"")
        (tmp_path / f"model/{label['id']}.txt").write_bytes(demanded)
        (tmp_path / f"label/{label['id']}.txt").write_bytes(label["main_content"].encode())
    tools = [f"{name}=files:{tmp_path / name}" for name in ("model", "label")]
    given = {"replay": tmp_path / "pages", "truth": data / "pages-truth.jsonl.gz"}
    await wtb_async.sweep(out=tmp_path / "out", tool=tools, **given)
    first, second = json.loads(cli("report", tmp_path / "out", "--json").stdout)["tools"]
    assert first["tool"] == "label"
    assert first["fidelity"] >= 0.97 > second["fidelity"]
    assert first["word_f1"] == 1 > second["word_f1"]


def test_a_failure_counts_for_a_purpose_only_where_the_page_bears_on_it(folder):
    (folder / "aside/shop/c.txt").unlink()
    run = "run", "--replay", "pages", "--truth", "labels.jsonl", "--tool", "aside=files:aside"
    cli(*run, "--out", "out", cwd=folder)
    report = json.loads(cli("report", "out", "--json", cwd=folder).stdout)
    assert (report["sites_ranked"], report["purposes"]["facts"]["sites_ranked"]) == (3, 1)
    rows = [*wtb_async.read_run(folder / "out")]
    assert (rows[2]["net_ratio"], rows[2]["net_ratio_facts"]) == (1, None)
    resumed = cli("run", "--resume", "--out", "out", "--for", "facts", cwd=folder)
    assert "Ranked for facts" in resumed.stdout


def test_a_run_answers_for_a_group_and_a_need(folder):
    run = "run", "--replay", "pages", "--need"
    assert cli(*run, "fidelty=0.9", "--out", "slip", cwd=folder).returncode == 2
    assert not (folder / "slip").exists()
    said = cli(*run, "fidelity=0.5", "--group", "news", "--out", "news", cwd=folder).stdout
    assert "with fidelity at least 50%" in said
    assert "on only 2 pages" in said
    done = cli(*run, "fidelity=0.5", "--group", "sport", "--out", "sport", cwd=folder)
    assert (done.returncode, "It has news and shop" in done.stderr) == (2, True)
    assert (folder / "sport/result-html-to-markdown.json").exists()
