"""The marked pages that a run keeps with no flag."""

import json

import pytest

import wtb_async
from tests.support.quirk_server import article
from tests.support.runs import python_tool
from wtb_async.engine.merge import merge
from wtb_async.engine.rescore import rescore
from wtb_async.page.inspect import inspect_baseline, mark_output
from wtb_async.page.measures.marking import bounded
from wtb_async.records.evidence import GAP, MarkedPage
from wtb_async.records.response import Response
from wtb_async.reports.one_site import archived_site, from_archive
from wtb_async.runtime.secrets import redact
from wtb_async.store.evidence import REFUSED, clutter_shares, read_marked, worst
from wtb_async.store.journal import Journal

KEY = "hush4Zq81xwQQ"
FIRST = "The ferry leaves the harbour at dawn and crosses the strait in under two hours."
SECOND = "Passengers with bicycles should board last and wait on the lower deck until called."
MENU = "- [Home](/)\n- [Shop](/shop)\n- [About us](/about)"
# Page N keeps N twentieths of its words, so page 0 gives nothing.
CUTTER = "cut=" + python_tool(
    "import os, re, sys; n = int(re.findall('[0-9]+', os.environ['WTB_URL'])[-1]); "
    "w = re.sub('<.*?>', ' ', sys.stdin.read().partition('<body')[2]).split()[1:]; "
    f"n and print(*w[:len(w) * n // 20], os.environ['ACME_KEY'], {MENU!r})",
    fetches=False,
)


def marked(output, text=f"<p>{FIRST}</p><p>{SECOND}</p>"):
    html = f"<!doctype html><title>Ferry</title><article>{text}</article>".encode()
    reference = inspect_baseline(Response(url="", http_status=200, headers=(), body=html)).reference
    blank = MarkedPage(index=0, tool="", started_at=None)
    return mark_output(blank, output.encode(), reference, len, redact)


def texts(pieces):
    return [(piece.mark, piece.text.strip()) for piece in pieces]


def test_losses_and_each_kind_of_clutter_are_marked():
    linked = FIRST.replace("harbour", "[harbour](/port)")
    found = marked(output := f"{MENU}\n\n{linked}\n![](data:image/png;base64,AAAA)")
    assert texts(found.page) == [("", FIRST), ("passage", SECOND)]
    assert "".join(piece.text for piece in found.output) == output
    assert [each for each in texts(found.output) if each[0]][:2] == [
        ("menus", MENU),
        ("addresses", "](/port)"),
    ]
    assert found.clutter["images"] >= len("data:image/png;base64,AAAA")


def test_json_is_shown_as_it_was_given():
    found = marked(output := json.dumps([{"role": "p", "text": each} for each in (FIRST, SECOND)]))
    assert "".join(piece.text for piece in found.output) == output
    assert ([piece.mark for piece in found.page], list(found.clutter)) == ([""], ["syntax"])


def test_a_long_page_is_bounded_and_still_shows_a_loss_at_its_end():
    lines = [f"Note {n}. {FIRST}" for n in range(3000)]
    page = "".join(f"<p>{line}</p>" for line in (*lines, SECOND))
    found = bounded(marked("\n".join(lines), page))
    assert [piece.mark for piece in found.page] == ["", GAP, "", "passage"]
    assert all(sum(len(p.text) for p in side) < 9000 for side in (found.page, found.output))


@pytest.mark.slow
async def test_the_worst_pages_are_the_same_after_a_merge_a_resume_and_a_rescore(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("ACME_KEY", KEY)
    (tmp_path / "saved").mkdir()
    for number in range(20):
        (tmp_path / f"saved/{number:02}.html").write_text(article(f"p{number}"))

    async def run(name, **settings):
        given = {"replay": tmp_path / "saved", "tool": CUTTER, "per_host": 0} | settings
        return (await wtb_async.sweep(out=tmp_path / name, **given)).out

    def stored(folder):
        text = (folder / "evidence.ndjson").read_text()
        assert KEY not in text
        return [json.loads(line) | {"started_at": 0} for line in text.splitlines()]

    journal = Journal(whole := await run("whole", archive=True))
    pages = read_marked(journal)
    assert len(pages) < 20
    assert [page.index for page in worst(pages, "cut", "fidelity")] == [1, 2, 3, 4, 5]
    (empty,) = worst(pages, "cut", REFUSED)
    assert (empty.index, empty.output, {piece.mark for piece in empty.page}) == (0, [], {"passage"})
    assert next(iter(clutter_shares(pages, "cut"))) == "menus"
    session = next(journal.sessions("cut", [pages[1].index]))
    again = from_archive(journal, session, archived_site(journal, session.url))
    assert (again.page, again.output) == (pages[1].page, pages[1].output)

    await rescore(whole, tmp_path / "rescored", None, print)
    shards = [await run(f"shard-{n}", shard=f"{n}/2") for n in (1, 2)]
    merge(shards, tmp_path / "merged", print)
    merge(shards[:1], tmp_path / "resumed", print)
    await run("resumed", resume=True)
    for name in "rescored", "merged", "resumed":
        assert stored(tmp_path / name) == stored(whole)
