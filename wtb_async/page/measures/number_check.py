"""Whether each number keeps its digits, sign, unit and words. Compiled where it can be."""

from wtb_async.page.measures.alignment import Alignment
from wtb_async.page.text import word_scan
from wtb_async.page.text.word_scan import Words

_AFTER_TAG, _NUMBER, _SYMBOL = word_scan.AFTER_TAG, word_scan.NUMBER, word_scan.SYMBOL
_UNSPACED, _LEAD = word_scan.UNSPACED, word_scan.LEAD
_DASH, _POINT, _COMMA, _SLASH, _TAG_END = map(word_scan.lead_of, "-.,/>")
_MAX_PARTS = 6  # as of a date
_LABEL_WORDS = 40  # how far from a number its label may be


def check_numbers(found: Alignment, flattened: set[int], lost: list[tuple[int, int]]) -> list[int]:
    """The line of each number. Lists those that are gone, changed or parted from their words.

    `flattened` has the words that are no longer raised or lowered.
    """
    page, word = found.page, 0
    lines: list[int] = []
    while word < page.count:
        first, word = word, word + 1
        if not page.flags[first] & _NUMBER:
            continue
        line = page.lines[first]
        while _has(page, word, line, _NUMBER) and word - first < _MAX_PARTS:
            word += 1
        lines.append(line)
        start, end = _start_of_words(page, first), _end_of_words(page, word)
        is_kept = found.places[start] > 0
        for inner in range(start + 1, end):
            is_kept = is_kept and found.is_joined(inner)
            is_kept = is_kept and not (first < inner < word and inner in flattened)
        is_kept = is_kept and _has_its_marks(found, first, word)
        if is_kept and page.line(start - 1) != line and page.line(end) != line:
            is_kept = _is_by_its_label(found, start, end)
        if not is_kept:
            lost.append((start, end))
    return lines


def _has(page: Words, word: int, line: int, flags: int) -> bool:
    return page.line(word) == line and page.flags[word] & flags != 0


def _start_of_words(page: Words, first: int) -> int:
    """Takes in its sign and currency, and the word before."""
    line, start = page.lines[first], first
    while first - start < 2 and _has(page, start - 1, line, _SYMBOL):
        start -= 1
    return start - (page.line(start - 1) == line)


def _end_of_words(page: Words, end: int) -> int:
    """Takes in the next word, and the rest of a unit such as `°C`, `km/h` or `million €`."""
    line = page.lines[end - 1]
    end += _has(page, end, line, _SYMBOL)
    if page.line(end) == line:
        end += 1
        if page.line(end) == line:
            is_currency = _has(page, end, line, _SYMBOL) and not _has(page, end + 1, line, _NUMBER)
            end += is_currency or page.flags[end] & _UNSPACED != 0 or _lead(page, end) == _SLASH
    return end


def _lead(words: Words, word: int) -> int:
    return words.flags[word] & -_LEAD if word < words.count else 0


def _has_its_marks(found: Alignment, first: int, end: int) -> bool:
    """No sign or separator is dropped or changed, and no minus or further digits are added."""
    page, output = found.page, found.output
    start = first - _has(page, first - 1, page.lines[first], _SYMBOL)
    for word in range(start, end):
        lead, printed = _lead(page, word), _lead(output, found.places[word] - 1)
        # At a tag, a format may part a mark from its digits, or run two words together.
        is_parted = (
            page.flags[word] & _AFTER_TAG
            and (not printed or (printed == _TAG_END and lead in (_POINT, _COMMA)))
            and page.line(word - 1) == page.lines[word]
        )
        is_merged = word > start and found.places[word] == found.places[word - 1]
        if lead != printed and (lead or printed == _DASH) and not (is_parted or is_merged):
            return False
    return not (
        _runs_on(found, found.places[first] - 1, -1) or _runs_on(found, found.places[end - 1], 0)
    )


def _runs_on(found: Alignment, at: int, step: int) -> bool:
    """Whether a point or comma before `at` joins the number to digits that the page lacks."""
    output = found.output
    if not 0 < at < output.count or _lead(output, at) not in (_POINT, _COMMA):
        return False
    is_joint = output.flags[at - 1] & output.flags[at] & _NUMBER != 0
    return is_joint and not found.used[at + step] and output.lines[at - 1] == output.lines[at]


def _is_by_its_label(found: Alignment, start: int, end: int) -> bool:
    """For a number that is a block of its own: whether the nearest word on one side is the same."""
    page, has_label = found.page, False
    for step in range(-1, 2, 2):
        edge = start if step < 0 else end - 1
        for distance in range(1, _LABEL_WORDS):
            word = edge + step * distance
            if not 0 <= word < page.count:
                break
            if page.flags[word] & (_NUMBER | _SYMBOL):
                continue
            has_label = True
            if found.places[word]:
                if _is_nearest(found, found.places[edge] - 1, found.places[word] - 1, step):
                    return True
                break
    return not has_label and (found.is_joined(start) or found.is_joined(end))


def _is_nearest(found: Alignment, at: int, label: int, step: int) -> bool:
    """Whether no other word of the page comes between them in the output."""
    if not 0 <= (label - at) * step <= 10 * _LABEL_WORDS:
        return False
    for between in range(min(at, label) + 1, max(at, label)):
        if found.used[between] and not found.output.flags[between] & (_NUMBER | _SYMBOL):
            return False
    return True
