"""Pages told by what they lack: bare captchas, walls, vacant sites, script shells, empty pages."""

import re

from wtb_async.page.notices.clues import HOST_NAME, explains, is_headline
from wtb_async.page.notices.outline import Outline
from wtb_async.page.notices.signatures import distinct_phrases, phrases, plain, sentences
from wtb_async.page.text.words import count_words

_BARE_LINKS = 6
_FEW_LINKS = 15
_BARE_WORDS = 6
_STUB_WORDS = 25
_CAPTION_WORDS = 60
_MAX_LOGIN_WORDS = 200
_MAX_VACANT_WORDS = 300
_MAX_VACANT_LINKS = 30
_LEAD_SENTENCES = 4
_MAX_SHELL_WORDS = 100
_MAX_MENU_WORDS = 300
_MAX_BUTTON_CHARS = 40
_MIN_CONSENT_CHARS = 60
_LONG_CONSENT_CHARS = 600
_HEAVY_BYTES = 10_000

_REFRESH = re.compile(rb"""<meta\b(?=[^<>]{0,500}?equiv=["']?refresh)[^<>]{0,500}?\b\d; ?url""")
_EMPTY_MOUNT = re.compile(
    rb"""(?:\sid=["']?(?:root|app|__next|__nuxt|___gatsby|react-root|app-root)["'\s>]|<app-root)"""
    rb"[^<]{0,200}+</"
)
_PICTURE = re.compile(rb"<(?:img|video|audio|svg|picture|object|embed|frame|iframe)[\s>]")
_SHOWN_PICTURE = re.compile(rb"<(?:img|video|audio)\s")
_PROGRAM = re.compile(rb"<script\b[^<>]{0,500}?(?:module|bundle|chunk|main|app|index|runtime)")
_CAPTCHA = re.compile(
    rb"<(?:div|img|iframe|form|input|[a-z]{1,20}-widget)\b[^<>]{0,300}?"
    rb"(?:captcha|turnstile|geetest|data-sitekey|altcha|arkose)"
)
_UNSEEN_CAPTCHA = re.compile(rb"""grecaptcha-badge|data-size=["']?invisible""")
_RELOAD = re.compile(rb"location\.(?:reload|replace|href ?=)|location ?=|\.submit\(\)")
_PASSWORD = re.compile(rb"""type=["']?password""", re.IGNORECASE)
_RETURN_ADDRESS = re.compile(r"[?&][\w-]{0,20}(?:next|redirect|return|continue)", re.IGNORECASE)


def what_is_lacking(page: Outline, url: str) -> tuple[str, str]:
    """The kind of notice and its evidence, or two empty strings."""
    found = {
        "challenge": _bare_challenge(page),
        "login_wall": _login_wall(page, url),
        "consent_wall": _consent_wall(page) or _age_gate(page),
        "parked": _vacant(page, "for_sale") or _parked_by_name(page),
        "placeholder": _vacant(page, "vacant"),
        "script_shell": _script_shell(page),
        "empty": _empty_page(page),
    }
    return next(((kind, evidence) for kind, evidence in found.items() if evidence), ("", ""))


def _bare_challenge(page: Outline) -> str | None:
    if page.words > _STUB_WORDS or page.own_links > 2 or page.has_form:
        return None
    if plain(page.title) == "just a moment":
        return 'headline "just a moment"'
    markup = page.markup.lower()
    if _CAPTCHA.search(markup) and not _UNSEEN_CAPTCHA.search(markup):
        return "a captcha with nothing to fill in"
    is_blank = page.links <= 1 and not page.headings
    if is_blank and b"document.cookie" in markup and _RELOAD.search(markup):
        return "a script that sets a cookie and reloads"
    return None


def _login_wall(page: Outline, url: str) -> str | None:
    if page.words > _MAX_LOGIN_WORDS or explains(page):
        return None
    if _RETURN_ADDRESS.search(url) and _PASSWORD.search(page.markup):
        return "a password form, reached with a return address"
    leads = [plain(line) for line in (page.title, *page.headings[:1])]
    is_bare = not page.headings or page.words <= _STUB_WORDS or _PASSWORD.search(page.markup)
    if page.words <= _CAPTION_WORDS and is_bare:
        leads += sentences(page.text, 2)
    return _first_said("login_wall", leads)


def _leads(page: Outline) -> list[str]:
    titles = [plain(line) for line in (*page.title.split(" - "), *page.headings)]
    return [*titles, *sentences(page.text, _LEAD_SENTENCES)]


def _first_said(group: str, lines: list[str]) -> str | None:
    said = next(filter(None, map(phrases(group).search, lines)), None)
    return said and f'says "{said[0]}"'


def _vacant(page: Outline, group: str) -> str | None:
    if page.words > _MAX_VACANT_WORDS or page.links > _MAX_VACANT_LINKS or explains(page):
        return None
    # A real site may announce its successor, but then it has more to say.
    is_short = page.words <= _CAPTION_WORDS or group == "for_sale"
    lines = _leads(page) if is_short else [plain(page.title), *map(plain, page.headings[:1])]
    return None if page.shows_code else _first_said(group, lines)


def _parked_by_name(page: Outline) -> str | None:
    """Under its bare address, even "related searches" or "make an offer" tells."""
    is_named = page.headings and HOST_NAME.fullmatch(page.headings[0])
    if not (is_named or HOST_NAME.fullmatch(page.title)) or page.words > _CAPTION_WORDS:
        return None
    return _first_said("parked", sentences(page.text)) if page.links <= _MAX_VACANT_LINKS else None


def _age_gate(page: Outline) -> str | None:
    if page.words > _CAPTION_WORDS or page.own_links > _BARE_LINKS or explains(page):
        return None
    return _first_said("age", _leads(page)[:_LEAD_SENTENCES])


def _consent_wall(page: Outline) -> str | None:
    if page.own_links > 2 * _FEW_LINKS or len(distinct_phrases("consent", plain(page.text))) < 2:
        return None
    lines = [plain(line) for line in (page.title, *page.headings[:1])]
    labels = [line for line in sentences(page.all_text) if len(line) < _MAX_BUTTON_CHARS]
    # Converters often drop the buttons, which leaves the headline.
    request = next(filter(None, map(phrases("accept").search, [*labels, *lines])), None)
    if not request or explains(page):
        return None
    said = [line for line in sentences(page.text) if line.count(" ") > 1 or not line.isascii()]
    if page.links <= _BARE_LINKS:
        said = [line for line in said if line != lines[-1]]
    on_topic = sum(len(line) for line in said if _is_about_consent(line))
    share = on_topic / (sum(map(len, said)) or 1)
    has_subject = page.headings and not any(
        _is_about_consent(plain(line)) for line in page.headings
    )
    needed = 0.9 if has_subject and on_topic < _LONG_CONSENT_CHARS else 0.5
    if on_topic < _MIN_CONSENT_CHARS or share < needed:
        return None
    return f'{share:.0%} of the text asks for consent, with "{request[0]}"'


def _is_about_consent(line: str) -> bool:
    return bool(phrases("consent").search(line) or phrases("accept").search(line))


def _script_shell(page: Outline) -> str | None:
    if page.words > _MAX_SHELL_WORDS:
        return None
    words, own_words = _words_of_substance(page.all_text), _words_of_substance(page.text)
    markup, bare = page.markup.lower(), own_words <= _BARE_WORDS
    asks = phrases("script_shell").search(plain(page.all_text))
    told = not page.headings or phrases("script_shell").search(plain(page.headings[0]))
    if asks and (bare or told) and words <= _STUB_WORDS:
        return f'says "{asks[0]}"'
    if b"<script" not in markup:
        return None
    if b"<noscript" in markup and not page.headings and words <= 2 * _STUB_WORDS:
        if _REFRESH.search(markup):
            return "redirects when scripts are off"
        if "javascript" in page.text.lower() and len(sentences(page.all_text)) <= 2:
            return "speaks only of JavaScript"
    menus_only = page.own_links <= _FEW_LINKS and words <= _MAX_MENU_WORDS
    if own_words <= 2 * _BARE_WORDS and menus_only and _EMPTY_MOUNT.search(markup):
        return "an empty element for a script to fill"
    waits = any(is_headline(line, "waiting") for line in sentences(page.text))
    if waits and bare and menus_only:
        return "only asks the visitor to wait"
    if not words and (_PROGRAM.search(markup) or not _SHOWN_PICTURE.search(markup)):
        return "scripts and no text"
    if bare and words <= _STUB_WORDS and not page.headings and len(markup) > _HEAVY_BYTES:
        return None if page.links > _BARE_LINKS else "large scripts and next to no text"
    return None


def _words_of_substance(text: str) -> int:
    lines = (line for line in sentences(text) if not phrases("script_shell").search(line))
    return count_words(" ".join(line for line in lines if not is_headline(line, "waiting")))


def _empty_page(page: Outline) -> str | None:
    markup = page.markup.lower()
    is_stub = page.words <= _STUB_WORDS and page.links <= 2 and not page.has_form
    if is_stub and _REFRESH.search(markup):
        return "only redirects, with a meta refresh"
    if page.words or any(map(str.isalnum, page.all_text)):
        return None
    return None if _PICTURE.search(markup) else "no text and no picture"
