"""What speaks for or against a page's being a notice: its wording, stock phrases and markup."""

import re
from array import array

from wtb_async.page.notices.ngrams import Wording
from wtb_async.page.notices.outline import Outline
from wtb_async.page.notices.signatures import distinct_phrases, phrases, plain, sentences
from wtb_async.page.text.words import count_words

# Groups of phrases. On a tie the earlier one wins.
KINDS = ("challenge", "parked", "error_page", "placeholder")
_OPENING_CHARS = 500
_READ_CHARS = 3000
_MAX_SENTENCES = 40
_MAX_HEADLINE_CHARS = 120
_MAX_STATEMENT_CHARS = 200
_SPECIFIC_BYTES = 20  # a phrase so long does not turn up by chance
_FEW_WORDS = 9
_SURE_MARGIN = 3500
_BARE_LINKS = 6
_CAPTION_WORDS = 60
_MAX_UNTITLED_WORDS = 450
_MIN_HINTS = 3
_MAX_QUOTED = 3

_TITLE_PARTS = re.compile(r" (?:[-–—·•»›/]|::) |[|｜]|(?<=[^ -~])[_-]")
_QUOTED = re.compile(r'(?<=\w )["“„«][^"“”«»\n]{3,120}["”“»]|`[^`\n]{3,120}`|「[^「」]{2,60}」')
# "Page 404" may be one of a thousand numbered pages.
_ERROR = re.compile(r"(?:^|http |status |code )(?:40[01348]|410|429|451|50[0234]|52\d)\b|\bo+ps\b")
_STATUS_LINE = re.compile(r"[45]\d\d [a-z]")
_SECTION_NUMBER = re.compile(r"\d{1,2} ")
_404 = re.compile(r"(?<![\d.,/#(-])404(?![\w/)]|[.,-]\d| \d)")
_IP_ADDRESS = re.compile(r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)")
_REQUEST_ID = re.compile(r"\b(?:[0-9a-f]{16,40}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b")
HOST_NAME = re.compile(r"(?<![\w-])(?:[\w-]{1,63}\.){1,4}[a-z]{2,}\b", re.IGNORECASE)
_NAMED_ERROR = re.compile(
    rb"""(?:class|id|src|alt)=["'][^"'<>]{0,200}?"""
    rb"(?:(?<![\da-f])404(?![\da-f])|not[-_ ]?found|error[-_]?page|page[-_]error|maintenance)"
)


class Clues:
    def __init__(self, page: Outline) -> None:
        self._page = page
        own = _QUOTED.sub(" ", page.text[:_READ_CHARS])
        text, self.sentences = plain(own), sentences(own, _MAX_SENTENCES)
        titles = [*_TITLE_PARTS.split(page.title), *page.headings]
        # A placeholder is often headed by its own address.
        first = self.sentences[: 2 if HOST_NAME.search(own.partition("\n")[0]) else 1]
        self._titles = [*map(plain, titles), *(plain(HOST_NAME.sub("", line)) for line in titles)]
        leads = list(dict.fromkeys([*self._titles, *first]))
        headline = " ".join([page.title, *page.headings[:2]])
        self.passages = headline, f"{page.title} {page.main[:_OPENING_CHARS]}", f"{headline} {own}"
        self._said = {kind: distinct_phrases(kind, text) for kind in KINDS}
        self._hints = {kind: distinct_phrases(f"{kind}_words", text) for kind in KINDS}
        self._headlines = {
            kind: [line for line in leads if is_headline(line, kind)] for kind in KINDS
        }
        self._traces = sum(bool(each.search(own)) for each in (_IP_ADDRESS, _REQUEST_ID))
        self._counts = self._count(text, leads)

    def measured(self, weights: "array[int]") -> dict[str, int]:
        """The numbers that the model weighs. Wordings are in thousandths, and so are the counts."""
        headline, main, own = (Wording(text).score(weights) for text in self.passages)
        scores = [Wording(line).score(weights) for line in self.sentences]
        weighed = sum(score * len(line) for score, line in zip(scores, self.sentences, strict=True))
        return {
            "headline's wording": headline,
            "own text's wording": own,
            "worst wording": max(headline, main, own, *scores),
            "usual wording": weighed // (sum(map(len, self.sentences)) or 1),
        } | {name: 1000 * count for name, count in self._counts.items()}

    def is_notice(self, margin: int) -> bool:
        """`margin` is how far the model's score passes its threshold."""
        is_status_line = _STATUS_LINE.match(plain(self._page.title)) and self._counts["headline"]
        if is_status_line and self._page.words <= _FEW_WORDS:
            return True
        return margin > 0 and not self._is_excused(margin)

    def _is_excused(self, margin: int) -> bool:
        """Whether it is content although the model says otherwise."""
        page = self._page
        lines = [*self._titles, *self.sentences]
        # Under a notice's headline, only the first heading can say that it is a report.
        reports = map(plain, page.headings[:1]) if self._counts["headline"] else lines
        if any(map(phrases("entry").search, lines)) or any(map(phrases("report").search, reports)):
            return True
        if page.words <= _FEW_WORDS and margin < _SURE_MARGIN and not self._names_trouble():
            return True  # a word such as "page" weighs much in so short a text
        if page.shows_code and page.links > _BARE_LINKS and page.words > _CAPTION_WORDS:
            return True  # a manual
        is_titled = any(
            line in self._titles for lines in self._headlines.values() for line in lines
        )
        return page.words > _MAX_UNTITLED_WORDS and not is_titled

    def announces(self, kind: str) -> bool:
        """A shell's plea for JavaScript, or its hidden error message, is not enough for this."""
        return bool(self._headlines[kind] or (self._said[kind] and kind != "error_page"))

    def kind(self) -> str:
        """Which kind of notice it is, given that it is one."""
        weights = {
            kind: 3 * (len(self._said[kind]) + bool(self._headlines[kind]))
            + len(self._hints[kind]) * (len(self._hints[kind]) >= _MIN_HINTS) // 2
            for kind in KINDS
        }
        if not self._headlines["error_page"]:
            weights["challenge"] += 3 * (self._traces == 2)
        weights["parked"] += bool(weights["parked"] and HOST_NAME.search(self._page.title))
        kind = max(KINDS, key=weights.__getitem__) if any(weights.values()) else "error_page"
        # Block pages are often headed "Access denied" or "Error".
        return "challenge" if kind == "error_page" and self._said["challenge"] else kind

    def evidence(self, kind: str, weights: "array[int]") -> str:
        """Its stock phrases, or else the sentence that reads most like a notice."""
        found = [f'headline "{line}"' for line in self._headlines[kind][:1]]
        found += (f'says "{phrase}"' for phrase in self._said[kind][:_MAX_QUOTED])
        lines = [plain(self._page.title), *self.sentences]
        telling = max(lines, key=lambda line: Wording(line).score(weights))
        return "; ".join(found) or f'reads like a notice: "{telling[:_MAX_STATEMENT_CHARS]}"'

    def _names_trouble(self) -> bool:
        text = " ".join([*self._titles, *self.sentences])
        found = (phrases(group).search(text) for group in (*KINDS, "trouble", "error", "courtesy"))
        marks = ("headline", "waiting", "address or id", "error in the markup")
        return any(found) or any(self._counts[name] for name in marks)

    def _count(self, text: str, leads: list[str]) -> dict[str, int]:
        page = self._page
        said = [phrase for kind in KINDS for phrase in self._said[kind]]
        is_headed = any(self._headlines.values())
        in_lead = any(phrases(kind).search(line) for kind in KINDS for line in leads)
        hints = max(map(len, self._hints.values()))
        heading = page.headings[0] if page.headings else ""
        is_named = bool(heading) and plain(heading) in plain(page.title)
        return {
            "headline": is_headed,
            "waiting": any(is_headline(line, "waiting") for line in leads),
            "phrases": min(len(said), 3),
            "rare kind's phrases": min(len(said) - len(self._said["error_page"]), 2),
            "specific phrase": any(len(phrase.encode()) >= _SPECIFIC_BYTES for phrase in said),
            "statement": any(map(_is_statement, self.sentences)),
            "statement in a lead": any(map(_is_statement, leads)),
            "courtesy": bool(phrases("courtesy").search(text)),
            "hints": min(hints * 40 // (page.words + 20), 6),
            "404": any(map(_404.search, leads)),
            "address or id": self._traces,
            "error in the markup": bool(_NAMED_ERROR.search(page.markup)),
            "host for a title": bool(HOST_NAME.search(f"{page.title} {heading}")),
            "own heading": bool(heading) and not (is_headed or in_lead),
            "own title": is_named and not is_headed and not HOST_NAME.search(heading),
            # A film or a word may have a notice's name, but then the text goes on differently.
            "goes on": len(self.sentences) > 2 and not any(map(_is_on_topic, self.sentences[1:])),
            "form": page.has_form,
            "explains": explains(page),
            "code": page.shows_code,
            "words": page.words.bit_length(),
        }


def is_headline(line: str, kind: str) -> bool:
    """Whether a notice's phrases make up nearly all of a `plain` line."""
    if len(line) > _MAX_HEADLINE_CHARS or _SECTION_NUMBER.match(line):
        return False
    rest, found = phrases(kind).subn(" ", line)
    if not found and not (kind == "error_page" and _names_an_error(line)):
        return False
    left = count_words(phrases("filler").sub(" ", phrases("error").sub(" ", rest)))
    return left <= (count_words(line) - count_words(rest)) // 3


def explains(page: Outline) -> bool:
    """Whether the headline is that of a guide, a policy or the like."""
    return any(phrases("about").search(plain(line)) for line in [page.title, *page.headings[:1]])


def _names_an_error(line: str) -> bool:
    return bool(_ERROR.search(line) or phrases("error").search(line))


def _is_on_topic(line: str) -> bool:
    return any(phrases(group).search(line) for group in ("subject", "courtesy"))


def _is_statement(line: str) -> bool:
    """Whether a `plain` line has both a subject, such as "site", and a trouble, as "blocked"."""
    if len(line) > _MAX_STATEMENT_CHARS or _SECTION_NUMBER.match(line):
        return False
    return bool(phrases("subject").search(line) and phrases("trouble").search(line))
