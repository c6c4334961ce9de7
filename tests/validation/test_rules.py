import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.journals import make_tool, success
from tests.validation.results import (
    CATEGORIES,
    check,
    check_run,
    document,
    edit_result,
    failed_row,
    failures,
    make_run,
    row,
    rows,
    sessions,
    warnings,
)
from wtb_async.records.run import Identity, Shard
from wtb_async.records.session import Site
from wtb_async.validation.findings import Status
from wtb_async.validation.validator import Validator
from wtb_async.validation.verdict import PRIVATE_RULES, verdict_line


def with_url(url):
    return document([*rows(), row(60, url=url)])


def in_categories(*counts):
    names = [name for name, count in zip(CATEGORIES, counts, strict=False) for _ in range(count)]
    return [row(index, category=name) for index, name in enumerate(names)]


def on_one_domain(count):
    own = [row(index, url=f"https://s{index}.mine.co.uk/") for index in range(count)]
    return document([*rows()[count:], *own])


BROKEN_FILES = {
    "version": document(protocol_version="2.0"),
    "schema": document(environment={"platform": 7}),
    "sites": document(rows(19)),
    "successes": document([*rows(19), *map(failed_row, range(19, 60))]),
    "categories": document(in_categories(30, 30)),
    "category-share": document(in_categories(25, 15, 10, 10)),
    "unique-urls": with_url("HTTPS://Site-3.com:443#top"),
    "failure-reasons": document([*rows(), failed_row(60, failure_reason=" ")]),
    "public-sites": with_url("http://192.168.1.4/"),
    "domains": on_one_domain(48),
    "tool-version": document(tool={"version": "unknown"}),
    "tool-source": document(tool={"source": "https://git.corp/reader"}),
    "freshness": document(published="2026-03-11T00:00:00Z"),
    "tokenizer": document(tokenizer={"model": "o200k_base"}),
    "baseline": document(baseline={"method": "curl -sL | chromium --dump-dom"}),
    "timeout": document(environment={"timeout_ms": 60000}),
    "ratios": document([*rows(), row(60, ratio=3.0)]),
    "summary": document(summary={"avg_ratio": 99.9}),
}


def plan(count):
    return [Site(each.url, each.category) for each in sessions(count)]


def lone_shard(folder):
    shard = Shard(1, 2, by_domain=False)
    planned = dict(make_run(folder, [], sites=plan(200), tools=[make_tool()], shard=shard).sites())
    mine = [each for each in sessions(200) if each.index in planned]
    return make_run(folder, mine, sites=plan(200), shard=shard)


def voided(folder):
    measured = [*sessions(), success(60, counter="native")]
    return make_run(folder, measured, counter_fault="12 against 13")


def resummarised(change):
    """A careful edit, which keeps the file's arithmetic right."""

    def build(folder):
        def edit(value):
            change(value["results"])
            value["summary"] = document(value["results"])["summary"]

        make_run(folder)
        edit_result(folder, edit)

    return build


BROKEN_RUNS = {
    "real-run": lambda folder: make_run(folder, demo=True),
    "counter": voided,
    "finished": lambda folder: make_run(folder, sites=plan(70)),
    "whole-list": lone_shard,
    "planned-sites": resummarised(lambda results: results.pop(0)),
    "journal": resummarised(lambda results: results[0].update(tool_tokens=500, ratio=18.0)),
}


def test_every_rule_passes_on_a_good_run_and_has_a_case_that_breaks_it(tmp_path):
    make_run(tmp_path)
    assert check_run(tmp_path).having(Status.PASSED).keys() == {*BROKEN_FILES, *BROKEN_RUNS}


def test_a_lone_file_cannot_be_checked_against_a_journal(tmp_path):
    validation = check(tmp_path, document())
    assert validation.having(Status.PASSED).keys() == BROKEN_FILES.keys()
    assert validation.having(Status.NOT_CHECKABLE).keys() == BROKEN_RUNS.keys()


@pytest.mark.parametrize("rule", BROKEN_FILES)
def test_a_file_breaks_only_its_rule(tmp_path, rule):
    validation = check(tmp_path, BROKEN_FILES[rule])
    assert failures(validation) == {rule}
    assert validation.findings[rule].remedy


@pytest.mark.slow
@pytest.mark.parametrize("rule", BROKEN_RUNS)
def test_a_run_breaks_only_its_rule(tmp_path, rule):
    journal = BROKEN_RUNS[rule](tmp_path)
    validation = check_run(tmp_path)
    assert failures(validation) == {rule}
    if not journal or journal.finished:
        assert check_run(tmp_path / "result-reader.json").findings == validation.findings
    if journal and (rule in PRIVATE_RULES or journal.run.replay_sha256):
        assert verdict_line(journal) is None
    elif journal:
        assert verdict_line(journal).startswith(
            f"Not publishable: {validation.findings[rule].detail}."
        )


@pytest.mark.parametrize(
    ("value", "warned"),
    [
        (document(rows(20)), {"sites"}),
        (document(rows(50)), set()),
        (document(in_categories(20, 20, 20)), {"categories"}),
        (document([*rows(), row(60, category="Shops")]), {"categories"}),
        (document(in_categories(24, 12, 12, 12)), set()),
        (
            document([*in_categories(24, 10, 10, 10), *map(failed_row, range(61, 90, 4))]),
            {"category-share"},
        ),
        (on_one_domain(47), {"domains"}),
        (on_one_domain(30), set()),
        (with_url("http://www.site-3.com"), {"unique-urls"}),
        (with_url("https://bücher.de/ü?q=1"), set()),
        (document(published="2026-03-11T00:00:01Z"), set()),
        (document(published="2026-04-10T23:00:00.5+02:00"), set()),
        (document(protocol_version="1.12", tool={"homepage": 1}, notes=[]), set()),
        (document(tokenizer={"library": "js-tiktoken"}), {"tokenizer"}),
        (document(tokenizer={"model": "o200k_base", "justification": "GPT-4o"}), {"tokenizer"}),
        (
            document(baseline={"method": 'curl -sL --max-time 30 "<url>"', "timeout_ms": 3e4}),
            set(),
        ),
        (document([*rows(), row(60, html_tokens=900.0, tool_tokens=400, ratio=2.3)]), set()),
    ],
)
def test_files_at_the_limits_are_valid(tmp_path, value, warned):
    validation = check(tmp_path, value)
    assert (failures(validation), warnings(validation)) == (set(), warned)


@pytest.mark.parametrize(
    "url",
    [
        *("http://localhost:8000/", "http://2130706433/", "http://[::1]/", "http://wiki/"),
        *("https://a.internal./", "https://a.example", "http://１２７.０.０.１/", "site.com"),
        *("https://me:hunter2@site.com/", "file:///etc/hosts", "https://a.com/\x1b[2J", "http://["),
        "https://a.com:" + "9" * 5000,
    ],
    ids=lambda url: ascii(url[:30]),
)
def test_sites_that_cannot_be_public(tmp_path, url):
    validation = check(tmp_path, with_url(url))
    assert failures(validation) == {"public-sites"}
    assert "hunter2" not in validation.findings["public-sites"].detail


def test_respelling_a_category_does_not_escape_the_cap(tmp_path):
    results = in_categories(30, 10, 10, 10)
    for each in results[:15]:
        each["category"] = "saas and cloud"
    assert failures(check(tmp_path, document(results))) == {"category-share"}


def test_a_justification_must_say_something(tmp_path):
    other = BROKEN_FILES["tokenizer"]
    assert warnings(check(tmp_path, other, "Our users run GPT-4o")) == {"tokenizer"}
    assert failures(check(tmp_path, other, " n/a ")) == {"tokenizer"}


def test_truncation_is_named(tmp_path):
    cut = row(60, html_tokens=759234, tool_tokens=6436, ratio=117.9)
    findings = check(tmp_path, document([*rows(), cut], summary={"peak_ratio": 117.9})).findings
    assert "1 truncated instead of rounded" in findings["ratios"].detail
    assert "118.0 (it is truncated" in findings["summary"].detail


def test_total_over_total_is_named(tmp_path):
    html, tool = (sum(each[key] for each in rows()) for key in ("html_tokens", "tool_tokens"))
    value = document(summary={"avg_ratio": round(html / tool, 1)})
    detail = check(tmp_path, value).findings["summary"].detail
    assert "total over total" in detail
    assert "winners" not in detail


def test_winners_only_is_named_and_no_cause_is_invented(tmp_path):
    winners = document([each for each in rows() if each["ratio"] > 1])["summary"]
    value = document(summary={"avg_ratio": winners["avg_ratio"]})
    assert "winners only, the 55 of 60" in check(tmp_path, value).findings["summary"].detail
    assert "(" not in check(tmp_path, BROKEN_FILES["summary"]).findings["summary"].detail


@pytest.mark.parametrize("key", document()["summary"])
def test_each_summary_figure_is_recomputed(tmp_path, key):
    true = document()["summary"][key]
    wrong = {"peak_url": "https://site-1.com/", "by_category": {}}.get(key)
    value = document(summary={key: true + 1 if wrong is None else wrong})
    assert check(tmp_path, value).findings["summary"].detail.startswith(key)


def test_the_protocols_example_covers_the_winners_only(tmp_path, data):
    published = json.loads((data / "published-2026-04-01.json").read_text())
    results = [
        row(index, tool_tokens=each.pop("som_tokens"), **each)
        for index, each in enumerate(published)
    ]
    figures = {"avg_ratio": 17.5, "median_ratio": 9.4, "peak_ratio": 117.9}
    finding = check(tmp_path, document(results, summary=figures)).findings["summary"]
    average, median, peak = finding.detail.split("; ")
    assert "18.1 (it covers the winners only, the 36 of 44" in average
    assert "total over total" in average
    assert "7.7 (it covers the winners only" in median
    assert "118.0 (it is truncated" in peak


@pytest.mark.parametrize("field", ["started_at", "captured_at"])
def test_assembling_or_replaying_does_not_make_old_data_fresh(tmp_path, field):
    old = success(60, **{field: datetime.now(UTC) - timedelta(days=31)})
    journal = make_run(tmp_path, [*sessions(), old])
    assert failures(check_run(tmp_path)) == {"freshness"}
    assert "31 days old" in verdict_line(journal)


def test_a_replay_is_a_warning_and_needs_capture_dates(tmp_path):
    make_run(tmp_path, sessions(captured_at=datetime.now(UTC)), replay_sha256="0" * 64)
    assert (failures(check_run(tmp_path)), warnings(check_run(tmp_path))) == (set(), {"baseline"})
    make_run(tmp_path, sessions(), replay_sha256="0" * 64)
    assert failures(check_run(tmp_path)) == {"freshness"}


def test_a_stale_or_missing_file_is_named(tmp_path):
    make_run(tmp_path)
    earlier = (tmp_path / "result-reader.json").read_bytes()
    make_run(tmp_path, sessions(70, started_at=datetime.now(UTC) + timedelta(minutes=1)))
    (tmp_path / "result-reader.json").write_bytes(earlier)
    assert failures(check_run(tmp_path)) == {"journal"}
    assert "stale" in check_run(tmp_path).findings["journal"].detail
    (tmp_path / "result-reader.json").unlink()
    assert failures(check_run(tmp_path)) == {"journal"}


def test_a_hidden_deviation_is_caught(tmp_path):
    make_run(tmp_path, settings={"encoding": "o200k_base"})
    edit_result(tmp_path, lambda value: value["tokenizer"].update(model="cl100k_base"))
    assert failures(check_run(tmp_path)) == {"journal"}


def test_a_site_swapped_in_the_journal_is_a_dropped_site(tmp_path):
    journal = make_run(
        tmp_path, [success(0, url="https://kinder.com/"), *sessions()[1:]], sites=plan(60)
    )
    assert failures(check_run(tmp_path)) == {"planned-sites"}
    assert "dropped" in verdict_line(journal)


def test_a_redirect_to_a_private_address_is_not_public(tmp_path):
    measured = [*sessions(), success(60, final_url="http://10.0.0.1/")]
    make_run(tmp_path, measured, settings={"allow_private": True})
    assert failures(check_run(tmp_path)) == {"public-sites"}


def test_what_the_run_did_not_know_of_its_tool_may_be_filled_in(tmp_path):
    make_run(tmp_path, tools=[make_tool(identity=Identity("reader"))])
    assert failures(check_run(tmp_path)) == {"tool-version", "tool-source"}
    edit_result(tmp_path, lambda value: value["tool"].update(version="2", source="https://a.com/"))
    assert check_run(tmp_path).valid


def test_every_tool_of_a_run_is_judged(tmp_path):
    tools = [make_tool(), make_tool("bare", identity=Identity("bare"))]
    journal = make_run(tmp_path, [*sessions(), *sessions(tool="bare")], tools=tools)
    validations = Validator(datetime.now(UTC)).check_path(tmp_path)
    assert [each.valid for each in validations] == [True, False]
    line = verdict_line(journal)
    assert line.startswith("Not publishable for bare: ")
    assert "(also fails: tool-source). Publishable for reader." in line


def test_what_bars_every_tool_is_said_once(tmp_path):
    tools = [make_tool(), make_tool("bare", identity=Identity("bare"))]
    both = [*sessions(), *sessions(tool="bare")]
    line = verdict_line(make_run(tmp_path, both, tools=tools, settings={"timeout": 5}))
    assert line.startswith("Not publishable: ")
    assert "5,000" in line
    assert "bare" not in line


def test_the_verdict_of_a_good_run(tmp_path):
    assert verdict_line(make_run(tmp_path)).startswith("Publishable: ")
    assert "with 1 warning (sites)" in verdict_line(make_run(tmp_path, sessions(30)))


def test_a_run_with_no_sessions_is_unfinished(tmp_path):
    make_run(tmp_path, [], sites=plan(60), tools=[make_tool()])
    assert failures(check_run(tmp_path)) == {"finished", "sites", "categories"}
    assert "unfinished: 0 of 60" in check_run(tmp_path).findings["finished"].detail
