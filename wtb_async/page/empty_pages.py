"""Pages told by what they lack: consent walls, script shells and empty pages.

Each function returns its evidence, or None.
"""

import re

from wtb_async.page.clues import BARE_LINKS, FEW_LINKS, explains, is_headline
from wtb_async.page.outline import Outline
from wtb_async.page.signatures import phrases, plain, sentences
from wtb_async.page.words import count_words

_BARE_WORDS = 6
_STUB_WORDS = 25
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


def consent_wall(page: Outline) -> str | None:
    if page.own_links > 2 * FEW_LINKS or len(set(phrases("consent").findall(plain(page.text)))) < 2:
        return None
    lines = [plain(line) for line in (page.title, *page.headings[:1])]
    labels = [line for line in sentences(page.all_text) if len(line) < _MAX_BUTTON_CHARS]
    # Converters often drop the buttons, which leaves the headline.
    request = next(filter(None, map(phrases("accept").search, [*labels, *lines])), None)
    if not request or explains(page):
        return None
    said = [line for line in sentences(page.text) if line.count(" ") > 1 or not line.isascii()]
    if page.links <= BARE_LINKS:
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


def script_shell(page: Outline) -> str | None:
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
    menus_only = page.own_links <= FEW_LINKS and words <= _MAX_MENU_WORDS
    if own_words <= 2 * _BARE_WORDS and menus_only and _EMPTY_MOUNT.search(markup):
        return "an empty element for a script to fill"
    waits = any(is_headline(line, "waiting") for line in sentences(page.text))
    if waits and bare and menus_only:
        return "only asks the visitor to wait"
    if not words and (_PROGRAM.search(markup) or not _SHOWN_PICTURE.search(markup)):
        return "scripts and no text"
    if bare and words <= _STUB_WORDS and not page.headings and len(markup) > _HEAVY_BYTES:
        return None if page.links > BARE_LINKS else "large scripts and next to no text"
    return None


def _words_of_substance(text: str) -> int:
    lines = (line for line in sentences(text) if not phrases("script_shell").search(line))
    return count_words(" ".join(line for line in lines if not is_headline(line, "waiting")))


def empty_page(page: Outline) -> str | None:
    markup = page.markup.lower()
    if page.words <= _STUB_WORDS and page.links <= 2 and _REFRESH.search(markup):
        return "only redirects, with a meta refresh"
    if page.words or any(map(str.isalnum, page.all_text)):
        return None
    return None if _PICTURE.search(markup) else "no text and no picture"
