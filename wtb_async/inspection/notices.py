"""Is this a notice in place of the page? Clues are weighed against the amount of real text."""

import re
from collections.abc import Iterator

from wtb_async.errors import SessionError
from wtb_async.inspection.outline import Outline
from wtb_async.inspection.signatures import Vendor, phrases, plain, vendors
from wtb_async.inspection.words import count_words
from wtb_async.records.codes import Code
from wtb_async.records.response import Headers

MAX_NOTICE_WORDS = 450
# The clues needed to fail a page with at most so many words of its own.
_CLUES_NEEDED = ((30, 1), (80, 2), (200, 3), (MAX_NOTICE_WORDS, 4))
_MAX_PHRASE_CLUES = 3
_BARE_WORDS = 12
_FEW_LINKS = 15

_KINDS = {
    "challenge": (Code.CHALLENGE, "Anti-bot detection"),
    "parked": (Code.PARKED, "Parked domain"),
    "error_page": (Code.ERROR_PAGE, "Error page"),
    "placeholder": (Code.PARKED, "Placeholder page"),
    "login_wall": (Code.LOGIN_WALL, "Login wall"),
    "consent_wall": (Code.CONSENT_WALL, "Consent wall"),
    "script_shell": (Code.SCRIPT_SHELL, "Empty script shell"),
    "empty": (Code.EMPTY, "Empty page"),
}
_TITLE_PARTS = re.compile(r" [-–—·•»/] |::|[|｜_]")
_SENTENCES = re.compile(r"[\f\n]+|(?<=[.!?。])\s")
_QUOTED = re.compile(r'(?<=\w )["“„«][^"“”«»\n]{3,120}["”“»]|`[^`\n]{3,120}`')
_STATUS = re.compile(r"(?:\S+ )?(?:40[0134]|410|429|50[0234]|52\d)|(?:404|403|50[23]) .*")
_ERROR_WORD = re.compile(r"(?:error|erreur|fehler|errore?|ошибка|错误|エラー|오류|o+ps)(?: \d+)?")
_NOT_FOUND = re.compile(r"(?<![\w.,/-])404(?![\w/-]|[.,]\d)")
_IP_ADDRESS = re.compile(r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)")
_TRACE_ID = re.compile(r"\b(?:[0-9a-f]{16,40}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b")
_CAPTCHA = re.compile(
    rb"<(?:div|img|iframe|form|input|[a-z]++-widget)\b[^<>]{0,300}?"
    rb"(?:captcha|turnstile|geetest|data-sitekey|altcha|arkose)"
)
_RELOAD = re.compile(rb"location\.(?:reload|replace|href\s*=)|location\s*=|\.submit\(\)")
_REFRESH = re.compile(rb"""http-equiv=["']?refresh""")
_EMPTY_MOUNT = re.compile(
    rb"""<(?:div|main)\s[^<>]{0,200}?id=["']?(?:root|app|__next|__nuxt|___gatsby|react-root)\b"""
    rb"[^<>]{0,200}>\s*+</|<app-root[^<>]{0,200}>\s*+</"
)
_PICTURE = re.compile(rb"<(?:img|video|audio|svg|picture|object|embed|frame|iframe)[\s>]")
_RETURN_ADDRESS = re.compile(r"[?&][\w-]{0,20}(?:next|redirect|return|continue|dest)", re.I)


def check_headers(headers: Headers) -> None:
    """Raises SessionError when a vendor declares its challenge."""
    for vendor in vendors():
        if evidence := vendor.header_evidence(headers):
            raise _failure(vendor.code, evidence, vendor)


def is_alarming(title: str) -> bool:
    return any(_is_headline(part, kind) for part in _title_parts(title) for kind in _WORDED)


def find_notice(page: Outline, url: str = "", known: str = "") -> SessionError | None:
    """The failure that the page amounts to. Phrases in the `known` text are no evidence."""
    if page.words <= MAX_NOTICE_WORDS:
        if signed := _signed(page):
            return signed
        needed = next(clues for words, clues in _CLUES_NEEDED if page.words <= words)
        reading = _Reading(page, url, plain(known))
        kind, clues = max(((kind, reading.clues(kind)) for kind in _WORDED), key=_weight)
        if len(clues) >= needed + reading.doubts():
            return _unsigned(kind, "; ".join(dict.fromkeys(clues)), page)
    for kind, evidence in (("consent_wall", _consent), ("script_shell", _shell), ("empty", _blank)):
        if not known_to_be(page, known) and (found := evidence(page)):
            return _unsigned(kind, found, page)
    return None


def known_to_be(page: Outline, known: str) -> bool:
    return bool(known and page.words and plain(page.text)[:80] in plain(known))


_WORDED = ("challenge", "parked", "error_page", "placeholder", "login_wall")


def _weight(found: tuple[str, list[str]]) -> int:
    return len(found[1])


class _Reading:
    def __init__(self, page: Outline, url: str, known: str) -> None:
        self._page, self._url, self._known = page, url, known
        self._text = plain(_QUOTED.sub(" ", page.text))
        self._markup = page.markup.lower()
        self._headings = [plain(heading) for heading in page.headings]
        first_line = _SENTENCES.split(page.text.strip(), 1)[0][:200]
        lines = [*_title_parts(page.title), *(self._headings or [plain(first_line)])]
        self._headlines = [line for line in lines if line and line not in known]

    def clues(self, kind: str) -> list[str]:
        """A strong clue is listed twice."""
        said = dict.fromkeys(phrases(kind).findall(self._text))
        clues = [f'says "{phrase}"' for phrase in said if phrase not in self._known]
        del clues[_MAX_PHRASE_CLUES:]
        headline = next((line for line in self._headlines if _is_headline(line, kind)), None)
        if headline:
            # A heading is also in the text, where it has been counted once already.
            counted = (
                bool(clues) and headline in self._text and bool(phrases(kind).search(headline))
            )
            clues += [f'headline "{headline}"'] * (1 if counted else 2)
        if kind == "challenge":
            clues += self._challenge_structure(bool(clues))
        elif kind == "error_page" and _NOT_FOUND.search(self._page.text) and clues:
            clues.append("shows 404")
        elif kind == "login_wall" and b'type="password"' in self._markup:
            if _RETURN_ADDRESS.search(self._url):
                clues += ["a password form, reached with a return address"] * 2
            elif clues:
                clues.append("a password form")
        return clues

    def _challenge_structure(self, worded: bool) -> Iterator[str]:
        page, markup = self._page, self._markup
        alone = page.links <= _FEW_LINKS and not page.fields
        if alone and _CAPTCHA.search(markup):
            yield from ["a captcha with nothing to fill in"] * (2 if page.words <= 50 else 1)
            worded = True
        if page.links <= 2 and b"cookie" in markup and _sets_cookie_and_reloads(markup):
            yield "a script that sets a cookie and reloads"
            worded = True
        shown = [pattern.search(page.all_text) for pattern in (_IP_ADDRESS, _TRACE_ID)]
        if alone and (all(shown) or (worded and any(shown))):
            yield "shows an address or a request id"
        waiting = (line for line in self._headlines if _is_headline(line, "waiting"))
        if line := next(waiting, None):
            if worded or (not markup and line.startswith("just a moment")):
                yield f'headline "{line}"'

    def doubts(self) -> int:
        """Signs of a page with a subject of its own, each of which asks for another clue."""
        page = self._page
        lines = [plain(page.title), *self._headings[:1]]
        explains = any(phrases("about").search(line) for line in lines)
        alarmed = any(_is_headline(line, kind) for line in self._headlines for kind in _ALL)
        has_subject = bool(self._headings) and not alarmed and "." not in page.headings[0][:-1]
        in_site = page.links > _FEW_LINKS and not alarmed
        has_form = page.fields > 1 and b'type="password"' not in self._markup
        return 2 * explains + has_subject + in_site + (has_form and not alarmed)


_ALL = (*_WORDED, "waiting")


def _sets_cookie_and_reloads(markup: bytes) -> bool:
    return b"document.cookie" in markup and bool(_RELOAD.search(markup))


def _title_parts(title: str) -> list[str]:
    return [plain(part) for part in _TITLE_PARTS.split(title)]


def _is_headline(line: str, kind: str) -> bool:
    """Whether a notice's phrases make up nearly all of the line."""
    if kind == "error_page" and (_ERROR_WORD.fullmatch(line) or _is_status(line)):
        return True
    rest, found = phrases(kind).subn(" ", line)
    if not found:
        return False
    left = count_words(phrases("filler").sub(" ", rest))
    return left <= (count_words(line) - left) // 2


def _is_status(line: str) -> bool:
    return bool(_STATUS.fullmatch(line)) and (
        not phrases("filler").sub("", line).strip() or line.startswith("404 ")
    )


def _consent(page: Outline) -> str | None:
    if page.links > 2 * _FEW_LINKS or not (
        button := phrases("accept").search(plain(page.all_text))
    ):
        return None
    if any(phrases("about").search(plain(line)) for line in [page.title, *page.headings[:1]]):
        return None
    sentences = [plain(sentence) for sentence in _SENTENCES.split(page.text)]
    on_topic = [sentence for sentence in sentences if phrases("consent").search(sentence)]
    size, size_on_topic = sum(map(len, sentences)), sum(map(len, on_topic))
    buttons = [line for line in map(plain, _SENTENCES.split(page.all_text)) if len(line) < 40]
    if size_on_topic < max(60, size * 0.55) or not any(map(phrases("accept").search, buttons)):
        return None
    return f'{size_on_topic / size:.0%} of the text asks for consent; offers "{button[0]}"'


def _shell(page: Outline) -> str | None:
    if page.words > 80:
        return None
    sentences = [plain(sentence) for sentence in _SENTENCES.split(page.all_text)]
    asks = next(filter(None, map(phrases("script_shell").search, sentences)), None)
    rest = [
        sentence
        for sentence in sentences
        if not phrases("script_shell").search(sentence) and not _is_headline(sentence, "waiting")
    ]
    words, markup = count_words(" ".join(rest)), page.markup.lower()
    own_words = count_words(" ".join(line for line in rest if line in plain(page.text)))
    if asks and words <= 2 * _BARE_WORDS and (own_words <= _BARE_WORDS // 2 or not page.headings):
        return f'says "{asks[0]}"'
    if b"<script" not in markup:
        return None
    if _EMPTY_MOUNT.search(markup) and own_words <= _BARE_WORDS and page.links <= 4 * _FEW_LINKS:
        return "an empty element for a script to fill"
    if not words or (words <= 2 * _BARE_WORDS and not page.headings and len(markup) > 10_000):
        return f"scripts in {len(markup):,} bytes"
    return None


def _blank(page: Outline) -> str | None:
    markup, words = page.markup.lower(), count_words(page.all_text)
    if words <= 2 * _BARE_WORDS and _REFRESH.search(markup) and b"url=" in markup:
        return "redirects with a meta refresh"
    return "no text or picture" if markup and not words and not _PICTURE.search(markup) else None


def _signed(page: Outline) -> SessionError | None:
    for vendor in vendors():
        for marker in vendor.markup:
            # A page that shows the marker is writing about it.
            if marker.encode() in page.markup and marker not in page.all_text:
                return _failure(vendor.code, f"markup {marker}; {page.words} words", vendor)
    return None


def _unsigned(kind: str, evidence: str, page: Outline) -> SessionError:
    source = f"{page.title} {page.all_text} {page.markup.decode(errors='ignore')}".lower()
    named = (
        vendor
        for vendor in vendors()
        if vendor.code == kind and any(mention in source for mention in vendor.mentions)
    )
    return _failure(kind, f"{evidence}; {page.words} words", next(named, None))


def _failure(kind: str, evidence: str, vendor: Vendor | None) -> SessionError:
    code, reason = _KINDS[kind]
    if code is Code.CHALLENGE:
        reason += f" ({vendor.name} challenge)" if vendor else " (unknown vendor)"
    elif vendor:
        reason += f" ({vendor.name})"
    return SessionError(code, reason, evidence[:500])
