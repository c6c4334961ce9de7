import json
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.support.journals import scored, write_journal
from tests.support.runs import result
from tests.support.scored_runs import OLD, scored_run
from wtb_async.commands import main
from wtb_async.records.failure import Side
from wtb_async.records.session import Site
from wtb_async.reports.publish import publish
from wtb_async.store.journal import Journal

ATTACK = '../../</text></title><script>window.hacked=1</script>"\x1b\uffff<img src=x>'
A4_PX = 688  # within the margins


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days, hours=1)


def leaderboard(*arguments):
    return CliRunner().invoke(main, ["leaderboard", *map(str, arguments)], catch_exceptions=False)


def build(site, *arguments):
    done = leaderboard(*arguments, "--out", site)
    assert done.exit_code == 0, done.output
    return json.loads((site / "leaderboard.json").read_text())


def their_file(run, path, name, **sections):
    content = result(run, "reader")
    content["tool"]["name"] = name
    path.write_text(json.dumps(content | sections))
    return path


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return scored_run(tmp_path_factory.mktemp("reader"), version="2.0", started_at=days_ago(2))


@pytest.fixture(scope="module")
def site(tmp_path_factory, reader):
    """Two versions of a tool, a cheat, a run of 1.0.0, and three files from other people."""
    folder = tmp_path_factory.mktemp("entries")
    bare = folder / "harness-2020-04-01.json"
    bare.write_text('[{"url": "https://a.test", "html_tokens": 900, "som_tokens": 300}]')
    inputs = [
        reader,
        scored_run(folder / "first", tool_tokens=3000, started_at=days_ago(90)),
        scored_run(folder / "cheat", tool="cheat", sites=range(60), tool_tokens=1, fidelity=0.2),
        scored_run(folder / "old", tool="old", sites=range(5, 45), tool_tokens=50, **OLD),
        their_file(reader, folder / "theirs.json", "Theirs"),
        their_file(reader, folder / "attack.json", ATTACK * 9, published="0001-01-01T00:00:00Z"),
        bare,
    ]
    build(folder / "site", *inputs)
    return folder / "site"


@pytest.fixture(scope="module")
def board(site):
    return json.loads((site / "leaderboard.json").read_text())


def test_tools_are_ranked_by_net_ratio_on_the_shared_sites(board):
    assert board["shared_sites"] == 40
    assert [(each["tool"][:7], each["rank"]) for each in board["tools"]] == [
        *[("reader", 1), ("cheat", 2), ("old", None)],
        *[(ATTACK[:7], None), ("Theirs", None), ("harness", None)],
    ]
    reader, cheat, old, _, theirs, bare = board["tools"]
    assert (reader["net_ratio"], cheat["ratio"]) == pytest.approx((5, 10_000))
    assert (old["net_ratio"], old["fidelity"], old["result_file_only"]) == (None, None, False)
    assert (theirs["net_ratio"], theirs["result_file_only"]) == (None, True)
    assert (bare["ratio"], bare["own_ratio"]) == (None, pytest.approx(3))
    assert bare["date"].startswith("2020-04-01")
    assert "Left out: harness" in board["warnings"][-1]


def test_each_entry_has_its_figure_age_and_validity(board):
    trend = [
        (each["version"], round(each["net_ratio"], 6), each["age_days"], [*each["failed_rules"]])
        for each in board["tools"][0]["entries"]
    ]
    assert trend == [("1.0", 2.5, 90, ["freshness"]), ("2.0", 5, 2, [])]


def test_failing_on_purpose_removes_no_site(tmp_path):
    hard = {site: {"tool_tokens": 9000} for site in range(20)}
    honest = scored_run(tmp_path / "a", hard, tool="honest")
    quitter = scored_run(tmp_path / "b", {site: {"side": Side.TOOL} for site in range(25)})
    board = build(tmp_path / "site", quitter, honest, quitter / "result-reader.json")
    assert (board["shared_sites"], board["ratio_sites"]) == (40, 15)
    assert [(each["tool"], each["rank"]) for each in board["tools"]] == [
        ("honest", 1),
        ("reader", 2),
    ]


def test_a_file_cannot_take_a_runs_place_and_equals_tie(tmp_path, reader):
    later = their_file(reader, tmp_path / "x.json", "READER", published="2999-01-01T00:00:00Z")
    twin = scored_run(tmp_path / "twin", tool="twin")
    first, second = build(tmp_path / "site", reader, later, twin, reader)["tools"]
    assert (first["tool"], first["rank"], second["rank"]) == ("reader", 1, 1)
    assert [each["valid"] for each in first["entries"]] == [True, False]


def test_another_tokenizer_is_left_out_and_a_narrow_entry_too(tmp_path, reader):
    other = their_file(reader, tmp_path / "o.json", "other", tokenizer={"model": "o200k_base"})
    narrow = scored_run(tmp_path / "narrow", tool="narrow", sites=range(3))
    warnings = " ".join(build(tmp_path / "site", reader, other, narrow)["warnings"])
    assert "narrow 1.0 (narrow). It has only 3 of the 40 sites" in warnings
    assert "o200k_base" in warnings


@pytest.mark.parametrize(("old_sites", "shared", "rank"), [(10, 30, 1), (39, 40, None)])
def test_a_resumed_run_is_ranked_if_most_of_it_is_new(tmp_path, reader, old_sites, shared, rank):
    resumed = scored_run(tmp_path / "a", dict.fromkeys(range(old_sites), OLD), tool="resumed")
    board = build(tmp_path / "site", reader, resumed)
    assert (board["shared_sites"], board["tools"][1]["rank"]) == (shared, rank)


def test_runs_with_and_without_rendering_are_not_ranked_together(tmp_path, reader):
    rendered = scored_run(tmp_path / "a", tool="rendered", settings={"rendered": True})
    first, second = build(tmp_path / "site", reader, rendered)["tools"]
    assert (first["rank"], second["rank"]) == (1, None)
    assert "with --rendered" in second["left_out"]


def test_a_tool_that_stopped_early_does_not_choose_the_sites(tmp_path, reader):
    plan = [Site(f"https://www.site-{number}.com/") for number in range(40)]
    write_journal(tmp_path / "a", [scored(0, 1000, 1, 1, tool="stopped")], sites=plan)
    board = build(tmp_path / "site", reader, tmp_path / "a")
    assert (board["shared_sites"], [each["rank"] for each in board["tools"]]) == (40, [1, None])
    assert "unfinished" in board["tools"][1]["left_out"]
    assert build(tmp_path / "site", tmp_path / "a")["tools"][0]["rank"] == 1


def test_an_entry_with_unknown_measures_does_not_unrank_the_others(tmp_path, reader):
    newer = scored_run(tmp_path / "a", tool="newer", measures_version=99)
    tools = build(tmp_path / "site", reader, newer)["tools"]
    assert [(each["tool"], each["rank"]) for each in tools] == [("reader", 1), ("newer", None)]


def test_a_run_has_the_same_figures_as_in_its_own_report(tmp_path):
    run = scored_run(tmp_path / "a", {n: {"tool_tokens": 100 + 37 * n} for n in range(40)})
    [tool] = build(tmp_path / "site", run)["tools"]
    [own] = publish(Journal(run)).tools
    assert (tool["net_ratio"], *tool["net_ratio_interval"]) == own.net_ratio


def test_entries_with_nothing_measured_make_an_empty_ranking(tmp_path):
    board = build(tmp_path / "site", scored_run(tmp_path / "a", side=Side.BASELINE))
    assert (board["shared_sites"], board["tools"][0]["rank"]) == (0, None)


def test_the_published_rows_are_read(data, tmp_path):
    board = build(tmp_path, data / "published-2026-04-01.json", "--as-of", "2026-04-11")
    [tool] = board["tools"]
    assert (board["shared_sites"], round(tool["ratio"], 1), tool["age_days"]) == (44, 5.8, 10)
    assert "5.8x" in (tmp_path / "chart.svg").read_text("utf-8")


def test_names_stay_text_in_svg_and_in_file_names(site, board):
    pictures = set(site.parent.rglob("*.svg"))
    assert pictures == {site / "chart.svg", *(site / each["badge"] for each in board["tools"])}
    for path in pictures:
        tags = {each.tag.partition("}")[2] for each in ElementTree.parse(path).iter()}
        assert tags <= {"svg", "title", "style", "rect", "text", "g", "line"}
    assert "5.0x net ratio, rank 1<" in (site / "badges/reader.svg").read_text()
    assert "no net ratio" in (site / "badges/theirs.svg").read_text()
    assert str(site.parent) not in (site / "index.html").read_text("utf-8") + json.dumps(board)


def test_names_that_simplify_alike_get_badges_of_their_own(tmp_path, reader):
    names = ["a-b", "a b", "a/b", "日本", "中国", "..", "NUL", "x" * 300]
    files = [their_file(reader, tmp_path / f"{n}.json", name) for n, name in enumerate(names)]
    build(tmp_path / "site", *files)
    written = {path.name for path in (tmp_path / "site/badges").iterdir()}
    assert len(written) == len(names)
    assert written & {"a-b.svg", "nul.svg"} == {"a-b.svg"}


def test_writing_again_removes_old_badges_and_nobody_elses_files(tmp_path, reader):
    site = tmp_path / "site"
    build(site, reader, their_file(reader, tmp_path / "gone.json", "gone"))
    (site / "badges/mine.svg").write_text("<svg/>")
    build(site, reader)
    assert {path.stem for path in (site / "badges").iterdir()} == {"reader", "mine"}
    (tmp_path / "index.html").write_text("mine")
    assert leaderboard(reader, "--out", tmp_path).exit_code == 2
    assert (tmp_path / "index.html").read_text() == "mine"


def test_an_unreadable_entry_is_named_and_nothing_is_written(tmp_path, reader):
    done = leaderboard(reader, reader / "report.md", "--out", tmp_path / "site")
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "report.md" in done.stderr


@pytest.mark.parametrize(
    ("width_px", "scheme", "media"),
    [(1280, "light", "screen"), (360, "dark", "screen"), (A4_PX, "dark", "print")],
)
def test_the_page_in_chromium(browser, site, width_px, scheme, media):
    trouble = []
    with browser.new_page(viewport={"width": width_px, "height": 800}) as page:
        page.emulate_media(media=media, color_scheme=scheme)
        page.on("console", lambda said: trouble.append(said.text))
        page.on("request", lambda it: it.url.startswith(site.as_uri()) or trouble.append(it.url))
        page.goto((site / "index.html").as_uri())
        assert (trouble, page.locator("script").count()) == ([], 0)
        assert page.evaluate("[...document.images].map(it => it.naturalWidth > 0)") == [True] * 6
        overflowing = "it => it.filter(each => each.scrollWidth > each.clientWidth).length"
        assert page.locator("html, .scroll").evaluate_all(overflowing) == 0
        rows = [row.split() for row in page.locator("#ranking tbody tr").all_inner_texts()]
        assert " ".join(rows[0]) == "1. reader 2.0 5.0x 5.0x to 5.0x 10.0x 90% 2 days Valid"
        assert " ".join(rows[-1]).startswith("Theirs 2.0 result file only")
        assert "+100.0%" in page.locator("#entries td").all_inner_texts()
        trend = page.locator("#trends svg").first.locator(".colour-0 circle")
        older, newer = (point.bounding_box() for point in trend.all())
        assert older["x"] < newer["x"]
        assert older["y"] > newer["y"]
        ink = page.locator("svg .label").first.evaluate("it => getComputedStyle(it).fill")
        pale = int(ink.removeprefix("rgb(").partition(",")[0]) > 128
        assert pale == ((scheme, media) == ("dark", "screen"))
        assert page.get_by_text("It fails the rule freshness").first.is_visible() == (
            media == "print"
        )
