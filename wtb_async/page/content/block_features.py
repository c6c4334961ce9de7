"""What the model is told of each block. Compiled where it can be.

All arithmetic is on whole numbers, so every machine gets the same. Shares are in thousandths, and
scores are log-odds times 256. `feature_names.py` names the columns.
"""

from array import array

from wtb_async.page.content.boosting import chance_of
from wtb_async.page.content.class_names import BUCKETS, Names, bucket
from wtb_async.page.html import tags
from wtb_async.page.html.boxes import Block, Box
from wtb_async.page.html.reader import Reader
from wtb_async.page.text import word_scan
from wtb_async.page.text.word_scan import Words, zeros

COLUMNS = 178

_BUCKETS, _COLUMNS, _OWN_COLUMNS = BUCKETS, COLUMNS, 133
_STOP, _NUMBER, _CAPITAL = word_scan.STOP, word_scan.NUMBER, word_scan.CAPITAL
_UNSPACED, _AFTER_TAG = word_scan.UNSPACED, word_scan.AFTER_TAG
_CURRENCY, _AFTER_COPYRIGHT = word_scan.CURRENCY, word_scan.AFTER_COPYRIGHT
_LANDMARKS, _IN_H1 = len(tags.LANDMARKS), tags.landmark("h1")
_IN_ARTICLE, _IN_MAIN = tags.landmark("article"), tags.landmark("main")
_FIRST_WORDS = 10
_PROSE_WORDS = 12
_MASK = 2**31 - 1


class Features:
    """A row of `COLUMNS` numbers for each block."""

    def __init__(self, html: bytes, page: Reader) -> None:
        self.names = Names(html)
        self.blocks, self.boxes = page.blocks, page.boxes
        self.root = page.boxes[0]
        self.count = len(page.blocks)
        self.words = Words(page.text)
        self.summary = Words(page.title.replace(b"\n", b" ") + b"\n" + page.description)
        self.kind = (b"article" in page.kind) - (b"product" in page.kind)
        self.table = array("h", [0]) * (self.count * _COLUMNS)
        self.rows = self.table
        self.at = self.in_article = self.in_main = self.numbers = 0
        self.groups = zeros(self.count)  # the first block with the same tags and classes above it
        self.copies = zeros(self.count)  # the first block with the same words
        self.count_words()

    def count_words(self) -> None:
        words, word = self.words, 0
        for index in range(self.count):
            block = self.blocks[index]
            block.first_word, halves, box = word, 0, block.box
            while word < words.count and words.lines[word] == index:
                halves += 1 if words.flags[word] & _UNSPACED else 2
                block.digest = (block.digest * 31 + words.hashes[word]) & _MASK
                self.numbers += words.flags[word] & _NUMBER != 0
                box.prices += words.flags[word] & _CURRENCY != 0
                word += 1
            block.end_word, block.words = word, (halves + 1) // 2
            block.linked = (
                block.words * block.linked_letters + block.letters // 2
            ) // block.letters
            box.words += block.words
            box.linked += block.linked
            box.prose += block.words if _is_prose(block) else 0
            box.blocks += 1
            self.in_article += block.words if box.within & _IN_ARTICLE else 0
            self.in_main += block.words if box.within & _IN_MAIN else 0
        for index in range(len(self.boxes) - 1, 0, -1):
            box = self.boxes[index]
            parent = box.parent
            parent.words += box.words
            parent.linked += box.linked
            parent.prose += box.prose
            parent.blocks += box.blocks
            parent.images += box.images
            parent.prices += box.prices
            parent.fields += box.fields
            parent.children += box.blocks > 0

    def words_of(self, block: Block) -> list[int]:
        end = min(block.end_word, block.first_word + _FIRST_WORDS)
        return [bucket(self.words.hashes[word]) for word in range(block.first_word, end)]

    def describe(self, weights: "array[int]") -> None:
        """Fills the rows, and sets each block's chance from its names and words."""
        self.names.score(self.boxes, weights)
        in_summary = bytearray(_BUCKETS)
        for word in range(self.summary.count):
            in_summary[bucket(self.summary.hashes[word])] |= 1 if self.summary.lines[word] else 3
        groups: dict[int, int] = {}
        copies: dict[int, int] = {}
        totals = zeros(4 * self.count)
        title = title_prose = before = prose_before = best = 0
        title_at = -1
        for index in range(self.count):
            block = self.blocks[index]
            group = self.groups[index] = groups.setdefault(block.box.signature, index)
            copy = self.copies[index] = copies.setdefault(block.digest, index)
            totals[4 * group] += 1
            totals[4 * group + 1] += block.words
            totals[4 * group + 2] += block.linked
            totals[4 * copy + 3] += 1
            if block.box.in_heading and (worth := self.worth_as_title(block, in_summary)) > best:
                best, title, title_prose, title_at = worth, before, prose_before, index
            before += block.words
            prose_before += block.words if _is_prose(block) else 0
        root, before, prose_before = self.root, 0, 0
        heading_at = section = 0  # the last heading, and the score of its words
        block = self.blocks[max(title_at, 0)]
        title_box = block.box.index
        for index in range(self.count):
            block = self.blocks[index]
            box, group = block.box, 4 * self.groups[index]
            self.at = index * _COLUMNS
            said = self.score_words(block, weights, 2 * _BUCKETS)
            near = box.near_score + (box.parent.near_score if box.depth else 0)
            if box.in_heading:
                heading_at, section = index, self.score_words(block, weights, 3 * _BUCKETS)
            block.chance = chance_of(box.path_score + near + said + section)
            self.put(said)
            self.put(section)
            self.put(index - heading_at)
            self.put(box.path_score + near)
            self.put(box.path_score)
            self.put(near)
            self.describe_text(block, in_summary)
            self.put(totals[4 * self.copies[index] + 3])
            self.put(self.copies[index] < index)
            self.put(totals[group])
            self.put(totals[group + 1] // totals[group])
            self.put_share(totals[group + 1], root.words)
            self.put_share(totals[group + 2], totals[group + 1])
            self.put_share(before, root.words)
            self.put_share(prose_before, root.prose)
            self.put(before - title if title_at >= 0 else -32000)
            self.put(index - title_at if title_at >= 0 else -32000)
            self.put(prose_before - title_prose if title_at >= 0 else -32000)
            self.put(self.kind)
            self.put_share(root.prices, root.words)
            self.put(root.words)
            self.put_share(root.prose, root.words)
            self.put_share(root.linked, root.words)
            self.describe_place(block, title_box)
            self.put_share(self.in_article, root.words)
            self.put_share(self.in_main, root.words)
            self.put_share(self.numbers, root.words)
            for step in range(-1, 2, 2):
                other = self.blocks[min(max(index + step, 0), self.count - 1)]
                self.put(other.words)
                self.put_share(other.linked_letters, other.letters)
                self.put(other.box.depth - box.depth)
                self.put(other.box.in_heading)
            before += block.words
            prose_before += block.words if _is_prose(block) else 0
        self.add_context()

    def worth_as_title(self, block: Block, in_summary: bytearray) -> int:
        """Of a heading. An `h1` may be the site's name, so the words of `<title>` count more."""
        known, count = 0, block.end_word - block.first_word
        for word in range(block.first_word, block.end_word):
            known += in_summary[bucket(self.words.hashes[word])] >> 1
        worth = min(known, 8) if known > 2 and known * 4 >= count * 3 else 0
        return worth + (4 if block.box.within & _IN_H1 and block.linked < block.words else 0)

    def score_words(self, block: Block, weights: "array[int]", first: int) -> int:
        score = 0
        for word in range(block.first_word, min(block.end_word, block.first_word + _FIRST_WORDS)):
            score += weights[first + bucket(self.words.hashes[word])]
        return score

    def describe_text(self, block: Block, in_summary: bytearray) -> None:
        stops = numbers = capitals = runs = known = flags = any_flags = 0
        for word in range(block.first_word, block.end_word):
            flags = self.words.flags[word]
            stops += flags & _STOP != 0
            numbers += flags & _NUMBER != 0
            capitals += flags & _CAPITAL != 0
            runs += flags & _AFTER_TAG != 0
            known += in_summary[bucket(self.words.hashes[word])] & 1
            any_flags |= flags
        count = block.end_word - block.first_word
        self.put(block.words)
        self.put_share(block.linked_letters, block.letters)
        self.put_share(block.bold_letters, block.letters)
        self.put(stops)
        self.put(flags & _STOP)
        self.put_share(numbers, count)
        self.put_share(capitals, count)
        self.put_share(runs, count)
        self.put_share(known, count)
        self.put(any_flags & _CURRENCY)
        self.put(any_flags & _AFTER_COPYRIGHT)
        self.put(block.letters * 10 // (count + 1))

    def describe_place(self, block: Block, title_box: int) -> None:
        box, root = block.box, self.root
        self.put(box.depth)
        self.put(box.in_heading)
        self.put(box.cell is not None and not box.cell.table.is_layout)
        for bit in range(_LANDMARKS):
            self.put(box.within >> bit & 1)
        for scale in range(4):
            box = self.around(block, box, scale)
            self.put_share(box.words, root.words)
            self.put_share(box.linked, box.words)
            self.put_share(box.prose, box.words)
            self.put_share(box.prose, root.prose)
            self.put(box.words * 10 // box.blocks)
            self.put(box.children)
            self.put_share(box.images, box.blocks)
            self.put_share(box.fields, box.blocks)
            self.put(block.box.depth - box.depth)
            self.put(box.path_score)
            self.put(box.own_score + box.near_score)
            self.put(box.index <= title_box <= box.last)
        box = block.box
        while box.depth and not box.index <= title_box <= box.last:
            box = box.parent
        self.put_share(box.words, root.words)
        self.put(block.box.depth - box.depth)
        card = _card_of(block)
        cards = card.parent if card.depth else card
        self.put(cards.repeats if card.depth else -1)
        self.put(card.words)
        self.put_share(card.linked, card.words)
        self.put_share(block.words, card.words)
        self.put(card.prices)
        self.put(card.images)
        self.put_share(cards.words, root.words)
        self.put(cards.index - title_box)
        self.put_share(cards.prices, root.prices)

    def around(self, block: Block, box: Box, scale: int) -> Box:
        """The nearest box from `box` up that is of one of four sizes."""
        least = 60 if scale == 1 else 250 if scale == 2 else self.root.words // 3 if scale else 0
        while box.depth and (box.words < least or box.words <= block.words):
            box = box.parent
        return box

    def add_context(self) -> None:
        """Ends each row with the chances of the blocks around."""
        for box in self.boxes:
            box.mass = 0
        masses, sizes = zeros(self.count + 1), zeros(self.count + 1)  # before each block
        group_masses, group_sizes, sure = zeros(self.count), zeros(self.count), 0
        for index in range(self.count):
            block = self.blocks[index]
            mass = block.words * block.chance // 10
            block.box.mass += mass
            sure += block.words if block.chance > 850 else 0
            masses[index + 1], sizes[index + 1] = masses[index] + mass, sizes[index] + block.words
            group_masses[self.groups[index]] += mass
            group_sizes[self.groups[index]] += block.words
        for index in range(len(self.boxes) - 1, 0, -1):
            box = self.boxes[index]
            box.parent.mass += box.mass
        lead = 0  # the first of the blocks alike that hold the most
        for index in range(self.count):
            lead = index if group_masses[index] > group_masses[lead] else lead
        total, heading_chance, prose_chance, prose_at = self.root.mass, -1, -1, 0
        for index in range(self.count):
            block = self.blocks[index]
            if block.box.in_heading:
                heading_chance = block.chance
            self.at = index * _COLUMNS + _OWN_COLUMNS
            self.describe_context(index, masses, sizes)
            self.compare(block, self.blocks[lead])
            group = self.groups[index]
            self.put(group == lead)
            self.put_share(group_masses[group], 100 * group_sizes[group])
            self.put_share(group_masses[group], total)
            self.put(heading_chance)
            self.put(prose_chance)
            self.put(index - prose_at)
            self.put(sure * 1000 // (total // 100 + 1))
            if _is_prose(block):
                prose_chance, prose_at = block.chance, index

    def describe_context(self, index: int, masses: "array[int]", sizes: "array[int]") -> None:
        block, total = self.blocks[index], self.root.mass
        for step in range(-2, 4):
            other = self.blocks[min(max(index + step, 0), self.count - 1)]
            self.put(other.chance if 0 <= index + step < self.count else -1)
        for scale in range(3):
            first = max(index - (3 << 2 * scale), 0)
            end = min(index + 1 + (3 << 2 * scale), self.count)
            self.put_share(masses[index] - masses[first], 100 * (sizes[index] - sizes[first]))
            self.put_share(masses[end] - masses[index + 1], 100 * (sizes[end] - sizes[index + 1]))
        box = block.box
        for scale in range(4):
            box = self.around(block, box, scale)
            self.put_share(box.mass, 100 * box.words)
            self.put_share(box.mass, total)
            self.put(block.chance - box.mass * 10 // (box.words + 1))
        while box.depth and box.mass * 2 < total:
            box = box.parent
        self.put_share(box.mass, 100 * box.words)
        self.put_share(box.words, self.root.words)
        box = _card_of(block)
        box = box.parent if box.depth else box
        self.put_share(box.mass, 100 * box.words)
        self.put_share(box.mass, total)
        self.put_share(masses[index], total)
        self.put_share(total - masses[index + 1], total)
        self.put(total // 100)
        self.put_share(total, 100 * self.root.words)

    def compare(self, block: Block, lead: Block) -> None:
        """Its names against those of the page's likeliest text, and how far apart the two lie."""
        box = block.box
        while box.depth and not box.index <= lead.box.index <= box.last:
            box = box.parent
        self.put(block.box.worst_score)
        self.put(block.box.worst_score - lead.box.worst_score)
        self.put(block.box.path_score - box.path_score)
        self.put(block.chance - lead.chance)
        self.put(block.box.depth - box.depth)
        self.put(lead.box.depth - box.depth)

    def put(self, value: int) -> None:
        self.rows[self.at] = min(max(value, -32000), 32000)
        self.at += 1

    def put_share(self, part: int, whole: int) -> None:
        self.put(part * 1000 // whole if whole else -1)


def _card_of(block: Block) -> Box:
    """The nearest box that is one of several alike, as a post or a product is. Else the root."""
    box = block.box
    while box.depth and (box.blocks < 2 or box.parent.repeats < 2):
        box = box.parent
    return box


def _is_prose(block: Block) -> bool:
    return block.words >= _PROSE_WORDS and block.linked * 3 < block.words
