"""A page is scored whole, or refused with the limit's name."""

import pytest

from tests.page.fuzz import IS_COMPILED
from tests.page.samples import baseline
from tests.page.test_measures import CODE, OPENING, ROWS, page, pipes, table
from wtb_async import assess
from wtb_async.errors import SessionError

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not IS_COMPILED, reason="too slow as Python")]


def notes(count, repeats):
    sentence = "The keeper wrote storm {} of the winter into the log, and none was lost. "
    return [sentence.format(number) * repeats for number in range(count)]


@pytest.mark.parametrize(
    ("count", "repeats"), [(22_000, 10), (150_000, 1)], ids=["16 MB", "many blocks"]
)
def test_half_of_a_long_page_is_half(count, repeats):
    texts = notes(count, repeats)
    found = assess(page("<p>" + "<p>".join(texts)), OPENING + "\n".join(texts[: count // 2]))
    assert found.fidelity == pytest.approx(0.5, abs=0.02)


def test_half_of_a_long_table_is_half():
    rows = [[f"Hive {at}", "Weekly", f"{at % 97} kg", "Roof", "Yes"] for at in range(40_000)]
    found = assess(page(table(rows)), OPENING + pipes(rows[:20_000]))
    assert (found.fidelity, found.tables_kept) == pytest.approx((0.5, 0.5), abs=0.01)


def test_one_lost_passage_is_not_rounded_away():
    texts = notes(25_000, 1)
    found = assess(page("<p>" + "<p>".join(texts)), OPENING + "\n".join(texts[:-1]))
    assert found.fidelity == 0.9999


def test_every_link_counts():
    html = page("".join(f"<a href=/hive/{at}>Hive {at}</a> " for at in range(4000)))
    output = "\n".join(f"[Hive {at}](/hive/{at})" for at in range(3000))
    assert assess(html, output).links_kept == round(3000 / 4003, 4)


def test_a_table_and_a_listing_count_under_wrappers_left_open():
    html = page("<div>" * 600 + f"{table(ROWS)}<pre>{CODE}</pre>")
    found = assess(html, OPENING + " ".join(f"{pipes(ROWS)} {CODE}".split()))
    assert found.code_kept == 0
    assert found.tables_kept < 0.5


@pytest.mark.parametrize(
    ("part", "count", "limit"),
    [
        ("<p>a", 1_000_001, "1,000,000 elements"),
        ("a<hr>", 1_000_001, "1,000,000 blocks"),
        ("a ", 8_000_001, "8,000,000 words"),
        ("<table><tr><td colspan=1000><td rowspan=2>", 1, "1,000 columns"),
    ],
)
def test_a_page_past_a_limit_is_refused(part, count, limit):
    with pytest.raises(SessionError, match=f"Too large to score, with over {limit}"):
        baseline(page(part * count))
