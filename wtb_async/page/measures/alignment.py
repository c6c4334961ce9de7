"""Finds each word of the main content in an output. Compiled where it can be.

A word of the output stands for one word of the page at most, so repeating text gains nothing and
what the page repeats must be repeated. Long stretches are placed first, and the rest near them.
"""

from array import array

from wtb_async.page.text import word_scan
from wtb_async.page.text.word_scan import Words, zeros

_AFTER_TAG, _GLUED = word_scan.AFTER_TAG, word_scan.GLUED
_STOP, _CAPITAL = word_scan.STOP, word_scan.CAPITAL
_MASK = 2**31 - 1
_SURE_WORDS = 8  # so many in a row are no accident
_FAR_WORDS = 4  # enough on their own, once the sure stretches are placed
_SEED_WORDS = 3
_COMPARED_WORDS = 24  # of rival places
_GAP_WORDS = 12  # that a format may put where the page has a tag
_NEAR_WORDS = 150
_RIVALS = 16
_WORD_WORTH, _STOP_WORTH, _CAPITAL_WORTH = 16, 4, 1


class Alignment:
    def __init__(self, page: Words, output: Words) -> None:
        self.page, self.output = page, output
        self.places = zeros(page.count + 1)  # of each word in the output, from 1; 0 if it is lost
        self.used = zeros(output.count + 1)
        self.slots = 64
        while self.slots < self.output.count:
            self.slots *= 2
        # Two hash tables of chains through the output: by one word, and by three.
        self.heads, self.chains = zeros(2 * self.slots), zeros(2 * output.count + 2)
        self.link_all(output)
        self.all_heads = zeros(2 * self.slots)  # `heads` moves on past the words that are taken
        self.all_heads[:] = self.heads
        self.best = self.best_words = self.skipped = self.matched = 0
        self.place_all(True)
        self.place_all(False)
        self.extend_backwards()

    def slot(self, words: Words, first: int, count: int) -> int:
        digest = 0
        for word in range(first, first + count):
            digest = (digest * 8191 + words.hashes[word]) & _MASK
        return (digest * 1540483477 >> 24) & (self.slots - 1) | (self.slots if count > 1 else 0)

    def link_all(self, output: Words) -> None:
        for back in range(output.count):
            at = output.count - 1 - back
            self.link(self.slot(output, at, 1), 2 * at + 2)
            if back + 1 >= _SEED_WORDS:
                self.link(self.slot(output, at, _SEED_WORDS), 2 * at + 3)

    def link(self, slot: int, entry: int) -> None:
        self.chains[entry], self.heads[slot] = self.heads[slot], entry

    def spelt(self, page: Words, word: int, at: int) -> int:
        """How many of the page's words the output's word is. Tags may divide one into several."""
        wanted, digest, end = self.output.hashes[at], page.hashes[word], word + 1
        while digest != wanted:
            if end == page.count or not page.flags[end] & _GLUED or end - word > _COMPARED_WORDS:
                return 0
            digest = (digest * page.factors[end] + page.hashes[end]) & _MASK
            end += 1
        return end - word

    def free(self, word: int, at: int) -> int:
        """As `spelt`, but 0 if either word is taken."""
        if word >= self.page.count or at >= self.output.count or self.used[at] or self.places[word]:
            return 0
        return self.spelt(self.page, word, at)

    def resumes(self, word: int, at: int) -> bool:
        """Whether the first few words after a tag are there."""
        for _ in range(_SEED_WORDS):
            count = self.free(word, at)
            if not count:
                return False
            word, at = word + count, at + 1
            if self.page.has(word, _AFTER_TAG):
                break
        return True

    def follow(self, first: int, at: int, most: int, take: bool) -> int:
        """How many words match from there. Sets `skipped` to the words passed over at tags."""
        word, self.skipped = first, 0
        while word < self.page.count and word - first < most and not self.places[word]:
            if word > first and self.page.flags[word] & _AFTER_TAG:
                gap = 0
                while gap <= _GAP_WORDS and not self.resumes(word, at + gap):
                    gap += 1
                if gap > _GAP_WORDS:
                    break
                at, self.skipped = at + gap, self.skipped + gap
            count = self.free(word, at)
            if not count:
                break
            if take:
                self.used[at] = 1
                self.matched += 1
                for part in range(word, word + count):
                    self.places[part] = at + 1
            word, at = word + count, at + 1
        return word - first

    def consider(self, word: int, at: int, least: int) -> None:
        if self.free(word, at):
            count = self.follow(word, at, _COMPARED_WORDS, False)
            worth = 64 * count - min(self.skipped, 63)
            if count >= least and worth > self.best_words:
                self.best, self.best_words = at, worth

    def consider_chain(self, word: int, slot: int, least: int) -> None:
        while self.heads[slot] and self.used[self.heads[slot] // 2 - 1]:
            self.heads[slot] = self.chains[self.heads[slot]]
        entry = self.heads[slot]
        for _ in range(_RIVALS):
            if not entry or self.best_words >= 64 * _COMPARED_WORDS:
                break
            self.consider(word, entry // 2 - 1, least)
            entry = self.chains[entry]

    def place_all(self, sure_only: bool) -> None:
        page, word, cursor = self.page, 0, 0
        while word < page.count:
            if self.places[word]:
                cursor, word = self.places[word], word + 1
                continue
            near = far = _SURE_WORDS
            after_tag = page.flags[word] & _AFTER_TAG
            if not sure_only:
                near, far = self.words_to_end(word, False), self.words_to_end(word, True)
            self.best_words = 0
            follows = not sure_only and word > 0 and self.places[word - 1] > 0
            self.consider(word, cursor, 1 if follows and not after_tag else near)
            reach = _NEAR_WORDS if after_tag else _SEED_WORDS
            for at in range(cursor + 1, min(cursor + reach, self.output.count)):
                if self.used[at] or self.best_words >= 64 * _COMPARED_WORDS:
                    break
                self.consider(word, at, near)
            if sure_only or not self.best_words:
                if word + _SEED_WORDS <= page.count:
                    self.consider_chain(word, self.slot(page, word, _SEED_WORDS), far)
                if after_tag:
                    self.consider_chain(word, self.slot(page, word, 1), far)
                    self.consider_chain(word, self.glued_slot(word), far)
            if not self.best_words:
                word += 1
                continue
            word += self.follow(word, self.best, page.count, True)
            if self.best_words > 64 * (_SEED_WORDS - 1) or 0 <= self.best - cursor < _NEAR_WORDS:
                cursor = self.places[word - 1]

    def glued_slot(self, word: int) -> int:
        digest, end = self.page.hashes[word], word + 1
        while end < min(self.page.count, word + _COMPARED_WORDS) and self.page.flags[end] & _GLUED:
            digest = (digest * self.page.factors[end] + self.page.hashes[end]) & _MASK
            end += 1
        return (digest * 1540483477 >> 24) & (self.slots - 1)

    def words_to_end(self, word: int, is_far: bool) -> int:
        """The words that must match here: a few, or all of a shorter run or block."""
        page = self.page
        most = _FAR_WORDS if is_far else _SEED_WORDS
        if is_far and page.line(word - 1) == page.lines[word]:
            return most
        for count in range(1, most):
            if page.line(word + count) != page.lines[word]:
                return count
            if not is_far and (page.flags[word + count] & _AFTER_TAG or self.places[word + count]):
                return count
        return most

    def extend_backwards(self) -> None:
        """Places the few words that come before a placed stretch, also across a lost word."""
        page, placed = self.page, self.page.count
        for word in range(page.count - 1, -1, -1):
            at = self.places[placed] - 2
            is_near = at >= 0 and placed - word <= 2 and page.lines[word] == page.lines[placed]
            if is_near and self.free(word, at) == 1:
                self.follow(word, at, 1, True)
            if self.places[word]:
                placed = word

    def place(self, first: int, end: int) -> int:
        """Which word of the output is the first of those that is kept, or -1."""
        for word in range(first, end):
            if self.places[word]:
                return self.places[word] - 1
        return -1

    def place_before(self, end: int, most: int) -> int:
        """The same for the last that is kept of so many words before that one."""
        for word in range(end - 1, max(end - most, 0) - 1, -1):
            if self.places[word]:
                return self.places[word] - 1
        return -1

    def count_kept(self, first: int, end: int) -> int:
        count = 0
        for word in range(first, end):
            count += 1 if self.places[word] else 0
        return count

    def is_taken(self, at: int) -> bool:
        """Whether that word of the output stands for one of the page."""
        return self.used[at] != 0

    def is_joined(self, word: int) -> bool:
        """Whether it and the word before it are both kept, and still side by side."""
        if not word or not self.places[word] or not self.places[word - 1]:
            return False
        most = _NEAR_WORDS if self.page.flags[word] & _AFTER_TAG else 1
        return 0 <= self.places[word] - self.places[word - 1] <= most

    def weight_of_words(self, weights: "array[int]") -> int:
        """`weights` has what a word of each line counts."""
        total = 0
        for word in range(self.page.count):
            total += weights[self.page.lines[word]]
        return total

    def words_kept(self, weights: "array[int]") -> float:
        """Less one for each break in their order, and a part of one for a lost stop or capital."""
        page, worth = self.page, 0
        for word in range(page.count):
            place = self.places[word]
            if not place:
                continue
            if word and self.follows_break(word):
                continue
            weight = weights[page.lines[word]]
            worth += weight * _WORD_WORTH
            missing = page.flags[word] & ~self.output.flags[place - 1]
            # After a tag, the format's own words may come before the stop.
            if missing & _STOP and not page.has(word + 1, _AFTER_TAG):
                worth -= weight * _STOP_WORTH
            if missing & _CAPITAL and not page.flags[word] & _GLUED:
                worth -= weight * _CAPITAL_WORTH
        return worth / _WORD_WORTH

    def follows_break(self, word: int) -> bool:
        """Whether words before it have been moved or put in, or one is cut from its sentence."""
        page, place, previous = self.page, self.places[word], self.places[word - 1]
        if previous:
            return place < previous or (place > previous + 1 and not page.flags[word] & _AFTER_TAG)
        is_in_run = not (page.flags[word] | page.flags[word - 1]) & _AFTER_TAG
        return is_in_run and place > 1 and self.places[word - 2] == place - 1

    def lost_spans(self) -> list[tuple[int, int]]:
        """The first word and the end of each stretch of lost words within a block."""
        spans: list[tuple[int, int]] = []
        word = 0
        while word < self.page.count:
            first, word = word, word + 1
            if not self.places[first]:
                while self.page.line(word) == self.page.lines[first] and not self.places[word]:
                    word += 1
                spans.append((first, word))
        return spans

    def occurrences(self, words: Words, first: int, end: int) -> list[tuple[int, int]]:
        """Where the output has those words in a row, taken or not."""
        found: list[tuple[int, int]] = []
        count = _SEED_WORDS if end - first >= _SEED_WORDS else 1
        entry = self.all_heads[self.slot(words, first, count)]
        for _ in range(4 * _RIVALS):
            if not entry:
                break
            word, at = first, entry // 2 - 1
            while word < end and at < self.output.count and self.spelt(words, word, at):
                word, at = word + self.spelt(words, word, at), at + 1
            if word >= end:
                found.append((entry // 2 - 1, at))
            entry = self.chains[entry]
        return found
