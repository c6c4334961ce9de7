"""Markup as shops, wikis and documentation tools write it, with fair and unfair outputs."""

import json
from datetime import UTC, datetime

import pytest

from tests.page.samples import baseline
from tests.page.test_measures import OPENING, page
from wtb_async import assess
from wtb_async.page.inspect import mark_output
from wtb_async.records.evidence import MarkedPage

CODE = ["def tide(hour):", "    height = table[hour] * 2", "    return height"]
FENCED = "```\n{}\n```".format("\n".join(CODE))
NUMBERED = {
    "spans": "<pre>{}</pre>".format(
        "\n".join(f'<span class="linenos">{n}</span>{line}' for n, line in enumerate(CODE, 1))
    ),
    "a cell": "<table><tr><td><pre>1\n2\n3</pre><td><pre>{}</pre></table>".format("\n".join(CODE)),
    "drawn": "<table>{}</table>".format("".join(f"<tr><td></td><td>{line}" for line in CODE)),
}
SALE = (
    '<p><del aria-hidden="true">£40.00</del> <span class="screen-reader-text">Original price was: '
    '£40.00.</span><ins aria-hidden="true">£30.00</ins> <span class="screen-reader-text">Current '
    "price is: £30.00.</span></p>"
)
ANSWER = "Never wade above the knee in a spate, because the gravel shifts without any warning."


def declaring(**thing):
    return f'<script type="application/ld+json">{json.dumps(thing)}</script>'


def judged(html, output):
    return assess(page(html), OPENING + output)


def is_faithful(html, output):
    found = judged(html, output)
    return found.fidelity > 0.99 and not found.lost


@pytest.mark.parametrize("html", NUMBERED.values(), ids=NUMBERED)
def test_line_numbers_may_be_left_out_but_no_line(html):
    assert is_faithful(html, FENCED)
    assert judged(html, FENCED.replace(CODE[2], "")).lost == ("return height",)


def test_line_numbers_may_be_kept():
    kept = "\n".join(f"{n}{line}" for n, line in enumerate(CODE, 1))
    assert is_faithful(NUMBERED["spans"], kept)


def test_a_listing_of_figures_is_no_numbering():
    assert judged("<pre>1\n2\n3</pre>", "").lost == ("1 2 3",)


def test_an_escape_between_fences_changes_the_code():
    html, escaped = "<pre>{}</pre>".format("\n".join(CODE)), FENCED.replace("*", r"\*")
    assert judged(html, escaped).lost == ("height = table[hour] * 2 (this copy is changed)",)
    assert judged(html, escaped.replace("```", "")).code_kept == 1


@pytest.mark.parametrize(
    "output", ["~~£40.00~~ £30.00", "Original price was: £40.00. Current price is: £30.00."]
)
def test_either_copy_of_a_price_will_do(output):
    html = declaring(**{"@type": "Offer", "price": "30.00"}) + SALE
    assert judged(html, output).fidelity > 0.99
    assert (judged(html, output).facts_kept, judged(html, "£40.00").facts_kept) == (1, 0)


def test_what_only_a_screen_reader_says_is_demanded():
    html = '<p>The large kettle holds <span class="sr-only">3 litres</span> and has 1 lid.</p>'
    assert "3 litres" in judged(html, "The large kettle holds and has 1 lid.").lost


def test_a_citations_mark_may_be_left_out():
    html = '<p>The weir was built in 1887.<sup><a href="#n1">[1]</a></sup> It still stands.</p>'
    assert is_faithful(html, "The weir was built in 1887. It still stands.")
    assert is_faithful(html, "The weir was built in 1887.[1] It still stands.")
    assert judged(html, "The weir was built in.[1] It still stands.").numbers_kept == 0
    assert not is_faithful("<p>Take the layer a<sup>[2]</sup> next.</p>", "Take the layer a next.")


@pytest.mark.parametrize(
    ("shown", "spelt", "wrong"),
    [("½", "1/2", "11/2"), ("1½", "1 1/2", "1 1/4"), ("2 × 4", "2 x 4", "2 4")],
)
def test_a_symbol_may_be_spelt_on_a_keyboard(shown, spelt, wrong):
    sentence = "Stir {} spoons of sugar into the warm milk."
    html = f"<p>{sentence.format(shown)}</p>"
    assert is_faithful(html, sentence.format(spelt))
    assert judged(html, sentence.format(wrong)).numbers_kept < 1


@pytest.mark.parametrize(("declared", "shown"), [("1/2", "½"), ("0.5", "1/2")])
def test_an_ingredient_is_a_fact_however_its_quantity_is_declared(declared, shown):
    recipe = declaring(**{"@type": "Recipe", "recipeIngredient": [f"{declared} cup sugar"]})
    html = f"{recipe}<ul><li>{shown} cup sugar</ul>"
    kept = [judged(html, f"- {each} cup sugar").facts_kept for each in (shown, "1/2", "")]
    assert kept == [1, 1, 0]


@pytest.mark.parametrize(
    ("before", "is_demanded"),
    [
        ("<button>Is it safe?</button>", True),
        (declaring(**{"@type": "FAQPage"}) + "<h3>Is it safe?</h3>", True),
        ("<h3>Is it safe?</h3>", False),
        (declaring(**{"@type": "FAQPage"}) + "<p>Is it safe?</p>", False),
    ],
)
def test_a_folded_answer_is_not_hidden_text(before, is_demanded):
    found = judged(f"{before}<div hidden>{ANSWER}</div>", f"Is it safe?\n\n{ANSWER}")
    assert found.hidden_shown == (None if is_demanded else 1)


def test_an_icon_whose_title_is_a_state_is_content():
    def table(yes, no):
        return f"<table><tr><th>Plan<th>Export<tr><td>Basic<td>{no}<tr><td>Full<td>{yes}</table>"

    emptied = "| Plan | Export |\n|---|---|\n| Basic | |\n| Full | |"
    assert judged(table('<i title="Yes"></i>', '<i title="No"></i>'), emptied).tables_kept < 1
    assert judged(table('<i title="Edit"></i>', '<i title="Sort"></i>'), emptied).tables_kept == 1


def test_a_cell_that_slid_and_a_lost_minus_are_quoted():
    html = "<table><tr><th>Year<th>Site<tr><td rowspan=2>2019<td>Mill<tr><td>Ford</table>"
    slid = judged(html, "| Year | Site |\n|---|---|\n| 2019 | Mill |\n| Ford |")
    assert slid.lost == ("Ford (this copy is not in its row and column)",)
    [quote] = judged("<p>It fell to −4 °C at night.</p>", "It fell to 4 °C at night.").lost
    assert "−4" in quote


def test_lost_markup_is_named_and_front_matter_is_clutter_of_its_own():
    html = page("<ul><li>Rinse the bottle twice<li>Label the lid clearly</ul>").encode()
    front = "---\ntitle: Mill\ncanonical: https://a.test/\n---"
    output = f"{front}\n{OPENING}- Rinse the bottle twice\n\nLabel the lid clearly".encode()
    blank = MarkedPage(index=0, tool="mine", started_at=datetime.now(UTC))
    marked = mark_output(blank, output, baseline(html).reference, len, str)
    assert marked.clutter["metadata"] == len(front)
    [loss] = (each for each in marked.lost if each.kind == "markup")
    assert loss.text.startswith("Label the lid clearly (this copy is not marked")


def test_a_tree_may_have_only_tabs():
    html = "<div role=tablist><a role=tab aria-selected=true>Specs</a><a role=tab>Reviews</a></div>"
    tree = '- tablist:\n  - tab "Specs" [selected]\n  - tab "Reviews"'
    assert assess(html, tree).controls_kept == 1


@pytest.mark.parametrize(
    ("shown", "right", "wrong"),
    [
        ('<span class="text-sm line-through">£40</span> £30', "~~£40~~ £30", "£40 £30"),
        ('<span class="text-decoration-line-through">£40</span> £30', "~~£40~~ £30", "£40 £30"),
        ('x<span style="vertical-align:super">2</span>', "x^2", "x2"),
        ('H<span style="color:#000;vertical-align: sub">2</span>O', "H₂O", "H2O"),
    ],
)
def test_a_style_may_stand_for_a_tag(shown, right, wrong):
    sentence = "The keeper wrote down {} in the book."
    html = f"<p>{sentence.format(shown)}</p>"
    assert is_faithful(html, sentence.format(right))
    assert judged(html, sentence.format(wrong)).meaning_kept == 0


def test_a_style_for_another_state_or_element_strikes_nothing_out():
    html = '<p>Pay <span class="hover:line-through">£40</span> for "line-through" pens.</p>'
    assert is_faithful(html, 'Pay £40 for "line-through" pens.')
