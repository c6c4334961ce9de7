"""A page as it was read: its blocks, which of them are main content, and what they are."""

from collections import Counter, defaultdict
from html import unescape

import msgspec

from wtb_async.page.content.boosting import level
from wtb_async.page.content.main_content import (
    Model,
    judge_blocks,
    shipped_model,
    threshold_for,
    weight_of,
)
from wtb_async.page.content.text_signs import signs_in, with_text_signs
from wtb_async.page.facts.declared import declared_facts
from wtb_async.page.facts.places import Fact, Places
from wtb_async.page.html import tags
from wtb_async.page.html.action import Action
from wtb_async.page.html.boxes import Block, Cell, Table, item_starts
from wtb_async.page.html.markup import is_html, media_type, tidy_title
from wtb_async.page.html.page_actions import actions_in
from wtb_async.page.html.reader import Reader
from wtb_async.page.html.signs import OPTIONAL, Sign
from wtb_async.page.measures.unseen import PageWords, words_of
from wtb_async.page.outputs.rendering import Rendering
from wtb_async.page.text.words import without_entities

_MAX_WORDS_PER_CELL = 40  # on average; a table of longer cells lays out a page
_MAX_BLOCKS_PER_CELL = 3
_FACT_CHANCE = 950  # in thousandths: as sure as a block can be
_IN_PRE, _IN_H1 = tags.landmark("pre"), tags.landmark("h1")
_LISTINGS_BUTTON = _IN_PRE | tags.landmark("button")  # such as "Copy"

Row = list[tuple[int, int, int]]  # each cell's column, first line and end


class MainContent(msgspec.Struct):
    """What an output is held against. The numbers are those of lines in `text`."""

    text: bytes = b""  # a block to a line, with the reader's marks
    headings: list[int] = []
    code: list[int] = []
    items: list[int] = []  # the first line of each item of a list
    tables: list[list[Row]] = []
    weights: list[int] = []  # of each line; none if they all count alike
    signs: list[Sign] = []
    optional: list[tuple[int, int]] = []  # the bytes that an output may keep or leave out
    may_show_entities: bool = True  # such as `&lt;`, as text


class Page(msgspec.Struct):
    title: str = ""
    text: bytes = b""  # all of it, with the reader's marks
    blocks: list[Block] = []  # none unless it is HTML
    main: MainContent = msgspec.field(default_factory=MainContent)
    facts: list[Fact] = []
    modelled: list[Block] = []  # the main content's blocks, less those that only a fact brings in
    threshold: int = 0  # a block with this chance or more is main content
    words: int = 0  # in the main content
    links: int = 0
    url: str = ""
    base: str = ""
    reader: Reader | None = None  # of a page that is HTML
    rendering: Rendering | None = None  # of a page that is not HTML

    def text_of(self, block: Block) -> str:
        return readable(self.text[block.start : block.end])

    def all_words(self) -> PageWords:
        return words_of(self.text, self.reader)

    @property
    def heading(self) -> str:
        """Its first `h1`."""
        first = next((block for block in self.blocks if block.box.within & _IN_H1), None)
        return tidy_title(self.text_of(first)) if first else ""

    def actions(self) -> list[Action]:
        """Its links and controls."""
        if not self.reader:
            return self.rendering.actions() if self.rendering else []
        main = [block for block in self.blocks if block.chance >= self.threshold]
        return actions_in(self.reader, main)


def read_page(
    utf8: bytes, url: str = "", model: Model | None = None, content_type: str | None = None
) -> Page:
    """All of a page that is not HTML is main content."""
    if not is_html(utf8, content_type):
        read = Rendering(utf8, is_text=is_html(utf8) or b"</table>" in utf8)
        main = MainContent(read.words.text, signs=with_text_signs(read.words.text, [], []))
        return Page(
            text=main.text,
            main=main,
            words=read.words.count,
            links=len(read.actions()),
            url=url,
            rendering=read,
        )
    is_xml = media_type(content_type) == "application/xhtml+xml"
    return page_of(utf8, Reader(utf8, is_xml), url, model)


def page_of(utf8: bytes, page: Reader, url: str = "", model: Model | None = None) -> Page:
    """Of HTML that has been read."""
    judge_blocks(utf8, page, model or shipped_model())
    tables = data_tables(page.blocks)
    for blocks in tables.values():
        level(blocks)
    for block in page.blocks[: max(page.preamble, 0)]:
        block.chance = 0
    for block in page.blocks:
        if block.box.within & _LISTINGS_BUTTON == _LISTINGS_BUTTON:
            block.chance = 0
    threshold = threshold_for(page.blocks)
    modelled = [block for block in page.blocks if block.chance >= threshold]
    facts = _with_facts(page)
    chosen = [block for block in page.blocks if block.chance >= threshold]
    main = _main_content(page.text, chosen, tables)
    signs = signs_in(main.text, page, chosen)
    main.signs = [sign for sign in signs if sign.kind != OPTIONAL]
    main.optional = [sign.span for sign in signs if sign.kind == OPTIONAL]
    return Page(
        title=tidy_title(unescape(page.title.decode(errors="replace"))),
        text=page.text,
        blocks=page.blocks,
        facts=facts,
        modelled=modelled,
        main=main,
        threshold=threshold,
        words=sum(block.words for block in chosen),
        links=page.links,
        url=url,
        reader=page,
        base=unescape(page.base.decode(errors="replace")),
    )


def main_of(page: Page, blocks: list[Block]) -> MainContent:
    """With these blocks in place of those that the model chose."""
    return _main_content(page.text, blocks, data_tables(page.blocks))


def _with_facts(page: Reader) -> list[Fact]:
    """Makes the blocks that show them main content, whatever the model thinks."""
    if not (page.blocks and (declared := declared_facts(page))):
        return []
    places = Places(page.text, page.blocks, declared)
    for block in places.blocks:
        block.chance = max(block.chance, _FACT_CHANCE)
    return places.facts


def data_tables(blocks: list[Block]) -> dict[Table, list[Block]]:
    """The tables that hold data, and do not merely lay out a page or number lines of code."""
    tables: defaultdict[Table, list[Block]] = defaultdict(list)
    for block in blocks:
        if cell := block.box.cell:
            tables[cell.table].append(block)
    return {
        table: held
        for table, held in tables.items()
        if not table.is_layout
        and table.rows > 1
        and table.columns > 1
        and len(held) <= _MAX_BLOCKS_PER_CELL * table.cells
        and sum(block.words for block in held) <= _MAX_WORDS_PER_CELL * table.cells
        and not any(block.box.within & _IN_PRE for block in held)
        and not _is_one_long_cell(held)
    }


def _is_one_long_cell(blocks: list[Block]) -> bool:
    """As where a page's text has a menu beside it."""
    words: Counter[Cell | None] = Counter()
    for block in blocks:
        words[block.box.cell] += block.words
    most = max(words.values())
    return most > _MAX_WORDS_PER_CELL and 4 * most > 3 * words.total()


def readable(marked: bytes) -> str:
    """Without the reader's marks, on one line."""
    return " ".join(marked.replace(b"\f", b"").decode(errors="replace").split())


def _main_content(
    text: bytes, blocks: list[Block], tables: dict[Table, list[Block]]
) -> MainContent:
    # Outputs have their entities undone, so those that the page shows must be too.
    main = MainContent(without_entities(b"\n".join([text[b.start : b.end] for b in blocks])))
    main.may_show_entities = without_entities(text) != text
    main.weights = [weight_of(block.chance) for block in blocks]
    for line in item_starts(blocks):
        if not ((cell := blocks[line].box.cell) and cell.table in tables):
            main.items.append(line)
    last = None
    for line, block in enumerate(blocks):
        box = block.box
        cell = box.cell
        if cell and cell.table in tables:
            if not last or last.table is not cell.table:
                main.tables.append([[]])
            elif last.row != cell.row:
                main.tables[-1].append([])
            row = main.tables[-1][-1]
            row.append((cell.column, row.pop()[1] if cell is last else line, line + 1))
            last = cell
        elif box.within & _IN_PRE:
            main.code.append(line)
        elif box.in_heading:
            main.headings.append(line)
    # With text in one column only, as beside a listing's drawn numbers, no cell can be misplaced.
    main.tables = [rows for rows in main.tables if len({at[0] for row in rows for at in row}) > 1]
    return main
