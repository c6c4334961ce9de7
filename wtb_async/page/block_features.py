"""What the model is told of each block. Compiled where it can be.

All arithmetic is on whole numbers, so every machine gets the same. Shares are in thousandths, and
scores are log-odds times 256. A change to any feature needs benchmarks/fit_main_content.py run.
"""

from array import array

from wtb_async.page import tags, trees, word_scan
from wtb_async.page.layout import Block, Box
from wtb_async.page.reader import Reader
from wtb_async.page.word_scan import Words, zeros

BUCKETS = 1 << 14  # of hashed names, and of hashed words
OWN_COLUMNS, CONTEXT_COLUMNS = 115, 36
COLUMNS = OWN_COLUMNS + 2 * CONTEXT_COLUMNS

_BUCKETS, _COLUMNS = BUCKETS, COLUMNS
_STOP, _NUMBER, _CAPITAL = word_scan.STOP, word_scan.NUMBER, word_scan.CAPITAL
_UNSPACED, _AFTER_TAG = word_scan.UNSPACED, word_scan.AFTER_TAG
_LANDMARKS, _IN_H1 = len(tags.LANDMARKS), tags.landmark("h1")
_IN_ARTICLE, _IN_MAIN = tags.landmark("article"), tags.landmark("main")
_MAX_NAMES = 32
_FIRST_WORDS = 10
_PROSE_WORDS = 12
_MASK = 2**31 - 1


class Features:
    """A row of `COLUMNS` numbers for each block."""

    def __init__(self, html: bytes, page: Reader) -> None:
        self.html = html
        self.blocks, self.boxes = page.blocks, page.boxes
        self.root = page.boxes[0]
        self.count = len(page.blocks)
        self.words = Words(page.text)
        self.summary = Words(page.title + b" " + page.description)
        self.table = array("h", [0]) * (self.count * _COLUMNS)
        self.rows = self.table
        self.at = self.in_article = self.in_main = self.numbers = 0
        self.names = zeros(_MAX_NAMES)
        self.groups = zeros(self.count)  # the first block with the same tags and classes above it
        self.copies = zeros(self.count)  # the first block with the same words
        self.count_words()

    def count_words(self) -> None:
        words, word = self.words, 0
        for index in range(self.count):
            block = self.blocks[index]
            block.first_word, halves = word, 0
            while word < words.count and words.lines[word] == index:
                halves += 1 if words.flags[word] & _UNSPACED else 2
                block.digest = (block.digest * 31 + words.hashes[word]) & _MASK
                self.numbers += words.flags[word] & _NUMBER != 0
                word += 1
            block.end_word, block.words = word, (halves + 1) // 2
            block.linked = (
                block.words * block.linked_letters + block.letters // 2
            ) // block.letters
            box = block.box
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
            parent.fields += box.fields
            parent.children += box.blocks > 0

    def read_names(self, box: Box) -> int:
        """Fills `names` with the buckets of its tag and of the words in its class, id and role."""
        self.names[0], self.names[1] = _bucket(box.tag.key & _MASK), 0
        count = self.add_names(box.role, 2 if box.is_hidden else 1)
        count = self.add_names(box.identifier, self.add_names(box.itemprop, count))
        return self.add_names(box.classes, count)

    def add_names(self, span: int, count: int) -> int:
        digest = letters = 0
        end = (span >> 16) + min(span & 65535, 300)
        for at in range(span >> 16, end + 1):
            byte = self.html[at] if at < end else 0
            is_lower = 97 <= byte <= 122
            if not is_lower and not (65 <= byte <= 90 and letters and self.html[at - 1] < 97):
                if letters >= 2 and count < _MAX_NAMES:
                    self.names[count] = _bucket(digest)
                    count += 1
                digest = letters = 0
            if is_lower or 65 <= byte <= 90:
                digest, letters = (digest * 131 + (byte | 32)) & _MASK, letters + 1
        return count

    def names_of(self, box: Box) -> list[int]:
        return [self.names[at] for at in range(self.read_names(box))]

    def words_of(self, block: Block) -> list[int]:
        end = min(block.end_word, block.first_word + _FIRST_WORDS)
        return [_bucket(self.words.hashes[word]) for word in range(block.first_word, end)]

    def score_names(self, weights: "array[int]") -> None:
        """`weights` has parts for names above a block, near it, its words and its heading's."""
        holders = zeros(_BUCKETS)  # of each name, the last descendant of the box that brought it
        for index in range(1, len(self.boxes)):
            box = self.boxes[index]
            if not box.blocks:
                continue
            box.own_score = box.near_score = 0
            count = self.read_names(box)
            for at in range(count):
                name = self.names[at]
                box.near_score += weights[_BUCKETS + name]
                if holders[name] < index:
                    holders[name] = box.last
                    box.own_score += weights[name]
            box.path_score = box.parent.path_score + box.own_score
            first_class = self.names[min(count - 1, 1)] if box.classes and not box.identifier else 0
            box.signature = (box.parent.signature * 31 + self.names[0] + first_class * 7) & _MASK

    def describe(self, weights: "array[int]") -> None:
        """Fills each row's own columns, and sets each block's chance from its names and words."""
        self.score_names(weights)
        in_summary = bytearray(_BUCKETS)
        for word in range(self.summary.count):
            in_summary[_bucket(self.summary.hashes[word])] = 1
        groups: dict[int, int] = {}
        copies: dict[int, int] = {}
        totals = zeros(4 * self.count)
        title = before = 0
        title_at = -1
        for index in range(self.count):
            block = self.blocks[index]
            group = self.groups[index] = groups.setdefault(block.box.signature, index)
            copy = self.copies[index] = copies.setdefault(block.digest, index)
            totals[4 * group] += 1
            totals[4 * group + 1] += block.words
            totals[4 * group + 2] += block.linked
            totals[4 * copy + 3] += 1
            if title_at < 0 and block.box.within & _IN_H1 and block.linked < block.words:
                title, title_at = before, index
            before += block.words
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
            block.chance = trees.chance_of(box.path_score + near + said + section)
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

    def score_words(self, block: Block, weights: "array[int]", first: int) -> int:
        score = 0
        for word in range(block.first_word, min(block.end_word, block.first_word + _FIRST_WORDS)):
            score += weights[first + _bucket(self.words.hashes[word])]
        return score

    def describe_text(self, block: Block, in_summary: bytearray) -> None:
        stops = numbers = capitals = runs = known = flags = 0
        for word in range(block.first_word, block.end_word):
            flags = self.words.flags[word]
            stops += flags & _STOP != 0
            numbers += flags & _NUMBER != 0
            capitals += flags & _CAPITAL != 0
            runs += flags & _AFTER_TAG != 0
            known += in_summary[_bucket(self.words.hashes[word])]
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

    def around(self, block: Block, box: Box, scale: int) -> Box:
        """The nearest box from `box` up that is of one of four sizes."""
        least = 60 if scale == 1 else 250 if scale == 2 else self.root.words // 3 if scale else 0
        while box.depth and (box.words < least or box.words <= block.words):
            box = box.parent
        return box

    def add_context(self, column: int) -> None:
        """Fills `CONTEXT_COLUMNS` from `column` with the present chances of the blocks around."""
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
        total, heading_chance, prose_chance, prose_at = self.root.mass, -1, -1, 0
        for index in range(self.count):
            block = self.blocks[index]
            self.at = index * _COLUMNS + column
            for step in range(-2, 4):
                other = self.blocks[min(max(index + step, 0), self.count - 1)]
                self.put(other.chance if 0 <= index + step < self.count else -1)
            for scale in range(3):
                first = max(index - (3 << 2 * scale), 0)
                end = min(index + 1 + (3 << 2 * scale), self.count)
                self.put_share(masses[index] - masses[first], 100 * (sizes[index] - sizes[first]))
                self.put_share(
                    masses[end] - masses[index + 1], 100 * (sizes[end] - sizes[index + 1])
                )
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
            group = self.groups[index]
            self.put_share(group_masses[group], 100 * group_sizes[group])
            self.put_share(group_masses[group], total)
            self.put_share(masses[index], total)
            self.put_share(total - masses[index + 1], total)
            self.put(total // 100)
            self.put(heading_chance)
            self.put(prose_chance)
            self.put(index - prose_at)
            self.put(sure * 1000 // (total // 100 + 1))
            if block.box.in_heading:
                heading_chance = block.chance
            if _is_prose(block):
                prose_chance, prose_at = block.chance, index
            self.put_share(total, 100 * self.root.words)

    def put(self, value: int) -> None:
        self.rows[self.at] = min(max(value, -32000), 32000)
        self.at += 1

    def put_share(self, part: int, whole: int) -> None:
        self.put(part * 1000 // whole if whole else -1)


def _is_prose(block: Block) -> bool:
    return block.words >= _PROSE_WORDS and block.linked * 3 < block.words


def _bucket(digest: int) -> int:
    return (digest * 1540483477 >> 20) & (_BUCKETS - 1)
