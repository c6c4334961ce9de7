"""The evidence that a page is a notice of some kind, and the signs that it is not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wtb_async.page.outline import Outline
from wtb_async.page.signatures import phrases, plain, sentences
from wtb_async.page.words import count_words

# Groups of phrases. On a tie the earlier one wins.
KINDS = ("challenge", "parked", "error_page", "placeholder", "login_wall")
FEW_LINKS = 15
_MAX_PHRASE_CLUES = 3
_MAX_HEADLINE_CHARS = 120
_HEADLINE_WORDS = 25
_CAPTION_WORDS = 60
_SPECIFIC_BYTES = 20
BARE_LINKS = 6
_MAX_STATEMENTS = 2
_STATEMENT_WORDS = 30
_LEAD_STATEMENT_WORDS = 15
_MIN_HINTS = 3
_MIN_HINT_SHARE = 0.07

_TITLE_PARTS = re.compile(r" (?:[-–—·•»›/]|::) |[|｜]|(?<=[^ -~])[_-]")
_QUOTED = re.compile(r'(?<=\w )["“„«][^"“”«»\n]{3,120}["”“»]|`[^`\n]{3,120}`|「[^「」]{2,60}」')
_ERROR = re.compile(r"\b(?:40[01348]|410|429|451|50[0234]|52\d|o+ps)\b")
_ERROR_404 = re.compile(r"\b(?:err\w+|fehler|ошибка) 404\b")
_SECTION_NUMBER = re.compile(r"\d{1,2} ")
_LEADING_404 = re.compile(r"404 \D")
_BARE_404 = re.compile(r"(?<![\w.,/#(-])404(?![\w/)-]|[.,]\d| \d)")
_IP_ADDRESS = re.compile(r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)")
_REQUEST_ID = re.compile(r"\b(?:[0-9a-f]{16,40}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b")
_HOST_NAME = re.compile(r"[\w-]\.[a-z]{2,}\b", re.IGNORECASE)
_CAPTCHA = re.compile(
    rb"<(?:div|img|iframe|form|input|[a-z]{1,20}-widget)\b[^<>]{0,300}?"
    rb"(?:captcha|turnstile|geetest|data-sitekey|altcha|arkose)"
)
_UNSEEN_CAPTCHA = re.compile(rb"""grecaptcha-badge|data-size=["']?invisible""")
_RELOAD = re.compile(rb"location\.(?:reload|replace|href ?=)|location ?=|\.submit\(\)")
_NOINDEX = re.compile(rb"""content=["']?noindex""")
_PASSWORD = re.compile(rb"""type=["']?password""")
_RETURN_ADDRESS = re.compile(r"[?&][\w-]{0,20}(?:next|redirect|return|continue)", re.IGNORECASE)


class Clue(NamedTuple):
    evidence: str
    weight: int = 1


def is_alarming(title: str) -> bool:
    return any(is_headline(part, kind) for part in _title_parts(title) for kind in KINDS)


def is_headline(line: str, kind: str) -> bool:
    """Whether a notice's phrases make up nearly all of a `plain` line."""
    if len(line) > _MAX_HEADLINE_CHARS or _SECTION_NUMBER.match(line):
        return False
    rest, found = phrases(kind).subn(" ", line)
    if not found and not (kind == "error_page" and _names_an_error(line)):
        return False
    left = count_words(phrases("filler").sub(" ", phrases("error").sub(" ", rest)))
    return left <= (count_words(line) - count_words(rest)) // 3


def _names_an_error(line: str) -> bool:
    return bool(_ERROR.search(line) or phrases("error").search(line))


def _is_statement(line: str, max_words: int) -> bool:
    """Whether a `plain` line has both a subject, such as "site", and a trouble, as "blocked"."""
    found = phrases("subject").search(line) and phrases("trouble").search(line)
    return bool(found) and count_words(line) <= max_words and not _SECTION_NUMBER.match(line)


class Reading:
    def __init__(self, page: Outline, url: str) -> None:
        self._page, self._url = page, url
        self._text = plain(_QUOTED.sub(" ", page.text))
        self._markup = page.markup.lower()
        headings = [plain(heading) for heading in page.headings]
        self._headlines = [*_title_parts(page.title), *headings, *sentences(page.text)[:1]]

    def said(self, kind: str) -> list[str]:
        """The phrases of that kind in its text, apart from quotations."""
        return list(dict.fromkeys(phrases(kind).findall(self._text)))[:_MAX_PHRASE_CLUES]

    def clues(self, kind: str) -> list[Clue]:
        said = self.said(kind)
        clues = [Clue(f'says "{phrase}"', 1 + _is_specific(phrase)) for phrase in said]
        if headline := self._headline(kind):
            counted = any(phrase in headline for phrase in said)
            clues.append(Clue(f'headline "{headline}"', 1 if counted else 2))
        hints = self._hints(kind)
        if kind != "login_wall" and self._is_crowded_with(hints, worded=bool(clues)):
            clues.append(
                Clue(
                    f"many words like {', '.join(hints[:5])}",
                    1 + (len(hints) > _MIN_HINTS + 1),
                )
            )
        if kind == "challenge":
            clues += self._of_challenge(worded=bool(clues))
        elif kind == "error_page":
            clues += self._of_error(worded=bool(clues))
        elif kind == "parked" and clues and _HOST_NAME.search(self._page.title):
            clues.append(Clue("a domain name for a title"))
        elif kind == "login_wall" and _PASSWORD.search(self._markup):
            if _RETURN_ADDRESS.search(self._url):
                clues.append(Clue("a password form, reached with a return address", 3))
            elif clues:
                clues.append(Clue("a password form"))
        if clues and _NOINDEX.search(self._markup):
            clues.append(Clue("asks not to be indexed"))
        return clues

    def statements(self, kind: str) -> list[Clue]:
        """Sentences on a bare page which say, in no stock phrase, that it cannot be had."""
        page = self._page
        if page.own_links > BARE_LINKS or page.shows_code:
            return []
        lead = next((h for h in self._headlines if _is_statement(h, _LEAD_STATEMENT_WORDS)), None)
        lines = dict.fromkeys(sentences(_QUOTED.sub(" ", page.text)))
        others = [line for line in lines if line != lead and _is_statement(line, _STATEMENT_WORDS)]
        if not (lead or others or self.said(kind)):
            return []
        # A stock phrase has been counted already.
        fresh = [line for line in others if not phrases(kind).search(line)]
        clues = [Clue(f'states "{line}"') for line in fresh[:_MAX_STATEMENTS]]
        if lead and not phrases(kind).search(lead):
            clues.insert(0, Clue(f'leads with "{lead}"', 2))
        if courtesy := phrases("courtesy").search(phrases(kind).sub(" ", self._text)):
            clues.append(Clue(f'adds "{courtesy[0]}"'))
        return clues

    def doubts(self, kind: str) -> int:
        """Signs that the page has a subject of its own. Each must be outweighed by a clue."""
        page = self._page
        doubts = 2 * (explains(page) or (page.shows_code and page.links > BARE_LINKS // 2))
        if headline := self._headline(kind) or self._headline("waiting"):
            # A film or a word may have a notice's name, but then the text goes on differently.
            echoed = any(word not in headline for word in self.said(kind) + self._hints(kind))
            goes_on = page.words > _HEADLINE_WORDS and page.links > BARE_LINKS
            return doubts + (goes_on and not echoed and "404" not in headline)
        has_form = page.fields > 1 and kind not in ("login_wall", "parked")
        return doubts + self._has_own_heading(kind) + (page.own_links > FEW_LINKS) + has_form

    def _has_own_heading(self, kind: str) -> bool:
        heading = next(iter(self._page.headings), "")
        if not heading or _HOST_NAME.search(heading):
            return False
        heading = plain(heading)
        leads = [heading, *_title_parts(self._page.title)]
        if any(_is_statement(line, _LEAD_STATEMENT_WORDS) for line in leads):
            return False
        # With no site around it, one telling word is enough to make it a notice's heading.
        telling = (phrases(group).search(heading) for group in ("trouble", "error"))
        if self._page.links <= BARE_LINKS and any(telling):
            return False
        return not any(map(_is_specific, phrases(kind).findall(heading)))

    def _hints(self, kind: str) -> list[str]:
        return list(dict.fromkeys(phrases(f"{kind}_words").findall(self._text)))

    def _is_crowded_with(self, hints: list[str], *, worded: bool) -> bool:
        page = self._page
        is_bare = (page.own_links if worded else page.links) <= BARE_LINKS and not page.shows_code
        return is_bare and len(hints) >= max(_MIN_HINTS, page.words * _MIN_HINT_SHARE)

    def _headline(self, kind: str) -> str | None:
        return next((line for line in self._headlines if is_headline(line, kind)), None)

    def _of_error(self, *, worded: bool) -> Iterator[Clue]:
        page = self._page
        if self._headline("error_page"):
            return
        # In a language that the table lacks, the number is all there is to go on.
        if not worded and any(_LEADING_404.match(line) for line in self._headlines):
            yield Clue("a headline that begins with 404", 2)
        elif _BARE_404.search(page.text if page.words else page.title):
            yield Clue("shows 404", 1 + bool(_ERROR_404.search(self._text)))

    def _of_challenge(self, *, worded: bool) -> Iterator[Clue]:
        page, markup = self._page, self._markup
        alone = page.own_links <= FEW_LINKS and not page.fields
        if alone and _CAPTCHA.search(markup) and not _UNSEEN_CAPTCHA.search(markup):
            yield Clue("a captcha with nothing to fill in", 1 + (page.words <= _CAPTION_WORDS))
            worded = True
        if page.links <= 1 and b"document.cookie" in markup and _RELOAD.search(markup):
            yield Clue("a script that sets a cookie and reloads")
            worded = True
        shown = sum(bool(pattern.search(page.all_text)) for pattern in (_IP_ADDRESS, _REQUEST_ID))
        if alone and shown and (worded or (shown == 2 and not self._headline("error_page"))):
            yield Clue("shows an IP address or a request id", shown)
        waiting = self._headline("waiting")
        if waiting and (worded or waiting == "just a moment"):
            yield Clue(f'headline "{waiting}"')


def _is_specific(phrase: str) -> bool:
    """Too long to turn up by chance."""
    return len(phrase.encode()) >= _SPECIFIC_BYTES


def explains(page: Outline) -> bool:
    """Whether the headline is that of a guide, a policy or the like."""
    return any(phrases("about").search(plain(line)) for line in [page.title, *page.headings[:1]])


def _title_parts(title: str) -> list[str]:
    return [plain(part) for part in _TITLE_PARTS.split(title)]
