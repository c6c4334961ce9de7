"""Parts of pages, in grammatical nonsense. A `$slot` stands for a word or for another template."""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

_SLOT = re.compile(r"\$([A-Za-z]+)")
_USUAL_PART_BYTES = 1500
_BANKS = {
    "noun": """archive basin beacon bridge budget cabinet canal cargo charter circuit clinic compass
        contract corridor courtyard deposit district engine factory ferry filter forecast foundry
        gallery garden glacier harbour harvest invoice island journal kitchen lantern ledger library
        market meadow museum orchard parcel pipeline platform quarry railway reservoir satellite
        sensor shelter station survey tariff theatre timetable tunnel turbine village warehouse""",
    "adj": """ageing annual awkward brittle busy central coastal compact costly crowded delicate
        distant durable eastern faded faulty fragile frozen humble inland lively modest narrow noisy
        northern overdue portable quiet regional remote rural seasonal shallow steep sturdy""",
    "verb": """adapt approve audit borrow clean compare connect delay deliver describe design divide
        enlarge examine expand finance guard improve inspect install measure monitor paint prepare
        protect publish reduce rename renew repair replace restore review share test visit""",
    "people": """analysts architects auditors bakers builders chemists commuters curators designers
        editors engineers farmers historians lawyers mechanics nurses pilots planners residents""",
    "name": "Aldanby Brevelholt Corvirmere Dremomstow Eskurvik Fenwanquay Hulvelwen Orlomdry",
    "the": "the the that this each every their our another",
    "near": "near beside behind beyond under inside opposite",
    "may": "may might could should must cannot rarely often",
}
WORDS: dict[str, Sequence[object]] = {slot: bank.split() for slot, bank in _BANKS.items()}
WORDS |= {slot.title(): bank.title().split() for slot, bank in _BANKS.items()}
WORDS |= {
    "did": [f"{verb.removesuffix('e')}ed" for verb in _BANKS["verb"].split()],
    "hex": [f"{number:06x}" for number in range(0, 2**24, 4099)],
    "n": range(2, 98),
    "big": range(100, 1400),
    "year": range(1870, 2025),
}
_TEMPLATES = {
    "sentence": [
        "$The $adj $noun was $did in $year, but $people still $verb its $noun.",
        "$People from $Name $did $the $noun $near $the $adj $noun.",
        "“We $did $the $noun for $n days,” said $Name, who leads $n $people.",
        "About $n% of $people $did their $noun, against $n% in $Name.",
        "To $verb $the $adj $noun, $verb $the $noun and then $verb its $noun.",
        "If $the $noun looks $adj, $people $may $verb it $near $the $noun.",
        "$Name’s $noun, once $adj and $adj, now serves $big $people.",
        "Few $people $verb $the $noun, though most $may $verb something more $adj.",
    ],
    "heading": ["How $people $verb $the $adj $noun", "$Adj $noun $did $near $Name"],
    "path": ["/$noun/$adj-$noun", "/$noun/$big/$verb-the-$noun", "/$noun?ref=$hex"],
    "paragraph": [
        *(f"<p>{' '.join(['$sentence'] * count)}</p>\n" for count in (3, 5)),
        '<p>$sentence $sentence See <a href="$path">the $adj $noun</a>.</p>\n',
    ],
    "row": ["<tr><td>$Adj $noun</td><td>$big</td><td>$sentence</td></tr>\n"],
    "table": [f"<table><tr><th>Item</th><th>Count</th><th>Note</th></tr>{'$row' * 5}</table>\n"],
    "code": [
        '$noun = client.$verb("$adj-$noun", timeout=$n)\n',
        '<span class="k">if</span> $noun.size &gt; $big:\n    $verb($noun)\n',
    ],
    "icon": ['<svg viewBox="0 0 98 98"><path d="M$n $n.$n c$n-$n $n.$n $n $n-$n.$n z"/></svg>'],
    "css": [
        ".$noun-$hex{display:flex;align-items:center;gap:$n.5px;padding:$n.$n%;color:#$hex}",
        ".css-$hex:hover>a{background:linear-gradient(to top,#$hex $n%,#$hex);opacity:.$n}",
        "@media (min-width:$big.98px){.$noun__$noun--$adj{margin:$n.$n%;max-width:$n.25rem}}",
    ],
    "js": [
        "function $verb$Noun(e){return e&&e.$noun?e.$noun.$verb($big):void 0};",
        'var t$n=Object.assign({},window.$noun,{$noun:"$hex",$adj:!0,$verb$Noun:$big});',
        'document.querySelectorAll(".$noun-$hex").forEach(e=>e.classList.toggle("is-$adj"));',
    ],
    "json": [
        '{"id":"$hex-$hex","__typename":"$Noun","slug":"$adj-$noun","order":$n},',
        '{"image":{"src":"/media/$hex/$noun.webp","width":$big},"alt":"$adj $noun"},',
    ],
    "item": ['<li class="$noun-$hex px-$n"><a href="$path">$Noun</a></li>'],
    # Content
    "story": [f"<h2>$heading</h2>\n{'$paragraph' * count}" for count in (2, 4)],
    "feature": [
        '<section class="$noun-$hex">$icon<h2>$heading</h2>$paragraph'
        '<a class="button" href="$path">$Verb a $noun</a></section>\n'
    ],
    "reference": ["$story<pre><code>$code$code$code$code</code></pre>\n", "$story$table"],
    "entry": ["$story$table", f"$story<ul>{'<li>$sentence</li>' * 4}</ul>\n"],
    "post": ['<article><a href="/members/$big">$noun$big</a>$paragraph$paragraph</article>\n'],
    # What outweighs it
    "style": [f"<style>{'$css' * 12}</style>\n"],
    "script": [
        f"<script>(function(){{{'$js' * 12}}})();</script>\n",
        f'<script type="application/json">[{"$json" * 16}0]</script>\n',
    ],
    "menu": [f'<nav aria-label="$Noun">$icon<ul>{"$item" * 8}</ul></nav>\n'],
}


def draw(rng: Random, slot: str, count: int) -> list[str]:
    """Fillings for a slot. A column of words at a time is several times faster than one word."""
    if slot in WORDS:
        return [*map(str, rng.choices(WORDS[slot], k=count))]
    chosen, filled = rng.choices(_TEMPLATES[slot], k=count), {}
    for template, times in Counter(chosen).items():
        columns = [draw(rng, inner, times) for inner in _SLOT.findall(template)]
        pattern = _SLOT.sub("%s", template.replace("%", "%%"))
        filled[template] = map(pattern.__mod__, zip(*columns, strict=True))
    return [next(filled[template]) for template in chosen]


def fill(rng: Random, slot: str, size_bytes: float) -> str:
    """As many fillings as make up about this size, and at least one."""
    parts: list[str] = []
    spare: list[str] = []
    while size_bytes > 0 or not parts:
        spare = spare or draw(rng, slot, int(size_bytes) // _USUAL_PART_BYTES + 1)
        parts.append(spare.pop())
        size_bytes -= len(parts[-1].encode())
    return "".join(parts)
