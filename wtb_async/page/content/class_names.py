"""What the model makes of elements' tags, classes, ids and roles. Compiled where it can be."""

from array import array

from wtb_async.page.html.boxes import Box
from wtb_async.page.text.word_scan import zeros

BUCKETS = 1 << 14  # of hashed names, and of hashed words

_BUCKETS = BUCKETS
_MAX_NAMES = 32
_MASK = 2**31 - 1


class Names:
    def __init__(self, html: bytes) -> None:
        self.html = html
        self.names = zeros(_MAX_NAMES)

    def read_names(self, box: Box) -> int:
        """Fills `names` with the buckets of its tag and of the words in its class, id and role."""
        self.names[0], self.names[1] = bucket(box.tag.key & _MASK), 0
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
                    self.names[count] = bucket(digest)
                    count += 1
                digest = letters = 0
            if is_lower or 65 <= byte <= 90:
                digest, letters = (digest * 131 + (byte | 32)) & _MASK, letters + 1
        return count

    def names_of(self, box: Box) -> list[int]:
        return [self.names[at] for at in range(self.read_names(box))]

    def are_fewer(self, boxes: list[Box], most: int) -> bool:
        """Whether the boxes that hold text have fewer distinct names than that."""
        distinct = set()
        for box in boxes:
            if box.blocks:
                distinct.update(self.names_of(box))
                if len(distinct) >= most:
                    return False
        return True

    def score(self, boxes: list[Box], weights: "array[int]") -> None:
        """`weights` has parts for names above a block, near it, its words and its heading's."""
        holders = zeros(_BUCKETS)  # of each name, the last descendant of the box that brought it
        box = boxes[0]
        box.repeats = box.last_signature = 0
        for index in range(1, len(boxes)):
            box = boxes[index]
            if not box.blocks:
                continue
            box.own_score = box.near_score = box.repeats = box.last_signature = 0
            count = self.read_names(box)
            for at in range(count):
                name = self.names[at]
                box.near_score += weights[_BUCKETS + name]
                if holders[name] < index:
                    holders[name] = box.last
                    box.own_score += weights[name]
            box.path_score = box.parent.path_score + box.own_score
            box.worst_score = min(box.parent.worst_score, box.own_score + box.near_score)
            first_class = self.names[min(count - 1, 1)] if box.classes and not box.identifier else 0
            box.signature = (box.parent.signature * 31 + self.names[0] + first_class * 7) & _MASK
            parent = box.parent
            parent.repeats += box.blocks > 1 and box.signature == parent.last_signature
            parent.last_signature = box.signature


def bucket(digest: int) -> int:
    return (digest * 1540483477 >> 20) & (_BUCKETS - 1)
