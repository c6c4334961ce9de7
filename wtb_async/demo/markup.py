"""The parts of a page: its content, and the styles, scripts and menus that outweigh it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random

from wtb_async.demo.prose import ADJECTIVES, NAMES, NOUNS, VERBS, Language, Phrases, bank


def _banks() -> dict[str, Sequence[object]]:
    rng = Random(0)
    return {
        "noun": NOUNS,
        "Noun": [word.title() for word in NOUNS],
        "adj": ADJECTIVES,
        "verb": VERBS,
        "Name": NAMES,
        "hex": [rng.randbytes(3).hex() for _ in range(4096)],
        "x": [str(round(rng.uniform(0, 48), rng.randint(0, 3))) for _ in range(2048)],
        "n": range(1, 65),
        "big": range(100, 1400),
        "id": range(10_000, 10**8),
        "v": "abcdefilnorstu",
        "bool": bank("true false null"),
        "side": bank("top right bottom left inline block"),
        "align": bank("center flex-start flex-end space-between stretch"),
        "tag": bank("div span section li button a"),
    }


_BANKS = _banks()
_CSS = Phrases(
    """
    .$noun-$hex{display:flex;justify-content:$align;gap:$n.5px;padding-$side:$x%;color:#$hex}
    .css-$hex:hover>$tag{background:linear-gradient(to top,#$hex $n%,#$hex);opacity:.$n}
    @media (min-width:$big.98px){.$noun__$noun--$adj{margin-$side:$x%;max-width:$n.25rem}}
    .$Noun_$noun__$hex{font:500 $n.5px/1.$n var(--font-$noun);border-$side:1px solid #$hex}
    [data-$noun="$adj"] $tag{--$noun-color:#$hex;transition:transform $n.5ms ease;z-index:$n}
    .$adj-$noun{position:absolute;inset:$x% auto;box-shadow:0 1px $n.5px rgba($n,$n,$n,.$n)}
    """,
    _BANKS,
)
_SCRIPT = Phrases(
    """
    function $verb$Noun($v){return $v&&$v.$noun?$v.$noun.$verb($big):void 0};
    var $v$n=Object.assign({},window.$noun,{$noun:"$hex",$adj:!0,$verb$Noun:$big});
    try{$v.$verb$Noun("$noun-$adj",$id)}catch(e){console.warn("cannot $verb $noun",e)};
    document.querySelectorAll(".$noun-$hex").forEach(e=>e.classList.toggle("is-$adj",$v>$n));
    if(typeof $v.$noun!=="undefined"){for(let i=0;i<$n;i++)$v[i]=($v[i]<<$n|$id)>>>0};
    """,
    _BANKS,
)
_ADS = Phrases(
    """
    adQueue.push({slot:"/$id/$noun/$adj",sizes:[[$big,$big],[300,250]],floor:$x,lazy:$bool});
    adQueue.push({bidder:"$Name",params:{placementId:$id,zone:"$hex$hex",$noun:"$adj"}});
    dataLayer.push({event:"$verb_$noun",section:"$noun",segments:["$hex","$hex"],ts:17$id});
    """,
    _BANKS,
)
_STATE = Phrases(
    """
    {"id":"$hex-$hex","__typename":"$Noun","slug":"$adj-$noun","order":$n,"is$Noun":$bool}
    {"image":{"src":"/media/$hex/$noun-$id.webp","width":$big,"height":$big},"alt":"$adj $noun"}
    ["$tag",null,{"className":"$noun-$hex mt-$n","children":"$Noun for every $adj $noun"}]
    {"plan":"$Name","price":$x,"limits":{"$noun":$big,"$noun":$id},"flags":["$verb_$noun"]}
    """,
    _BANKS,
)
_SHAPES = Phrases(
    """
    <path d="M$x $x c$x-$x $x $x $x-$x l$x $x a$n $n 0 0 1-$x $x z" fill="#$hex"/>
    <path stroke="currentColor" stroke-linecap="round" d="M$x $x L$x $x $x $x"/>
    <circle cx="$x" cy="$x" r="$x" fill="#$hex" opacity=".$n"/>
    """,
    _BANKS,
)
_CODE = Phrases(
    """
    $noun = client.$verb("$adj-$noun", timeout=$n)
    <span class="k">if</span> $noun.size &gt; <span class="m">$big</span>: $verb($noun)
    <span class="c"># $verb the $noun before the $adj $noun</span>
    <span class="k">for</span> item <span class="k">in</span> $noun.items(): item.$verb()
    $noun[<span class="s">"$noun"</span>] = $Noun($adj=<span class="m">$x</span>)
    """,
    _BANKS,
)
_PATHS = Phrases("/$noun/$adj-$noun\n/$noun/$id/$verb-the-$noun\n/$noun?ref=$hex", _BANKS)
_CLASSES = Phrases(
    "$noun-$hex\nflex items-center gap-$n px-$n md:mt-$n\n$noun__$noun $noun--$adj", _BANKS
)


def _take(stream: Iterator[str], count: int, separator: str = "") -> str:
    return separator.join(islice(stream, count))


class Parts:
    """Makes fragments of HTML. No two calls give the same one."""

    def __init__(self, rng: Random, language: Language) -> None:
        self.rng = rng
        self.language = language
        self._sentences = language.sentences.stream(rng)
        self._headings = language.headings.stream(rng)
        self._css = _CSS.stream(rng)
        self._script = _SCRIPT.stream(rng)
        self._ads = _ADS.stream(rng)
        self._state = _STATE.stream(rng)
        self._shapes = _SHAPES.stream(rng)
        self._code = _CODE.stream(rng)
        self._paths = _PATHS.stream(rng)
        self._classes = _CLASSES.stream(rng)

    def _some(self, part: Callable[[], str], least: int, most: int) -> str:
        return "".join([part() for _ in range(self.rng.randint(least, most))])

    def heading(self) -> str:
        return next(self._headings)

    def text(self, least: int, most: int) -> str:
        return _take(self._sentences, self.rng.randint(least, most), self.language.space)

    def _label(self) -> str:
        return self.rng.choice(self.language.labels)

    def _paragraph(self) -> str:
        link = f' <a href="{next(self._paths)}">{self.heading()}</a>.'
        return f"<p>{self.text(2, 6)}{link if self.rng.random() < 0.3 else ''}</p>\n"

    # Content

    def story(self) -> str:
        return f"<h2>{self.heading()}</h2>\n{self._some(self._paragraph, 2, 4)}"

    def feature(self) -> str:
        return (
            f'<section class="{next(self._classes)}"><div class="{next(self._classes)}">'
            f"{self._icon()}<h2>{self.heading()}</h2><p>{self.text(2, 4)}</p>"
            f'<a class="button" href="{next(self._paths)}">{self._label()}</a></div></section>\n'
        )

    def reference(self) -> str:
        code = _take(self._code, self.rng.randint(3, 10), "\n")
        table = self._table() if self.rng.random() < 0.5 else ""
        return f'{self.story()}<pre><code class="language-python">{code}</code></pre>\n{table}'

    def entry(self) -> str:
        points = self._some(lambda: f"<li>{self.text(1, 1)}</li>", 2, 5)
        return self.story() + (self._table() if self.rng.random() < 0.3 else f"<ul>{points}</ul>\n")

    def post(self) -> str:
        member = f"{self.rng.choice(NOUNS)}{self.rng.randrange(1000)}"
        quote = f"<blockquote>{self.text(1, 2)}</blockquote>" if self.rng.random() < 0.3 else ""
        return (
            f'<article class="post {next(self._classes)}"><header><a href="/members/{member}">'
            f'{member}</a> <span class="votes">+{self.rng.randrange(200)}</span></header>'
            f"{quote}{self._some(self._paragraph, 1, 3)}</article>\n"
        )

    def _table(self) -> str:
        def row() -> str:
            cells = self._label(), self.rng.randrange(5000), self.text(1, 1)
            return "<tr><td><code>{}</code></td><td>{}</td><td>{}</td></tr>\n".format(*cells)

        head = "".join(f"<th>{self._label()}</th>" for _ in range(3))
        rows = self._some(row, 3, 7)
        return f"<table><thead><tr>{head}</tr></thead>\n<tbody>{rows}</tbody></table>\n"

    # Everything else

    def style(self) -> str:
        return f"<style>{_take(self._css, 12)}</style>\n"

    def script(self) -> str:
        return f"<script>(function(){{{_take(self._script, 12)}}})();</script>\n"

    def advert(self) -> str:
        return (
            f'<div class="ad-slot {next(self._classes)}" data-slot="{self.rng.getrandbits(32):x}">'
            f"<script>var adQueue=adQueue||[],dataLayer=dataLayer||[];{_take(self._ads, 10)}"
            "</script></div>\n"
        )

    def hydration(self) -> str:
        return (
            f'<script type="application/json" data-chunk="{self.rng.getrandbits(48):x}">'
            f'{{"summary":"{self.text(1, 2)}","nodes":[{_take(self._state, 16, ",")}]}}</script>\n'
        )

    def menu(self) -> str:
        item_class = next(self._classes)
        items = "".join(
            f'<li class="{item_class}"><a href="{path}">{self._label()}</a></li>'
            for path in islice(self._paths, self.rng.randint(5, 12))
        )
        return f'<nav aria-label="{self._label()}">{self._icon()}<ul>{items}</ul></nav>\n'

    def _icon(self) -> str:
        shapes = _take(self._shapes, self.rng.randint(1, 4))
        return f'<svg viewBox="0 0 48 48" width="24" height="24" aria-hidden="true">{shapes}</svg>'
