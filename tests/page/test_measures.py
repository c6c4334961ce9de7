"""Each kind of fault is noticed, and no format is at a disadvantage."""

import json
import re
import subprocess
import sys

import html_to_markdown
import pytest

from tests.page.samples import URL, baseline
from wtb_async import assess
from wtb_async.page.assessment import all_losses
from wtb_async.page.measures import MEASURES
from wtb_async.page.verdicts import inspect_output

TITLE = "Keeping bees on a roof"
PROSE = [
    "A flat roof suits a hive better than most gardens, because the bees fly out above everyone.",
    "Do not open the hive on a cold day, since the brood will chill before you have finished.",
    "Water matters more than flowers in a town, so put out a shallow dish with stones in it.",
    "Strap each box to its stand before the autumn gales, and check the straps after every storm.",
    "Tell the neighbours what you are doing, and give them a jar from the very first harvest.",
    "Carry the full frames down one at a time, for a whole box is more than a ladder can bear.",
]
FIGURES = "A starter hive costs $249.50, loses -3 kg over the winter and is 18% water by weight."
ROWS = [
    ["Month", "Feed", "Inspect", "Harvest"],
    ["Early spring", "✓", "", "✗"],
    ["High summer", "", "Weekly", "✓"],
    ["Late autumn", "✓", "Weekly", "✗"],
]
CODE = "for hive in roof:\n    if hive.is_light():\n        feed(hive)\n    log(hive)"


def paragraphs(texts, wrapper="{}"):
    return "".join(wrapper.format(f"<p>{text}</p>") for text in texts)


def page(part, after=""):
    menu = "".join(f"<li><a href='/{name}'>{name}</a>" for name in ("Home", "Shop", "Diary"))
    return (
        f"<!doctype html><title>{TITLE}</title><header><nav><ul>{menu}</ul></nav></header>"
        f"<main><h1>{TITLE}</h1>{paragraphs(PROSE[:3])}{part}</main>"
        f"<footer><p>All rights reserved by the Roof Society.</p></footer>{after}"
    )


def lines(rows, joint, edge=""):
    return "\n".join(edge + joint.join(row) + edge for row in rows)


def pipes(rows):
    return lines([rows[0], ["---"] * len(rows[0]), *rows[1:]], " | ", "|")


def table(rows):
    return f"<table>{''.join('<tr><td>' + '<td>'.join(row) for row in rows)}</table>"


OPENING = "\n\n".join([f"# {TITLE}", *PROSE[:3], ""])
REST = "\n\n".join(PROSE[3:])
SECTIONS = list(zip(("Wind", "Neighbours", "Lifting"), PROSE[3:], strict=True))
PRICES = [
    (f"A {size} hive with its stand and roof:", f"£{len(size)}9.50")
    for size in ("low", "tall", "double")
]
NAMES = ("Hive<wbr>Weight<wbr>Sensor", "read<wbr>Brood<wbr>Warmth", "Swarm<wbr>Alarm<wbr>Rule")
REFERENCE = [f"Ask the {name} first, and give the {name} time to answer." for name in NAMES]

# A part of the page, what follows the page, and a faithful and a faulty rendering of that part.
FAULTS = {
    "notes in asides": (paragraphs(PROSE[3:], "<aside class=tip>{}</aside>"), "", REST, ""),
    "text in a footer": (f"<footer class=notes>{paragraphs(PROSE[3:])}</footer>", "", REST, ""),
    "a layout's class": (paragraphs(PROSE[3:], "<div class=with-sidebar>{}</div>"), "", REST, ""),
    "further articles": (paragraphs(PROSE[3:], "<article>{}</article>"), "", REST, ""),
    "a shadow root": (
        f"<bee-tips><template shadowrootmode=open>{paragraphs(PROSE[3:])}</template></bee-tips>",
        *("", REST, ""),
    ),
    "streamed text": ("", f"<div hidden id='S:1'>{paragraphs(PROSE[3:])}</div>", REST, ""),
    "items with boxes to tick": (
        "<ul>" + "".join(f"<li><label><input type=checkbox>{text}</label>" for text in PROSE[3:]),
        *("", REST, ""),
    ),
    "headings": (
        "".join(f"<h2>{name}</h2><p>{text}" for name, text in SECTIONS),
        *("", "\n".join(f"## {name}\n{text}" for name, text in SECTIONS), REST),
    ),
    "questions on buttons": (
        "".join(
            f"<h3><button>What about {name}?</button></h3><p>{text}" for name, text in SECTIONS
        ),
        *("", "\n".join(f"What about {name}?\n{text}" for name, text in SECTIONS), REST),
    ),
    "prices": (
        "<ul>" + "".join(f"<li>{item} <span class=price>{price}</span>" for item, price in PRICES),
        *("", lines(PRICES, " "), "\n".join(item for item, _ in PRICES)),
    ),
    "indentation": (f"<pre>{CODE}</pre>", "", CODE, CODE.replace("    ", "")),
    "line breaks": (f"<pre>{CODE}</pre>", "", CODE, " ".join(CODE.split())),
    "empty cells": (
        table(ROWS),
        "",
        pipes(ROWS),
        pipes([ROWS[0], *(["", *filter(None, row)] for row in ROWS[1:])]),
    ),
    "ticks": (table(ROWS), "", pipes(ROWS), re.sub("[✓✗]", "", pipes(ROWS))),
    "ticks swapped": (
        table(ROWS),
        "",
        pipes(ROWS),
        pipes(ROWS).translate({0x2713: "✗", 0x2717: "✓"}),
    ),
    "repeated cells": (
        table([ROWS[0], *([name, "Weekly", "Weekly", "Weekly"] for name, _ in SECTIONS)]),
        "",
        pipes([ROWS[0], *([name, "Weekly", "Weekly", "Weekly"] for name, _ in SECTIONS)]),
        pipes(
            [
                ROWS[0],
                ["Wind", "Weekly", "", ""],
                ["Neighbours", "", "", ""],
                ["Lifting", "", "", ""],
            ]
        ),
    ),
    "spanning cells": (
        "<table><tr><th>Season<th>Job<th>Tool<tr><td rowspan=4>Spring<td>Feed<td>Syrup"
        "<tr><td>Clean<td>Scraper<tr><td>Mark<td>Paint<tr><td>Split<td>Box</table>",
        "",
        "|Season|Job|Tool|\n|Spring|Feed|Syrup|\n||Clean|Scraper|\n||Mark|Paint|\n||Split|Box|",
        "|Season|Job|Tool|\n|Spring|Feed|Syrup|\n|Clean|Scraper|\n|Mark|Paint|\n|Split|Box|",
    ),
    "words split": (
        paragraphs(REFERENCE),
        *("", *("\n".join(REFERENCE).replace("<wbr>", gap) for gap in ("", " "))),
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_costs_a_tenth_of_fidelity(name):
    part, after, *outputs = FAULTS[name]
    faithful, faulty = (assess(page(part, after), OPENING + output).fidelity for output in outputs)
    assert faithful == 1
    assert faulty <= 0.9


def test_ruby_readings_may_be_kept_or_dropped():
    sentence = "<ruby>屋上<rt>おくじょう</rt></ruby>で<ruby>蜜蜂<rt>みつばち</rt></ruby>"
    sentence += "を飼う人が増えています。"
    html = f"<main>{paragraphs([sentence * 3] * 3)}</main>"
    assert assess(html, re.sub("<rt>.*?</rt>|<.*?>", "", html)).fidelity == 1
    assert assess(html, re.sub("<.*?>", "", html)).fidelity == 1
    assert assess(html, re.sub("<ruby>.*?</ruby>|<.*?>", "", html)).fidelity < 0.8


FORM = "<form><label for=q>Your town</label><input id=q><button>Find a course</button></form>"
FULL = page(f"<h2>Costs</h2><p>{FIGURES}</p>{table(ROWS)}<pre>{CODE}</pre><p>{PROSE[3]}", FORM)
_TEXTS = [TITLE, *PROSE[:3], "Costs", FIGURES]
_ENDING = [CODE, PROSE[3], "Your town", "Find a course"]
MARKDOWN = "\n\n".join(
    [OPENING, "## Costs", FIGURES, pipes(ROWS), f"```\n{CODE}\n```", *_ENDING[1:]]
)


def _aria_row(row):
    return f'  - row "{" ".join(row)}":\n' + "\n".join(f'    - cell "{cell}"' for cell in row)


def _elements(texts):
    return [{"id": "e_1a", "role": "paragraph", "text": text} for text in texts]


FORMATS = {
    "Markdown": MARKDOWN,
    "Markdown after a tag": f"<!-- saved -->\n{MARKDOWN}",
    "quoted Markdown": re.sub("(?m)^", "> ", MARKDOWN),
    "Markdown with an HTML table": MARKDOWN.replace(pipes(ROWS), table(ROWS)),
    "Markdown in JSON": json.dumps({"data": {"markdown": MARKDOWN}}),
    "text with tabs": "\n".join([*_TEXTS, lines(ROWS, "\t"), *_ENDING]),
    "text with doubled tabs": "\n".join([*_TEXTS, lines(ROWS, "\t\t"), *_ENDING]),
    "text in columns": "\r\n".join(
        [*_TEXTS, lines([[f"{cell:14}" for cell in row] for row in ROWS], ""), *_ENDING]
    ),
    "HTML": FULL,
    "SOM": json.dumps(
        {
            "som_version": "0.1",
            "regions": [
                {"elements": _elements(_TEXTS)},
                {"role": "table", "attrs": {"headers": ROWS[0], "rows": ROWS[1:]}},
                {"elements": _elements(_ENDING)},
            ],
        },
        indent=2,
    ),
    "records": json.dumps(
        [*_TEXTS, {"table": [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]}, *_ENDING]
    ),
    "ARIA": "\n".join(
        [
            f'- heading "{TITLE}" [level=1]',
            *(f"- paragraph: {text}" for text in PROSE[:3]),
            f'- heading "Costs" [level=2]\n- paragraph: "{FIGURES}"\n- table:',
            *map(_aria_row, ROWS),
            f"- code: {json.dumps(CODE)}",
            f'- paragraph: {PROSE[3]}\n- textbox "Your town"\n- button "Find a course"',
        ]
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_can_keep_everything(name):
    found = assess(FULL, FORMATS[name])
    shares = {each.name: getattr(found, each.name) for each in MEASURES}
    assert shares.pop("noise") < 0.2
    assert shares.pop("links_kept") == (name == "HTML")
    assert shares == dict.fromkeys(shares, 1)
    assert found.lost == ()


def test_a_whole_page_converter_loses_nothing():
    assert assess(FULL, html_to_markdown.convert(FULL).content).fidelity == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [("$249", "249"), ("249.50", "24950"), ("-3", "3"), (" kg", ""), ("18%", "18"), ("18", "17")],
)
def test_a_number_needs_its_sign_and_unit(old, new):
    assert assess(FULL, MARKDOWN.replace(old, new)).numbers_kept == 0.6667


def test_numbers_need_their_own_words():
    moved = MARKDOWN.replace("$249.50", "").replace("-3", "").replace("18%", "") + " $249.50 -3 18%"
    assert assess(FULL, moved).numbers_kept == 0


def test_a_kind_that_the_page_lacks_is_none():
    found = assess(page(""), OPENING)
    assert (found.numbers_kept, found.tables_kept, found.code_kept, found.controls_kept) == (
        None,
    ) * 4
    assert assess("<nav><a href=/>Home</a></nav>", "Home").fidelity is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("not ", ""),
        lambda text: text.replace("will chill", "will not chill"),
        lambda text: text.replace(",", ""),
        lambda text: "\n\n".join(reversed(text.split("\n\n"))),
        str.lower,
    ],
)
def test_small_damage_has_a_cost(spoil):
    assert 0.9 < assess(FULL, spoil(MARKDOWN)).content_kept < 1


def test_repeating_gains_nothing():
    once, twice = assess(FULL, OPENING), assess(FULL, OPENING * 2)
    assert once.fidelity == twice.fidelity
    assert (once.noise, twice.noise) == (0, 0.5)


def test_a_list_of_contents_is_no_heading():
    assert assess(FULL, MARKDOWN.replace("## Costs", "- [Costs](#costs)")).headings_kept == 0.5


def test_lost_passages_are_in_page_order():
    assert assess(page(""), "").lost == (TITLE, *PROSE[:3])
    output = OPENING.replace(PROSE[2], "").replace("not ", "")
    assert assess(page(""), output).lost == ("not", PROSE[2])


def test_a_sweep_records_the_same_and_a_few_losses():
    scores, lost = inspect_output(PROSE[0].encode(), None, (), baseline(FULL).reference)
    found, every = assess(FULL, PROSE[0], URL), all_losses(FULL, PROSE[0], URL)
    assert scores == {each.name: getattr(found, each.name) for each in MEASURES}
    assert [loss.kind for loss in lost] == [*["passage"] * 3, "heading", "number", "cell", "code"]
    assert set(lost) < set(every)


def test_the_main_process_does_not_import_the_reader():
    script = "import sys, wtb_async.engine.worker_calls; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in modules if ".page." in name] == ["wtb_async.page.measures"]
