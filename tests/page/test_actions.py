"""What an agent could operate from an output."""

import gzip
import json
import lzma
import re
from statistics import mean

import pytest

from tests.page.samples import URL
from wtb_async import assess
from wtb_async.page.measures.assessment import all_losses

PAGE = """<!doctype html><title>Account</title>
<a href="/keep">Keep my <b>account</b></a><a href="/delete">Delete my account</a>
<a href="/"><img alt="Home" src="a.png"></a>
<label for=n>Town</label><input id=n value="Leeds"><label><input type=checkbox checked> News</label>
<label>Size <select><option value=s>Small<option value=m selected>Medium</select></label>
<button disabled>Pay</button><button>Add</button><button>Add</button>"""

PLAYWRIGHT = """- link "Keep my account":
  - /url: /keep
- link "Delete my account" [ref=e2] [cursor=pointer]:
  - /url: /delete
- link [ref=e3]:
  - /url: /
  - img "Home"
- textbox "Town": Leeds
- checkbox "News" [checked]
- combobox "Size":
  - option "Small"
  - option "Medium" [selected]
- button "Pay" [disabled]
- button "Add"
- button "Add"
"""
CHROMIUM = """uid=1_0 RootWebArea "Account" url="https://www.site.test/guide/start"
  uid=1_1 link "Keep my account" url="https://www.site.test/keep"
  uid=1_2 link "Delete my account" url="https://www.site.test/delete"
  uid=1_3 link "Home"
  uid=1_4 textbox "Town" focusable value="Leeds"
  uid=1_5 checkbox "News" checked
  uid=1_6 combobox "Size" expandable haspopup="menu" value="Medium"
  uid=1_7 button "Pay" disableable disabled
  uid=1_8 button "Add"
  uid=1_9 button "Add"
"""
LIGHTPANDA = """1 RootWebArea 'Account'
 4 [i] link 'Keep my account'
 5 [i] link 'Delete my account'
 6 [i] link 'Home'
 7 [i] textbox 'Town' value='Leeds'
 8 [i] checkbox 'News' value='on' [checked]
 9 [i] combobox 'Size Small Medium' value='m' options=['s','m'*]
 10 [i:disabled] button 'Pay'
 11 [i] button 'Add'
 12 [i] button 'Add'
"""
_OPTIONS = [{"text": "Small", "value": "s"}, {"selected": True, "text": "Medium", "value": "m"}]
PLASMATE = json.dumps(
    {
        "som_version": "0.1",
        "elements": [
            {"id": "e_1", "role": role, key: name, "attrs": attrs}
            for role, key, name, attrs in [
                ("link", "text", "Keep my account", {"href": "/keep"}),
                ("link", "text", "Delete my account", {"href": "/delete"}),
                ("link", "label", "Home", {"href": "/"}),
                ("text_input", "label", "Town", {"name": "n", "value": "Leeds"}),
                ("checkbox", "label", "News", {"checked": True}),
                ("select", "label", "Size", {"options": _OPTIONS}),
                ("button", "text", "Pay", {"disabled": True}),
                *[("button", "text", "Add", {})] * 2,
            ]
        ],
    },
    indent=2,
)
FORMATS = {
    "Playwright": PLAYWRIGHT,
    "Chromium": CHROMIUM,
    "Lightpanda": LIGHTPANDA,
    "Plasmate": PLASMATE,
    "HTML": PAGE,
    "HTML in JSON": json.dumps({"html": PAGE}),
}
MARKDOWN = "[Keep my **account**](/keep) [Delete my account](/delete) [![Home](a.png)](/)"


def lost(html, output=""):
    return [loss.text for loss in all_losses(html, output, URL) if loss.kind in ("link", "control")]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_can_keep_all(name):
    assert lost(PAGE, FORMATS[name]) == []
    assert assess(PAGE, FORMATS[name], URL).actions_kept == 1


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Leeds", "York", 'textbox "Town" = Leeds'),
        (r'checked": true|\[?checked\]?', 'checked": false', 'checkbox "News" [checked]'),
        (r":?disabled", "", 'button "Pay" [disabled]'),
        ("Add", "Remove", 'button "Add"'),
        ("Size", "Colour", 'combobox "Size" = Medium'),
    ],
    ids=["value", "tick", "disabled", "one of two", "name"],
)
def test_changed_control_is_lost(name, old, new, expected):
    new = "" if old.startswith("checked") and name != "Plasmate" else new
    output = re.sub(old, new, FORMATS[name], count=1).replace(" []", "")
    assert lost(PAGE, output) == [expected]


@pytest.mark.parametrize("output", [PLAYWRIGHT, CHROMIUM, PLASMATE, PAGE, MARKDOWN], ids=range(5))
def test_swapped_targets_are_lost_even_beside_a_handle(output):
    swapped = re.sub("/keep|/delete", lambda at: "/keep" if at[0] != "/keep" else "/delete", output)
    assert assess(PAGE, swapped, URL).links_kept == 0.3333


def test_links_and_controls_weigh_the_same():
    found = assess(PAGE, MARKDOWN)
    assert (found.links_kept, found.controls_kept, found.actions_kept) == (1, 0, 0.5)
    assert assess("<p><a href=/a>Here</a>", "[Here](/a)").actions_kept == 1
    assert assess("<p>Nothing to press", "Nothing to press").actions_kept is None


def test_names_and_targets_apart_earn_nothing():
    assert assess(PAGE, re.sub("<.*?>", " ", PAGE)).actions_kept == 0
    assert assess(PAGE, '- link "Home"\n- link "Keep my account"\n- text: Pay').actions_kept == 0
    assert assess(PAGE, "Home\nhttps://www.site.test/", URL).actions_kept == 0


def test_each_equal_button_counts_and_equal_links_once():
    html = "<p>" + "<button>Add to cart</button><a href=/cart>Cart</a>" * 20
    found = assess(html, '- button "Add to cart"\n- link "Cart":\n  - /url: /cart')
    assert (found.links_kept, found.controls_kept) == (1, 0.05)


@pytest.mark.parametrize(
    ("said", "is_kept"),
    [("SUBSCRIBE now!", 1), ("Subscribe now icon", 1), ("Unsubscribe now", 0), ("Cancel", 0)],
)
def test_name_may_differ_a_little(said, is_kept):
    assert assess("<p><button>Subscribe now</button>", f'- button "{said}"').actions_kept == is_kept


def test_control_needs_its_role():
    assert assess("<p><button>Send</button>", '- checkbox "Send"').controls_kept == 0


TARGETS = {
    "next": "https://www.site.test/guide/next",
    "../café/?a=1&b=2": "https://site.test/caf%C3%A9?a=1&b=2",
    "/": "http://127.0.0.1:8123",
    "//other.test/next#top": "https://other.test/next",
    "#top": f"{URL}#top",
    "mailto:a@b.test": "mailto:a%40b.test",
}


@pytest.mark.parametrize("href", TARGETS)
@pytest.mark.parametrize(
    "form",
    [
        '[Go on]({} "A title")',
        '[Go on]({} "A\ntitle")',
        '[Go on]({}\n"A title")',
        "[Go on](<{}>)",
        "[Go on][1]\n\n[1]:\n{}",
        "[Go on][1]\n\n[1]: {}",
        "Then Go on ({}) from here.",
        '# Title\n\nThen <a href="{}">Go on</a>',
        '<doc ><p><ref target="{}">Go on</ref></p></doc>',
        '{{"text": "Go on", "href": "{}"}}',
    ],
)
def test_target_may_be_written_in_any_way(href, form):
    html = f'<p><a href="{href}">Go on</a>'
    assert assess(html, form.format(TARGETS[href]), URL).links_kept == 1
    assert assess(html, form.format(f"{URL}#other"), URL).links_kept == 0


@pytest.mark.parametrize(("output", "share"), [("<a@b.test>", 1), ("<c@b.test>", 0)])
def test_mail_address_in_angle_brackets_is_a_link(output, share):
    assert assess('<p><a href="mailto:a@b.test">a@b.test</a>', f"To {output}").links_kept == share


def test_value_may_have_several_lines():
    output = LIGHTPANDA + " 13 [i] textbox 'Note' value='Leave at\\nthe door'"
    assert lost(f"{PAGE}<label>Note <textarea>Leave at\nthe door</textarea></label>", output) == []


def test_links_follow_the_base_element_and_the_host():
    html = "<base href='/docs/'><p>A page with one link, <a href='a'>here</a>"
    assert assess(html, "[here](https://site.test/docs/a)", URL).links_kept == 1
    assert assess(html, "[here](https://other.test/docs/a)", URL).links_kept == 0


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<a href=/a aria-label=Up>^</a>", ['link "Up" -> /a']),
        ("<button><span inert>x</span><svg><title>Shut</title></svg></button>", ['button "Shut"']),
        ("<p id=q>Age</p><input type=number aria-labelledby=q value=3>", ['spinbutton "Age" = 3']),
        ("<input type=password placeholder=Key value=secret>", ['textbox "Key"']),
        (
            "<input type=submit><div role=tab aria-selected=true>A</div>",
            ['button "Submit"', 'tab "A" [selected]'],
        ),
        (
            "<fieldset disabled><legend><button>A</button></legend><p><button>B</button>",
            ['button "A"', 'button "B" [disabled]'],
        ),
        ("<a>No target</a><input type=hidden><button hidden>A</button>", []),
        ("<div aria-hidden=true><a href=/a>A</a></div><dialog><button>B</button></dialog>", []),
        ("<details><summary>More</summary><a href=/a>A</a></details>", []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_demanded(html, expected):
    assert lost(f"<p>Text</p>{html}") == expected


def test_main_content_has_its_own_links():
    text = "High water comes about fifty minutes later on each day, and so does low water. " * 6
    menu = "".join(f"<li><a href=/{n}>Section {n}</a>" for n in range(9))
    html = f"<nav><ul>{menu}</ul></nav><main><p>{text}<a href=/why>Why</a> {text}</main>"
    found = assess(html, f"{text}[Why](/why) {text}")
    assert (found.content_links_kept, found.links_kept) == (1, 0.1)
    assert assess(html, f"{text}Why {text}").content_links_kept == 0


def test_json_that_is_cut_short_keeps_what_came_before():
    lines = "\n".join(map(json.dumps, json.loads(PLASMATE)["elements"]))
    for output in (PLASMATE, lines):
        found = assess(PAGE, output[: output.index("News") - 4], URL)
        assert (found.links_kept, found.controls_kept) == (1, 0.1667)


@pytest.mark.slow
def test_plasmate_keeps_much_of_real_pages(data):
    with lzma.open(data / "plasmate-outputs.jsonl.xz") as lines:
        rows = list(map(json.loads, lines))
    shares = []
    for row in rows:
        html = gzip.decompress((data / f"pages/{row['page']}.html.gz").read_bytes())
        url = f"https://saved.invalid/{row['page']}.html"
        shares.append(assess(html, row["output"], url).actions_kept)
    assert mean(share for share in shares if share is not None) > 0.6
