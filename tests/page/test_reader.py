import gzip
import re
from collections import Counter
from itertools import islice

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.page import fuzz
from wtb_async import assess
from wtb_async.page.content.page import readable
from wtb_async.page.html.reader import Reader
from wtb_async.page.measures import assessment

pytestmark = pytest.mark.slow

needs_compiled = pytest.mark.skipif(not fuzz.IS_COMPILED, reason="the page reader is not compiled")


def blocks(html):
    page = Reader(html.encode())
    return [(readable(page.text[each.start : each.end]), each.box) for each in page.blocks]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>one <b>two</b><p>three<div>four</div>five", "one two|three|four|five"),
        ("<p>a < b &amp; c&#33; &copy 1 &nGt;", "a < b & c! © 1 ≫⃒"),
        ("<p title='a > b' class=x/y>text", "text"),
        ("<SCRIPT>if (a<b) '</div>'</ScRiPt >after", "after"),
        ("<!-- a > b --><!-->after<!-- open", "after"),
        ("one<br>two<br> <br>three", "one two|three"),
        ("<svg><path/><text>drawn</text></svg>a<svg/>b<svg><g><p>c", "ab|c"),
        ("<template><p>inert</template><template shadowrootmode=open>shown</template>", "shown"),
        ("<p>a<span style='display: none'>b</span><select><option>c</select>", "a"),
        ("<ruby>駅<rp>(<rt>えき<rp>)</ruby>の", "駅の"),
        ("long<wbr>Name", "longName"),
        ("<table><td><svg><path/><title id=t>Included</title></svg><td>b", "Included|b"),
        ("<table><td><svg><title>Star</title></svg> Pro<td><svg></svg><td>b", "Pro|b"),
    ],
)
def test_text_is_what_a_browser_shows(html, expected):
    assert "|".join(text for text, _ in blocks(html)) == expected


@pytest.mark.parametrize("name", ["div", "p", "span", "b", "li", "h2", "x-note"])
@pytest.mark.parametrize(
    "attribute",
    [
        *("hidden", "HIDDEN='hidden'", "style='DISPLAY : None !important; display: block'"),
        *("style='color:red;visibility:Hidden'", "style=opacity:0", "style='font-size:0px'"),
        *("style='position:absolute;left:-9999px'", "style='height:0;overflow:hidden'"),
        *("style='color:#FFF;background:white'", "style='color:rgba(0, 0, 0, 0)'"),
        *("style='color:rgb(0,0,0);background-color:#000'", "style='font-size:1px;color:white'"),
        *("style='width:1px;height:1px;overflow:hidden'", "style='height:0;overflow-y:hidden'"),
        *("style=margin-left:-9999px", "style=transform:scale(0)"),
        "style='opacity:0;filter:alpha(opacity=0)'",
    ],
)
def test_hidden_text_is_set_aside(name, attribute):
    page = Reader(
        f"<div>one <{name} {attribute}>un<i>seen</i> &amp; gone</{name}> two</div>".encode()
    )
    assert readable(page.text) == "one two"
    assert page.hidden_text.split()[-2:] == [b"&", b"gone"]


@pytest.mark.parametrize(
    "html",
    [
        "<div hidden=until-found>there</div>",
        "<details><summary></summary>there</details>",
        "<div role=tabpanel hidden>there</div>",
        "<div class=faq__answer style='display:none'>there</div>",
        "<span class=readMore hidden>there</span>",
        "<button aria-controls='p1'></button><div id='p1' hidden>there</div>",
        "<h3><button aria-expanded=false></button></h3> <div hidden>there</div>",
        "<div id='late' hidden>there</div><script>move('late')</script>",
        "<div style='display:none'><h1>there</h1></div>",
        "<div style='visibility:hidden'>not<p style='visibility:visible'>there</div>",
        "<div style='display:none; display:block'>there</div>",
        "<div style='opacity:0;transform:translateY(9px)'>there</div>",
        "<div style='opacity:0;filter:blur(9px)'>there</div>",
        "<div style='opacity:0;transform:scale(0)'>there</div>",
        "<div style='color:transparent;background:linear-gradient(red,blue)'>there</div>",
        "<div style='color:inherit;background:inherit'>there</div>",
        "<div style='color:rgb(9,0,0);background:#fff;font-size:1em'>there</div>",
        "<div style='margin-left:-1200px'>there</div>",
        "<div class=accordion><div><h3></h3><div style='display:none'>there</div></div></div>",
        "<dl class=faq><dt></dt> <dd hidden>there</dd></dl>",
        "<div class=accordion><div><div>there</div></div><div hidden>not</div></div>",
        "<div class=spoiler><a></a><div hidden>there</div></div>",
        "<div class=faq><p>there</p><p hidden>not</p><h3></h3><p style=font-size:0>not</div>",
        "<div style='font-size:0'><span class=cell>there</span></div>",
        "<select><option>a<option>b<div>there</div>",
        "<script src='a.js'/>there<script>go()</script>",
        "<script><!-- write('<script>go()</script>') --></script>there",
        "<?xml version='1.0'?><div hidden=''/>there",
    ],
)
def test_what_a_visitor_sees_or_can_open_is_text(html):
    assert readable(Reader(html.encode()).text) == "there"


def test_a_button_is_no_part_of_a_listing():
    text = "To start the pump, open a shell on the machine beside it and type this line."
    html = f"<main><p>{text}</p><pre><code>run()</code><button>Copy</button></pre></main>"
    found = assess(html, f"{text}\n\n```\nrun()\n```")
    assert (found.code_kept, found.fidelity) == (1, 1)


def test_a_hidden_cell_takes_no_column():
    html = "<table><tr><td>a<td hidden>key<td>b</table>"
    assert [box.cell.column for _, box in blocks(html)] == [0, 1]


def test_elements_left_open_are_closed():
    html = "<ul><li>a<li>b</ul><dl><dt>c<dd>d</dl><nav><span><p>e</nav><p>f<p>g<h2>h</h3>i"
    assert [box.depth for _, box in blocks(html)] == [2, 2, 2, 2, 3, 1, 1, 1, 0]


def test_spans_move_cells_to_the_right():
    html = "<table><tr><td rowspan=2>a<td colspan=2>b<td>c<tr><td>d<td><td>e<tr><td>f</table>"
    places = [(box.cell.row, box.cell.column) for _, box in blocks(html)]
    assert places == [(1, 0), (1, 1), (1, 3), (2, 1), (2, 3), (3, 0)]


def test_real_pages_have_the_words_that_lexbor_finds(data):
    shares = []
    for path in sorted((data / "pages").iterdir())[::25]:
        html = gzip.decompress(path.read_bytes())
        tree = LexborHTMLParser(html)
        tree.strip_tags(["script", "style", "svg", "select", "textarea", "iframe", "template"])
        page = Reader(html)
        texts = (
            tree.body.text(separator=" "),
            (page.text + page.hidden_text).decode(errors="replace"),
        )
        theirs, ours = (Counter(re.findall(r"\w+", text)) for text in texts)
        shares.append((theirs & ours).total() / (theirs | ours).total())
    assert min(shares) > 0.95


@pytest.fixture(scope="module")
def source():
    return fuzz.uncompiled()


@needs_compiled
def test_compiled_and_uncompiled_agree_on_broken_input(source):
    for pair in islice(fuzz.inputs(seed=1), 100):
        assert fuzz.findings(assessment, *pair) == fuzz.findings(source, *pair), pair


@needs_compiled
def test_compiled_and_uncompiled_agree_on_real_pages(source, data):
    for pair in islice(fuzz.real_pages(data / "pages"), 2):
        assert fuzz.findings(assessment, *pair) == fuzz.findings(source, *pair)


@needs_compiled
@pytest.mark.parametrize("name", fuzz.HUGE)
def test_a_huge_page_is_read_to_its_end(name):
    html = fuzz.HUGE[name](110_000 if name == "nested" else 10_000) + "<p>The very end."
    assert Reader(html.encode()).text.rstrip().endswith(b"The very end.")
    assert assess(html, html).content_kept in (1, None)
