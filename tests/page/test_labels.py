import pytest

from wtb_async.page.measures.assessment import all_losses, assess
from wtb_async.page.text.passages import Passages
from wtb_async.records.session import Label, Loss

TEXT = "The kettle holds two litres and boils them in four minutes on a cold morning."
CODE = "if hot:\n    pour(kettle, cup)"
PAGE = f"""<!doctype html><title>Kettle</title><nav><a href="/">Back to the shop</a></nav>
<h2>About it</h2><p>{TEXT.replace("litres", '<a href="/l">litres</a>')}</p><pre>{CODE}</pre>
<p>Now only <b>$48</b>.99</p>"""


def scores(output, **label):
    return assess(PAGE, output, label=Label(**label))


def test_word_f1_is_over_bags_of_lower_cased_words():
    # Two of the output's four words are among the label's three.
    found = scores("KETTLE, kettle; kettle pot_2", main_content="the kettle kettle")
    assert found.word_f1 == round(2 * (2 / 4) * (2 / 3) / (2 / 4 + 2 / 3), 4)
    assert found.fidelity == round(2 / 3, 4)
    assert assess(PAGE, TEXT).word_f1 is None


def test_a_format_may_put_its_own_words_where_the_page_has_a_tag():
    assert scores(TEXT.replace("litres", "link 7 litres"), main_content=TEXT).fidelity == 1
    assert scores(TEXT.replace("boils", "never boils"), main_content=TEXT).fidelity < 1


def test_text_that_the_page_lacks_is_not_pieced_together_from_stray_words():
    label = "On the cold kettle a morning boils in them four and holds"
    assert scores(TEXT, main_content=label).fidelity < 0.2


def test_structure_is_the_pages_own_however_the_label_flattens_it():
    label = f"About it {TEXT} {' '.join(CODE.split())}"
    flat, whole = (scores(x, main_content=label) for x in (label, f"## About it\n{TEXT}\n{CODE}"))
    assert (flat.fidelity, flat.code_kept, flat.headings_kept) == (1, 0, 0)
    assert (whole.fidelity, whole.code_kept, whole.headings_kept) == (1, 1, 1)
    assert scores(TEXT, main_content=TEXT).code_kept is None


def test_a_wrong_passage_costs_as_much_as_its_words():
    label = {
        "main_content": TEXT,
        "wanted": ("Now only", "kettle"),
        "unwanted": ("the shop", "cold"),
    }
    right = scores(f"{TEXT} Now only", **label)
    assert (right.fidelity, right.facts_kept, right.without_shown) == (1, 1, 0)
    wrong = scores(output := f"Back to the shop\n{TEXT}", **label)
    assert (wrong.fidelity, wrong.facts_kept, wrong.without_shown) == (round(15 / 19, 4), 0.5, 0.5)
    lost = all_losses(PAGE, output, label=Label(**label))
    assert {Loss("fact", "Now only"), Loss("unwanted", "the shop")} <= set(lost)


def test_with_replaces_the_facts_that_a_page_declares():
    price = '<div itemscope itemtype="https://schema.org/Offer">$<b itemprop="price">7.25</b>'
    page = f"<main><h1>Kettle</h1>{f'<p>{TEXT}</p>' * 5}</main>{price}</div>"
    output = "# Kettle" + f"\n\n{TEXT}" * 5
    declared, given = assess(page, output), assess(page, output, label=Label(wanted=("litres",)))
    assert declared.facts_kept == 0 < declared.fidelity < 1
    assert (given.facts_kept, given.fidelity, given.lost) == (1, 1, ())


@pytest.mark.parametrize(
    ("passage", "text", "count"),
    [
        ("Two litres, and more", '**two** [litres](/a_(b) "c")\nand mo*re*', 1),
        ("$48.99", "$\f48\f.99 or $ 48,99", 2),
        ("$48.99", "$4899, €48.99 or $148.99", 0),
        ("$5", "$5,000, $5.99, or $5, or $5.", 2),
        ("-5 degrees", "5 degrees", 0),
        ("Reply", "Replying", 0),
        ("神道", "日本の神道は", 1),
        ("http://a.example", "see <http://a.example>", 1),
        ("©", "© 2020", 1),
        ("emits CO2 all day", "emits CO<sub>2</sub> all<br/>day", 1),
        ("the guide for more", "the [guide][1] for more\n\n[1]: /g", 1),
        ("the guide for more", "the [guide](guide) for more, the [guide](<a b>) for more", 2),
        ("the guide for more", 'the [guide](/a-long-\naddress "A\ntitle") for more', 1),
        ("the [guide](/g) for more", "the guide for more, the [guide](/g) for more", 2),
        ("news for all", "news [![party](/e.png)](/e) for all, news (https://a.test/b) for all", 2),
        ("news party for all", "news ![party](/e.png) for all", 1),
        ("Open the lid Fill it", "1. Open the lid\n2. Fill it", 1),
        ("built in 1820. It fell", "built in\n1820. It fell", 1),
        ("call f[0](x) on a <div> tag", "call `f[0](x)` on a `<div>` tag", 1),
        ("call f[0](x) on a <div> tag", "call `f[0](y)` on a `<div>` tag", 0),
        ("Newsletter", 'https://a.test/newsletter <a id="newsletter">\n[1]: /newsletter', 0),
        ("see a.test/news today", "see [a.test/news][1] today", 1),
        ("see https://a.test today", "see https://b.test today", 0),
        ("समिति ने हर महीने", "समत न हर महन", 0),
        ("हर मह", "हर महीने", 0),
        ("हर महीने", "ने **हर** महीने।", 1),
    ],
)
def test_a_passage_is_found_by_its_words(passage, text, count):
    assert Passages(text).count(passage) == count
