"""Small pages made from the labelled pages' text, for the model to be fitted on as well.

Every labelled page is large, and its label may leave out tables, code or the end. These show it
short and very long pages, and main content in markup that more often holds something else.
"""

import re
from html import escape
from random import Random
from typing import NamedTuple

from wtb_async.page.content.page import readable
from wtb_async.page.html.tags import landmark

_WRAPPERS = (
    *("{}", "<div>{}</div>", "<main>{}</main>", "<main>{}</main>", "<article>{}</article>"),
    *("<main><article>{}</article></main>", '<div id="content">{}</div>', "<form>{}</form>"),
    *('<div class="page with-sidebar">{}</div>', '<div id="wrapper"><section>{}</section></div>'),
)
_SECTIONS = (
    *["{}"] * 6,
    *("<section>{}</section>", "<div>{}</div>", '<article class="post">{}</article>'),
    *('<div class="row has-sidebar">{}</div>', '<div class="no-ads layout">{}</div>'),
    '<x-part><template shadowrootmode="open">{}</template></x-part>',
)
_NOTES = ("note", "warning", "tip", "callout", "admonition caution", "info-box", "")
_CARDS = ("<article>{}</article>", '<div class="post">{}</div>', '<li class="item">{}</li>')
_POSTS = (*_CARDS, '<div class="comment">{}</div>', '<div class="message reply">{}</div>')
_RELATED = ("related", "related-posts", "recommended", "more-stories", "read-next", "popular")
_MORE = ("Related", "Related articles", "You may also like", "Read next", "More stories", "Popular")
_COMMENTS = ('id="comments"', 'class="comments"', 'class="comments-area"', 'id="responses"')
_EXTRAS = (
    *("<div hidden><p>{}</p></div>", '<div style="display:none">{}</div>', "<dialog>{}</dialog>"),
    *("<noscript><p>{}</p></noscript>", '<div class="author-bio"><img><p>{}</p></div>'),
    '<div class="newsletter"><p>{}</p><form><input><button>Subscribe</button></form></div>',
    "<div><p>{}</p><button>OK</button></div>",
    *('<div class="promo">{}</div>', '<div class="ad">{}</div>', '<div role="dialog">{}</div>'),
)
_PRICES = ('<span class="price">{}</span>', '<div class="price">{}</div>', "<p>{}</p>")
_FOOTERS = (
    *["<footer>{}</footer>"] * 3,
    *('<div id="footer">{}</div>', "<div>{}</div>", '<div class="b">{}</div>'),
)
_LANDMARK = "</?(?:nav|header|main|article)>"
_BANNERS = ("cookie-bar", "consent-banner", "newsletter signup", "popup modal", "share social")


class _Maker:
    def __init__(self, label, others, rng):
        self.rng, self.others = rng, others
        lines = [line.strip("#-* ") for line in label.splitlines()]
        self.prose = [line for line in lines if len(line.split()) >= 12]
        self.words = label.split()
        self.at = rng.randrange(len(self.prose) or 1)
        self.said = []
        self.has_prose = False
        self.paragraph = rng.choice((*["<p>{}</p>"] * 10, "<div>{}</div>", "{}<br><br>"))

    def say(self, text):
        self.said.append(text)
        return escape(text)

    def phrase(self, least, most):
        start = self.rng.randrange(len(self.words))
        return " ".join(self.words[start : start + self.rng.randint(least, most)]).strip(".,")

    def sentence(self):
        self.at += 1
        words = self.prose[self.at % len(self.prose)].split()[: self.rng.choice((15, 30, 99))]
        if self.rng.random() < 0.2:
            link = self.say(" ".join(words[:3]))
            return f'<a href="/a">{link}</a> {self.say(" ".join(words[3:]))}'
        return self.say(" ".join(words))

    def paragraphs(self, most):
        count = self.rng.randint(1, most)
        return "".join(self.paragraph.format(self.sentence()) for _ in range(count))

    def table(self):
        rng, columns = self.rng, self.rng.randint(2, 6)
        values = [self.phrase(1, 2) for _ in range(4)]
        value = rng.choice(
            (lambda: str(rng.randrange(999)), lambda: rng.choice("✓✗"), lambda: rng.choice(values))
        )
        rows = [[self.phrase(1, 2) for _ in range(columns)]]
        rows += [
            [self.phrase(1, 3), *(value() for _ in rows[0][1:])] for _ in range(rng.randint(2, 9))
        ]
        cells = ("".join(f"<td>{self.say(cell)}" for cell in row) for row in rows)
        return f"<table>{''.join(f'<tr>{row}' for row in cells)}</table>"

    def code(self):
        lines = (
            f"{self.phrase(1, 2)}({self.phrase(1, 3)})" for _ in range(self.rng.randint(1, 12))
        )
        listing = f"<pre><code>{self.say(chr(10).join(lines))}</code></pre>"
        return self.rng.choice(("{}", '<div class="highlight">{}</div>')).format(listing)

    def items(self):
        item = self.rng.choice(("<li>{}", '<li><label><input type="checkbox">{}</label>'))
        phrases = (self.phrase(2, 10) for _ in range(self.rng.randint(3, 9)))
        tag = self.rng.choice(("ul", "ul", "ol"))
        return f"<{tag}>{''.join(item.format(self.say(each)) for each in phrases)}</{tag}>"

    def facts(self):
        rng = self.rng
        pairs = (
            (self.phrase(1, 2), rng.choice((self.phrase(1, 3), f"{rng.randrange(999)} cm")))
            for _ in range(rng.randint(2, 7))
        )
        terms = (f"<dt>{self.say(term)}<dd>{self.say(value)}" for term, value in pairs)
        return f"<dl>{''.join(terms)}</dl>"

    def price(self):
        price = f"{self.rng.choice('$£€')}{self.rng.randrange(300)}.{self.rng.choice((50, 99))}"
        return self.rng.choice(_PRICES).format(self.say(price))

    def cards(self):
        """A shop's goods, an index's stories or a thread's posts."""
        rng = self.rng
        head, body = rng.choice(
            (
                ('<a href="/a"><img><h3>{}</h3></a>', self.price),
                ('<h2><a href="/a">{}</a></h2>', rng.choice((self.price, self.remark))),
                ('<div class="author"><a href="/a">{}</a></div>', self.remark),
            )
        )
        most, card = (2, rng.choice(_POSTS)) if "author" in head else (7, rng.choice(_CARDS))
        cards = (
            head.format(self.say(self.phrase(1, most))) + body() for _ in range(rng.randint(3, 9))
        )
        return f"<div>{''.join(map(card.format, cards))}</div>"

    def remark(self):
        return f"<div><p>{self.say(self.phrase(4, 40) + '.')}</p></div>"

    def note(self):
        tag = self.rng.choice(("aside", "aside", "div", "blockquote"))
        return f'<{tag} class="{self.rng.choice(_NOTES)}">{self.paragraphs(1)}</{tag}>'

    def content(self):
        rng, sections = self.rng, []
        if rng.random() < 0.12:
            return rng.choice((self.code, self.table, lambda: self.paragraphs(2)))()
        opening = f"<h1>{self.say(self.phrase(2, 8))}</h1>" * (rng.random() < 0.8)
        if rng.random() < 0.15:
            return opening + self.cards()
        self.has_prose = True
        opening += (self.price() if rng.random() < 0.08 else "") + self.paragraphs(
            rng.choice((2, 2, 8))
        )
        heading = rng.choice(
            ("<h2>{}</h2>", "<h2>{}</h2>", "<h3>{}</h3>", '<h2><a href="/a">{}</a></h2>')
            if rng.random() < 0.7
            else ("<h3><button>{}?</button></h3>", "<button>{}?</button>", "<summary>{}</summary>")
        )
        section, variety = rng.choice(_SECTIONS), rng.choice((0, 0.5, 0.8))
        has_headings, panel = rng.random() < 0.8, rng.choice(("{}", "<div hidden>{}</div>"))
        for _ in range(rng.choice((0, 0, 1, 1, 1, 2, 2, 3, 3, 6, 6, 20, 200))):
            parts = heading.format(self.say(self.phrase(1, 8))) if has_headings else ""
            parts += (panel if "<button" in parts else "{}").format(self.paragraphs(3))
            if rng.random() < variety:
                parts += rng.choice(
                    (self.table, self.code, self.items, self.items, self.facts, *[self.note] * 3)
                )()
            sections.append(section.format(parts))
        if rng.random() < 0.2:
            sections.append(rng.choice((self.table, self.code, self.items, self.facts))())
        body = "".join(sections)
        if body and rng.random() < 0.25:  # a template's mistake
            tag, name = rng.choice(("footer", "footer", "header")), rng.choice(self.words).lower()
            names = f' class="{escape(name)}"' * (rng.random() < 0.5)
            body = f"<{tag}{names}>{body}{self.paragraphs(3)}</{tag}>"
        return opening + body

    def aside(self):
        """What follows an article and is no part of it: teasers, comments, offers and the like."""
        rng, others, said = self.rng, self.others, len(self.said)
        holder = rng.choice(("div", "section", "aside"))
        count, kind = rng.randint(1, 5), rng.random()
        if kind < 0.35:
            return rng.choice(_EXTRAS).format(rng.choice(rng.choice((others.footer, others.prose))))
        if kind < 0.7:
            names, title = f'class="{rng.choice(_RELATED)}"', rng.choice(_MORE)
            body = rng.choice((str, self.price, lambda: f"<p>{rng.choice(others.prose)}</p>"))
            item = rng.choice(
                ('<li><a href="/a">{}</a>{}', '<div><h3><a href="/a">{}</a></h3>{}</div>')
            )
            items = [item.format(self.phrase(3, 9), body()) for _ in range(count + 1)]
        else:
            names, title = rng.choice(_COMMENTS), rng.choice(("Comments", f"{count} comments"))
            item = rng.choice(('<div class="comment">{}</div>', "<article>{}</article>", "<li>{}"))
            texts = (
                f"<b>{self.phrase(1, 2)}</b><p>{rng.choice(others.prose)}" for _ in range(count)
            )
            items = list(map(item.format, texts))
        del self.said[said:]
        return f"<{holder} {names}><h2>{title}</h2>{''.join(items)}</{holder}>"

    def links(self, most):
        item = self.rng.choice(('<li><a href="/a">{}</a>', '<a href="/a">{}</a> '))
        count = self.rng.randint(2, most)
        return "".join(item.format(self.rng.choice(self.others.menu)) for _ in range(count))

    def form(self):
        """For searching, signing in or subscribing."""
        rng, menu = self.rng, self.others.menu
        field = rng.choice(("<label>{}</label><input>", "<label>{}<input></label>", "<p>{}<input>"))
        fields = "".join(field.format(rng.choice(menu)) for _ in range(rng.randint(1, 2)))
        return f"<form>{fields}<button>{rng.choice(menu)}</button></form>"

    def page(self):
        rng, others = self.rng, self.others
        menu = rng.choice(("<nav>{}</nav>", "<header><nav>{}</nav></header>", "<div>{}</div>"))
        parts = [menu.format(self.links(12)) if rng.random() < 0.7 else ""]
        if rng.random() < 0.93:
            content = self.content()
            asides = [self.aside() for _ in range(rng.choice((0, 0, 1, 1, 2, 3)) * self.has_prose)]
            inside = rng.choice((0, 0, len(asides)))
            if inside and rng.random() < 0.6:
                content = f"<article>{content}</article>"
            parts.append(rng.choice(_WRAPPERS).format(content + "".join(asides[:inside])))
            parts += asides[inside:]
        if rng.random() < 0.2:
            parts.append(f'<aside class="sidebar"><h3>{rng.choice(others.menu)}</h3>')
            parts.append(f"{self.links(8)}</aside>")
        if rng.random() < 0.25:
            parts.append(f'<div class="{rng.choice(_BANNERS)}">{rng.choice(others.footer)}</div>')
        if rng.random() < 0.7:
            line = rng.choice(("<p>{}</p>", "{}")).format(
                rng.choice(rng.choice((others.footer, others.copyright)))
            )
            footer = rng.choice(_FOOTERS if "©" in line else _FOOTERS[:4])
            parts.append(footer.format(line + self.links(4) * (rng.random() < 0.5)))
        if rng.random() < 0.15:
            parts.insert(rng.choice((0, 1, -1, len(parts))), self.form())
        if self.has_prose and rng.random() < 0.06:  # as React streams a page
            parts.append(f'<div hidden id="S:0">{self.paragraphs(6)}</div>')
        elif len(parts) > 2 and rng.random() < 0.06:  # laid out by a table
            cells = "".join(f"<td>{re.sub(_LANDMARK, '', part)}" for part in parts[:-1])
            parts = [f"<table><tr>{cells}<tr><td colspan=2>{parts[-1]}</table>"]
        return "<html><body>" + "".join(parts)


class Furniture(NamedTuple):
    menu: list[str]
    footer: list[str]
    copyright: list[str]
    prose: list[str]


def furniture_of(pages):
    """Texts of real menus, footers and paragraphs."""
    found = Furniture([], [], [], [])
    for page in pages:
        for block in page.blocks:
            text = escape(readable(page.text[block.start : block.end]))
            if block.box.within & landmark("nav") and 0 < block.words < 4:
                found.menu.append(text)
            elif text.startswith(("©", "Copyright ©")) and block.words < 15:
                found.copyright.append(text)
            elif block.box.within & landmark("footer") and 5 < block.words < 25:
                found.footer.append(text)
            elif 10 < block.words < 40 and not block.linked:
                found.prose.append(text)
    return found


def made_page(label, furniture, seed):
    """Its HTML and its main content, or None if the label has too little prose."""
    maker = _Maker(label, furniture, Random(seed))
    return (
        (maker.page().encode(errors="replace"), "\n".join(maker.said))
        if len(maker.prose) > 8
        else None
    )
