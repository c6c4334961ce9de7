import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from click.testing import CliRunner

from tests.support.journals import make_tool, scored, write_journal
from tests.support.runs import result
from tests.support.scored_runs import OLD, scored_run
from wtb_async.commands import main
from wtb_async.records.failure import Side
from wtb_async.records.session import Site
from wtb_async.reports.publish import publish
from wtb_async.store.journal import Journal

pytestmark = pytest.mark.slow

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
    assert [(t["ratio_sites"], t["success_rate"]) for t in board["tools"]] == [(40, 1), (15, 0.375)]
    assert [(each["tool"], each["rank"]) for each in board["tools"]] == [
        ("honest", 1),
        ("reader", 2),
    ]


def varied(folder, **given):
    """Its pages differ, so that any change in the sites that count would show."""
    pages = {n: {"tool_tokens": 100 + 53 * n} for n in range(99)}
    return scored_run(folder, pages, **given)


def figures(board, names):
    keys = "net_ratio", "net_ratio_interval", "ratio", "fidelity", "success_rate"
    return {t["tool"]: [t[key] for key in keys] for t in board["tools"] if t["tool"] in names}


@pytest.mark.parametrize(
    ("newcomer", "is_ranked"),
    [
        ({"sites": range(30)}, False),
        ({"sites": range(60, 72)}, False),
        ({"sites": range(5, 70), "settings": {"rendered": True}}, False),
        ({"sites": range(5, 55)}, True),
        ({"sites": range(55), "pages": {n: {"side": Side.BASELINE} for n in range(9)}}, True),
        ({"sites": range(55), "pages": {n: {"side": Side.BASELINE} for n in range(25)}}, False),
    ],
)
def test_a_newcomer_moves_no_figure(tmp_path, newcomer, is_ranked):
    names, site = ("a", "b"), tmp_path / "site"
    runs = [varied(tmp_path / name, tool=name, sites=range(55)) for name in names]
    before, badge = build(site, *runs), (site / "badges/a.svg").read_text()
    new = scored_run(tmp_path / "new", tool="new", tool_tokens=1, **newcomer)
    row = their_file(scored_run(tmp_path / "one", sites=[60]), tmp_path / "r.json", "r")
    after = build(site, row, new, *runs)
    assert figures(after, names) == figures(before, names)
    assert bool(next(t["rank"] for t in after["tools"] if t["tool"] == "new")) == is_ranked
    assert is_ranked or (site / "badges/a.svg").read_text() == badge


def test_the_longer_list_wins_a_tie_and_sites_overrides_it(tmp_path, reader):
    short = scored_run(tmp_path / "short", tool="a", sites=range(12))
    assert build(tmp_path / "site", short, reader)["shared_sites"] == 40
    (listed := tmp_path / "mine.txt").write_text("".join(f"www.site-{n}.com\n" for n in range(14)))
    board = build(tmp_path / "site", short, reader, "--sites", listed)
    # The two sites that it left out count as 1.
    assert [t["net_ratio"] for t in board["tools"]] == pytest.approx([5, 5 ** (12 / 14)])
    assert "one list of 14 sites: mine.txt" in (tmp_path / "site/index.html").read_text("utf-8")
    again = build(
        tmp_path / "site", short, reader, "--sites", tmp_path / "site" / board["site_list"]
    )
    assert again["tools"] == board["tools"]


def test_an_entry_that_is_outvoted_keeps_its_figures(tmp_path, reader):
    others = [scored_run(tmp_path / n, tool=n, settings={"rendered": True}) for n in "ab"]
    alone, outvoted = (build(tmp_path / "site", reader, *more) for more in ([], others))
    assert figures(alone, ["reader"]) == figures(outvoted, ["reader"])
    assert outvoted["tools"][-1]["rank"] is None


@pytest.mark.parametrize("versions", [("1.9", "1.10"), ("2.0rc1", "2.0"), ("f00d", "beef")])
def test_measuring_an_old_version_again_does_not_make_it_the_newest(tmp_path, versions):
    runs = [
        scored_run(tmp_path / str(age), version=version, started_at=days_ago(age))
        for age, version in zip((9, 5, 1), (*versions, versions[0]), strict=True)
    ]
    assert build(tmp_path / "site", *runs)["tools"][0]["version"] == versions[1]


def test_a_page_with_no_capture_date_has_no_age(tmp_path):
    [tool] = build(tmp_path / "site", scored_run(tmp_path / "a", fetched_with="replay"))["tools"]
    assert tool["age_days"] is None
    assert ">unknown<" in (tmp_path / "site/index.html").read_text("utf-8")


def test_each_purpose_has_its_ranking(tmp_path, reader):
    agent = scored_run(tmp_path / "a", tool="agent", fidelity=0.5, actions_kept=1)
    board = build(tmp_path / "site", reader, agent, "--for", "act")
    assert [(t["tool"], round(t["net_ratio"])) for t in board["tools"]] == [
        ("agent", 10),
        ("reader", 5),
    ]
    page = (tmp_path / "site/index.html").read_text("utf-8")
    assert page.index("agent 1.0 is first with 10.0x") < page.index("reader 2.0 is first with 5.0x")
    assert "for acting, rank 1 of 2" in (tmp_path / "site/badges/agent.svg").read_text()


def test_the_evidence_is_copied_and_leaves_with_its_entry(tmp_path, reader):
    site, run = tmp_path / "site", scored_run(tmp_path / "run")
    own_report = (run / "report.html").read_text("utf-8")
    (run / "report.html").write_text(own_report + "<script>window.hacked = 1</script>")
    tool = {"name": "theirs", "source": "javascript:alert(1)"}
    ours, theirs = build(site, run, their_file(run, tmp_path / "t.json", "", tool=tool))["tools"]
    links = ours["evidence"]
    assert (site / links["report"]).read_text("utf-8") == own_report
    assert (site / links["result"]).read_bytes() == (run / "result-reader.json").read_bytes()
    assert (site / links["sites"]).read_text().count("www.site-") == 40
    assert links["source"] == "https://github.com/example/reader"
    assert [*theirs["evidence"]] == ["result", "sites"]
    build(site, reader)
    assert len([path for path in (site / "evidence").iterdir() if path.is_dir()]) == 1

    (own := tmp_path / "evidence/sites.csv").parent.mkdir()
    own.write_text("url,category")
    assert "in the way" in leaderboard(reader, "--out", tmp_path).stderr


def test_a_served_page_leads_to_evidence_and_offers_whole_markdown(browser, site):
    def serve(route):
        route.fulfill(path=site / route.request.url.removeprefix(home))

    home = "http://127.0.0.1:1/board/"
    with browser.new_page() as page:
        page.route("**/*", serve)
        page.goto(f"{home}index.html")
        page.locator("#ranking").get_by_role("link", name="report").first.click()
        assert "Web reading cost" in page.title() and "/evidence/" in page.url
        page.go_back()
        page.reload()
        page.get_by_text("Markdown for this badge").first.click()
        assert page.inner_text(".snippet code").endswith(
            f"cost of reader]({home}badges/reader.svg)]({home}index.html)"
        )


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


@pytest.mark.parametrize(("old_sites", "shared", "rank"), [(10, 40, 1), (39, 40, None)])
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
    assert (board["shared_sites"], board["tools"][0]["rank"]) == (40, None)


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
    assert "5.0x net ratio for reading, rank 1 of 2<" in (site / "badges/reader.svg").read_text()
    assert "no net ratio" in (site / "badges/theirs.svg").read_text()
    for path in filter(Path.is_file, site.rglob("*")):
        assert str(site.parent) not in path.read_text("utf-8")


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
        assert (trouble, page.locator("script").count()) == ([], 1)
        assert page.evaluate("[...document.images].map(it => it.naturalWidth > 0)") == [True] * 6
        overflowing = "it => it.filter(each => each.scrollWidth > each.clientWidth).length"
        assert page.locator("html, .scroll").evaluate_all(overflowing) == 0
        rows = [row.split() for row in page.locator("#ranking tbody tr").all_inner_texts()]
        first = "1. reader 2.0 5.0x 5.0x to 5.0x 10.0x 90% 100% 40 2 days Valid"
        assert " ".join(rows[0]).startswith(first)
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


def test_an_old_runs_credentials_stay_off_the_site(tmp_path):
    pages = {3: {"url": "https://a.test/?access_token=hush4Zq81xw", "fidelity": 0.1}}
    build(tmp_path / "site", scored_run(tmp_path / "old", pages))
    files = [path for path in (tmp_path / "site").rglob("*") if path.is_file()]
    assert [path.name for path in files if b"hush4Zq81xw" in path.read_bytes()] == []
    assert "result-reader.json" in [path.name for path in files]


def test_a_board_states_its_budget_and_one_run_cannot_impose_it(tmp_path, reader):
    tools = [make_tool(key) for key in "ab"]
    own = [*Journal(reader).attempts()]
    sessions = [msgspec.structs.replace(each, tool=key) for key in "ab" for each in own]
    cut = write_journal(tmp_path / "cut", sessions, tools=tools, settings={"budget": 100})
    assert "on the first 100 tokens" in leaderboard(cut.folder, "--out", tmp_path / "a").output
    board = build(tmp_path / "b", reader, cut.folder)
    assert [each["tool"] for each in board["tools"] if each["rank"]] == ["reader"]
