"""Each kind of fault is noticed, and no format is at a disadvantage."""

import json
import re
import subprocess
import sys

import html_to_markdown
import pytest

from tests.page.samples import URL, baseline
from wtb_async import assess
from wtb_async.page.inspect import inspect_output
from wtb_async.page.measures import MEASURES
from wtb_async.page.measures.assessment import all_losses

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
def test_a_fault_costs_about_a_tenth_of_fidelity(name):
    part, after, *outputs = FAULTS[name]
    faithful, faulty = (assess(page(part, after), OPENING + output).fidelity for output in outputs)
    assert faithful == 1
    assert faulty <= 0.92  # the weight of a short block moves a little with each fit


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


def _node(role, name="", *children):
    """As Chromium has it, with its name again in a node of text."""
    return {
        "role": role,
        "name": name,
        "children": children or [{"role": "StaticText", "name": name}],
    }


def _numbered(node, template, depth=0):
    line = template.format("  " * depth, node["role"], node["name"])
    return line + "".join(_numbered(each, template, depth + 1) for each in node.get("children", ()))


TREE = _node(
    "RootWebArea",
    "",
    *(_node("heading" if text in (TITLE, "Costs") else "paragraph", text) for text in _TEXTS),
    _node("table", "", *(_node("row", "", *(_node("cell", cell) for cell in row)) for row in ROWS)),
    *map(_node, ("code", "paragraph", "textbox", "button"), _ENDING),
)
FORMATS = {
    "Chromium's tree in JSON": json.dumps(TREE),
    "Chromium's tree": _numbered(TREE, '{}uid=1_2 {} "{}"\n'),
    "a numbered tree": _numbered(TREE, "{}[12] {} {!r} focused: True\n"),
    "JSON Lines": "\n".join(map(json.dumps, TREE["children"])),
    "JSON in a fence, after a BOM": f"\ufeff```json\n{json.dumps(TREE, indent=1)}\n```",
    "XML": "<doc ><main>{}<table>{}</table><code>{}</code>{}</main></doc>".format(
        paragraphs(_TEXTS),
        "".join(f"<row><cell>{'</cell><cell>'.join(row)}</cell></row>" for row in ROWS),
        CODE,
        paragraphs(_ENDING[1:]),
    ),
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
    assert shares.pop("invented") == 0
    assert (shares.pop("markup_kept") == 1) != name.startswith(("text", "records", "SOM", "XML"))
    for other in (
        "facts_kept",
        "hidden_shown",
        "controls_kept",
        "actions_kept",
        "content_links_kept",
        "word_f1",
        "without_shown",
    ):
        shares.pop(other, None)
    assert shares.pop("meaning_kept") is None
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
    kinds = [*["passage"] * 3, "heading", "number", "cell", "code", "link", "control"]
    assert [loss.kind for loss in lost] == kinds
    assert set(lost) < set(every)


def test_the_main_process_does_not_import_the_reader():
    imported = "wtb_async.engine.stages.worker_calls, wtb_async.reports.publish"
    script = f"import sys, {imported}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in modules if ".page." in name] == ["wtb_async.page.measures"]


SALES = [
    ["Region", "Hives", "Change", "Loss"],
    ["North East", "1,204", "+3.5%", "-£310"],
    ["South", "987", "-1.2%", "12 kg"],
    ["Islands", "45", "<0.4%", "4 °C"],
]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("+3.5", "-3.5"), ("+3.5", "3.5"), ("-£", "£"), ("<0.4", ">0.4"), ("°C", "°F")),
        *(("1,204", "1.204"), ("987", "-987"), ("987", "987.5"), ("987", "1,987")),
    ],
)
def test_a_number_keeps_its_marks(old, new):
    output = OPENING + pipes(SALES).replace(old, new)
    assert assess(page(table(SALES)), output).numbers_kept == round(8 / 9, 4)


@pytest.mark.parametrize(
    "write", [lambda text: re.sub(r"([-+.<])", r"\\\1", text), lambda text: text.replace("-", "−")]
)
def test_marks_may_be_written_another_way(write):
    assert assess(page(table(SALES)), OPENING + write(pipes(SALES))).fidelity == 1


def test_a_number_on_its_own_needs_its_label():
    html = page(table([row[:2] for row in SALES]))
    assert assess(html, OPENING + "Region Hives North East 1,204 South 987").numbers_kept > 0.6
    assert assess(html, "1,204 987 45").numbers_kept == 0


_COUNTS = [row[:3] for row in SALES]
ROW_FORMATS = {
    "commas": lines([[f'"{cell}"' for cell in row] for row in _COUNTS], ","),
    "semicolons": lines(_COUNTS, "; "),
    "spaces": lines(_COUNTS, " "),
    "a box": lines(_COUNTS, " │ ", "│"),
    "no closing pipe": re.sub(r"(?m)\|$", "", lines(_COUNTS, " | ", "|")),
    "numbered rows": pipes([[str(at), *row] for at, row in enumerate(_COUNTS)]),
    "keys in lower case": json.dumps(
        {
            "rows": [
                dict(zip(("region", "hives", "change"), row, strict=True)) for row in _COUNTS[1:]
            ]
        }
    ),
}


@pytest.mark.parametrize("name", ROW_FORMATS)
def test_rows_may_be_divided_in_many_ways(name):
    assert assess(page(table(_COUNTS)), ROW_FORMATS[name]).tables_kept == 1


def test_cells_of_bare_marks_count():
    rows = [["Job", "May", "June"], ["Feed", "•", "—"], ["Split", "", "★"]]
    html = page(table(rows))
    assert assess(html, pipes(rows)).tables_kept == 1
    assert assess(html, re.sub("[•—★]", "", pipes(rows))).tables_kept == 5 / 8


def test_a_tree_may_give_its_cells_spans():
    html = page("<table><tr><td rowspan=2>Spring<td>Feed<tr><td>Clean</table>")
    rows = [[{"text": "Spring", "attributes": {"rowspan": "2"}}, "Feed"], ["Clean"]]
    assert assess(html, json.dumps({"role": "table", "rows": rows})).tables_kept == 1


def test_a_heading_that_runs_into_its_text_is_lost():
    assert assess(FULL, " ".join(MARKDOWN.split())).headings_kept == 0
    assert assess(FULL, MARKDOWN.replace("## Costs", "3. Costs")).headings_kept == 1


def test_one_line_out_of_step_does_not_lose_a_listing():
    output = MARKDOWN.replace("for hive", "      for hive").replace(
        "log(hive)", "log(hive)\ndone()"
    )
    assert assess(FULL.replace("log(hive)", "log(hive)\ndone()"), output).code_kept == 0.8


@pytest.mark.parametrize(
    "after",
    [
        "<section id=comments><h2>3 comments</h2>"
        + paragraphs(PROSE[3:], "<div class=comment><b>ann</b>{}</div>"),
        "<div class=related><h2>Read next</h2>"
        + paragraphs(PROSE[3:], "<div><h3><a href=/a>Bees in town</a></h3>{}</div>"),
        "<div><p>© 2026 Общество пчеловодов. Все права защищены.</div>",
    ],
    ids=["comments", "teasers", "copyright"],
)
def test_what_follows_a_short_article_is_not_demanded(after):
    assert assess(page("").partition("<footer>")[0] + after, OPENING).fidelity > 0.97
