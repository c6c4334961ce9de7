"""Is this a notice in place of the page? Clues are weighed against the amount of real text."""

from wtb_async.errors import SessionError
from wtb_async.page import empty_pages
from wtb_async.page.clues import KINDS, Clue, Reading, is_alarming
from wtb_async.page.outline import Outline
from wtb_async.page.signatures import Vendor, vendors
from wtb_async.records.failure import Code
from wtb_async.records.response import Headers

_MAX_NOTICE_WORDS = 450
_MAX_TITLED_NOTICE_WORDS = 700  # under a notice's title, as a server's default page is
# The weight of clues that fails a page with at most so many words of its own.
_WEIGHT_NEEDED = ((30, 1), (80, 2), (200, 3), (_MAX_NOTICE_WORDS, 4), (_MAX_TITLED_NOTICE_WORDS, 6))
_MAX_DETAIL_CHARS = 500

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
_HOLLOW = {
    "consent_wall": empty_pages.consent_wall,
    "script_shell": empty_pages.script_shell,
    "empty": empty_pages.empty_page,
}


def check_headers(headers: Headers) -> None:
    """Raises SessionError when a vendor declares its challenge."""
    for vendor in vendors():
        if evidence := vendor.header_evidence(headers):
            raise _failure(vendor.code, evidence, vendor)


def find_notice(page: Outline, url: str = "") -> SessionError | None:
    """The failure that the page amounts to, if any."""
    if page.words <= _MAX_NOTICE_WORDS and (found := _by_signature(page) or _by_clues(page, url)):
        return found
    is_long = _MAX_NOTICE_WORDS < page.words <= _MAX_TITLED_NOTICE_WORDS
    if is_long and is_alarming(page.title) and (found := _by_clues(page, url)):
        return found
    for kind, test in _HOLLOW.items():
        if evidence := test(page):
            return _attributed(kind, evidence, page)
    return None


def _by_signature(page: Outline) -> SessionError | None:
    for vendor in vendors():
        for marker in vendor.markup:
            # A page that shows the marker is writing about it.
            if marker.encode() in page.markup and marker not in page.all_text:
                return _failure(vendor.code, f"markup {marker}; {page.words} words", vendor)
    return None


def _by_clues(page: Outline, url: str) -> SessionError | None:
    reading = Reading(page, url)
    clues = {kind: reading.clues(kind) for kind in KINDS}
    kind = max(KINDS, key=lambda kind: _weight(clues[kind]))
    needed = next(weight for words, weight in _WEIGHT_NEEDED if page.words <= words)

    def is_enough(kind: str) -> bool:
        spare = _weight(clues[kind]) - needed
        return spare >= 0 and spare >= reading.doubts(kind)

    if not is_enough(kind):
        # Statements do not tell one kind from another, so only a phrase may name it.
        kind = kind if reading.said(kind) else "error_page"
        clues[kind] += reading.statements(kind)
        if not is_enough(kind):
            return None
    # Block pages are often headed "Access denied" or "Error".
    if kind == "error_page" and reading.said("challenge"):
        kind = "challenge"
    return _attributed(kind, "; ".join(clue.evidence for clue in clues[kind]), page)


def _weight(clues: list[Clue]) -> int:
    return sum(clue.weight for clue in clues)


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
