"""Is this a notice in place of the page? Signatures, the fitted model and a few rules decide."""

from itertools import accumulate

from wtb_async.errors import SessionError
from wtb_async.page.content.page import Page
from wtb_async.page.notices.ngrams import found_in
from wtb_async.page.notices.notice_model import shipped_model
from wtb_async.page.notices.outline import Outline, ends_of
from wtb_async.page.notices.signatures import Vendor, declared_by, signed_by, vendors
from wtb_async.records.failure import Code
from wtb_async.records.response import Headers

SHORT_WORDS = 120
_MAX_SIGNED_WORDS = 450
MAX_NOTICE_WORDS = 700
_MAX_WALL_WORDS = 1500
_MAX_WALL_LINKS = 30
_MAX_DETAIL_CHARS = 500
_CUE_BYTES = 2000
# Parts of "cookie" and "consent" in the languages of phrases.toml, without a first capital.
_CONSENT_CUES = ("ookie", "onsent", "kakor", "väste", "süti", "erez", "куки", "クッキー", "쿠키")
_DOMAIN_CUES = ("omain", "omein", "omena", "omini", "омен", "域名", "ドメイン")
_CUES = tuple(cue.encode() for cue in _CONSENT_CUES + _DOMAIN_CUES)

_FAILURES = {
    "challenge": (Code.CHALLENGE, "Anti-bot detection"),
    "parked": (Code.PARKED, "Parked domain"),
    "error_page": (Code.ERROR_PAGE, "Error page"),
    "placeholder": (Code.PARKED, "Placeholder page"),
    "login_wall": (Code.LOGIN_WALL, "Login wall"),
    "consent_wall": (Code.CONSENT_WALL, "Consent wall"),
    "script_shell": (Code.SCRIPT_SHELL, "Empty script shell"),
    "empty": (Code.EMPTY, "Empty page"),
}


def check_headers(headers: Headers) -> None:
    """Raises SessionError when a vendor declares its challenge."""
    if declared := declared_by(headers):
        vendor, header = declared
        raise _failure(vendor.code, f"header {header}", vendor)


def may_be_notice(page: Page, html: bytes) -> bool:
    """A quick look, which clears nearly every page that has something to say."""
    if not SHORT_WORDS < page.words <= _MAX_WALL_WORDS:
        return page.words <= SHORT_WORDS
    if page.links <= _MAX_WALL_LINKS:
        opening = page.title + page.main.text[:_CUE_BYTES].decode(errors="ignore")
        if found_in(opening.encode(errors="replace"), _CUES):
            return True
        if page.words <= _MAX_SIGNED_WORDS and signed_by(ends_of(html)):
            return True
    elif _is_mostly_links(page):
        return True
    return page.words <= MAX_NOTICE_WORDS and shipped_model().suspects(page)


def _is_mostly_links(page: Page) -> bool:
    """On a page that says little, its menus may have been taken for the main content."""
    totals = accumulate(b.words - b.linked for b in page.blocks if b.chance >= page.threshold)
    return all(total <= SHORT_WORDS for total in totals)


def find_notice(page: Outline, url: str = "") -> SessionError | None:
    """The failure that the page amounts to, if any."""
    # Many runs never need these, and their patterns take a while to compile.
    from wtb_async.page.notices.clues import Clues
    from wtb_async.page.notices.empty_pages import what_is_lacking

    if page.words <= _MAX_SIGNED_WORDS and (signed := signed_by(page.markup, page.all_text)):
        vendor, marker = signed
        return _failure(vendor.code, f"markup {marker}; {page.words} words", vendor)
    kind, evidence = what_is_lacking(page, url)
    if page.words <= MAX_NOTICE_WORDS and kind in ("", "script_shell", "empty"):
        model, clues = shipped_model(), Clues(page)
        named = clues.kind()
        margin = model.margin(clues.measured(model.weights))
        if clues.announces(named) if kind else clues.is_notice(margin):
            kind, evidence = named, clues.evidence(named, model.weights)
    return _attributed(kind, evidence, page) if kind else None


def _attributed(kind: str, evidence: str, page: Outline) -> SessionError:
    source = f"{page.title} {page.all_text} {page.markup.decode(errors='ignore')}".lower()
    named = (
        vendor
        for vendor in vendors()
        if vendor.code == kind and any(mention in source for mention in vendor.mentions)
    )
    return _failure(kind, f"{evidence}; {page.words} words", next(named, None))


def _failure(kind: str, evidence: str, vendor: Vendor | None) -> SessionError:
    code, reason = _FAILURES[kind]
    if code is Code.CHALLENGE:
        reason += f" ({vendor.name} challenge)" if vendor else " (unknown vendor)"
    elif vendor:
        reason += f" ({vendor.name})"
    return SessionError(code, reason, evidence[:_MAX_DETAIL_CHARS])
