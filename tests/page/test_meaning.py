"""Meaning outside the words may be written in any usual way, and costs when it is gone."""

import json

import html_to_markdown
import pytest

from tests.page.samples import baseline
from tests.page.test_measures import OPENING, PROSE, page
from wtb_async import assess
from wtb_async.page.inspect import inspect_output
from wtb_async.page.measures.assessment import all_losses

SENTENCE = "The keeper wrote down {} in the book, and then went home for the night."
MATHML = (
    "<mi>v</mi><mo>=</mo><mfrac><mrow><mi>α</mi><mo>+</mo><mn>1</mn></mrow>"
    "<msqrt><mi>t</mi></msqrt></mfrac><mo>⋅</mo><msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup>"
)
TEX = r"v = \frac{\alpha + 1}{\sqrt{t}} \cdot x_i^2"
ANNOTATED = (
    f"<math><semantics><mrow>{MATHML}</mrow>"
    f"<annotation encoding='application/x-tex'>{TEX}</annotation></semantics></math>"
)
GLYPHS = "<span aria-hidden=true>v=α+1t⋅xi2</span>"
FORMULAS = {
    "MathML": f"<math>{MATHML}</math>",
    "KaTeX": f"<span class=katex><span class=katex-mathml>{ANNOTATED}</span>{GLYPHS}</span>",
    "MathJax 2": f"<span class=MathJax_Preview></span><span class=MathJax>{GLYPHS}"
    f"<math>{MATHML}</math></span><script type='math/tex'>{TEX}</script>",
    "MathJax 3": f"<mjx-container class=MathJax><mjx-math>{GLYPHS}</mjx-math>"
    f"<mjx-assistive-mml><math>{MATHML}</math></mjx-assistive-mml></mjx-container>",
    "MediaWiki": f"<span class=mwe-math-element><span style='display: none'>{ANNOTATED}</span>"
    f"<img class=mwe-math-fallback-image-inline alt='{TEX}'></span>",
    "a picture": f"<img class=latex alt='{TEX}'>",
    **{f"TeX in {a}": f"{a}{TEX}{b}" for a, b in (("$", "$"), ("$$", "$$"), (r"\(", r"\)"))},
}
RIGHT_TEX = [
    *(f"${TEX}$", f"$$\n{TEX}\n$$", rf"\[{TEX}\]", f"$`{TEX}`$", f"$ {TEX} $", TEX),
    *(r"$v=\dfrac{\alpha+1}{\sqrt t}\,\cdot x^{2}_{i}$", "v = (α + 1)/√t · xᵢ²"),
    *(f"<math>{MATHML}</math>", f"\n```math\n{TEX}\n```\n"),
]
WRONG_TEX = [
    *("", "v=α+1t⋅xi2", f"${TEX} + 1$"),
    *(
        f"${TEX.replace(*change)}$"
        for change in (("_", r"\_"), ("\\", "\\\\"), ("\\", ""), ("{t}}", "{t}"), ("+", "-"))
    ),
]
# What the page has in a sentence, the ways to keep it, and the ways to lose it.
INLINE = {
    "a power": (
        "10<sup>6</sup>",
        ["10^6", "10^6^", "10^{6}", "10⁶", "10<sup>6</sup>", "$10^6$", "10**6", "10^(6)"],
        ["106", "10 6", "10_6", "10₆", "10^-6"],
    ),
    "a negative power": ("10<sup>−3</sup>", ["10^-3", "10⁻³", "10^{−3}"], ["10-3", "10^3"]),
    "a sum as a power": ("2<sup>n+1</sup>", ["2^(n+1)", "2^n+1^", "2ⁿ⁺¹"], ["2n+1", "2^n+1"]),
    "a raised digit": ("10⁶", ["10⁶", "10^6", "10<sup>6</sup>"], ["106"]),
    "a subscript": (
        "H<sub>2</sub>O",
        ["H₂O", "H~2~O", "H_2O", "H<sub>2</sub>O", r"$\text{H}_2\text{O}$"],
        ["H2O", "H^2O"],
    ),
    "a bold power": ("10<sup><b>6</b></sup>", ["10^**6**^"], ["10**6**"]),
    "a slanted index": ("<i>x</i><sub><i>i</i></sub>", ["*x*~*i*~"], ["_x_ _i_"]),
    "a footnote to a number": ("$25<sup><a href=#f>1</a></sup>", ["$25[1](#f)"], ["$251"]),
    "a fraction": ("1<sup>1</sup>&frasl;<sub>2</sub>", ["1 1/2"], ["11/2"]),
    "a flag": ("<code>rm -rf a</code>", ["`rm -rf a`"], ["`rm rf a`", "`rm –rf a`"]),
    "a name in code": (
        "<code>__init__</code>",
        ["`__init__`", r"\_\_init\_\_"],
        ["`init`", r"`\_\_init\_\_`"],
    ),
    "a binomial": (
        "<math><mo>(</mo><mfrac linethickness=0><mi>n</mi><mi>k</mi></mfrac><mo>)</mo></math>",
        [r"$\binom{n}{k}$", r"$({n \over k})$"],
        [r"$\binom{k}{n}$", r"$$\binom{n}{k}"],
    ),
    "a limit": (
        "<math><munder><mo>lim</mo><mi>n</mi></munder><mi>a</mi></math>",
        [r"$\underset{n}{\lim} a$", r"$\lim_n a$"],
        [r"$\overset{n}{\lim} a$"],
    ),
    "raised cents": ("$19<sup>99</sup>", ["$19.99", "$19^99^"], ["$1999"]),
    "an old price": (
        "<s>£40</s> £25",
        ["~~£40~~ £25", "<del>£40</del> £25", "~£40~ £25", "(was £40) £25", "£̶4̶0̶ £25"],
        ["£40 £25", "£40 ~~£25~~", "~~£40 £25~~"],
    ),
    "a line through": (
        "<span style='text-decoration: line-through'>on Monday</span>",
        ["~~on Monday~~"],
        ["on Monday"],
    ),
    "a quotation": ("“never again”", ['"never again"', "«never again»"], ["never again"]),
    "a q": ("<q>never again</q>", ["“never again”", "<q>never again</q>"], ["never again"]),
    "an operator": (
        "<code>a != b || c</code>",
        ["`a != b || c`", "a!=b||c", r"a \!= b \|\| c", "<code>a != b || c</code>"],
        ["`a = b || c`", "a b c", "`a != b | c`"],
    ),
    "a comparison": (
        "p &lt; 0.05",
        ["p < 0.05", r"p \< 0.05", "p &lt; 0.05"],
        ["p > 0.05", "p 0.05"],
    ),
    "a joiner": ("می\u200cخواهم", ["می\u200cخواهم"], ["میخواهم", "می خواهم"]),
    "an icon": (
        "<img alt='Start key'> twice",
        ["![Start key](/k.png) twice", "Start key twice"],
        ["twice"],
    ),
    **{name: (markup, RIGHT_TEX, WRONG_TEX) for name, markup in FORMULAS.items()},
}


def fidelity(html, output):
    return assess(page(f"{html}<p>{PROSE[5]}"), f"{OPENING}{output}\n\n{PROSE[5]}").fidelity


@pytest.mark.parametrize("name", INLINE)
def test_a_sign_in_a_sentence(name):
    markup, right, wrong = INLINE[name]
    html = f"<p>{SENTENCE.format(markup)}"
    found = {each: fidelity(html, SENTENCE.format(each)) for each in right + wrong}
    assert [each for each in right if found[each] < 0.99] == []
    assert [each for each in wrong if found[each] > 0.98] == []
    assert assess(page(html), page(html)).fidelity == 1
    assert assess(page(html), page(html)).meaning_kept == 1


@pytest.mark.parametrize(
    ("markup", "plain"),
    [
        ("the 21<sup>st</sup> hive", "the 21st hive"),
        ("its readiness<sup>2</sup> now", "its readiness2 now"),
        ("Apis<sup>®</sup> wax", "Apis® wax"),
        ("a swarm<sup><a href=#note>3</a></sup>", "a swarm3"),
        ("$5 and $10, or $5-$8", "$5 and $10, or $5-$8"),
        ("the bees' and wasps' nests", "the bees and wasps nests"),
        ("<img alt='A keeper in a veil lifts a frame'> this", "this"),
    ],
)
def test_ornament_is_no_sign(markup, plain):
    assert (
        assess(page(f"<p>{SENTENCE.format(markup)}"), SENTENCE.format(plain)).meaning_kept is None
    )


JOBS = ["Strap the boxes down", "Fill the water dish", "Tell the neighbours"]


def listed(*marks):
    return "\n".join(mark.format(job) for mark, job in zip(marks, JOBS, strict=True))


def ticks(on, off):
    return listed(on, off, on)


BOXES = ticks("<li><input type=checkbox checked> {}", "<li><input type=checkbox> {}")
TICKED = [ticks(*pair) for pair in (("- [x] {}", "- [ ] {}"), ("☑ {}", "☐ {}"), ("{} ✓", "{} ✗"))]
TICKED += [ticks(r"* \[X\] {}", r"* \[ \] {}"), ticks("{} (checked)", "{} (unchecked)"), BOXES]
MISTICKED = [ticks("- {}", "- {}"), ticks("- [ ] {}", "- [x] {}"), ticks("[x] {}", "[x] {}")]
ITEMS = listed(*["<li>{}"] * 3)
ICONS = ticks("<li><img alt=Yes> {}", "<li><img alt=No> {}")
CELLS = ticks("<tr><td>{}<td><input type=checkbox checked>", "<tr><td>{}<td><input type=checkbox>")
BLOCKS = {
    "ticks": (f"<ul>{BOXES}</ul>", TICKED, MISTICKED),
    "ticks after their labels": (
        f"<ul>{ticks('<li>{} <input type=checkbox checked>', '<li>{} <input type=checkbox>')}</ul>",
        *(TICKED, MISTICKED),
    ),
    "boxes to be used": (
        f"<ul>{BOXES.replace(' checked', '')}</ul>",
        *([ticks("- {}", "- {}"), ticks("[ ] {}", "[ ] {}")], [ticks("[x] {}", "[x] {}")]),
    ),
    "ticks in cells": (
        f"<table>{CELLS}</table>",
        [ticks("| {} | [x] |", "| {} | [ ] |"), ticks("{}\tyes", "{}\tno")],
        [ticks("| {} | |", "| {} | |"), ticks("| {} | [ ] |", "| {} | [x] |")],
    ),
    "icons": (
        f"<ul>{ICONS}</ul>",
        [ticks("Yes {}", "No {}")],
        [ticks("No {}", "Yes {}"), listed(*["{}"] * 3)],
    ),
    "numbers": (
        f"<ol start=4>{ITEMS}</ol>",
        [
            *(listed("4. {}", "5. {}", "6. {}"), listed("(4) {}", "(5) {}", "(6) {}")),
            *(listed("4. {}", "1. {}", "1. {}"), listed("4.\n{}", "5.\n{}", "6.\n{}")),
        ],
        [listed("1. {}", "2. {}", "3. {}"), listed(*["- {}"] * 3), listed(*["1. {}"] * 3)],
    ),
    "a countdown": (
        f"<ol reversed>{ITEMS}</ol>",
        *([listed("3. {}", "2. {}", "1. {}")], [listed("1. {}", "2. {}", "3. {}")]),
    ),
    "letters": (
        f"<ol type=a>{ITEMS}</ol>",
        *([listed("a) {}", "b) {}", "c) {}"), listed(*["1. {}"] * 3)], [listed(*["{}"] * 3)]),
    ),
    "a matrix": (
        r"<p>$$\begin{matrix} a &amp; b \\ c &amp; d \end{matrix}$$",
        [r"\[\begin{matrix}a&b\\c&d\end{matrix}\]"],
        [r"$$\begin{matrix} a & b \ c & d \end{matrix}$$"],
    ),
    "formulas in a row": (
        r"<p>\[a^2 + b^2\]<p>\[\sum_{k=1}^n k\]",
        *([r"$$a^2+b^2$$ $$\sum_{k=1}^{n} k$$"], ["$$a^2+b^2$$", r"$$a2+b2$$ $$\sum_{k=1}^n k$$"]),
    ),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_signs_of_blocks(name):
    html, right, wrong = BLOCKS[name]
    assert [each for each in right if fidelity(html, each) < 0.99] == []
    assert [each for each in wrong if fidelity(html, each) > 0.98] == []
    assert assess(page(html), page(html)).fidelity == 1


SIGNED = page(
    f"<p>Count 10<sup>6</sup> bees for <del>£40</del> £25.<ul>{BOXES}</ul><ol start=4><li>Rest"
)
_TEXTS = ["Count 10", ("superscript", "6"), "bees for", ("deletion", "£40"), "£25."]
_NODES = [("StaticText", each) if isinstance(each, str) else each for each in _TEXTS]
TREES = {
    "Playwright's": "- paragraph:\n"
    + "".join(f"  - {role.replace('StaticText', 'text')}: {text}\n" for role, text in _NODES)
    + ticks('- checkbox "{0}" [checked]\n- text: {0}', "- checkbox\n- text: {0}")
    + "\n- listitem: 4. Rest",
    "Chromium's": "".join(f'uid=1_1 {role} "{text}"\n' for role, text in _NODES)
    + ticks('uid=1_2 checkbox "{}" checked', 'uid=1_2 checkbox "{}"')
    + '\nuid=1_3 ListMarker "4. "\nuid=1_3 StaticText "Rest"',
    "JSON": json.dumps(
        [
            *({"role": role, "name": text} for role, text in _NODES),
            *({"role": "checkbox", "name": job, "checked": job != JOBS[1]} for job in JOBS),
            {"role": "list", "attrs": {"ordered": True, "start": 4, "items": [{"text": "Rest"}]}},
        ]
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_a_tree_can_keep_every_sign(name):
    assert assess(SIGNED, TREES[name]).meaning_kept == 1
    assert assess(SIGNED, TREES[name].replace("superscript", "text")).meaning_kept == 0.8333


@pytest.mark.parametrize(
    ("html", "output", "is_kept"),
    [
        ("<ol><li><img src=a><p>Open the lid", "1. ![The hive](a)\n\n   Open the lid", True),
        ("<ol style='list-style:lower-alpha'><li>Open the lid", "a. Open the lid", True),
        ("<ol role=list start=4><li>Open the lid", "1. Open the lid", False),
        ("<ol><li>Run<pre>go on</pre><li>Stop", "1. Run\n```\ngo on\n```\n1. Stop", False),
        ("<ul><li><input type=checkbox disabled> Open the lid", "- [ ]\nOpen the lid", True),
        ("<p>Write <code>&amp;nbsp;</code> there", "Write `&nbsp;` there", True),
        ("<p>Then <code>a &lt; b</code> holds", "Then `a &lt; b` holds", False),
        ("<pre>if (a &amp;&amp; b) go()</pre>", "```\nif (a &amp;&amp; b) go()\n```", False),
        ("<p>Use <code>b</code> if a &lt; b", "Use `b` if a &lt; b", True),
        ("<p>It ended.<sup>2</sup> Then", "It ended.<sup>2</sup> Then", True),
    ],
)
def test_a_sign_in_its_surroundings(html, output, is_kept):
    assert (fidelity(f"<div>{html}</div>", output) > 0.99) == is_kept


def test_a_flattened_power_is_another_number():
    lost = all_losses(
        page(f"<p>{SENTENCE.format('10<sup>6</sup> bees')}"), OPENING + SENTENCE.format("106 bees")
    )
    assert [each.text for each in lost if each.kind == "number"] == ["down 10^6 bees"]


def test_a_lost_sign_is_named():
    output = f"{OPENING}Count 106 bees for £40 £25.\n{ticks('[x] {}', '[x] {}')}\n1. Rest"
    assert assess(SIGNED, output).lost == (
        "10^6 (this copy has lost its superscript)",
        "£40 (this copy is not struck out)",
        "Fill the water dish (this copy is not shown as unticked)",
        "Rest (this copy is not numbered 4)",
    )


def test_a_quoted_loss_is_absent_or_says_that_this_copy_is():
    html = page(f"<h2>Water matters more</h2><p>{PROSE[3]}<p>It costs $249.50 a year.")
    output = f"{OPENING}It costs $249 a year."
    assert assess(html, output).lost == (
        "Water matters more (this copy is missing)",
        PROSE[3],
        "$249.50",
    )
    assert all(
        any(map(str.isdigit, each.text))
        for each in all_losses(html, output)
        if each.kind == "number"
    )


def test_a_line_of_code_is_named_as_changed_or_as_moved():
    html = page("<pre>while x:\n    x += 1\n    show(x)</pre>")
    changed = assess(html, f"{OPENING}while x:\n    x -= 1\n    show(x)")
    assert changed.lost == ("x += 1 (this copy is changed)",)
    moved = assess(html, f"{OPENING}while x: x += 1 show(x)")
    assert moved.lost[1] == "x += 1 (this copy is not a line with its indentation)"


LISTING = "<!DOCTYPE html>\n<html><body><script>go()\n<table><tr><td>a</table>\n</body></html>"


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_text_that_quotes_tags_is_not_html(order):
    parts = [(f"<pre>{LISTING.replace('<', '&lt;')}</pre>", LISTING)]
    parts += [(f"<p>{text}</p>", text) for text in PROSE]
    html, text = ("\n".join(each) for each in zip(*parts[::order], strict=True))
    assert assess(f"<main>{html}</main>", text).fidelity == 1
    assert assess(f"<main>{html}</main>", f"<main>{html}</main>").fidelity == 1


def test_a_page_has_the_type_of_its_response():
    text = "\n".join([LISTING, *PROSE]).encode()
    reference = baseline(text, content_type="text/plain").reference
    assert inspect_output(text, None, (), reference).scores["fidelity"] == 1
    assert inspect_output(text[: len(text) // 2], None, (), reference).scores["fidelity"] < 0.6
    html = f"# `warning`: no such key\n{page('')}"
    output = html_to_markdown.convert(page("")).content.encode()
    assert inspect_output(output, None, (), baseline(html).reference).scores["fidelity"] == 1
